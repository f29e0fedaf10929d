"""Weighs features by Relief, without cutting any off."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from skradiomics._floats import read_floats
from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._targets import encode_classes
from skradiomics._typing import Array, ArrayLike, TableLike
from skradiomics._views import Views, resolve_views
from skradiomics.selection.relief import relief_scores


class ReliefWeighter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Scale each feature so that it counts in squared distances by its Relief score, shrunk toward equal weights.

    Of p features, each is multiplied by the root of ``shrinkage`` / p + (1 − ``shrinkage``) × its share of the
    positive scores. On a small cohort that is steadier than keeping the best few, as :class:`ReliefSelector` does.

    This step learns from ``y``. Keep it inside the pipeline that you cross-validate.

    Parameters
    ----------
    n_neighbors : int, default=10
        As in :class:`ReliefSelector`.
    shrinkage : float, default=0.5
        1 weighs all features alike, and 0 by their scores alone.
    views : "prefix", list of str or mapping, optional
        As in :class:`MultiKernelSVC`. Each view is scored and weighed by itself.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
    weights_ : ndarray of shape (n_features,)
        The multipliers. Their squares add up to 1 in each view.

    Examples
    --------
    >>> X = [[0, 5], [0.1, 1], [0.9, 5], [1, 1]]
    >>> (ReliefWeighter().fit(X, [0, 0, 1, 1]).weights_ ** 2).round(2).tolist()
    [0.75, 0.25]
    """

    _parameter_constraints = {
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "shrinkage": [Interval(Real, 0, 1, closed="both")],
        "views": [StrOptions({"prefix"}), "array-like", Mapping, None],
    }

    def __init__(self, n_neighbors: int = 10, shrinkage: float = 0.5, views: Views = None) -> None:
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage
        self.views = views

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Score and weigh the features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Two or more classes.
        """
        values = read_floats(self, X)
        _, classes = encode_classes(self, y)
        check_consistent_length(values, classes)
        n_features = values.shape[1]
        views = resolve_views(self.views, getattr(self, "feature_names_in_", None), n_features)
        self.scores_ = np.zeros(n_features)
        self.weights_ = np.zeros(n_features)
        for columns in views.values():
            scores = relief_scores(values[:, columns], classes, self.n_neighbors)
            merits = scores.clip(min=0) if scores.max() > 0 else np.ones(len(columns))
            shares = self.shrinkage / len(columns) + (1 - self.shrinkage) * merits / merits.sum()
            self.scores_[columns] = scores
            self.weights_[columns] = np.sqrt(shares)
        return self

    def transform(self, X: TableLike) -> Array:
        """Multiply each column by its weight."""
        check_is_fitted(self)
        return read_floats(self, X, reset=False) * self.weights_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
