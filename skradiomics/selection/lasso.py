"""The LASSO signature, for classes, continuous outcomes and survival."""

from numbers import Real
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from skradiomics._cox import LARGEST_EXPONENT, RiskSets
from skradiomics._floats import read_floats
from skradiomics._sklearn import Interval, fit_context
from skradiomics._survival import read_survival
from skradiomics._targets import encode_classes, most_likely, read_numbers
from skradiomics._typing import Array, ArrayLike, Splitter, TableLike
from skradiomics.model_selection.folds import PatientFolds, groups_from_index, split_outcomes
from skradiomics.model_selection.survival_mixin import CoxMixin
from skradiomics.selection.lasso_path import LassoSolver, Loss, cox_loss, logistic_loss, squared_loss

_PENALTIES = np.geomspace(0.85, 0.002, 30)
"""As shares of the penalty at which the first feature enters, so that the signature is never empty."""
_PATIENCE = 4
_PATH_TOLERANCE = 1e-4
"""For solutions that only start the next one, or are only compared."""
_FINAL_TOLERANCE = 1e-9
_PARAMETERS = """
    Features are standardised for the penalty, and a missing or infinite value counts as the training median.
    The coefficients are in the features' own units. See :func:`lasso_equation` for a calibrated model's.

    Parameters
    ----------
    alpha : float, optional
        The penalty on the standardised coefficients, beside the mean loss. By default it is the one with
        the least loss in inner folds, searched from large to small until four in a row have not been better.
    cv : int, splitter or list of splits, default=5
        Those folds. Rows with one index stay together. So do a patient's rows in :func:`evaluate`, if the
        pipeline has pandas output.

    Attributes
    ----------
    coef_, intercept_ : ndarray
    alpha_ : float
    medians_, scale_ : ndarray of shape (n_features,)
        What stands in for a missing value, and each feature's standard deviation.
    """


class Lasso(BaseEstimator):
    """What the three have in common. A subclass gives the losses, one for each equation."""

    splits_by_index = True
    _parameter_constraints = {"alpha": [Interval(Real, 0, None, closed="neither"), None], "cv": ["cv_object"]}

    def __init__(self, alpha: float | None = None, cv: Splitter | None = 5) -> None:
        self.alpha = alpha
        self.cv = cv

    def _losses(self, y: Array) -> list[Loss]:
        raise NotImplementedError

    def _held_out_loss(self, y: Array, train: Array, scores: list[Array]) -> float:
        """The loss of all rows less that of the training rows.

        Unlike the held-out rows' own loss, that also serves Cox's likelihood (Verweij and van Houwelingen 1993).
        """
        equations = zip(self._losses(y), self._losses(y[train]), scores, strict=True)
        return sum(of_all(own).value - of_training(own[train]).value for of_all, of_training, own in equations)

    def _fit(self, X: TableLike, y: Array) -> tuple[Array, Array]:
        """The coefficients and the intercept of each equation."""
        values = read_floats(self, X, ensure_all_finite=False, ensure_min_samples=2)
        check_consistent_length(values, y)
        finite = pd.DataFrame(np.where(np.isfinite(values), values, np.nan))
        self.medians_ = np.nan_to_num(finite.median().to_numpy())  # 0 for a column without any value.
        filled = self._filled(values)
        centers = filled.mean(axis=0)
        spread = filled.std(axis=0)
        varies = spread > 1e-12 * np.abs(centers)  # By more than rounding.
        self.scale_ = np.where(varies, spread, 1)
        standard = np.asfortranarray((filled - centers) / self.scale_ * varies)

        solvers = [LassoSolver(standard, loss) for loss in self._losses(y)]
        strongest_pull = max(solver.pulls().max() for solver in solvers)
        penalties = _PENALTIES * strongest_pull if strongest_pull > 0 else _PENALTIES
        self.alpha_ = self._choose_penalty(X, standard, y, penalties) if self.alpha is None else self.alpha
        for solver in solvers:
            for penalty in penalties[penalties > self.alpha_]:
                solver.solve(penalty, _PATH_TOLERANCE)
            solver.solve(self.alpha_, _FINAL_TOLERANCE)

        standardized = np.array([solver.coefficients for solver in solvers])
        # A feature that is a multiple of a chosen one can be left with a rounding error for its coefficient.
        standardized[np.abs(standardized) < 1e-10 * np.abs(standardized).max()] = 0
        coefficients = standardized / self.scale_  # Back to the features' own units.
        intercepts = np.array([solver.intercept for solver in solvers]) - coefficients @ centers
        return coefficients, intercepts

    def _choose_penalty(self, X: TableLike, standard: Array, y: Array, penalties: Array) -> float:
        """Go down the penalties in all folds together, until the held-out loss has stopped falling."""
        if isinstance(self.cv, PatientFolds) and not isinstance(X, pd.DataFrame):
            raise ValueError(
                f"The folds of {type(self).__name__} need the rows' index to keep patients together. "
                'Call .set_output(transform="pandas") on the pipeline.'
            )
        splits = split_outcomes(self.cv or 5, X, y, is_classifier(self), groups_from_index(X))
        folds = []
        for train, _ in splits:
            solvers = [LassoSolver(standard[train], loss) for loss in self._losses(y[train])]
            folds.append((train, solvers))

        losses: list[float] = []
        for penalty in penalties:
            total = 0.0
            for train, solvers in folds:
                for solver in solvers:
                    solver.solve(penalty, _PATH_TOLERANCE)
                total += self._held_out_loss(y, train, [solver.scores(standard) for solver in solvers])
            losses.append(total)
            if len(losses) - np.argmin(losses) > _PATIENCE:
                break
        return float(penalties[np.argmin(losses)])

    def _filled(self, values: Array) -> Array:
        return np.where(np.isfinite(values), values, self.medians_)

    def _linear_predictor(self, X: TableLike) -> Array:
        check_is_fitted(self)
        values = read_floats(self, X, ensure_all_finite=False, reset=False)
        return self._filled(values) @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class LassoClassifier(ClassifierMixin, Lasso):
    __doc__ = "A sparse logistic regression; with more than two classes, of each against the rest.\n" + _PARAMETERS

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Choose the penalty, and fit."""
        self.classes_, classes = encode_classes(self, y)
        self.coef_, self.intercept_ = self._fit(X, classes)
        return self

    def _losses(self, y: Array) -> list[Loss]:
        labels = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        return [logistic_loss(y == label) for label in labels]

    def decision_function(self, X: TableLike) -> Array:
        """The log-odds of ``classes_[1]``, or with more classes of each against the rest."""
        scores = self._linear_predictor(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: TableLike) -> Array:
        """Each class's probability, in the order of ``classes_``."""
        scores = self._linear_predictor(X)
        if scores.shape[1] == 1:
            chances = expit(np.hstack([-scores, scores]))
        else:
            chances = expit(np.maximum(scores, -LARGEST_EXPONENT))  # So that no row is all 0.
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: TableLike) -> Array:
        """The most probable class."""
        return most_likely(self.decision_function(X), self.classes_)


class LassoRegressor(RegressorMixin, Lasso):
    __doc__ = "A sparse linear regression.\n" + _PARAMETERS

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Choose the penalty, and fit."""
        coefficients, intercepts = self._fit(X, read_numbers(self, y))
        self.coef_ = coefficients[0]
        self.intercept_ = intercepts[0]
        return self

    def _losses(self, y: Array) -> list[Loss]:
        return [squared_loss(y)]

    def predict(self, X: TableLike) -> Array:
        """The predicted values."""
        return self._linear_predictor(X)


class LassoCox(CoxMixin, Lasso):
    __doc__ = (
        "A sparse Cox model, with Breslow's rule for ties. ``y`` comes from :func:`make_survival`.\n" + _PARAMETERS
    )

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Choose the penalty, and fit."""
        survival = read_survival(y)
        coefficients, _ = self._fit(X, survival)
        self.coef_ = coefficients[0]
        self.intercept_ = 0.0
        scores = self._linear_predictor(X)
        self.intercept_ = -scores.mean()  # The likelihood leaves it open. So the mean patient's risk is 0.
        self.baseline_hazard_ = RiskSets(survival).baseline(scores + self.intercept_)
        return self

    def _losses(self, y: Array) -> list[Loss]:
        return [cox_loss(y)]

    def predict(self, X: TableLike) -> Array:
        """The risk score: the log hazard ratio against the mean training patient."""
        return self._linear_predictor(X)
