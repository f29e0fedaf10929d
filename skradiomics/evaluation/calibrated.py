"""Fits a model together with a calibration and thresholds that come from patients it has not seen."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import clone
from sklearn.feature_selection import RFECV

from skradiomics._typing import Array
from skradiomics.evaluation.diagnostics import youden_threshold
from skradiomics.evaluation.inspection import best_estimator
from skradiomics.fusion.calibration import Calibration, per_class
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.fusion.splits import make_splits

_LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class PatientFolds:
    """Folds of any subset of a cohort's rows that keep patients together, by looking up X's index."""

    cv: Any
    groups: pd.Series

    def split(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Any:
        return iter(make_splits(self.cv, X, np.unique(y, return_inverse=True)[1], self.groups.loc[X.index]))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(list(self.split(X, y)))

    def __repr__(self) -> str:
        return f"{self.cv!r}{' folds' if isinstance(self.cv, Integral) else ''}, grouped by patient"


def with_patient_folds(model: Any, groups: pd.Series | None) -> Any:
    """An unfitted copy in which the searches around a pipeline keep patients together too."""
    inner = model = clone(model)
    if groups is None:
        return model
    while hasattr(inner, "cv") and hasattr(inner, "estimator") and not isinstance(inner, RFECV):
        inner.set_params(cv=PatientFolds(5 if inner.cv is None else inner.cv, groups))
        inner = inner.estimator
    if blind := [name for name in inner.get_params() if name.rpartition("__")[2] == "cv"]:
        raise ValueError(
            f"The folds of {blind[0]!r} cannot tell which rows are one patient's, so they would leak. Put the search "
            "around the whole pipeline: OmegaSearchCV(pipeline) or GridSearchCV(pipeline, ...)."
        )
    return model


@dataclass(frozen=True, eq=False)
class CalibratedModel:
    """A fitted model, ready for new patients. It can be saved with ``joblib.dump``.

    Attributes
    ----------
    estimator : estimator
        The fitted model itself.
    classes_ : ndarray of shape (n_classes,)
    thresholds : dict
        For the positive class, or with more than two for each: the probability from which it is called.
    """

    estimator: Any
    classes_: Array
    thresholds: dict[Any, float]
    calibration: Calibration | None

    def predict_proba(self, X: Any) -> pd.DataFrame:
        """Each class's calibrated probability, a column per class. X may be one patient's row."""
        names = getattr(self.estimator, "feature_names_in_", None)
        is_row = isinstance(X, pd.Series) and names is not None and set(names) <= set(X.index)
        X = pd.DataFrame([X] if is_row else X)
        if self.calibration is None:
            probabilities = self.estimator.predict_proba(X)
        else:
            probabilities = self.calibration.probabilities(_decisions(self.estimator, X))
        return pd.DataFrame(probabilities, index=X.index, columns=self.classes_)

    def predict(self, X: Any) -> pd.Series:
        """With two classes, the positive one from its threshold on. With more, the most probable."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: pd.DataFrame) -> pd.Series:
        """The classes that :meth:`predict` gives for these probabilities."""
        if len(self.classes_) > 2:
            return probabilities.idxmax(axis=1)
        ((positive, threshold),) = self.thresholds.items()
        is_second = (probabilities[positive] >= threshold) == (positive == self.classes_[1])
        return pd.Series(self.classes_[is_second.to_numpy(dtype=int)], index=probabilities.index)


def fit_calibrated(
    model: Any, X: pd.DataFrame, y: Array, groups: pd.Series | None, inner_cv: Any, positives: list[Any]
) -> CalibratedModel:
    """Fit on these rows alone. A search's winner is cross-validated again without searching again."""
    classes, codes = np.unique(y, return_inverse=True)
    fitted = with_patient_folds(model, groups).fit(X, y)
    winner = best_estimator(fitted, stop_at=OmegaSearchCV)
    if isinstance(winner, OmegaSearchCV):  # It has held-out probabilities already.
        calibration, rows, probabilities = None, winner.held_out_.index.to_numpy(), winner.held_out_.to_numpy()
    else:
        splits = make_splits(inner_cv, X, codes, None if groups is None else groups.loc[X.index])
        decisions = np.concatenate([_decisions(clone(winner).fit(X.iloc[a], y[a]), X.iloc[b]) for a, b in splits])
        rows = np.concatenate([held_out for _, held_out in splits])
        calibration = Calibration.fit(decisions, codes[rows])
        probabilities = calibration.probabilities(decisions)
    table = pd.DataFrame(probabilities, columns=classes)
    if missing := set(classes.tolist()) - set(y[rows].tolist()):
        raise ValueError(f"The class {missing.pop()!r} has too few patients to hold any out for calibration.")
    return CalibratedModel(
        fitted, classes, {label: youden_threshold(y[rows], table[label], label) for label in positives}, calibration
    )


def _decisions(model: Any, X: pd.DataFrame) -> Array:
    if hasattr(model, "decision_function"):
        return per_class(model.decision_function(X))
    return logit(model.predict_proba(X).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)) / 2
