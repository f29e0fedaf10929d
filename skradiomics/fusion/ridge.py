"""Kernel ridge regression on a fused kernel, for classes and for continuous outcomes."""

from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import compute_class_weight

from skradiomics._sklearn import Interval, StrOptions, check_sample_weight, fit_context
from skradiomics._targets import encode_classes, most_likely, read_numbers
from skradiomics._typing import Array, ArrayLike, TableLike
from skradiomics._views import Views
from skradiomics.fusion.base import KERNEL_PARAMETERS, MultiKernelModel
from skradiomics.fusion.formulas import positive_part
from skradiomics.fusion.fused_kernel import GIVEN_OMEGA, FusedKernel
from skradiomics.fusion.omega import Omega


class _Ridge(MultiKernelModel):
    """Minimises Σ weight × (target − f(x) − intercept)² + alpha ‖f‖²."""

    _parameter_constraints = {
        **FusedKernel._parameter_constraints,
        "omega": GIVEN_OMEGA,
        "alpha": [Interval(Real, 0, None, closed="neither")],
    }

    def __init__(
        self,
        kernel: str = "rbf",
        views: Views = None,
        omega: Omega = "uniform",
        alpha: float = 1.0,
        *,
        sigma: float | str = "rms",
        degree: int = 3,
        beta: float | str = "scale",
        theta: float = 0.0,
        normalize: bool = True,
    ) -> None:
        self.kernel = kernel
        self.views = views
        self.omega = omega
        self.alpha = alpha
        self.sigma = sigma
        self.degree = degree
        self.beta = beta
        self.theta = theta
        self.normalize = normalize

    def _fit_targets(self, gram: Array, targets: Array, weights: Array) -> None:
        self._targets = targets
        self._weights = weights
        self.dual_coef_, self.intercept_ = self._solve(gram)

    def _solve(self, gram: Array) -> tuple[Array, Array]:
        """The dual coefficients and the intercept, for one column of targets or for several."""
        # The intercept is not penalised, so both the kernel and the targets are centred on their weighted means.
        shares = self._weights / self._weights.sum()
        means = gram @ shares
        level = shares @ self._targets
        system = gram - means
        system -= (means - shares @ means)[:, None]
        # Scaling by the weights' roots turns the weighted problem into a plain one.
        roots = np.sqrt(self._weights)
        system *= roots
        system *= roots[:, None]
        row_roots = roots if self._targets.ndim == 1 else roots[:, None]
        residuals = row_roots * (self._targets - level)
        if self.kernel == "sigmoid":
            values, vectors = positive_part(system)
            solution = (vectors / (values + self.alpha)) @ (vectors.T @ residuals)
        else:
            system.flat[:: len(system) + 1] += self.alpha  # The diagonal.
            solution = linalg.lu_solve(linalg.lu_factor(system, overwrite_a=True), residuals)
        dual = row_roots * solution
        return dual, level - means @ dual

    def _scores(self, X: TableLike) -> Array:
        return self._gram(X) @ self.dual_coef_ + self.intercept_

    def _decide(self, training: Array, held_out: Array) -> Array:
        dual, intercept = self._solve(training)
        return held_out @ dual + intercept

    def _reorder(self, order: Array) -> None:
        self._targets = self._targets[order]
        self._weights = self._weights[order]
        self.dual_coef_ = self.dual_coef_[order]


class MultiKernelRidge(RegressorMixin, _Ridge):
    __doc__ = f"""Kernel ridge regression that fuses several views of a patient in one kernel.

    Parameters
    ----------
    alpha : float, default=1
        The penalty, beside the sum of squared errors. The intercept has none.
    {KERNEL_PARAMETERS}

    Attributes
    ----------
    fused_kernel_ : FusedKernel
    dual_coef_, intercept_ : ndarray

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(80, 3))
    >>> bool(MultiKernelRidge().fit(X, X[:, 0]).score(X, X[:, 0]) > 0.9)
    True
    """

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Set the kernel's scale, and solve. A whole ``sample_weight`` counts as so many copies of the row."""
        targets = read_numbers(self, y)
        weights = check_sample_weight(sample_weight, targets, ensure_non_negative=True, copy=True)
        gram = self._fit_kernel(X, targets, weights)
        self._fit_targets(gram, targets, weights)
        return self

    def predict(self, X: TableLike) -> Array:
        """The predicted values."""
        return self._scores(X)


class MultiKernelRidgeClassifier(ClassifierMixin, _Ridge):
    __doc__ = f"""Kernel ridge regression on −1 and 1, for each class against the rest, on a fused kernel.

    For probabilities, wrap the pipeline in :class:`CalibratedModel`, as :func:`evaluate` does.

    Parameters
    ----------
    alpha : float, default=1
        The penalty, beside the sum of squared errors. The intercept has none.
    class_weight : dict or "balanced", optional
        Multiplies the errors of each class.
    {KERNEL_PARAMETERS}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    fused_kernel_ : FusedKernel
    dual_coef_, intercept_ : ndarray

    Examples
    --------
    >>> X = [[0, 0.2], [0.1, 0.9], [0.9, 0.1], [1, 0.8]]
    >>> MultiKernelRidgeClassifier().fit(X, ["low", "low", "high", "high"]).predict([[0.8, 0.5]]).tolist()
    ['high']
    """

    _parameter_constraints = {**_Ridge._parameter_constraints, "class_weight": [StrOptions({"balanced"}), dict, None]}

    def __init__(
        self,
        kernel: str = "rbf",
        views: Views = None,
        omega: Omega = "uniform",
        alpha: float = 1.0,
        *,
        sigma: float | str = "rms",
        degree: int = 3,
        beta: float | str = "scale",
        theta: float = 0.0,
        normalize: bool = True,
        class_weight: str | dict[Any, float] | None = None,
    ) -> None:
        super().__init__(
            kernel, views, omega, alpha, sigma=sigma, degree=degree, beta=beta, theta=theta, normalize=normalize
        )
        self.class_weight = class_weight

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Set the kernel's scale, and solve. A whole ``sample_weight`` counts as so many copies of the row."""
        self.classes_, classes = encode_classes(self, y)
        weights = check_sample_weight(sample_weight, classes, dtype=np.float64, ensure_non_negative=True, copy=True)
        gram = self._fit_kernel(X, classes, weights)
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=self.classes_[classes], sample_weight=weights
            )
            weights = weights * by_class[classes]
        targets = 2 * np.eye(len(self.classes_))[classes] - 1
        if len(self.classes_) == 2:
            targets = targets[:, 1]
        self._fit_targets(gram, targets, weights)
        return self

    def decision_function(self, X: TableLike) -> Array:
        """With two classes, positive for ``classes_[1]``. With more, a score for each."""
        return self._scores(X)

    def predict(self, X: TableLike) -> Array:
        """The class with the highest score."""
        return most_likely(self._scores(X), self.classes_)
