"""A support vector classifier on a fused kernel."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._targets import encode_classes
from skradiomics._typing import Array
from skradiomics.fusion.calibration import Calibration
from skradiomics.fusion.kernels import BLOCKS, Kernel, fuse
from skradiomics.fusion.omega import given_omega, learn_omega
from skradiomics.fusion.splits import deal_folds
from skradiomics.fusion.views import resolve_views

_CALIBRATION_FOLDS = 5


def _has_probabilities(estimator: "MultiKernelSVC") -> bool:
    if not estimator.probability:
        raise AttributeError("predict_proba needs MultiKernelSVC(probability=True).")
    return True


class MultiKernelSVC(ClassifierMixin, BaseEstimator):
    """Support vector classifier that fuses several views of a patient in one kernel.

    With F = Σᵥ ωᵥ ⟨x, y⟩ᵥ, and sums Σ over a view's columns, the kernels are those of Ning et al. (2021):

    ================  ==============================================================
    ``linear``        F
    ``poly``          (1 + F) ^ degree
    ``sigmoid``       tanh(beta × F − theta)
    ``rbf``           exp(−Σᵥ ωᵥ Σ (x − y)² / 2σ²)
    ``chi2``          exp(−Σᵥ ωᵥ Σ ½ (x − y)² / (abs(x) + abs(y)) / 2σ²), with 0/0 = 0
    ``intersection``  Σᵥ ωᵥ Σ min(x, y)
    ================  ==============================================================

    Scale the features first, to [0, 1] for ``chi2`` and ``intersection``.

    Parameters
    ----------
    kernel : {"linear", "poly", "rbf", "sigmoid", "intersection", "chi2"}, default="rbf"
    views : list of str or mapping, optional
        Names that match ``name__`` prefixes of the columns, as a ``ColumnTransformer`` with pandas
        output writes them; or a mapping from each name to its column names, positions or slice.
        Every column must belong to a view. By default all columns are one view.
    omega : {"learn", "uniform"}, array-like or mapping, default="learn"
        The views' weights, which are scaled to a sum of 1. ``"learn"`` aligns the kernel with the
        training labels, shrunk toward uniform. After a supervised step such as Relief even noise
        fits those labels, so use :class:`OmegaSearchCV` there.
    C : float, default=1.0
        The penalty on errors.
    sigma : float or "scale", default="scale"
        For ``rbf`` and ``chi2``. ``"scale"`` sets 2σ² to the mean fused distance between two
        different training rows.
    degree : int, default=3
        For ``poly``.
    beta : float or "scale", default="scale"
        For ``sigmoid``. ``"scale"`` is 1 over the mean F of a training row with itself.
    theta : float, default=0.0
        For ``sigmoid``.
    class_weight : dict or "balanced", optional
        Multiplies ``C`` for each class. Probabilities are then those of the reweighted classes.
    probability : bool, default=False
        Offer ``predict_proba``, at the cost of five more SVM fits. It is a sigmoid of positive
        slope, fitted to cross-validated decision values, and always agrees with ``predict``. After
        a supervised step it is overconfident, since that step has seen every row: use :class:`OmegaSearchCV`.
    tol : float, default=1e-3
        The solver's tolerance.
    random_state : int, RandomState instance or None, default=None
        Shuffles the folds of ``probability``. With ``None`` rows are dealt to them in order.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    views_ : dict
        Each view's name and the positions of its columns.
    omega_ : ndarray of shape (n_views,)
        Non-negative weights that sum to 1, in the order of ``views_``.
    kernel_ : Kernel
        The kernel's name and parameters, with ``"scale"`` resolved.
    support_ : ndarray
        The positions of the support vectors among the training rows.

    Examples
    --------
    >>> X = [[0, 0.2], [0.1, 0.9], [0.9, 0.1], [1, 0.8]]
    >>> model = MultiKernelSVC("chi2", views={"signal": [0], "noise": [1]}).fit(X, [0, 0, 1, 1])
    >>> bool(model.omega_[0] > model.omega_[1]), model.predict([[0.8, 0.5]]).tolist()
    (True, [1])
    """

    _parameter_constraints = {
        "kernel": [StrOptions(set(BLOCKS))],
        "views": ["array-like", Mapping, None],
        "omega": [StrOptions({"learn", "uniform"}), "array-like", Mapping],
        "C": [Interval(Real, 0, None, closed="neither")],
        "sigma": [StrOptions({"scale"}), Interval(Real, 0, None, closed="neither")],
        "degree": [Interval(Integral, 1, None, closed="left")],
        "beta": [StrOptions({"scale"}), Interval(Real, 0, None, closed="neither")],
        "theta": [Interval(Real, None, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "probability": ["boolean"],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        kernel: str = "rbf",
        views: Any = None,
        omega: Any = "learn",
        C: float = 1.0,
        *,
        sigma: float | str = "scale",
        degree: int = 3,
        beta: float | str = "scale",
        theta: float = 0.0,
        class_weight: Any = None,
        probability: bool = False,
        tol: float = 1e-3,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.views = views
        self.omega = omega
        self.C = C
        self.sigma = sigma
        self.degree = degree
        self.beta = beta
        self.theta = theta
        self.class_weight = class_weight
        self.probability = probability
        self.tol = tol
        self.random_state = random_state

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Set ω and the kernel's scale, and train the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Two or more classes.
        """
        X = validate_data(self, X, dtype=np.float64)
        self.classes_, classes = encode_classes(self, y)
        if len(X) != len(classes):
            raise ValueError(f"X and y have inconsistent numbers of samples: {len(X)} and {len(classes)}.")
        self.views_ = resolve_views(self.views, getattr(self, "feature_names_in_", None), X.shape[1])
        self.class_weight_ = np.ones(len(self.classes_))
        if self.class_weight is not None:
            y = self.classes_[classes]
            self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        self.kernel_ = self._unscaled_kernel()
        self._rows, self._classes = X.copy(), classes

        blocks: Any = self._blocks(X, X)
        if not isinstance(self.omega, str):
            self.omega_ = given_omega(self.omega, list(self.views_))
        elif self.omega == "learn":
            blocks = list(blocks)
            self.omega_ = learn_omega(blocks, self.kernel_, classes)
        else:
            self.omega_ = np.full(len(self.views_), 1 / len(self.views_))
        fused = fuse(blocks, self.omega_)
        self.kernel_ = self.kernel_.scaled_to(fused)
        gram = self.kernel_(fused)

        self._svc = self._fit_svc(gram, classes)
        self.support_ = self._svc.support_
        self._calibration = self._calibrate(gram, classes) if self.probability else None
        return self

    def decision_function(self, X: Any) -> Array:
        """Score the rows of X.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, positive for ``classes_[1]``. With more, one-against-rest scores
            drawn from the one-against-one SVMs, as in scikit-learn's ``SVC``.
        """
        X = self._read(X)
        gram = np.zeros((len(X), len(self._rows)))
        gram[:, self.support_] = self.kernel_(fuse(self._blocks(X, self._rows[self.support_]), self.omega_))
        return self._svc.decision_function(gram)

    def predict(self, X: Any) -> Array:
        """The class with the highest score for each row of X."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability for each row of X, in the order of ``classes_``."""
        scores = self.decision_function(X)
        if self._calibration is None:
            raise ValueError("This model was fitted with probability=False. Fit it again.")
        return self._calibration.probabilities(scores)

    def _read(self, X: Any) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _unscaled_kernel(self) -> Kernel:
        return Kernel(self.kernel, self.sigma, self.degree, self.beta, self.theta)

    def _blocks(self, A: Array, B: Array, kernel: Kernel | None = None) -> Iterator[Array]:
        for view in self.views_.values():
            rows = A[:, view]
            yield BLOCKS[(kernel or self.kernel_).name](rows, rows if B is A else B[:, view])

    def _fit_svc(self, gram: Array, classes: Array) -> SVC:
        class_weight = None if self.class_weight is None else dict(enumerate(self.class_weight_))
        svc = SVC(C=self.C, kernel="precomputed", class_weight=class_weight, tol=self.tol, random_state=0)
        with config_context(skip_parameter_validation=True):
            return svc.fit(gram, classes)

    def _calibrate(self, gram: Array, classes: Array) -> Calibration:
        splits = deal_folds(classes, _CALIBRATION_FOLDS, self.random_state)
        decisions = [
            self._fit_svc(gram[np.ix_(train, train)], classes[train]).decision_function(gram[np.ix_(test, train)])
            for train, test in splits
        ]
        tested = np.concatenate([classes[test] for _, test in splits])
        # Without intercepts, the most probable class is always the predicted one.
        return Calibration.fit(np.concatenate(decisions), tested, self.class_weight_[tested], intercepts=False)
