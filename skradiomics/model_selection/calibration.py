"""Turns decision values into probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from skradiomics._typing import Array


def per_class(decisions: Array) -> Array:
    """A column per class, also for two classes."""
    return np.column_stack([-decisions, decisions]) / 2 if decisions.ndim == 1 else decisions


def slope_penalty(slope: float) -> float:
    """A weak gamma prior on the slope of standardised scores. At 0, no threshold could tell patients apart."""
    return slope / 4 - np.log(slope) / 2


class Calibration(NamedTuple):
    """A sigmoid of positive slope, or with more classes a softmax. It never changes the order of patients."""

    slope: float
    intercepts: Array

    def logits(self, decisions: Array) -> Array:
        return self.slope * per_class(decisions) + self.intercepts

    def probabilities(self, decisions: Array) -> Array:
        return softmax(self.logits(decisions), axis=1)

    @classmethod
    def identity(cls, n_classes: int) -> "Calibration":
        """For decision values that are log-odds already."""
        return cls(1.0, np.zeros(n_classes))

    @classmethod
    def fit(
        cls, decisions: Array, classes: Array, weights: Array | float = 1.0, intercepts: bool = True
    ) -> "Calibration":
        """The calibration under which held-out decision values are most probable.

        Targets are softened by one pseudo-patient per class, as in Platt's method, so that a clean
        separation does not give certainty.
        """
        scores = per_class(decisions)
        n_classes = scores.shape[1]
        sizes = np.bincount(classes)[classes, None]
        targets = np.reshape(weights, (-1, 1)) * (sizes * np.eye(n_classes)[classes] + 1) / (sizes + n_classes)
        scale = (scores.std(axis=0).mean() if intercepts else 0) or np.abs(scores).mean() or 1.0

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            logs = log_softmax(parameters[0] / scale * scores + parameters[1:], axis=1)
            errors = np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets
            loss = -np.sum(targets * logs) + slope_penalty(parameters[0])
            return loss, np.r_[np.sum(errors * scores) / scale + 1 / 4 - 1 / (2 * parameters[0]), errors.sum(axis=0)]

        bounds = [(1e-3, None), *[(None, None) if intercepts else (0, 0)] * n_classes]
        best = minimize(loss_and_gradient, np.eye(n_classes + 1)[0], jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(float(best[0] / scale), best[1:])
