"""Relief feature selection."""

from numbers import Integral
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._native.compiler import kernel
from skradiomics._pairwise import Term, sum_terms
from skradiomics._sklearn import Interval, Options, StrOptions, fit_context
from skradiomics._targets import encode_classes
from skradiomics._typing import Array, ArrayLike, TableLike

_STRIP = 512


def relief_scores(X: Array, classes: Array, n_neighbors: int = 1, power: int = 2) -> Array:
    """The Relief statistic of each column of X, for classes numbered from 0."""
    low, high = X.min(axis=0), X.max(axis=0)
    varies = high - low > 1e-14 * np.maximum(high, -low)  # By more than rounding.
    scaled = np.subtract(X, (low + high) / 2, order="C")
    scaled *= varies / np.where(varies, high - low, 1)

    if power == 1:
        distances = sum_terms(scaled, scaled, Term.GAP)
    else:  # The columns are centred, so the products lose no digits.
        products = scaled @ scaled.T
        distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    weights = _neighbor_weights(distances, classes, n_neighbors)
    scores = np.zeros(X.shape[1])
    is_squared = power == 2
    _add_differences(scaled, weights + weights.T, is_squared, scores)  # It visits each pair once.
    return scores


@kernel
def _add_differences(rows: Array, weights: Array, squared: bool, scores: Array) -> None:
    # A strip of columns at a time, so that all rows' share of it stays in cache.
    for start in range(0, len(scores), _STRIP):
        strip = scores[start : start + _STRIP]
        for i in range(len(rows)):
            for j in range(i):
                if weights[i, j]:
                    weight = weights[i, j]
                    a, b = rows[i, start:], rows[j, start:]
                    for k in range(len(strip)):
                        gap = abs(a[k] - b[k])
                        strip[k] += weight * gap * (gap if squared else 1.0)


def _neighbor_weights(distances: Array, classes: Array, n_neighbors: int) -> Array:
    """What each pair's difference adds to the statistic: negative for hits, positive for misses."""
    n = len(classes)
    sizes = np.bincount(classes)
    # Rounded, so that equally near neighbours go by their order and not by the last bit.
    distances = distances.round(9)
    np.fill_diagonal(distances, np.inf)
    weights = np.zeros((n, n))
    for label, size in enumerate(sizes):
        is_hit = classes == label
        members = np.flatnonzero(is_hit)
        by_distance = np.argsort(distances[:, members], axis=1, kind="stable")
        nearest = members[by_distance[:, :n_neighbors]]
        n_candidates = np.where(is_hit, size - 1, size)  # No row is its own neighbour.
        count = np.minimum(n_neighbors, n_candidates)[:, None]
        # A class's misses count by its share of the rows that are not of the row's own class.
        share = np.where(is_hit, -1, size / (n - sizes[classes]))[:, None]
        taken = np.arange(nearest.shape[1]) < count
        np.put_along_axis(weights, nearest, taken * share / np.maximum(count, 1), axis=1)
    return weights / n


class ReliefSelector(SelectorMixin, BaseEstimator):
    """Keep the features that differ most between near neighbours of different classes.

    On min-max scaled features, a feature's score is the mean over samples of its difference to
    the nearest samples of other classes, less its difference to the nearest of the same class.
    With more than two classes, each other class counts by its size. A constant feature scores 0.

    This step learns from ``y``. Keep it inside the pipeline that you cross-validate.

    Parameters
    ----------
    k : int or "all", default=19
        The number of features to keep; all of them if there are fewer.
    n_neighbors : int, default=1
        Neighbours from each class, capped by its size. 1 is the original Relief; 10 is steadier.
    power : {1, 2}, default=2
        2 takes squared differences and Euclidean neighbours, as Ning et al. (2021) do. 1 takes
        absolute differences and Manhattan neighbours, which is ReliefF.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The statistic, from −1 to 1.

    Examples
    --------
    >>> X = [[0, 5, 1], [0.1, 1, 1], [0.9, 5, 1], [1, 1, 1]]
    >>> ReliefSelector(k=1).fit(X, ["low", "low", "high", "high"]).get_support().tolist()
    [True, False, False]
    """

    _parameter_constraints = {
        "k": [Interval(Integral, 1, None, closed="left"), StrOptions({"all"})],
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "power": [Options(Integral, {1, 2})],
    }

    def __init__(self, k: int | str = 19, n_neighbors: int = 1, power: int = 2) -> None:
        self.k = k
        self.n_neighbors = n_neighbors
        self.power = power

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Score the features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Two or more classes.
        """
        values, labels = validate_data(self, X, y, dtype=np.float64)
        _, classes = encode_classes(self, labels)
        self.scores_ = relief_scores(values, classes, self.n_neighbors, self.power)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        # Rounded, so that of equal features the first is kept on every machine.
        ranking = np.argsort(-self.scores_.round(12), kind="stable")
        mask = np.zeros(len(ranking), dtype=bool)
        n_kept = len(ranking) if isinstance(self.k, str) else self.k
        mask[ranking[:n_kept]] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
