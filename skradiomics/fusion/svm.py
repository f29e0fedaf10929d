"""A support vector machine on a ready kernel, as plain arrays."""

import itertools
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from skradiomics._typing import Array


class SupportVectorMachine(NamedTuple):
    """One machine for each pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ..."""

    support: Array
    """The positions of the support vectors among the training rows."""
    weights: Array
    """Of shape (n_support_vectors, n_pairs). A positive sum speaks for the second class of the pair."""
    intercepts: Array

    @classmethod
    def fit(cls, gram: Array, classes: Array, C: float, class_weight: Array, tol: float) -> "SupportVectorMachine":
        by_class = None if (class_weight == 1).all() else dict(enumerate(class_weight))
        svc = SVC(C=C, kernel="precomputed", class_weight=by_class, tol=tol, random_state=0)
        with config_context(skip_parameter_validation=True):
            return cls.from_libsvm(svc.fit(gram, classes), classes)

    @classmethod
    def from_libsvm(cls, svc: SVC, classes: Array) -> "SupportVectorMachine":
        """Take the arrays out of a fitted ``SVC``, given its training rows' classes."""
        # libsvm gives each support vector a coefficient against each class but its own.
        n_classes = len(svc.dual_coef_) + 1
        owners = classes[svc.support_]
        weights = []
        for first, second in itertools.combinations(range(n_classes), 2):
            of_first = svc.dual_coef_[second - 1] * (owners == first)
            of_second = svc.dual_coef_[first] * (owners == second)
            weights.append(of_first + of_second)
        sign = 1 if n_classes == 2 else -1  # With more classes, a positive sum speaks for the first.
        return cls(svc.support_, sign * np.column_stack(weights), sign * svc.intercept_)

    def decisions(self, gram: Array) -> Array:
        """For rows with this kernel with the support vectors: one value each, or with more classes one per class."""
        margins = gram @ self.weights + self.intercepts
        if margins.shape[1] == 1:
            return margins[:, 0]
        n_classes = int(np.sqrt(2 * margins.shape[1])) + 1  # There are n (n − 1) / 2 pairs.
        votes = np.zeros((len(margins), n_classes))
        totals = np.zeros_like(votes)
        for margin, (first, second) in zip(margins.T, itertools.combinations(range(n_classes), 2), strict=True):
            votes[:, first] += margin <= 0
            votes[:, second] += margin > 0
            totals[:, first] -= margin
            totals[:, second] += margin
        # The margins only break ties between votes, on scikit-learn's scale.
        return votes + totals / (3 * (np.abs(totals) + 1))
