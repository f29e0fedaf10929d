"""A classifier with a calibration and a threshold that come from patients it has not seen."""

from collections.abc import Hashable
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression

from skradiomics._sklearn import HasMethods, Interval, StrOptions, fit_context, take_rows
from skradiomics._targets import encode_classes, positive_classes
from skradiomics._typing import Array, ArrayLike, Estimator, Splitter, TableLike
from skradiomics.metrics.diagnostics import youden_threshold
from skradiomics.model_selection.calibration import Calibration, per_class
from skradiomics.model_selection.final import FinalModel, index_of
from skradiomics.model_selection.walk import last_estimator

_LEAST_PROBABILITY = 1e-4


class CalibratedModel(ClassifierMixin, FinalModel):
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

    _parameter_constraints = {
        "estimator": [HasMethods(["fit"]), None],  # A stack has its other methods only once it is fitted.
        "cv": ["cv_object"],
        "threshold": [StrOptions({"youden"}), Interval(Real, 0, 1, closed="neither")],
        "pos_label": "no_validation",
    }

    def __init__(
        self,
        estimator: Estimator | None = None,
        cv: Splitter = 3,
        *,
        threshold: float | str = 0.5,
        pos_label: Hashable | None = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.threshold = threshold
        self.pos_label = pos_label

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: TableLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the estimator, its calibration and the threshold.

        Parameters
        ----------
        X : whatever the estimator takes, with one row per sample
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            Each row's patient, where a patient has several. By default, rows with one index are one
            patient's. The model keeps nothing of them.
        """
        self.classes_, codes = encode_classes(self, y)
        positives = positive_classes(self.classes_, self.pos_label)
        labels = self.classes_[codes]
        X, groups = self._fit_estimator(X, labels, groups, name=getattr(y, "name", None))

        # The inner folds refit what a search chose, and not the search.
        winner = self.estimator_
        while hasattr(winner, "best_estimator_") and not hasattr(winner, "held_out_"):
            winner = winner.best_estimator_
        if hasattr(winner, "held_out_"):
            rows = winner.held_out_.index.to_numpy()
            probabilities = winner.held_out_.to_numpy()
            self.calibration_ = Calibration.identity(len(self.classes_))
        else:
            tests = []
            scores = []
            for inner in self._inner_fits(winner, X, labels, groups):
                tests.append(inner.test)
                scores.append(class_scores(inner.fitted, take_rows(X, inner.test)))
            rows = np.concatenate(tests)
            decisions = np.concatenate(scores)
            self.calibration_ = Calibration.fit(decisions, codes[rows])
            probabilities = self.calibration_.probabilities(decisions)
        self.thresholds_ = {label: self._threshold_of(label, labels[rows], probabilities) for label in positives}
        return self

    def _template(self) -> Estimator:
        return LogisticRegression() if self.estimator is None else self.estimator

    def _threshold_of(self, label: Hashable, y: Array, probabilities: Array) -> float:
        if not isinstance(self.threshold, str):
            return float(self.threshold)
        missing = set(self.classes_.tolist()) - set(y.tolist())
        if missing:
            raise ValueError(f"The class {missing.pop()!r} has too few patients to hold any out for a threshold.")
        column = self.classes_.tolist().index(label)
        return youden_threshold(y, probabilities[:, column], pos_label=label)

    def predict_proba(self, X: TableLike) -> Array:
        """Each class's calibrated probability, in the order of ``classes_``. X may be one patient's row."""
        X = self._rows_of(X)
        return self.calibration_.probabilities(class_scores(self.estimator_, X))

    def predict(self, X: TableLike) -> Array:
        """With two classes, the positive one from its threshold on. With more, the most probable."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: TableLike) -> Array:
        """The classes that :meth:`predict` gives for these probabilities."""
        probabilities = np.asarray(probabilities)
        if len(self.classes_) > 2:
            return self.classes_[probabilities.argmax(axis=1)]
        ((label, threshold),) = self.thresholds_.items()
        positive = self.classes_.tolist().index(label)
        is_called = probabilities[:, positive] >= threshold
        return self.classes_[np.where(is_called, positive, 1 - positive)]

    def predict_table(self, X: TableLike) -> pd.DataFrame:
        """Under X's index: each ``probability_<class>``, of two classes ``threshold_<class>``, and ``predicted``."""
        X = self._rows_of(X)
        return self._marked(prediction_table(self, X), X)


def class_scores(model: Estimator, X: TableLike) -> Array:
    """What a fitted classifier says of each class, before any calibration."""
    if getattr(last_estimator(model), "decision_function_shape", None) == "ovo" and len(model.classes_) > 2:
        raise ValueError('With decision_function_shape="ovo", scores are of pairs of classes. Set it to "ovr".')
    if hasattr(model, "decision_function"):
        return per_class(model.decision_function(X))
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"{type(last_estimator(model)).__name__} has neither decision_function nor predict_proba.")
    probabilities = np.asarray(model.predict_proba(X), dtype=float)
    return _bounded_log_odds(probabilities) / 2  # Halved, as per_class halves decision values.


def _bounded_log_odds(probabilities: Array) -> Array:
    """Each class's log-odds against the rest, bounded so that certainty does not sway the calibration."""
    bounded = np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    # A trace of the true log-odds keeps the order beyond the bounds. Near 1, the other classes' sum has
    # digits that 1 − p has lost.
    others = probabilities @ (1 - np.eye(probabilities.shape[1]))
    with np.errstate(divide="ignore"):
        trace = -1e-7 / (np.log(probabilities) - np.log(others))
    return logit(bounded) + np.where(bounded != probabilities, trace, 0)


def prediction_table(model: Estimator, X: TableLike) -> pd.DataFrame:
    """What :meth:`CalibratedModel.predict_table` gives, for any classifier with probabilities."""
    probabilities = model.predict_proba(X)
    columns = [f"probability_{label}" for label in model.classes_]
    table = pd.DataFrame(probabilities, index=index_of(X), columns=columns)
    if not isinstance(model, CalibratedModel):
        return table.assign(predicted=model.predict(X))
    if len(model.classes_) == 2:
        ((label, threshold),) = model.thresholds_.items()
        table[f"threshold_{label}"] = threshold
    return table.assign(predicted=model.decide(probabilities))
