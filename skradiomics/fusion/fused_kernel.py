"""One kernel from several views of a patient, for any kernel method."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from skradiomics._floats import read_floats
from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._targets import encode_classes
from skradiomics._typing import Array, ArrayLike, Estimator, TableLike
from skradiomics._views import Views, resolve_views
from skradiomics.fusion.formulas import BLOCKS, Centering, Kernel, fuse, view_spread
from skradiomics.fusion.omega import Omega, given_omega, learn_omega

GIVEN_OMEGA = [StrOptions({"uniform"}), "array-like", Mapping]
"""The constraint on ``omega`` for the models that cannot learn it themselves."""


class FusedKernel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn rows into their fused kernel with the training rows.

    This is the kernel of :class:`MultiKernelSVC`, which has the formulas. Put it before any
    estimator that takes ``kernel="precomputed"``.

    Parameters
    ----------
    kernel, views, omega, sigma, degree, beta, theta
        As in :class:`MultiKernelSVC`, but ω is uniform by default. ``"learn"`` needs classes as ``y``.
    normalize : bool, default=False
        Divide each view's block by its mean distance between training rows, so that views count alike
        whatever their number of features. Then centre the kernel, and scale it to a mean diagonal of 1.

    Attributes
    ----------
    views_ : dict
        Each view's name and the positions of its columns.
    omega_ : ndarray of shape (n_views,)
        Non-negative weights that sum to 1, in the order of ``views_``.
    kernel_ : named tuple
        The kernel's name and parameters, with ``"scale"`` resolved.
    rows_ : ndarray of shape (n_training_rows, n_features)

    Examples
    --------
    >>> from sklearn.kernel_ridge import KernelRidge
    >>> from sklearn.pipeline import make_pipeline
    >>> fused = FusedKernel("rbf", views={"size": [0], "texture": [1, 2]}, omega=[3, 1])
    >>> X = np.random.default_rng(0).random((50, 3))
    >>> model = make_pipeline(fused, KernelRidge(0.01, kernel="precomputed")).fit(X, X[:, 0])
    >>> model.predict([[0.7, 0.5, 0.5]]).round(1).tolist()
    [0.7]
    """

    _parameter_constraints = {
        "kernel": [StrOptions(set(BLOCKS))],
        "views": [StrOptions({"prefix"}), "array-like", Mapping, None],
        "omega": [StrOptions({"learn", "uniform"}), "array-like", Mapping],
        "sigma": [StrOptions({"scale", "rms"}), Interval(Real, 0, None, closed="neither")],
        "degree": [Interval(Integral, 1, None, closed="left")],
        "beta": [StrOptions({"scale"}), Interval(Real, 0, None, closed="neither")],
        "theta": [Interval(Real, None, None, closed="neither")],
        "normalize": ["boolean"],
    }

    def __init__(
        self,
        kernel: str = "rbf",
        views: Views = None,
        omega: Omega = "uniform",
        *,
        sigma: float | str = "scale",
        degree: int = 3,
        beta: float | str = "scale",
        theta: float = 0.0,
        normalize: bool = False,
    ) -> None:
        self.kernel = kernel
        self.views = views
        self.omega = omega
        self.sigma = sigma
        self.degree = degree
        self.beta = beta
        self.theta = theta
        self.normalize = normalize

    @classmethod
    def of(cls, estimator: Estimator) -> "FusedKernel":
        """The kernel that an estimator with the same parameters describes."""
        names = [name for name in cls._parameter_constraints if hasattr(estimator, name)]
        return cls(**{name: getattr(estimator, name) for name in names})

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Find the views, and set ω and the kernel's scale.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), optional
            Classes, for ``omega="learn"``.
        """
        self.fit_gram(X, y)
        return self

    @fit_context(prefer_skip_nested_validation=True)
    def fit_gram(self, X: TableLike, y: ArrayLike | None = None, sample_weight: Array | None = None) -> Array:
        """Fit, and return the training rows' kernel with each other, which fitting has computed anyway.

        The weights act on the means behind ``normalize`` and ``sigma="rms"``.
        """
        self.rows_ = read_floats(self, X, copy=True)
        check_consistent_length(self.rows_, sample_weight)
        weights = np.ones(len(self.rows_)) if sample_weight is None else sample_weight
        self._shares = weights / weights.sum()
        self.views_ = resolve_views(self.views, getattr(self, "feature_names_in_", None), self.n_features_in_)
        self._spreads: list[float] = []
        blocks: Iterable[Array] = self._blocks()
        if not isinstance(self.omega, str):
            self.omega_ = given_omega(self.omega, list(self.views_))
        elif self.omega == "learn":
            _, classes = encode_classes(self, y)
            check_consistent_length(self.rows_, classes)
            blocks = list(blocks)  # Only learning needs them all in memory.
            self.omega_ = learn_omega(blocks, self._unscaled(), classes)
        else:
            self.omega_ = np.full(len(self.views_), 1 / len(self.views_))
        gram, self.kernel_, self._centering = self._shape(fuse(blocks, self.omega_))
        return gram

    def transform(self, X: TableLike) -> Array:
        """The kernel between each row of X and each training row."""
        return self.gram(X)

    def gram(self, X: TableLike, among: Array | slice = slice(None)) -> Array:
        """The kernel between each row of X and the training rows at these positions."""
        check_is_fitted(self)
        if self._centering is None:
            return self.kernel_(fuse(self._blocks(X, among), self.omega_))
        gram = self.kernel_(fuse(self._blocks(X), self.omega_))  # Centring needs all training rows.
        return self._centering(gram)[:, among]

    def grams_by_omega(self, X: TableLike) -> Callable[[Array], tuple[Array, Array]]:
        """A function from ω to the kernels of the training rows and of X, as if fitted with that ω."""
        training = list(self._blocks())
        new = list(self._blocks(X))

        def grams(omega: Array) -> tuple[Array, Array]:
            gram, kernel, centering = self._shape(fuse(training, omega))
            new_gram = kernel(fuse(new, omega))
            if centering is not None:
                new_gram = centering(new_gram)
            return gram, new_gram

        return grams

    def reordered(self, order: Array) -> "FusedKernel":
        """A copy with the training rows in another order."""
        twin = copy.copy(self)
        twin.rows_ = self.rows_[order]
        twin._shares = self._shares[order]
        if self._centering is not None:
            twin._centering = self._centering._replace(shares=twin._shares, means=self._centering.means[order])
        return twin

    def _shape(self, fused: Array) -> tuple[Array, Kernel, Centering | None]:
        """The training rows' kernel from their fused block, and what makes that of any other rows."""
        kernel = self._unscaled().scaled_to(fused, self._shares)
        gram = kernel(fused)
        if not self.normalize:
            return gram, kernel, None
        centering = Centering.fit(gram, self._shares)
        return centering(gram), kernel, centering

    def _blocks(self, X: TableLike | None = None, among: Array | slice = slice(None)) -> Iterator[Array]:
        """Each view's inner products or distances, before ω. Without X, those of the training rows with each other."""
        new = None if X is None else read_floats(self, X, reset=False)
        rows = self.rows_[among]
        for number, columns in enumerate(self.views_.values()):
            known = rows[:, columns]
            block = BLOCKS[self.kernel](known if new is None else new[:, columns], known)
            if self.normalize:
                if number == len(self._spreads):  # On the first pass, so that only one block is in memory.
                    self._spreads.append(view_spread(self.kernel, block, self._shares))
                block /= self._spreads[number]
            yield block

    def _unscaled(self) -> Kernel:
        return Kernel(self.kernel, self.sigma, self.degree, self.beta, self.theta)

    @property
    def _n_features_out(self) -> int:
        return len(self.rows_)
