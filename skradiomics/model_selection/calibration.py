"""Turns decision values into probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from skradiomics._typing import Array

LEAST_SLOPE = 1e-3


def per_class(decisions: Array) -> Array:
    """A column per class, also for two classes."""
    if decisions.ndim > 1:
        return decisions
    # The softmax of (−d/2, d/2) is the sigmoid of d.
    return np.column_stack([-decisions, decisions]) / 2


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
        return cls(slope=1.0, intercepts=np.zeros(n_classes))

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
        one_hot = np.eye(n_classes)[classes]
        targets = np.reshape(weights, (-1, 1)) * (sizes * one_hot + 1) / (sizes + n_classes)
        scale = _scale_of(scores, is_centered=intercepts)

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            slope = parameters[0]
            logs = log_softmax(slope / scale * scores + parameters[1:], axis=1)
            loss = -np.sum(targets * logs) + slope_penalty(slope)
            errors = np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets
            by_slope = np.sum(errors * scores) / scale + 1 / 4 - 1 / (2 * slope)  # The last two are the penalty's.
            return loss, np.append(by_slope, errors.sum(axis=0))

        start = np.append(1.0, np.zeros(n_classes))
        intercept_bounds = (None, None) if intercepts else (0, 0)
        bounds = [(LEAST_SLOPE, None), *[intercept_bounds] * n_classes]
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(slope=float(best[0] / scale), intercepts=best[1:])


def _scale_of(scores: Array, is_centered: bool) -> float:
    """The scores' typical size, which the prior on the slope is relative to. It is never 0."""
    if is_centered:
        deviation = scores.std(axis=0).mean()
        if deviation:
            return deviation
    size = np.abs(scores).mean()
    return size if size else 1.0
