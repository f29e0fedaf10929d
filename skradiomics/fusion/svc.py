"""A support vector classifier on a fused kernel."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._targets import encode_classes, most_likely
from skradiomics._typing import Array, ArrayLike, Seed, TableLike
from skradiomics._views import Views
from skradiomics.fusion.base import MultiKernelModel
from skradiomics.fusion.fused_kernel import FusedKernel
from skradiomics.fusion.omega import Omega
from skradiomics.fusion.svm import SupportVectorMachine
from skradiomics.model_selection.calibration import Calibration
from skradiomics.model_selection.folds import deal_folds

_CALIBRATION_FOLDS = 5


def _has_probabilities(estimator: "MultiKernelSVC") -> bool:
    if not estimator.probability:
        raise AttributeError("predict_proba needs MultiKernelSVC(probability=True).")
    return True


class MultiKernelSVC(ClassifierMixin, MultiKernelModel):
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
    views : "prefix", list of str or mapping, optional
        Names that match ``name__`` prefixes of the columns, as a ``ColumnTransformer`` with pandas
        output writes them, or ``"prefix"`` for all such names; or a mapping from each name to its
        column names, positions or slice. Every column must belong to a view. By default all are one.
    omega : {"learn", "uniform"}, array-like or mapping, default="learn"
        The views' weights, which are scaled to a sum of 1. ``"learn"`` aligns the kernel with the
        training labels, shrunk toward uniform. After a supervised step such as Relief even noise
        fits those labels, so use :class:`OmegaSearchCV` there.
    C : float, default=1.0
        The penalty on errors.
    sigma : float, "scale" or "rms", default="scale"
        For ``rbf`` and ``chi2``. ``"scale"`` sets 2σ² to the mean fused distance between two
        different training rows. ``"rms"`` is about √2 times as wide.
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
    fused_kernel_ : FusedKernel
        The next three are its attributes.
    views_ : dict
        Each view's name and the positions of its columns.
    omega_ : ndarray of shape (n_views,)
        Non-negative weights that sum to 1, in the order of ``views_``.
    kernel_ : named tuple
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
        **{name: rule for name, rule in FusedKernel._parameter_constraints.items() if name != "normalize"},
        "C": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "probability": ["boolean"],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        kernel: str = "rbf",
        views: Views = None,
        omega: Omega = "learn",
        C: float = 1.0,
        *,
        sigma: float | str = "scale",
        degree: int = 3,
        beta: float | str = "scale",
        theta: float = 0.0,
        class_weight: str | dict[Any, float] | None = None,
        probability: bool = False,
        tol: float = 1e-3,
        random_state: Seed = None,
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
    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Set ω and the kernel's scale, and train the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Two or more classes.
        """
        self.classes_, self._classes = encode_classes(self, y)
        gram = self._fit_kernel(X, self._classes)
        self.class_weight_ = np.ones(len(self.classes_))
        if self.class_weight is not None:
            labels = self.classes_[self._classes]
            self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
        self._machine = self._fit_machine(gram, self._classes)
        self._calibration = self._calibrate(gram) if self.probability else None
        return self

    @property
    def support_(self) -> Array:
        return self._machine.support

    def decision_function(self, X: TableLike) -> Array:
        """Score the rows of X.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, positive for ``classes_[1]``. With more, one-against-rest scores
            drawn from the one-against-one SVMs, as in scikit-learn's ``SVC``.
        """
        check_is_fitted(self, "fused_kernel_")
        return self._machine.decisions(self._gram(X, self.support_))

    def predict(self, X: TableLike) -> Array:
        """The class with the highest score for each row of X."""
        return most_likely(self.decision_function(X), self.classes_)

    @available_if(_has_probabilities)
    def predict_proba(self, X: TableLike) -> Array:
        """Each class's probability for each row of X, in the order of ``classes_``."""
        scores = self.decision_function(X)
        if self._calibration is None:
            raise ValueError("This model was fitted with probability=False. Fit it again.")
        return self._calibration.probabilities(scores)

    def _decide(self, training: Array, held_out: Array) -> Array:
        machine = self._fit_machine(training, self._classes)
        return machine.decisions(held_out[:, machine.support])

    def _reorder(self, order: Array) -> None:
        self._classes = self._classes[order]
        new_positions = np.argsort(order)[self.support_]
        # The support vectors' own order would still tell the old one.
        ascending = new_positions.argsort()
        self._machine = self._machine._replace(
            support=new_positions[ascending], weights=self._machine.weights[ascending]
        )

    def _fit_machine(self, gram: Array, classes: Array) -> SupportVectorMachine:
        return SupportVectorMachine.fit(gram, classes, self.C, self.class_weight_, self.tol)

    def _calibrate(self, gram: Array) -> Calibration:
        """Fit the probabilities to cross-validated decision values, all from the one kernel."""
        splits = deal_folds(self._classes, _CALIBRATION_FOLDS, self.random_state)
        decisions = []
        for train, test in splits:
            machine = self._fit_machine(gram[np.ix_(train, train)], self._classes[train])
            decisions.append(machine.decisions(gram[np.ix_(test, train[machine.support])]))
        tested = np.concatenate([self._classes[test] for _, test in splits])
        # Without intercepts, the most probable class is always the predicted one.
        return Calibration.fit(np.concatenate(decisions), tested, self.class_weight_[tested], intercepts=False)
