"""ResNet-18 as a classifier of feature tables and of scans."""

from collections.abc import Hashable
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import Interval, StrOptions, fit_context
from skradiomics._typing import Array, ArrayLike, FilePath, Seed, TableLike
from skradiomics.deep.architecture import ResNetArchitecture
from skradiomics.deep.resnet_featurizer import ResNet18Featurizer
from skradiomics.deep.sampling import Resized
from skradiomics.deep.tabular import TableNetwork
from skradiomics.scan.cache import CacheOption
from skradiomics.scan.scan import Scan
from skradiomics.scan.table import holds_scans

_IMAGE_SIZES = {"2d": 224, "3d": 48}


class SliceScores(ResNet18Featurizer):
    """The part of :class:`ResNet18Classifier` for slices of scans."""

    _gives_scores = True

    def class_scores(self, X: TableLike) -> Array:
        """The mean of the columns' networks' scores."""
        scores = np.asarray(self.transform(X))
        return scores.reshape(len(scores), -1, len(self.classes_)).mean(axis=1)


class VolumeScores(SliceScores):
    """The part for volumes."""

    def _design(self) -> tuple[Resized, ResNetArchitecture]:
        return Resized(int(self.image_size), count=None), ResNetArchitecture(n_axes=3)


class ResNet18Classifier(ClassifierMixin, BaseEstimator):
    """Classify patients with a ResNet-18, from a table of features or from scans.

    On a **table**, the columns are standardised and the network runs along them, so their order
    matters. Each column has a learned gain, and training adds noise to the rows.
    On **scans**, it sees the region's slices, or its volume, as :class:`ResNet18Featurizer`
    prepares them. Each column of scans gets its own network, and scores are averaged over slices
    and columns. The loss weighs all classes equally, so probabilities are those of balanced classes.

    Parameters
    ----------
    dimension : {"2d", "3d"}, default="2d"
        For scans: classify slices, or the volume.
    weights : "imagenet", path or None, default=None
        For slices: the weights to start from, as in :class:`ResNet18Featurizer`.
    max_epochs : int, default=20
    cam : {"fine", "coarse"}, default="fine"
        Which class activation map to use. ``"coarse"`` is the classical one, with a cell per 32
        columns or pixels, interpolated: three numbers for 86 features. ``"fine"`` is activation ×
        gradient at the input of a table, which tells neighbouring columns apart, and at a cell per
        4 or 8 pixels of an image.
    image_size : int, optional
        For scans: 224 for slices and 48 for volumes by default.
    slices_per_scan : int, default=8
    batch_size : int, default=32
    learning_rate : float, default=0.001
    validation_fraction, device, random_state, n_jobs, cache
        As in :class:`CNN3DFeaturizer`. ``n_jobs`` and ``cache`` are for scans.

    Attributes
    ----------
    estimator_ : estimator
        The network for tables, slices or volumes, whose attributes the others are.
    classes_ : ndarray of shape (n_classes,)
    feature_importances_ : ndarray of shape (n_features,)
        For a table: each column's mean evidence for the training rows' own classes.
    history_ : list of DataFrame
        Each network's ``train_loss`` and ``valid_loss`` by epoch.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(64, 8))
    >>> model = ResNet18Classifier(max_epochs=10, random_state=0).fit(X, X[:, 5] > 0)
    >>> int(model.feature_importances_.argmax())
    5
    """

    _parameter_constraints = {
        **{name: rule for name, rule in ResNet18Featurizer._parameter_constraints.items() if name != "on_error"},
        "dimension": [StrOptions({"2d", "3d"})],
        "max_epochs": [Interval(Integral, 1, None, closed="left")],
        "cam": [StrOptions({"fine", "coarse"})],
        "image_size": [Interval(Integral, 1, None, closed="left"), None],
    }

    def __init__(
        self,
        dimension: str = "2d",
        weights: FilePath | None = None,
        max_epochs: int = 20,
        *,
        cam: str = "fine",
        image_size: int | None = None,
        slices_per_scan: int = 8,
        batch_size: int = 32,
        learning_rate: float = 0.001,
        validation_fraction: float = 0,
        device: str = "auto",
        random_state: Seed = None,
        n_jobs: int | None = None,
        cache: CacheOption = True,
    ) -> None:
        self.dimension = dimension
        self.weights = weights
        self.max_epochs = max_epochs
        self.cam = cam
        self.image_size = image_size
        self.slices_per_scan = slices_per_scan
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like of numbers or of Scan, of shape (n_patients, n_columns)
        y : array-like of shape (n_patients,)
        """
        on_scans = holds_scans(X)
        if self.weights is not None and not (on_scans and self.dimension == "2d"):
            raise ValueError('Pretrained weights are for slices of scans, with dimension="2d". Set weights=None.')
        part: TableNetwork | SliceScores
        if not on_scans:
            part = TableNetwork()
        elif self.dimension == "2d":
            part = SliceScores()
        else:
            part = VolumeScores()
        own = self.get_params() | {"image_size": self.image_size or _IMAGE_SIZES[self.dimension]}
        self.estimator_ = _hand_on(own, part).fit(X, y)
        return self

    @property
    def classes_(self) -> Array:
        return self.estimator_.classes_

    @property
    def history_(self) -> list[pd.DataFrame]:
        return self.estimator_.history_

    @property
    def feature_importances_(self) -> Array:
        return self.estimator_.feature_importances_

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def _part(self) -> TableNetwork | SliceScores:
        """The fitted network, with the parameters of where and how it runs, which may be changed after ``fit``."""
        check_is_fitted(self)
        running = {"device": self.device, "n_jobs": self.n_jobs, "cache": self.cache}
        return _hand_on(running, self.estimator_)

    def _scores(self, X: TableLike) -> Array:
        return self._part().class_scores(X)

    def decision_function(self, X: TableLike) -> Array:
        """The log-odds of ``classes_[1]``, or with more classes a score for each."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: TableLike) -> Array:
        """Each class's probability, in the order of ``classes_``."""
        return softmax(self._scores(X), axis=1)

    def predict(self, X: TableLike) -> Array:
        """The class with the highest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def class_activation_map(self, scan: Scan, target: Hashable = None, *, column: str | int | None = None) -> Array:
        """Show where in a scan the network finds evidence, as :meth:`CNN3DFeaturizer.class_activation_map` does."""
        part = self._part()
        if isinstance(part, TableNetwork):
            raise ValueError("This model was fitted on a table. Its map is feature_importances_.")
        return part.class_activation_map(scan, target, column=column, cam=self.cam)


def _hand_on(parameters: dict[str, Any], part: TableNetwork | SliceScores) -> TableNetwork | SliceScores:
    """Set those of the parameters that the part has."""
    known = part.get_params()
    return part.set_params(**{name: value for name, value in parameters.items() if name in known})
