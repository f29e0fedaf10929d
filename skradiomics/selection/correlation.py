"""Removal of redundant features."""

import math
from numbers import Real
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._native.compiler import kernel
from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._typing import Array, ArrayLike, TableLike

_BLOCK = 256
_KEPT_AT_ONCE = 512
_FEWEST_ROWS = 32
_ROWS_PER_DOUBT = 2.4
"""The share of rows that rules out nearly all unrelated pairs, per distance of the threshold from 1."""
_SINGLE_ROUNDING = 1e-4


def uncorrelated(X: Array, threshold: float) -> Array:
    """Mark each column that varies and correlates at most so much with every marked one before it."""
    keep = np.ptp(X, axis=0) > 1e-14 * np.abs(X).max(axis=0)  # By more than rounding.
    # Centred and of unit length, so that the product of two is their correlation.
    units = (X - X.mean(axis=0)).T
    units /= np.where(keep, np.linalg.norm(units, axis=1), 1)[:, None]
    units = np.ascontiguousarray(units)
    limit = min(threshold + 1e-12, 1 - 1e-12)  # Exact repeats go even at a threshold of 1.

    # Two columns that correlate highly do so in their first rows too. Those rows, in single precision, bound the
    # correlation at a fraction of its cost, and only the few pairs that they do not rule out are looked at in full.
    n_first = max(_FEWEST_ROWS, math.ceil(_ROWS_PER_DOUBT * (1 - threshold) * len(X)))
    heads = units[:, :n_first].astype(np.float32)
    rests = np.linalg.norm(units[:, n_first:], axis=1).astype(np.float32)

    # A block at a time, against the columns kept so far, which are moved to the front.
    n_kept = 0
    for start in range(0, len(units), _BLOCK):
        block = slice(start, start + _BLOCK)
        alive = keep[block]  # A view: what is dropped from it is dropped from keep.
        for first in range(0, n_kept, _KEPT_AT_ONCE):
            earlier = slice(first, min(first + _KEPT_AT_ONCE, n_kept))
            products = heads[block] @ heads[earlier].T
            _drop_repeats(products, rests[block], rests[earlier], units[block], units[earlier], limit, alive)
        _drop_repeats_within(units[block], limit, alive)
        n_alive = int(alive.sum())
        for table in (units, heads, rests):
            table[n_kept : n_kept + n_alive] = table[block][alive]
        n_kept += n_alive
    return keep


def _drop_repeats_within(units: Array, limit: float, alive: Array) -> None:
    """Clear ``alive`` for each column that repeats an earlier one of its own block."""
    is_redundant = np.abs(units @ units.T) > limit
    for row in np.flatnonzero(is_redundant.sum(axis=1) > 1):  # Each column also repeats itself.
        if alive[row]:
            alive[row + 1 :] &= ~is_redundant[row, row + 1 :]


@kernel(any_order=True)
def _drop_repeats(
    products: Array, rests: Array, kept_rests: Array, units: Array, kept: Array, limit: float, alive: Array
) -> None:
    """Clear ``alive`` for each column that repeats a kept one, given the ``products`` of their first rows.

    Beyond those rows, two columns can add at most the product of their norms there (Cauchy and Schwarz).
    """
    bound = np.float32(limit - _SINGLE_ROUNDING)
    is_possible = np.empty(len(kept) + 8, dtype=np.uint8)
    is_possible[len(kept) :] = 0
    eights = is_possible[: len(is_possible) // 8 * 8].view(np.uint64)  # To pass over eight pairs at once.
    for row in range(len(units)):
        if not alive[row]:
            continue
        rest, own = rests[row], products[row]
        for other in range(len(kept)):
            is_possible[other] = abs(own[other]) + rest * kept_rests[other] > bound
        for eight in range(len(eights)):
            for other in range(8 * eight, 8 * eight + 8 if eights[eight] else 0):
                if is_possible[other] and alive[row]:
                    correlation = 0.0
                    for sample in range(units.shape[1]):
                        correlation += units[row, sample] * kept[other, sample]
                    alive[row] = abs(correlation) <= limit


@kernel
def _mean_ranks(columns: Array, orders: Array) -> Array:
    """Rank each column from 0, given the order that sorts it. SciPy's ``rankdata`` takes five times as long."""
    ranks = np.empty(columns.shape)
    for column in range(len(columns)):
        values, order = columns[column], orders[column]
        start = 0
        while start < len(order):
            stop = start + 1
            while stop < len(order) and values[order[stop]] == values[order[start]]:
                stop += 1
            for tied in range(start, stop):
                ranks[column, order[tied]] = (start + stop - 1) / 2
            start = stop
    return ranks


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
    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Find the features to keep.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        """
        values = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        if self.method == "spearman":  # Which is Pearson's correlation of the ranks.
            columns = np.ascontiguousarray(values.T)
            values = _mean_ranks(columns, np.argsort(columns)).T
        self.support_ = uncorrelated(values, self.threshold)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
