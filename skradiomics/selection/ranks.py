"""Normal scores of ranks, which put features of any unit and skew on one scale."""

from typing import Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skradiomics._floats import read_floats
from skradiomics._native.compiler import kernel
from skradiomics._typing import Array, ArrayLike, TableLike

_ROUNDING = 1e-10
"""Values that differ by no more than this share are tied, or another processor could move a patient by a rank."""


class RankNormalizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Replace each value by the normal score of its rank among the training rows.

    A value's score is Φ⁻¹((rank − ½) / n), where ties share their mean rank, and a value beyond the
    training rows' extremes counts as the extreme. Each column is then scaled to unit variance.
    Missing values and constant columns become 0.

    Attributes
    ----------
    sorted_ : ndarray of shape (n_features, n_samples)
        Each column's training values in ascending order, with the missing ones last.
    scale_ : ndarray of shape (n_features,)
        What each column's scores are multiplied by.

    Examples
    --------
    >>> RankNormalizer().fit([[1], [20], [300]]).transform([[20], [1e9], [np.nan]]).round(2).ravel().tolist()
    [0.0, 1.22, 0.0]
    """

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Sort each column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        """
        values = read_floats(self, X, ensure_all_finite=False)
        self.sorted_ = np.array(values.T, order="C")
        self.sorted_.sort(axis=1)
        scores = self._scores(self.sorted_)
        counts = np.maximum(np.count_nonzero(~np.isnan(self.sorted_), axis=1), 1)
        # A missing value scores 0, so it adds nothing to these sums.
        means = scores.sum(axis=1) / counts
        mean_squares = np.einsum("ij,ij->i", scores, scores) / counts
        variances = mean_squares - means**2
        self.scale_ = 1 / np.sqrt(np.where(variances > 0, variances, 1))
        return self

    def transform(self, X: TableLike) -> Array:
        """The scores of X."""
        check_is_fitted(self)
        values = read_floats(self, X, ensure_all_finite=False, reset=False)
        scores = self._scores(np.ascontiguousarray(values.T))
        scores *= self.scale_[:, None]
        return scores.T

    def _scores(self, columns: Array) -> Array:
        shares = np.empty(columns.shape)
        _rank_shares(self.sorted_, columns, shares)
        return ndtri(shares, out=shares)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@kernel
def _rank_shares(training: Array, columns: Array, shares: Array) -> None:
    """(rank − ½) / n of each value in its row of ``training``, which is sorted; ½ where either has no number."""
    for column in range(len(columns)):
        known = training[column]
        n = len(known)
        while n and np.isnan(known[n - 1]):
            n -= 1
        for row in range(columns.shape[1]):
            value = columns[column, row]
            if n == 0 or np.isnan(value):
                shares[column, row] = 0.5
                continue
            value = min(max(value, known[0]), known[n - 1])
            slack = _ROUNDING * abs(value) if np.isfinite(value) else 0.0
            low, high = value - slack, value + slack
            below = _count_below(known, n, low, False)
            # Most values have no tie, and need no second search.
            is_tied = below + 1 < n and known[below + 1] <= high
            up_to = _count_below(known, n, high, True) if is_tied else below + (known[below] <= high)
            shares[column, row] = (below + up_to) / (2 * n)


@kernel
def _count_below(known: Array, n: int, value: float, or_equal: bool) -> int:
    """Count the first n values that lie below one. The search does not branch, as no branch could be predicted."""
    start = 0
    while n > 1:
        half = n // 2
        middle = known[start + half - 1]
        start += half * ((middle < value) | (or_equal & (middle == value)))
        n -= half
    return start + ((known[start] < value) | (or_equal & (known[start] == value)))
