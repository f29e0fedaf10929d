"""Learns ω from held-out patients."""

from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import StrOptions, fit_context, take_rows
from skradiomics._survival import read_survival
from skradiomics._targets import encode_classes, read_numbers
from skradiomics._typing import Array, ArrayLike, Estimator, Splitter, TableLike
from skradiomics.fusion.base import MultiKernelModel
from skradiomics.fusion.heldout import choose_omega
from skradiomics.fusion.omega import Omega
from skradiomics.model_selection.calibration import Calibration
from skradiomics.model_selection.folds import split_outcomes
from skradiomics.model_selection.survival_mixin import CoxMixin
from skradiomics.model_selection.walk import final_input, final_step


class OmegaSearchCV(MetaEstimatorMixin, BaseEstimator):
    """Learn the views' weights ω from patients that no step of the pipeline has seen.

    In each inner fold, everything before the final multi-kernel estimator is fitted once, and the
    views are judged on the held-out patients. Then ω is set and the pipeline is refitted on all
    rows. For classes, those held-out scores also calibrate the probabilities. For a number or for survival,
    the share of rightly ranked pairs, Harrell's C, takes the AUC's place.

    Parameters
    ----------
    estimator : estimator
        :class:`MultiKernelSVC`, :class:`MultiKernelRidgeClassifier`, :class:`MultiKernelRidge` or
        :class:`MultiKernelCox`, or a pipeline that ends in one.
    cv : int, splitter or list of splits, default=5
        A number gives stratified folds, which keep ``groups`` together. For one fixed validation
        cohort, give a ``PredefinedSplit`` or ``[(training_rows, validation_rows)]``.
    strategy : {"auc", "grid"}, default="auc"
        ``"auc"`` weighs each view by its held-out AUC less ½ and less one standard error, so that
        most views of noise get nothing; ω is uniform if none is left. ``"grid"`` tries every ω in
        steps of 0.05 for the best fused AUC: 1,771 for four views. On small cohorts it overfits
        the held-out patients.
    n_jobs : int, optional
        Folds to fit at once, in separate processes.

    Attributes
    ----------
    omega_ : ndarray of shape (n_views,)
    view_scores_ : Series
        Each view's held-out AUC, by name; one-against-rest and averaged for more than two classes.
    best_estimator_ : estimator
        The pipeline, refitted on all rows with ``omega_``.
    held_out_ : DataFrame
        The calibrated probabilities of the inner folds' held-out rows, indexed by position. A model
        file leaves them out.
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from skradiomics import MultiKernelSVC
    >>> X = np.random.default_rng(0).normal(size=(80, 4))
    >>> svc = MultiKernelSVC(views={"signal": [0, 1], "noise": [2, 3]})
    >>> OmegaSearchCV(svc).fit(X, X[:, 0] > 0).view_scores_.idxmax()
    'signal'
    """

    __metadata_request__fit = {"groups": True}
    _parameter_constraints = {
        "estimator": [BaseEstimator],
        "cv": ["cv_object"],
        "strategy": [StrOptions({"auc", "grid"})],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self, estimator: Estimator, cv: Splitter | None = 5, *, strategy: str = "auc", n_jobs: int | None = None
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.strategy = strategy
        self.n_jobs = n_jobs

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: TableLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Judge the views on held-out patients, set ω, and refit.

        Parameters
        ----------
        X : whatever the pipeline takes, with one row per sample
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            Each row's patient, where a patient has several.
        """
        if not isinstance(final_step(self.estimator), MultiKernelModel):
            raise ValueError(
                "OmegaSearchCV needs a pipeline that ends in MultiKernelSVC or another multi-kernel estimator; got "
                f"{final_step(self.estimator)!r}. To tune other parameters as well, put it inside the GridSearchCV."
            )
        # The pipeline is fitted on the targets. The outcomes are the same, but with classes as numbers from 0.
        is_for_classes = self._is_for_classes()
        if is_for_classes:
            self.classes_, outcomes = encode_classes(self, y)
            targets = self.classes_[outcomes]
        else:
            outcomes = read_survival(y) if self._is_for_survival() else read_numbers(self, y)
            targets = outcomes
        X, _, groups = indexable(X, targets, groups)

        cv = 5 if self.cv is None else self.cv
        splits = split_outcomes(cv, X, outcomes, is_for_classes, groups)
        calls = (delayed(_fit_fold)(self.estimator, X, targets, train, test) for train, test in splits)
        fitted: list[_FittedFold] = Parallel(self.n_jobs)(calls)

        folds = [fold.model.decisions_by_omega(fold.held_out) for fold in fitted]
        views = list(fitted[0].model.views_)
        choice = choose_omega(folds, [outcomes[test] for _, test in splits], len(views), self.strategy)
        self.omega_ = choice.omega
        self.view_scores_ = pd.Series(choice.view_scores, index=views, name="auc" if is_for_classes else "c_index")
        if is_for_classes:
            rows = np.concatenate([test for _, test in splits])
            self._calibration = Calibration.fit(choice.decisions, outcomes[rows])
            probabilities = self._calibration.probabilities(choice.decisions)
            self.held_out_ = pd.DataFrame(probabilities, index=rows, columns=self.classes_)
        self.best_estimator_ = _with_omega(self.estimator, self.omega_).fit(X, targets)
        return self

    def _is_for_classes(self) -> bool:
        return is_classifier(self.estimator)

    def _is_for_survival(self) -> bool:
        return isinstance(final_step(self.estimator), CoxMixin)

    @property
    def n_features_in_(self) -> int:
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.best_estimator_.feature_names_in_

    def _logits(self, X: TableLike) -> Array:
        check_is_fitted(self, "best_estimator_")
        return self._calibration.logits(self.best_estimator_.decision_function(X))

    @available_if(_is_for_classes)
    def decision_function(self, X: TableLike) -> Array:
        """The calibrated log-odds of ``classes_[1]``, or with more classes a score for each."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    @available_if(_is_for_classes)
    def predict_proba(self, X: TableLike) -> Array:
        """Each class's calibrated probability, in the order of ``classes_``."""
        check_is_fitted(self, "best_estimator_")
        return self._calibration.probabilities(self.best_estimator_.decision_function(X))

    def predict(self, X: TableLike) -> Array:
        """The number, the risk, or the most probable class. Only ``best_estimator_``'s follows ``class_weight``."""
        check_is_fitted(self, "best_estimator_")
        if not self._is_for_classes():
            return self.best_estimator_.predict(X)
        return self.classes_[self._logits(X).argmax(axis=1)]

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy, R² or Harrell's C."""
        check_is_fitted(self, "best_estimator_")
        if self._is_for_classes():
            return accuracy_score(y, self.predict(X), sample_weight=sample_weight)
        if sample_weight is None:
            return self.best_estimator_.score(X, y)
        return self.best_estimator_.score(X, y, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(final_step(self.estimator))
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags = inner.classifier_tags
        tags.regressor_tags = inner.regressor_tags
        tags.target_tags.required = True
        return tags


class _FittedFold(NamedTuple):
    model: MultiKernelModel
    """The pipeline's last step."""
    held_out: TableLike
    """What reaches that step of the held-out rows."""


def _with_omega(model: Estimator, omega: Omega) -> Estimator:
    """An unfitted copy of a fusion model with other weights."""
    model = clone(model)
    final_step(model).set_params(omega=omega)
    return model


def _fit_fold(estimator: Estimator, X: TableLike, y: Array, train: Array, test: Array) -> _FittedFold:
    """Fit the pipeline on the training rows, without learning the ω and the probabilities that the search sets."""
    model = _with_omega(estimator, "uniform")
    if hasattr(final_step(model), "probability"):
        final_step(model).set_params(probability=False)
    model.fit(take_rows(X, train), y[train])
    return _FittedFold(final_step(model), final_input(model, take_rows(X, test)))
