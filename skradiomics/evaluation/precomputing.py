"""Spares the folds the branches of a model that learn nothing, by computing those once for all rows."""

import copy
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from skradiomics._typing import Array, ArrayLike, Estimator, TableLike
from skradiomics.evaluation.inspection import descriptions_in
from skradiomics.features.distinct_shape import DistinctShape
from skradiomics.features.extractor import TextureExtractor
from skradiomics.io.source import Source
from skradiomics.model_selection.walk import final_step, walk
from skradiomics.preprocessing.normalization import IntensityNormalizer
from skradiomics.scan.scan import Scan
from skradiomics.scan.step import ImageStep


def with_precomputed_branches(model: Estimator, X: pd.DataFrame) -> Estimator:
    """A copy that gives the same results on any of X's rows, and can take no others."""
    if not (isinstance(model, Pipeline) and type(model[0]) is ColumnTransformer):
        return model
    model = clone(model)
    branches = []
    for name, branch, columns in model[0].transformers:
        if _learns_nothing(branch) and _are_scans(X, columns):
            branch = _Precomputed.of(branch, X[columns])
        branches.append((name, branch, columns))
    model[0].transformers = branches
    return model


def _learns_nothing(branch: Estimator) -> bool:
    """Whether each row's features depend on that row alone. What is not known to be so counts as learning."""
    ends_in_features = isinstance(final_step(branch), TextureExtractor | DistinctShape)
    return ends_in_features and all(map(_is_fixed, walk(branch)))


def _is_fixed(step: Estimator) -> bool:
    # A user's subclass of a step or of the extractor may learn.
    if isinstance(step, IntensityNormalizer):
        return type(step) is IntensityNormalizer and "nyul" not in np.atleast_1d(step.method)
    if type(step) is TextureExtractor:
        return not (isinstance(step.features, str) and step.features == "pyradiomics2D")
    if isinstance(step, ImageStep):
        return type(step).__module__.startswith("skradiomics.")
    return isinstance(step, Pipeline | DistinctShape)


def _are_scans(X: pd.DataFrame, columns: object) -> bool:
    names = [columns] if isinstance(columns, str) else columns
    if not isinstance(names, list) or not names:
        return False
    if not all(isinstance(name, str) and name in X for name in names):
        return False
    return all(isinstance(cell, Scan) for cell in X[names].to_numpy().flat)


def _keys(X: TableLike) -> list[tuple[Source, ...]]:
    rows = np.reshape(np.asarray(X), (len(X), -1))
    return [tuple(scan.source for scan in scans) for scans in rows]


class _Precomputed(TransformerMixin, BaseEstimator):
    """Looks each row's features up by its scans."""

    features_: Array
    rows_: dict[tuple[Source, ...], int]
    descriptions_: pd.DataFrame

    @classmethod
    def of(cls, branch: Estimator, X: TableLike) -> "_Precomputed":
        features = branch.fit_transform(X)
        found = cls()
        found.features_ = np.asarray(features)
        found.descriptions_ = descriptions_in(branch)
        found.rows_ = {key: row for row, key in enumerate(_keys(X))}
        return found.set_output(transform="pandas") if isinstance(features, pd.DataFrame) else found

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)  # Each fold clones the model, and must not lose the features.

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        return self

    def transform(self, X: TableLike) -> Array:
        return self.features_[[self.rows_[key] for key in _keys(X)]]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        return self.descriptions_.index.to_numpy(dtype=object)

    def describe_features(self) -> pd.DataFrame:
        return self.descriptions_
