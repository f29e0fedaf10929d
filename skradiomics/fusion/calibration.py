"""Turns decision values into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from skradiomics.volume import Array


def _logits(decisions: Array) -> Array:
    return np.column_stack([-decisions, decisions]) / 2 if decisions.ndim == 1 else decisions


def probabilities(decisions: Array, slope: float) -> Array:
    """A sigmoid of the decision value, or with more classes a softmax."""
    return softmax(slope * _logits(decisions), axis=1)


def fit_slope(decisions: Array, classes: Array, weights: Array) -> float:
    """The positive slope under which held-out decision values are likeliest.

    Targets are softened by one pseudo-patient per class, as in Platt's method, so that a clean
    separation does not give certainty.
    """
    logits = _logits(decisions)
    n_classes = logits.shape[1]
    sizes = np.bincount(classes)[classes, None]
    targets = weights[:, None] * (sizes * np.eye(n_classes)[classes] + 1) / (sizes + n_classes)
    scale = np.abs(logits).mean() or 1.0

    def loss(log_slope: float) -> float:
        return -np.sum(targets * log_softmax(np.exp(log_slope) / scale * logits, axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-7, 7), method="bounded").x) / scale)
