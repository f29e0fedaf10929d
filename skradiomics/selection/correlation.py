"""Removal of redundant features."""

from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._typing import Array

_BLOCK = 256


def uncorrelated(X: Array, threshold: float) -> Array:
    """Mark each column that varies and correlates at most so much with every marked one before it."""
    keep = np.ptp(X, axis=0) > 1e-14 * np.abs(X).max(axis=0)
    units = (X - X.mean(axis=0)).T
    units /= np.where(keep, np.linalg.norm(units, axis=1), 1)[:, None]
    limit = min(threshold + 1e-12, 1 - 1e-12)
    # A block at a time, against the columns kept so far, which are moved to the front.
    n_kept = 0
    for start in range(0, len(units), _BLOCK):
        block, alive = units[start : start + _BLOCK], keep[start : start + _BLOCK]
        alive &= np.abs(block @ units[:n_kept].T).max(axis=1, initial=0) <= limit
        redundant = np.abs(block @ block.T) > limit
        for row in range(len(block)):
            if alive[row]:
                alive[row + 1 :] &= ~redundant[row, row + 1 :]
        units[n_kept : n_kept + alive.sum()] = block[alive]
        n_kept += alive.sum()
    return keep


class CorrelationSelector(SelectorMixin, BaseEstimator):
    """Drop each feature that repeats an earlier one, and constant features.

    It does not use ``y``, and never holds the full correlation matrix. Put the features that you prefer first.

    Parameters
    ----------
    threshold : float, default=0.9
        No two kept features have an absolute correlation above it.
    method : {"spearman", "pearson"}, default="spearman"

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> X = [[1, -1, 2], [2, -4, 9], [3, -9, 1], [4, -16, 5]]
    >>> CorrelationSelector().fit(X).get_support().tolist()
    [True, False, True]
    """

    _parameter_constraints = {
        "threshold": [Interval(Real, 0, 1, closed="right")],
        "method": [StrOptions({"spearman", "pearson"})],
    }

    def __init__(self, threshold: float = 0.9, method: str = "spearman") -> None:
        self.threshold = threshold
        self.method = method

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the features to keep.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        """
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.support_ = uncorrelated(rankdata(X, axis=0) if self.method == "spearman" else X, self.threshold)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
