"""A classifier with a calibration and a threshold that come from patients it has not seen."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import HasMethods, Interval, StrOptions, fit_context, take_rows
from skradiomics._targets import encode_classes, positive_classes
from skradiomics._typing import Array
from skradiomics.metrics.diagnostics import youden_threshold
from skradiomics.model_selection.calibration import Calibration, per_class
from skradiomics.model_selection.folds import make_splits
from skradiomics.model_selection.searches import fit_by_patient

_LEAST_PROBABILITY = 1e-4


class CalibratedModel(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a classifier, and give it calibrated probabilities and a threshold. :func:`evaluate` returns one.

    Both come from inner held-out predictions of the whole pipeline. Unlike scikit-learn's
    ``CalibratedClassifierCV``, the calibration never reverses the order of patients, as that can on a small
    cohort; a search is not repeated in each inner fold; and a patient's rows stay together in all of them.

    Parameters
    ----------
    estimator : classifier, optional
        A pipeline or a search, for example. ``LogisticRegression()`` by default.
    cv : int, splitter or list of splits, default=3
        The inner folds. An :class:`OmegaSearchCV` has held-out predictions already, and those are used.
    threshold : "youden" or float, default=0.5
        Of two classes, the probability from which the positive one is called. ``"youden"`` takes the one
        with the best sensitivity + specificity in the inner folds. Of more, the most probable is called.
    pos_label : optional
        Of two classes, the positive one. By default the one that sorts last.

    Attributes
    ----------
    estimator_ : classifier
        Fitted on all rows.
    classes_ : ndarray of shape (n_classes,)
    calibration_ : named tuple
        A positive ``slope``, and ``intercepts`` by class. With two classes and the estimator's decision value d,
        the log-odds of ``classes_[1]`` are ``slope * d + intercepts[1] - intercepts[0]``. An estimator
        without decision values gives its log-odds. With more classes the probabilities are a softmax.
    thresholds_ : dict
        The threshold of the positive class, or with more than two of each class against the rest.
    outcome_name_ : str or None
        The name of ``y``.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> model = CalibratedModel(threshold="youden").fit(X, np.where(X[:, 0] > 0, "sick", "healthy"))
    >>> model.predict_table([[2, 0, 0]]).columns.tolist()
    ['probability_healthy', 'probability_sick', 'threshold_sick', 'predicted']
    """

    __metadata_request__fit = {"groups": True}
    _parameter_constraints = {
        "estimator": [HasMethods(["fit", "decision_function"]), HasMethods(["fit", "predict_proba"]), None],
        "cv": ["cv_object"],
        "threshold": [StrOptions({"youden"}), Interval(Real, 0, 1, closed="neither")],
        "pos_label": "no_validation",
    }

    def __init__(
        self, estimator: Any = None, cv: Any = 3, *, threshold: float | str = 0.5, pos_label: Any = None
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.threshold = threshold
        self.pos_label = pos_label

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the estimator, its calibration and the threshold.

        Parameters
        ----------
        X : whatever the estimator takes, with one row per sample
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            Each row's patient, where a patient has several. By default, rows with one index are one
            patient's. The model keeps nothing of them.
        """
        name = getattr(y, "name", None)
        self.outcome_name_ = None if name is None else str(name)
        self.classes_, codes = encode_classes(self, y)
        positives = positive_classes(self.classes_, self.pos_label)
        X, codes, groups = indexable(X, codes, groups)
        if groups is None and isinstance(X, pd.DataFrame) and not X.index.is_unique:
            groups = X.index.to_flat_index()
        y = self.classes_[codes]
        self.estimator_ = fit_by_patient(self._template(), X, y, groups)

        winner = self.estimator_
        while hasattr(winner, "best_estimator_") and not hasattr(winner, "held_out_"):
            winner = winner.best_estimator_
        if hasattr(winner, "held_out_"):
            rows, probabilities = winner.held_out_.index.to_numpy(), winner.held_out_.to_numpy()
            self.calibration_ = Calibration.identity(len(self.classes_))
        else:
            rows, decisions = self._held_out_decisions(
                winner, X, y, make_splits(self.cv or 5, X, codes, groups), groups
            )
            self.calibration_ = Calibration.fit(decisions, codes[rows])
            probabilities = self.calibration_.probabilities(decisions)
        self.thresholds_ = {label: self._threshold_of(label, y[rows], probabilities) for label in positives}
        return self

    def _template(self) -> Any:
        return LogisticRegression() if self.estimator is None else self.estimator

    def _held_out_decisions(self, model: Any, X: Any, y: Array, splits: list[Any], groups: Any) -> tuple[Array, Array]:
        decisions = []
        for train, test in splits:
            patients = None if groups is None else np.asarray(groups)[train]
            fitted = fit_by_patient(clone(model), take_rows(X, train), y[train], patients)
            decisions.append(class_scores(fitted, take_rows(X, test)))
        return np.concatenate([test for _, test in splits]), np.concatenate(decisions)

    def _threshold_of(self, label: Any, y: Array, probabilities: Array) -> float:
        if not isinstance(self.threshold, str):
            return float(self.threshold)
        if missing := set(self.classes_.tolist()) - set(y.tolist()):
            raise ValueError(f"The class {missing.pop()!r} has too few patients to hold any out for a threshold.")
        return youden_threshold(y, probabilities[:, self.classes_.tolist().index(label)], label)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def predict_proba(self, X: Any) -> Array:
        """Each class's calibrated probability, in the order of ``classes_``. X may be one patient's row."""
        check_is_fitted(self, "estimator_")
        return self.calibration_.probabilities(class_scores(self.estimator_, self._rows_of(X)))

    def predict(self, X: Any) -> Array:
        """With two classes, the positive one from its threshold on. With more, the most probable."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: Any) -> Array:
        """The classes that :meth:`predict` gives for these probabilities."""
        probabilities = np.asarray(probabilities)
        if len(self.classes_) > 2:
            return self.classes_[probabilities.argmax(axis=1)]
        ((label, threshold),) = self.thresholds_.items()
        positive = self.classes_.tolist().index(label)
        return self.classes_[np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)]

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Under X's index: each ``probability_<class>``, of two classes ``threshold_<class>``, and ``predicted``."""
        return prediction_table(self, self._rows_of(X))

    def _rows_of(self, X: Any) -> Any:
        """A Series is one patient's row if it holds the model's columns, and else one column."""
        if not isinstance(X, pd.Series):
            return X
        is_row = X.index.isin(getattr(self, "feature_names_in_", ())).any()
        return pd.DataFrame([X] if is_row else X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._template()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def class_scores(model: Any, X: Any) -> Array:
    """What a fitted classifier says of each class, before any calibration."""
    if hasattr(model, "decision_function"):
        return per_class(model.decision_function(X))
    return logit(np.clip(model.predict_proba(X), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)) / 2


def prediction_table(model: Any, X: Any) -> pd.DataFrame:
    """What :meth:`CalibratedModel.predict_table` gives, for any classifier with probabilities."""
    probabilities = model.predict_proba(X)
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    table = pd.DataFrame(probabilities, index, [f"probability_{label}" for label in model.classes_])
    if not isinstance(model, CalibratedModel):
        return table.assign(predicted=model.predict(X))
    if len(model.classes_) == 2:
        ((label, threshold),) = model.thresholds_.items()
        table[f"threshold_{label}"] = threshold
    return table.assign(predicted=model.decide(probabilities))
