"""Notices patients who are unlike all that a model was trained on."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from skradiomics._typing import Array, ArrayLike, Estimator
from skradiomics._views import resolve_views
from skradiomics.model_selection.walk import find
from skradiomics.selection.clinical import ClinicalEncoder

_CLINICAL = "clinical"
_N_FOLDS = 10
_SHARE_MARKED = 0.05
_LIMITS = (3, 5)
"""In robust standard deviations. A small cohort's own extreme may be too near by luck, or far by a fault."""
_FARTHEST = 10
_LEAST_SPREAD = 0.1


class Deciles(NamedTuple):
    """The 10th, 50th and 90th percentile of each feature."""

    first: Array
    median: Array
    last: Array

    @classmethod
    def of(cls, values: Array) -> "Deciles":
        first, median, last = pd.DataFrame(values).quantile([0.1, 0.5, 0.9]).to_numpy()  # pandas skips gaps.
        return cls(first, median, last)

    def oddness(self, values: Array, views: list[Array]) -> Array:
        """For each row and view: the logarithm of its features' mean squared distance from their medians.

        Each side of a feature has its own unit, and far distances grow as logarithms, since most features are skewed.
        """
        least = np.maximum((self.last - self.first) / 10, 1e-9 * np.abs(self.median) + 1e-30)
        unit = np.where(values > self.median, self.last - self.median, self.median - self.first)
        distances = np.abs(values - self.median) / np.maximum(unit, least)
        squares = np.minimum(np.arcsinh(distances), _FARTHEST) ** 2
        means = [pd.DataFrame(squares[:, columns]).mean(axis=1) for columns in views]
        return np.log(np.column_stack(means) + 0.01)


class TrainingRange(BaseEstimator):
    """Names the views in which a patient lies farther out than 19 in 20 held-out training patients do in any.

    A clinical value is unusual if it is an unknown category, or beyond the training range by more than its width.

    Parameters
    ----------
    views : transformer
        Gives a DataFrame of ``<view>__<feature>``, in the features' own units. It must learn nothing from outcomes.
    """

    def __init__(self, views: Estimator) -> None:
        self.views = views

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn how far out held-out training patients lie. ``groups`` numbers each row's patient from 0."""
        self.estimator_ = clone(self.views).fit(X)
        features, clinical = self._read(X)
        lowest, highest = clinical.min(), clinical.max()
        self.bounds_ = np.array([2 * lowest - highest, 2 * highest - lowest])
        self.deciles_ = None
        if not features.shape[1]:
            return self

        values = features.to_numpy()
        views = list(_views_of(features).values())
        patients = np.arange(len(X)) if groups is None else np.asarray(groups)
        held_out = _held_out_oddness(values, views, patients)
        # The 84th percentile of a normal distribution is one standard deviation above its median.
        typical = held_out.median()
        spread = (held_out.quantile(0.84) - typical).clip(lower=_LEAST_SPREAD)
        standardized = (held_out - typical) / spread
        # One limit on each patient's worst view, so that the share marked does not grow with the number of views.
        worst = np.sort(standardized.max(axis=1).fillna(0))
        rank = min(math.ceil((len(worst) + 1) * (1 - _SHARE_MARKED)), len(worst))
        limit = np.clip(worst[rank - 1], *_LIMITS)
        self.limits_ = (typical + limit * spread).to_numpy()
        self.may_lack_ = held_out.isna().any().to_numpy()
        self.deciles_ = Deciles.of(values)
        return self

    def unusual(self, X: pd.DataFrame) -> list[str]:
        """List each row's unusual views, with commas. An empty view is unusual if no training row lacked it."""
        features, clinical = self._read(X)
        marks = {}
        if self.deciles_ is not None:
            views = _views_of(features)
            oddness = self.deciles_.oddness(features.to_numpy(), list(views.values()))
            is_unusual = np.where(np.isnan(oddness), ~self.may_lack_, oddness > self.limits_)
            marks = dict(zip(views, is_unusual.T, strict=True))
        for encoder in find(self.estimator_, ClinicalEncoder):
            lower, upper = self.bounds_
            is_far = (clinical.to_numpy() < lower) | (clinical.to_numpy() > upper)
            is_unknown = encoder.is_unknown(X[encoder.feature_names_in_]).to_numpy()
            marks[_CLINICAL] = is_far.any(axis=1) | is_unknown.any(axis=1)
        return [", ".join(view for view, is_marked in marks.items() if is_marked[row]) for row in range(len(X))]

    def _read(self, X: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The scans' features, and the clinical ones."""
        table = self.estimator_.transform(X).astype(float).replace([-np.inf, np.inf], np.nan)
        is_clinical = table.columns.str.startswith(f"{_CLINICAL}__")
        return table.loc[:, ~is_clinical], table.loc[:, is_clinical]


def _held_out_oddness(values: Array, views: list[Array], patients: Array) -> pd.DataFrame:
    """Each row's oddness in each view, against the deciles of the other folds' patients. The rows go by fold."""
    folds = patients % _N_FOLDS
    parts = []
    for fold in np.unique(folds):
        deciles = Deciles.of(values[folds != fold])
        parts.append(deciles.oddness(values[folds == fold], views))
    return pd.DataFrame(np.concatenate(parts))


def _views_of(features: pd.DataFrame) -> dict[str, Array]:
    return resolve_views("prefix", features.columns.to_numpy(), features.shape[1])
