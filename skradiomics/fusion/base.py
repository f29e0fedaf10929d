"""The base of the estimators on a fused kernel."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._typing import Array, TableLike
from skradiomics.fusion.formulas import Kernel
from skradiomics.fusion.fused_kernel import FusedKernel

KERNEL_PARAMETERS = """kernel, views, degree, beta, theta
        As in :class:`MultiKernelSVC`. Of ``sigmoid``, which is not positive definite, the negative part is dropped.
    omega : "uniform", array-like or mapping, default="uniform"
        The views' weights. To learn them, wrap the pipeline in :class:`OmegaSearchCV`.
    sigma : float, "rms" or "scale", default="rms"
        For ``rbf`` and ``chi2``. ``"rms"`` gives exp(−d / (2 × the mean of d)) for a fused distance d.
    normalize : bool, default=True
        As in :class:`FusedKernel`: views count alike whatever their size, and ``alpha`` means the same on any data."""
"""What the ridge and Cox models' docstrings have in common."""


class MultiKernelModel(BaseEstimator):
    """A subclass solves its problem on a ready kernel, and says how its solution follows the training rows."""

    fused_kernel_: FusedKernel

    def _decide(self, training: Array, held_out: Array) -> Array:
        """Solve on the training rows' kernel, and score the held-out rows from their kernel with those."""
        raise NotImplementedError

    def _reorder(self, order: Array) -> None:
        """Put whatever has an entry per training row into this order."""
        raise NotImplementedError

    def _fit_kernel(self, X: TableLike, y: Array, sample_weight: Array | None = None) -> Array:
        """Fit ``fused_kernel_``, and return the training rows' kernel with each other."""
        fused_kernel = FusedKernel.of(self)
        gram = fused_kernel.fit_gram(X, y, sample_weight)
        check_consistent_length(gram, y)
        validate_data(self, X, skip_check_array=True)  # The kernel has checked the values.
        self.fused_kernel_ = fused_kernel
        return gram

    def _gram(self, X: TableLike, among: Array | slice = slice(None)) -> Array:
        self._check_columns(X)
        return self.fused_kernel_.gram(X, among)

    def _check_columns(self, X: TableLike) -> None:
        """Refuse a wrong number of columns. The kernel would too, but under its own name."""
        check_is_fitted(self, "fused_kernel_")
        shape: Sequence[int] = getattr(X, "shape", ())
        if len(shape) == 2 and shape[1] != self.n_features_in_:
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

    def decisions_by_omega(self, X: TableLike) -> Callable[[Array], Array]:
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
