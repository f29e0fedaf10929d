"""The base of the estimators on a fused kernel."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._typing import Array
from skradiomics.fusion.formulas import Kernel
from skradiomics.fusion.fused_kernel import FusedKernel


class MultiKernelModel(BaseEstimator):
    """A subclass solves its problem on a ready kernel, and says how its solution follows the training rows."""

    fused_kernel_: FusedKernel

    def _decide(self, training: Array, held_out: Array) -> Array:
        """Solve on the training rows' kernel, and score the held-out rows from their kernel with those."""
        raise NotImplementedError

    def _reorder(self, order: Array) -> None:
        """Put whatever has an entry per training row into this order."""
        raise NotImplementedError

    def _fit_kernel(self, X: Any, y: Array, sample_weight: Any = None) -> Array:
        fused_kernel = FusedKernel.of(self)
        gram = fused_kernel.fit_gram(X, y, sample_weight)
        check_consistent_length(gram, y)
        validate_data(self, X, skip_check_array=True)  # The kernel has checked the values.
        self.fused_kernel_ = fused_kernel
        return gram

    def _gram(self, X: Any, among: Array | slice = slice(None)) -> Array:
        self._check_columns(X)
        return self.fused_kernel_.gram(X, among)

    def _check_columns(self, X: Any) -> None:
        """The kernel would check too, but under its own name."""
        check_is_fitted(self, "fused_kernel_")
        if getattr(X, "ndim", 0) == 2 and X.shape[1] != self.n_features_in_:
            validate_data(self, X, reset=False, skip_check_array=True)

    @property
    def views_(self) -> dict[Any, Array]:
        """Each view's name and the positions of its columns."""
        return self.fused_kernel_.views_

    @property
    def omega_(self) -> Array:
        """The views' weights, which sum to 1."""
        return self.fused_kernel_.omega_

    @property
    def kernel_(self) -> Kernel:
        """The kernel's name and parameters, with its scale resolved."""
        return self.fused_kernel_.kernel_

    def decisions_by_omega(self, X: Any) -> Callable[[Array], Array]:
        """A function from ω to the scores that the model would give X, had it been fitted with that ω.

        Each view's block is computed once, so a call only solves the model again.
        """
        self._check_columns(X)
        grams = self.fused_kernel_.grams_by_omega(X)
        return lambda omega: self._decide(*grams(omega))

    def without_row_order(self) -> Self:
        """A copy that decides the same, and whose training rows are sorted by their values."""
        twin = copy.copy(self)
        order = np.lexsort(self.fused_kernel_.rows_.T)
        twin.fused_kernel_ = self.fused_kernel_.reordered(order)
        twin._reorder(order)
        return twin
