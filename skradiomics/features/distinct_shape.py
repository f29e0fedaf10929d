"""Shape features that count once, however many scans share a mask."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline

from skradiomics._typing import Array, ArrayLike
from skradiomics.io.source import Source


class DistinctShape(TransformerMixin, BaseEstimator):
    """The features of X's last column of scans, or none if an earlier column has the same masks throughout."""

    def __init__(self, extractor: Pipeline) -> None:
        self.extractor = extractor

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        *earlier, own = X.columns
        self.extractor_ = clone(self.extractor).fit(X[[own]])
        self.is_new_ = not any(self._have_one_mask(X[[other, own]]) for other in earlier)
        return self

    def _have_one_mask(self, pair: pd.DataFrame) -> bool:
        """Whether two columns have, in every row, the same mask file or else regions of the same shape."""
        for row, (first, second) in enumerate(pair.itertuples(index=False, name=None)):
            if _share_a_mask_file(first.source, second.source):  # Which may lie on different grids.
                continue
            features = clone(self.extractor).fit_transform(pair.iloc[[row]])
            first_shape, second_shape = np.reshape(features, (2, -1))
            if not np.allclose(first_shape, second_shape, rtol=1e-6, equal_nan=True):
                return False
        return True

    def transform(self, X: pd.DataFrame) -> Array:
        if not self.is_new_:
            return np.zeros((len(X), 0))
        return np.asarray(self.extractor_.transform(X.iloc[:, -1:]))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        return self.describe_features().index.to_numpy(dtype=object)

    def describe_features(self) -> pd.DataFrame:
        table = self.extractor_[-1].describe_features()
        return table if self.is_new_ else table.iloc[:0]


def _share_a_mask_file(first: Source, second: Source) -> bool:
    return isinstance(first.mask, Path) and first.mask == second.mask and first.label == second.label
