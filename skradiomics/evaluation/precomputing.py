"""Spares the folds the branches of a model that learn nothing, by computing those once for all rows."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from skradiomics._typing import Array
from skradiomics.evaluation.inspection import descriptions_in
from skradiomics.features.distinct_shape import DistinctShape
from skradiomics.features.extractor import TextureExtractor
from skradiomics.model_selection.walk import final_step, walk
from skradiomics.preprocessing.normalization import IntensityNormalizer
from skradiomics.scan.scan import Scan
from skradiomics.scan.step import ImageStep


def with_precomputed_branches(model: Any, X: pd.DataFrame) -> Any:
    """A copy that gives the same results on any of X's rows, and can take no others."""
    if not (isinstance(model, Pipeline) and type(model[0]) is ColumnTransformer):
        return model
    model = clone(model)
    model[0].transformers = [
        (name, _Precomputed.of(step, X[columns]) if _learns_nothing(step) and _are_scans(X, columns) else step, columns)
        for name, step, columns in model[0].transformers
    ]
    return model


def _learns_nothing(branch: Any) -> bool:
    """Whether each row's features depend on that row alone. What is not known to be so counts as learning."""

    def is_fixed(step: Any) -> bool:
        if isinstance(step, IntensityNormalizer):
            return type(step) is IntensityNormalizer and "nyul" not in np.atleast_1d(step.method)
        if type(step) is TextureExtractor:
            return not (isinstance(step.features, str) and step.features == "pyradiomics2D")
        is_ours = type(step).__module__.startswith("skradiomics.")
        return isinstance(step, Pipeline | DistinctShape) or (isinstance(step, ImageStep) and is_ours)

    return isinstance(final_step(branch), TextureExtractor | DistinctShape) and all(map(is_fixed, walk(branch)))


def _are_scans(X: pd.DataFrame, columns: Any) -> bool:
    names = [columns] if isinstance(columns, str) else columns
    if not (isinstance(names, list) and names and all(isinstance(name, str) and name in X for name in names)):
        return False
    return all(isinstance(cell, Scan) for cell in X[names].to_numpy().flat)


def _keys(X: Any) -> list[tuple[Any, ...]]:
    return [tuple(scan.source for scan in scans) for scans in np.reshape(np.asarray(X), (len(X), -1))]


class _Precomputed(TransformerMixin, BaseEstimator):
    """Looks each row's features up by its scans."""

    features_: Array
    rows_: dict[tuple[Any, ...], int]
    descriptions_: pd.DataFrame

    @classmethod
    def of(cls, branch: Any, X: Any) -> "_Precomputed":
        features, found = branch.fit_transform(X), cls()
        found.features_, found.descriptions_ = np.asarray(features), descriptions_in(branch)
        found.rows_ = {key: row for row, key in enumerate(_keys(X))}
        return found.set_output(transform="pandas") if isinstance(features, pd.DataFrame) else found

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Array:
        return self.features_[[self.rows_[key] for key in _keys(X)]]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return self.descriptions_.index.to_numpy(dtype=object)

    def describe_features(self) -> pd.DataFrame:
        return self.descriptions_
