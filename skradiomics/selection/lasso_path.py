"""The LASSO under any of three losses, for a falling penalty.

Each step fits a weighted least-squares LASSO, by scikit-learn's coordinate descent, to the loss's
quadratic approximation (Friedman et al. 2010), on only the columns that can enter.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from skradiomics._cox import RiskSets
from skradiomics._typing import Array

_MOST_STEPS = 200
_MOST_ENTERING = 25
_LEAST_CURVATURE = 1e-5


class Quadratic(NamedTuple):
    """A loss, with its derivatives by each row's linear predictor."""

    value: float
    gradient: Array
    curvature: Array


Loss = Callable[[Array], Quadratic]


def squared_loss(y: Array) -> Loss:
    return lambda scores: Quadratic(float(np.sum((scores - y) ** 2)) / 2, scores - y, np.ones(len(y)))


def logistic_loss(is_member: Array) -> Loss:
    def loss(scores: Array) -> Quadratic:
        probabilities = expit(scores)
        value = np.sum(np.logaddexp(0, scores) - is_member * scores)
        return Quadratic(float(value), probabilities - is_member, probabilities * (1 - probabilities))

    return loss


def cox_loss(y: Array) -> Loss:
    risk_sets = RiskSets(y)

    def loss(scores: Array) -> Quadratic:
        value, expected = risk_sets.loss_and_expected(scores)
        return Quadratic(value, expected - y["event"], expected)  # The expected events bound the curvature.

    return loss


class LassoSolver:
    """Minimises loss / n + penalty × Σ |coefficient|, starting from its last solution."""

    def __init__(self, X: Array, loss: Loss) -> None:
        self._X, self._loss = X, loss
        self.coefficients, self.intercept = np.zeros(X.shape[1]), 0.0
        self._descend(np.zeros(0, dtype=int), 0.0, 1e-10)

    def scores(self, X: Array) -> Array:
        used = np.flatnonzero(self.coefficients)
        return X[:, used] @ self.coefficients[used] + self.intercept

    def pulls(self) -> Array:
        """For each column, the penalty below which it would enter."""
        return np.abs(self._loss(self.scores(self._X)).gradient @ self._X) / len(self._X)

    def solve(self, penalty: float, tolerance: float) -> None:
        columns = np.flatnonzero(self.coefficients)
        is_solved = False
        while True:
            pulls = self.pulls()
            pulls[columns] = 0
            strongest = np.argsort(-pulls, kind="stable")[:_MOST_ENTERING]
            entering = strongest[pulls[strongest] > penalty]
            if is_solved and not len(entering):
                return
            columns = np.union1d(columns, entering)
            self._descend(columns, penalty, tolerance)
            is_solved = True

    def _descend(self, columns: Array, penalty: float, tolerance: float) -> None:
        X = self._X[:, columns]

        def assess(coefficients: Array, intercept: float) -> tuple[float, Quadratic, Array]:
            scores = X @ coefficients + intercept
            quadratic = self._loss(scores)
            return quadratic.value / len(X) + penalty * np.abs(coefficients).sum(), quadratic, scores

        coefficients, intercept = self.coefficients[columns], self.intercept
        objective, quadratic, scores = assess(coefficients, intercept)
        for _ in range(_MOST_STEPS):
            new = _weighted_lasso(X, scores, quadratic, coefficients, penalty, tolerance)
            for _ in range(20):  # Where the approximation overshoots, go half as far.
                new_objective, quadratic, scores = assess(*new)
                if new_objective <= objective + 1e-12:
                    break
                new = (new[0] + coefficients) / 2, (new[1] + intercept) / 2
            gain, objective, (coefficients, intercept) = objective - new_objective, new_objective, new
            if gain <= tolerance * abs(objective):
                break
        self.coefficients[columns], self.intercept = coefficients, intercept


def _weighted_lasso(
    X: Array, scores: Array, quadratic: Quadratic, start: Array, penalty: float, tolerance: float
) -> tuple[Array, float]:
    weights = np.maximum(quadratic.curvature, _LEAST_CURVATURE)
    targets = scores - quadratic.gradient / weights
    centers, level = weights @ X / weights.sum(), weights @ targets / weights.sum()
    if not X.shape[1]:
        return start, float(level)
    roots = np.sqrt(weights)
    rows = np.asfortranarray((X - centers) * roots[:, None])
    with config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The next step goes on from here.
        options = {"coef_init": start.copy(), "tol": tolerance, "precompute": False, "check_input": False}
        _, path, _ = lasso_path(rows, (targets - level) * roots, alphas=np.array([penalty]), **options)
    return path[:, 0], float(level - centers @ path[:, 0])
