"""One kernel from several views of a patient, for any kernel method."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._targets import encode_classes
from skradiomics._typing import Array
from skradiomics.fusion.formulas import BLOCKS, Kernel, fuse
from skradiomics.fusion.omega import given_omega, learn_omega
from skradiomics.fusion.views import resolve_views


class FusedKernel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn rows into their fused kernel with the training rows.

    This is the kernel of :class:`MultiKernelSVC`, which has the formulas. Put it before any
    estimator that takes ``kernel="precomputed"``.

    Parameters
    ----------
    kernel, views, omega, sigma, degree, beta, theta
        As in :class:`MultiKernelSVC`, but ω is uniform by default. ``"learn"`` needs classes as ``y``.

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
        "views": ["array-like", Mapping, None],
        "omega": [StrOptions({"learn", "uniform"}), "array-like", Mapping],
        "sigma": [StrOptions({"scale"}), Interval(Real, 0, None, closed="neither")],
        "degree": [Interval(Integral, 1, None, closed="left")],
        "beta": [StrOptions({"scale"}), Interval(Real, 0, None, closed="neither")],
        "theta": [Interval(Real, None, None, closed="neither")],
    }

    def __init__(
        self,
        kernel: str = "rbf",
        views: Any = None,
        omega: Any = "uniform",
        *,
        sigma: float | str = "scale",
        degree: int = 3,
        beta: float | str = "scale",
        theta: float = 0.0,
    ) -> None:
        self.kernel = kernel
        self.views = views
        self.omega = omega
        self.sigma = sigma
        self.degree = degree
        self.beta = beta
        self.theta = theta

    @classmethod
    def of(cls, estimator: Any) -> "FusedKernel":
        """The kernel that an estimator with the same parameters describes."""
        return cls(**{name: getattr(estimator, name) for name in cls._parameter_constraints})

    def fit(self, X: Any, y: Any = None) -> Self:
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
    def fit_gram(self, X: Any, y: Any = None) -> Array:
        """Fit, and return the training rows' kernel with each other, which fitting has computed anyway."""
        self.rows_ = validate_data(self, X, dtype=np.float64, copy=True)
        self.views_ = resolve_views(self.views, getattr(self, "feature_names_in_", None), self.n_features_in_)
        blocks: Any = self.blocks()
        if not isinstance(self.omega, str):
            self.omega_ = given_omega(self.omega, list(self.views_))
        elif self.omega == "learn":
            _, classes = encode_classes(self, y)
            check_consistent_length(self.rows_, classes)
            blocks = list(blocks)
            self.omega_ = learn_omega(blocks, self.unscaled(), classes)
        else:
            self.omega_ = np.full(len(self.views_), 1 / len(self.views_))
        fused = fuse(blocks, self.omega_)
        self.kernel_ = self.unscaled().scaled_to(fused)
        return self.kernel_(fused)

    def transform(self, X: Any) -> Array:
        """The kernel between each row of X and each training row."""
        return self.gram(X)

    def gram(self, X: Any, among: Array | slice = slice(None)) -> Array:
        """The kernel between each row of X and the training rows at these positions."""
        check_is_fitted(self)
        return self.kernel_(fuse(self.blocks(X, among), self.omega_))

    def blocks(self, X: Any = None, among: Array | slice = slice(None)) -> Iterator[Array]:
        """Each view's inner products or distances, before ω. Without X, those of the training rows with each other."""
        new = None if X is None else validate_data(self, X, dtype=np.float64, reset=False)
        rows = self.rows_[among]
        for columns in self.views_.values():
            known = rows[:, columns]
            yield BLOCKS[self.kernel](known if new is None else new[:, columns], known)

    def unscaled(self) -> Kernel:
        """The kernel's name and parameters as they were given."""
        return Kernel(self.kernel, self.sigma, self.degree, self.beta, self.theta)

    @property
    def _n_features_out(self) -> int:
        return len(self.rows_)
