"""Shape features that count once, however many scans share a mask."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone

from skradiomics._typing import Array


class DistinctShape(TransformerMixin, BaseEstimator):
    """The features of X's last column of scans, or none if an earlier column has the same masks throughout."""

    def __init__(self, extractor: Any) -> None:
        self.extractor = extractor

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        *earlier, own = X.columns
        self.extractor_ = clone(self.extractor).fit(X[[own]])
        self.is_new_ = not any(self._have_one_mask(X, other, own) for other in earlier)
        return self

    def _have_one_mask(self, X: pd.DataFrame, other: Any, own: Any) -> bool:
        """The same file, which may lie on different grids, or else regions of the same shape."""
        for row, scans in enumerate(zip(X[other], X[own], strict=True)):
            first, second = (scan.source for scan in scans)
            if isinstance(first.mask, Path) and first.mask == second.mask and first.label == second.label:
                continue
            shapes = np.reshape(clone(self.extractor).fit_transform(X[[other, own]].iloc[[row]]), (2, -1))
            if not np.allclose(shapes[0], shapes[1], rtol=1e-6, equal_nan=True):
                return False
        return True

    def transform(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.extractor_.transform(X.iloc[:, -1:])) if self.is_new_ else np.zeros((len(X), 0))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return self.describe_features().index.to_numpy(dtype=object)

    def describe_features(self) -> pd.DataFrame:
        return self.extractor_[-1].describe_features()[: None if self.is_new_ else 0]
