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
_MOST_HALVINGS = 20
_MOST_ENTERING = 25
_LEAST_CURVATURE = 1e-5
"""A row's gradient is divided by its curvature, which nears 0 for a row that is fitted well."""


class Quadratic(NamedTuple):
    """A loss, with its derivatives by each row's linear predictor."""

    value: float
    gradient: Array
    curvature: Array


Loss = Callable[[Array], Quadratic]


def squared_loss(y: Array) -> Loss:
    """Half the sum of squared errors."""

    def loss(scores: Array) -> Quadratic:
        errors = scores - y
        return Quadratic(float(np.sum(errors**2)) / 2, gradient=errors, curvature=np.ones(len(y)))

    return loss


def logistic_loss(is_member: Array) -> Loss:
    """The negative log-likelihood of one class against the rest."""

    def loss(scores: Array) -> Quadratic:
        probabilities = expit(scores)
        value = np.sum(np.logaddexp(0, scores) - is_member * scores)
        return Quadratic(
            float(value), gradient=probabilities - is_member, curvature=probabilities * (1 - probabilities)
        )

    return loss


def cox_loss(y: Array) -> Loss:
    """The negative log partial likelihood."""
    risk_sets = RiskSets(y)

    def loss(scores: Array) -> Quadratic:
        value, expected = risk_sets.loss_and_expected(scores)
        # The expected events bound the curvature.
        return Quadratic(value, gradient=expected - y["event"], curvature=expected)

    return loss


class LassoSolver:
    """Minimises loss / n + penalty × Σ |coefficient|, starting from its last solution."""

    def __init__(self, X: Array, loss: Loss) -> None:
        self._X = X
        self._loss = loss
        self.coefficients = np.zeros(X.shape[1])
        self.intercept = 0.0
        self._descend(columns=np.zeros(0, dtype=int), penalty=0.0, tolerance=1e-10)  # The intercept alone.

    def scores(self, X: Array) -> Array:
        """The linear predictor of these rows."""
        used = np.flatnonzero(self.coefficients)
        return X[:, used] @ self.coefficients[used] + self.intercept

    def pulls(self) -> Array:
        """For each column, the penalty below which it would enter."""
        return np.abs(self._loss(self.scores(self._X)).gradient @ self._X) / len(self._X)

    def solve(self, penalty: float, tolerance: float) -> None:
        """Solve on the columns in use, and let in those that pull harder than the penalty, until none does."""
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
        """Take Newton steps on these columns, until the objective stops falling."""
        X = self._X[:, columns]

        def assess(coefficients: Array, intercept: float) -> tuple[float, Quadratic, Array]:
            scores = X @ coefficients + intercept
            quadratic = self._loss(scores)
            return quadratic.value / len(X) + penalty * np.abs(coefficients).sum(), quadratic, scores

        coefficients, intercept = self.coefficients[columns], self.intercept
        objective, quadratic, scores = assess(coefficients, intercept)
        for _ in range(_MOST_STEPS):
            new_coefficients, new_intercept = _weighted_lasso(X, scores, quadratic, coefficients, penalty, tolerance)
            for _ in range(_MOST_HALVINGS):  # Where the approximation overshoots, go half as far.
                new_objective, quadratic, scores = assess(new_coefficients, new_intercept)
                if new_objective <= objective + 1e-12:
                    break
                new_coefficients = (new_coefficients + coefficients) / 2
                new_intercept = (new_intercept + intercept) / 2
            gain = objective - new_objective
            objective = new_objective
            coefficients, intercept = new_coefficients, new_intercept
            if gain <= tolerance * abs(objective):
                break
        self.coefficients[columns] = coefficients
        self.intercept = intercept


def _weighted_lasso(
    X: Array, scores: Array, quadratic: Quadratic, start: Array, penalty: float, tolerance: float
) -> tuple[Array, float]:
    """The coefficients and the intercept that minimise the penalised quadratic approximation."""
    weights = np.maximum(quadratic.curvature, _LEAST_CURVATURE)
    targets = scores - quadratic.gradient / weights
    # The intercept is not penalised, so it drops out once all is centred on its weighted mean.
    centers = weights @ X / weights.sum()
    level = weights @ targets / weights.sum()
    if not X.shape[1]:
        return start, float(level)
    roots = np.sqrt(weights)
    rows = np.asfortranarray((X - centers) * roots[:, None])
    with config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The next step goes on from here.
        _, path, _ = lasso_path(
            rows,
            (targets - level) * roots,
            alphas=np.array([penalty]),
            coef_init=start.copy(),
            tol=tolerance,
            precompute=False,
            check_input=False,
        )
    coefficients = path[:, 0]
    return coefficients, float(level - centers @ coefficients)
