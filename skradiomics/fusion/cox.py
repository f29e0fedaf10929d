"""A Cox model on a fused kernel."""

from numbers import Real
from typing import Self

import numpy as np
from scipy.optimize import minimize

from skradiomics._cox import RiskSets
from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._survival import read_survival
from skradiomics._typing import Array, ArrayLike, TableLike
from skradiomics._views import Views
from skradiomics.fusion.base import KERNEL_PARAMETERS, MultiKernelModel
from skradiomics.fusion.formulas import positive_part
from skradiomics.fusion.fused_kernel import GIVEN_OMEGA, FusedKernel
from skradiomics.fusion.omega import Omega
from skradiomics.model_selection.survival_mixin import CoxMixin


class MultiKernelCox(CoxMixin, MultiKernelModel):
    __doc__ = f"""Proportional hazards whose logarithm is a smooth function of several views of a patient.

    It is a Cox model on the kernel's eigenvectors. After a step that has learned from ``y``, and on
    small cohorts, take probabilities from a :class:`SurvivalModel`, as :func:`evaluate` does.

    Parameters
    ----------
    alpha : float, default=3
        The penalty: ``alpha`` / 2 times the squared norm, beside the negative log partial likelihood.
    ties : {{"breslow", "efron"}}, default="breslow"
        The rule for events at one time.
    {KERNEL_PARAMETERS}

    Attributes
    ----------
    fused_kernel_ : FusedKernel
    dual_coef_, intercept_ : ndarray
    baseline_hazard_ : named tuple
        The ``times`` of events, and the ``cumulative`` hazard at a risk score of 0.

    Examples
    --------
    >>> from skradiomics import make_survival
    >>> X = np.random.default_rng(0).normal(size=(80, 3))
    >>> model = MultiKernelCox().fit(X, make_survival(np.exp(-X[:, 0]), np.ones(80)))
    >>> early, late = model.predict_survival([[1, 0, 0], [-1, 0, 0]], 1.0)
    >>> bool(early < 0.5 < late)
    True
    """

    _parameter_constraints = {
        **FusedKernel._parameter_constraints,
        "omega": GIVEN_OMEGA,
        "alpha": [Interval(Real, 0, None, closed="neither")],
        "ties": [StrOptions({"breslow", "efron"})],
    }

    def __init__(
        self,
        kernel: str = "rbf",
        views: Views = None,
        omega: Omega = "uniform",
        alpha: float = 3.0,
        *,
        sigma: float | str = "rms",
        degree: int = 3,
        beta: float | str = "scale",
        theta: float = 0.0,
        normalize: bool = True,
        ties: str = "breslow",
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
        self.ties = ties

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Set the kernel's scale, and maximise the penalised likelihood.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : structured array of shape (n_samples,)
            From :func:`make_survival`.
        """
        self._y = read_survival(y)
        gram = self._fit_kernel(X, self._y)
        self.dual_coef_, self.intercept_ = self._solve(gram)
        self.baseline_hazard_ = self._risk_sets().baseline(gram @ self.dual_coef_ + self.intercept_)
        return self

    def predict(self, X: TableLike) -> Array:
        """The risk score: the log hazard ratio against the mean training patient."""
        return self._gram(X) @ self.dual_coef_ + self.intercept_

    def _risk_sets(self) -> RiskSets:
        return RiskSets(self._y, efron=self.ties == "efron")

    def _solve(self, gram: Array) -> tuple[Array, float]:
        """The dual coefficients, and the intercept that gives the training rows a mean risk of 0."""
        risk_sets = self._risk_sets()
        events = self._y["event"]
        means = gram.mean(axis=0)
        centered = gram - means - means[:, None] + means.mean()
        values, vectors = positive_part(centered)
        if not len(values):
            return np.zeros(len(gram)), 0.0
        # In these units every direction has about the same curvature, so that few steps are needed.
        units = 1 / np.sqrt(events.mean() * values + self.alpha)
        features = vectors * (np.sqrt(values) * units)
        penalties = self.alpha * units**2

        def loss_and_gradient(weights: Array) -> tuple[float, Array]:
            loss, expected = risk_sets.loss_and_expected(features @ weights)
            gradient = (expected - events) @ features
            return loss + penalties @ weights**2 / 2, gradient + penalties * weights

        options = {"gtol": 1e-8, "ftol": 1e-15, "maxiter": 1000}
        weights = minimize(loss_and_gradient, np.zeros(len(values)), jac=True, method="L-BFGS-B", options=options).x
        dual = vectors @ (weights * units / np.sqrt(values))
        return dual, float(-means @ dual)

    def _decide(self, training: Array, held_out: Array) -> Array:
        dual, intercept = self._solve(training)
        return held_out @ dual + intercept

    def _reorder(self, order: Array) -> None:
        self._y = self._y[order]
        self.dual_coef_ = self.dual_coef_[order]
