"""Learns ω from held-out patients."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import StrOptions, fit_context, take_rows
from skradiomics._targets import encode_classes
from skradiomics._typing import Array
from skradiomics.fusion.heldout import choose_omega
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.model_selection.folds import make_splits
from skradiomics.model_selection.walk import final_input, final_step


class OmegaSearchCV(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Learn the views' weights ω from patients that no step of the pipeline has seen.

    In each inner fold, everything before the final :class:`MultiKernelSVC` is fitted once, and the
    views are judged on the held-out patients. Then ω is set and the pipeline is refitted on all
    rows. Those held-out scores also calibrate the probabilities.

    Parameters
    ----------
    estimator : Pipeline ending in MultiKernelSVC, or MultiKernelSVC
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

    def __init__(self, estimator: Any, cv: Any = 5, *, strategy: str = "auc", n_jobs: int | None = None) -> None:
        self.estimator = estimator
        self.cv = cv
        self.strategy = strategy
        self.n_jobs = n_jobs

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Judge the views on held-out patients, set ω, and refit.

        Parameters
        ----------
        X : whatever the pipeline takes, with one row per sample
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            Each row's patient, where a patient has several.
        """
        self.classes_, classes = encode_classes(self, y)
        X, groups = indexable(X, classes, groups)[::2]
        if not isinstance(final_step(self.estimator), MultiKernelSVC):
            raise ValueError(
                f"OmegaSearchCV needs a pipeline that ends in MultiKernelSVC; got {final_step(self.estimator)!r}. "
                "To tune other parameters as well, put it inside the GridSearchCV."
            )
        splits = make_splits(5 if self.cv is None else self.cv, X, classes, groups)
        tests = [test for _, test in splits]
        fits = (delayed(_fit_fold)(self.estimator, X, self.classes_[classes], *split) for split in splits)
        fitted = Parallel(self.n_jobs)(fits)
        folds = [svc.decisions_by_omega(features) for svc, features in fitted]
        views = list(fitted[0][0].views_)
        choice = choose_omega(folds, [classes[test] for test in tests], len(views), self.strategy)
        self.omega_, self._calibration = choice.omega, choice.calibration
        self.view_scores_ = pd.Series(choice.view_scores, index=views, name="auc")
        self.held_out_ = pd.DataFrame(choice.probabilities, index=np.concatenate(tests), columns=self.classes_)
        self.best_estimator_ = _with_omega(self.estimator, self.omega_).fit(X, self.classes_[classes])
        return self

    @property
    def n_features_in_(self) -> int:
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.best_estimator_.feature_names_in_

    def _logits(self, X: Any) -> Array:
        check_is_fitted(self, "best_estimator_")
        return self._calibration.logits(self.best_estimator_.decision_function(X))

    def decision_function(self, X: Any) -> Array:
        """The calibrated log-odds of ``classes_[1]``, or with more classes a score for each."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict_proba(self, X: Any) -> Array:
        """Each class's calibrated probability, in the order of ``classes_``."""
        check_is_fitted(self, "best_estimator_")
        return self._calibration.probabilities(self.best_estimator_.decision_function(X))

    def predict(self, X: Any) -> Array:
        """The most probable class. ``best_estimator_.predict`` gives the SVM's own, which follows ``class_weight``."""
        best = self._logits(X).argmax(axis=1)
        return self.classes_[best]


def _with_omega(model: Any, omega: Any) -> Any:
    """An unfitted copy of a fusion model with other weights."""
    model = clone(model)
    final_step(model).set_params(omega=omega)
    return model


def _fit_fold(estimator: Any, X: Any, y: Array, train: Array, test: Array) -> tuple[MultiKernelSVC, Any]:
    """The SVM of a pipeline that was fitted on the training rows, and what reaches it of the test rows."""
    model = _with_omega(estimator, "uniform")
    final_step(model).set_params(probability=False)
    model.fit(take_rows(X, train), y[train])
    return final_step(model), final_input(model, take_rows(X, test))
