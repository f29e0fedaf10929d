"""Kernel ridge regression on a fused kernel, for classes and for continuous outcomes."""

from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import compute_class_weight

from skradiomics._sklearn import Interval, StrOptions, check_sample_weight, fit_context
from skradiomics._targets import encode_classes, most_likely, read_numbers
from skradiomics._typing import Array
from skradiomics.fusion.base import MultiKernelModel
from skradiomics.fusion.fused_kernel import GIVEN_OMEGA, FusedKernel

KERNEL_PARAMETERS = """kernel, views, degree, beta, theta
        As in :class:`MultiKernelSVC`. Of ``sigmoid``, which is not positive definite, the negative part is dropped.
    omega : "uniform", array-like or mapping, default="uniform"
        The views' weights. To learn them, wrap the pipeline in :class:`OmegaSearchCV`.
    sigma : float, "rms" or "scale", default="rms"
        For ``rbf`` and ``chi2``. ``"rms"`` gives exp(−d / (2 × the mean of d)) for a fused distance d.
    normalize : bool, default=True
        As in :class:`FusedKernel`: views count alike whatever their size, and ``alpha`` means the same on any data."""


def positive_part(gram: Array) -> tuple[Array, Array]:
    """The eigenvalues that are clearly above 0, and their eigenvectors."""
    values, vectors = linalg.eigh(gram)
    is_kept = values > 1e-10 * max(values[-1], 0)
    return values[is_kept], vectors[:, is_kept]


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
        views: Any = None,
        omega: Any = "uniform",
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
        self._targets, self._weights = targets, weights
        self.dual_coef_, self.intercept_ = self._solve(gram)

    def _solve(self, gram: Array) -> tuple[Array, Array]:
        # The intercept is not penalised, so both the kernel and the targets are centred on their weighted means.
        shares, roots = self._weights / self._weights.sum(), np.sqrt(self._weights)
        means, level = gram @ shares, shares @ self._targets
        system = gram - means
        system -= (means - shares @ means)[:, None]
        system *= roots
        system *= roots[:, None]
        residuals = (roots * (self._targets - level).T).T
        if self.kernel == "sigmoid":
            values, vectors = positive_part(system)
            solution = (vectors / (values + self.alpha)) @ (vectors.T @ residuals)
        else:
            system.flat[:: len(system) + 1] += self.alpha
            solution = linalg.lu_solve(linalg.lu_factor(system, overwrite_a=True), residuals)
        dual = (roots * solution.T).T
        return dual, level - means @ dual

    def _scores(self, X: Any) -> Array:
        return self._gram(X) @ self.dual_coef_ + self.intercept_

    def _decide(self, training: Array, held_out: Array) -> Array:
        dual, intercept = self._solve(training)
        return held_out @ dual + intercept

    def _reorder(self, order: Array) -> None:
        self._targets, self._weights, self.dual_coef_ = (
            self._targets[order],
            self._weights[order],
            self.dual_coef_[order],
        )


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
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Set the kernel's scale, and solve. A whole ``sample_weight`` counts as so many copies of the row."""
        y = read_numbers(self, y)
        weights = check_sample_weight(sample_weight, y, ensure_non_negative=True, copy=True)
        self._fit_targets(self._fit_kernel(X, y, weights), y, weights)
        return self

    def predict(self, X: Any) -> Array:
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
        views: Any = None,
        omega: Any = "uniform",
        alpha: float = 1.0,
        *,
        sigma: float | str = "rms",
        degree: int = 3,
        beta: float | str = "scale",
        theta: float = 0.0,
        normalize: bool = True,
        class_weight: Any = None,
    ) -> None:
        super().__init__(
            kernel, views, omega, alpha, sigma=sigma, degree=degree, beta=beta, theta=theta, normalize=normalize
        )
        self.class_weight = class_weight

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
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
        self._fit_targets(gram, targets[:, 1] if len(self.classes_) == 2 else targets, weights)
        return self

    def decision_function(self, X: Any) -> Array:
        """With two classes, positive for ``classes_[1]``. With more, a score for each."""
        return self._scores(X)

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        return most_likely(self._scores(X), self.classes_)
