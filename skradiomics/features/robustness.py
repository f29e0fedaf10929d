"""Keeps the features that do not hang on the details of a mask or on noise."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import HasMethods, Interval, fit_context
from skradiomics._typing import Array
from skradiomics.boxes import bounding_box, grown_box, moved_box, slices
from skradiomics.features.extractor import TextureExtractor
from skradiomics.io.source import Loaded
from skradiomics.model_selection.walk import final_step
from skradiomics.preprocessing.margin import move_border
from skradiomics.scan.scan import Scan, make_scan
from skradiomics.scan.table import holds_scans, scan_frame


def intraclass_correlation(values: Array) -> Array:
    """ICC(2,1), the absolute agreement of single measurements, for values of shape (repeat, patient, feature).

    It is NaN for a feature that never varies.
    """
    k, n, _ = values.shape
    values = values - values[0, 0]
    grand, by_repeat, by_patient = values.mean(axis=(0, 1)), values.mean(axis=1, keepdims=True), values.mean(axis=0)
    patients = k * ((by_patient - grand) ** 2).sum(axis=0) / (n - 1)
    repeats = n * ((by_repeat - grand) ** 2).sum(axis=(0, 1)) / (k - 1)
    error = ((values - by_repeat - by_patient + grand) ** 2).sum(axis=(0, 1)) / ((n - 1) * (k - 1))
    total = patients + (k - 1) * error + k * (repeats - error) / n
    return (patients - error) / np.where(total > 0, total, np.nan)


@dataclass(frozen=True)
class Perturbation:
    """Moves and resizes the region and adds noise, by draws that follow from the seed and the scan alone."""

    seed: int
    shift: float
    margin: float
    noise: float

    def __call__(self, loaded: Loaded) -> Loaded:
        from scipy import ndimage

        image, shape = loaded.image, loaded.image.voxels.shape
        values = image.voxels[slices(loaded.box)][loaded.region].astype(float)
        rng = np.random.default_rng([self.seed, zlib.crc32(values.data)])
        moving = np.greater(shape, 1)
        unit = min(np.array(image.spacing)[moving], default=1.0)
        reach = np.ceil(unit * (self.shift + abs(self.margin)) / np.array(image.spacing))
        around = grown_box(loaded.box, reach, shape)

        steps = np.rint(rng.uniform(-1, 1, 3) * self.shift * unit / image.spacing) * moving
        moved = ndimage.shift(loaded.mask(around), steps, order=0)
        moved = move_border(moved, image.spacing, self.margin * unit, moving.tolist())
        moved &= np.isfinite(image.voxels[slices(around)])
        if moved.any():  # A region too small to shrink stays as it is.
            box = bounding_box(moved)
            loaded = loaded._replace(box=moved_box(box, [axis.start for axis in around]), region=moved[slices(box)])
        if not self.noise:
            return loaded
        noise = self.noise * values.std() * rng.standard_normal(shape, np.float32)
        return loaded._replace(image=replace(image, voxels=np.asarray(image.voxels) + noise))


class RobustnessSelector(TransformerMixin, BaseEstimator):
    """Extract features, and keep those that repeat when the masks and images change a little.

    ``fit`` extracts the training scans several times, under seeded perturbations or under a second
    reader's masks, and measures each feature's ICC(2,1). ``transform`` extracts once, unperturbed.

    Parameters
    ----------
    extractor : transformer, optional
        An extractor, or a pipeline of image steps that ends in one. ``TextureExtractor()`` by default.
    threshold : float, default=0.75
        Keep the features whose ICC is above it. Constant features have none.
    n_perturbations : int, default=4
        Each shifts the region at random and adds noise; in turn they grow and shrink it.
    shift, margin : float, default=1
        The largest shift along an axis, and the growth, both in multiples of the scan's finest spacing.
    noise : float, default=0.05
        The Gaussian noise's standard deviation, as a share of that of the region's intensities.
    second_reader : str or dict, optional
        In place of perturbations: the column of X with the same images under another reader's
        masks, or a mapping from each image column to such a column. Its cells may be empty for
        patients who were read once, and ``transform`` does not need it.
    random_state : int, RandomState instance or None, default=0

    Attributes
    ----------
    extractor_ : transformer
    icc_ : Series
        Each of the extractor's features' ICC, by name.
    support_ : ndarray of bool

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(8, random_state=0)
    >>> selector = RobustnessSelector(TextureExtractor(["firstorder_Median", "firstorder_Minimum"]))
    >>> selector.fit(X["flair"]).get_feature_names_out().tolist()
    ['original_firstorder_Median']
    """

    _parameter_constraints = {
        "extractor": [HasMethods(["fit", "transform", "get_feature_names_out"]), None],
        "threshold": [Interval(Real, -1, 1, closed="left")],
        "n_perturbations": [Interval(Integral, 1, None, closed="left")],
        **{name: [Interval(Real, 0, None, closed="left")] for name in ("shift", "margin", "noise")},
        "second_reader": [str, Mapping, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        extractor: Any = None,
        threshold: float = 0.75,
        *,
        n_perturbations: int = 4,
        shift: float = 1,
        margin: float = 1,
        noise: float = 0.05,
        second_reader: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.extractor = extractor
        self.threshold = threshold
        self.n_perturbations = n_perturbations
        self.shift = shift
        self.margin = margin
        self.noise = noise
        self.second_reader = second_reader
        self.random_state = random_state

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the extractor, and measure how well each of its features repeats.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)
        y : array-like of shape (n_patients,), optional
            For an extractor that needs it.
        """
        first = self._first_reading(X)
        self.extractor_ = clone(TextureExtractor() if self.extractor is None else self.extractor).fit(first, y)
        readings = [first, *self._perturbed(first)] if self.second_reader is None else self._both_readings(X)
        values = np.array([self.extractor_.transform(reading) for reading in readings], dtype=float)
        values = values[:, np.isfinite(values).all(axis=(0, 2))]
        if values.shape[1] < 2:
            raise ValueError(f"An ICC needs two or more patients with every reading; got n_samples={values.shape[1]}.")
        self.icc_ = pd.Series(intraclass_correlation(values), self.extractor_.get_feature_names_out(), name="icc")
        self.support_ = self.icc_.to_numpy() > self.threshold
        if not self.support_.any():
            raise ValueError(f"No feature has an ICC above {self.threshold}; the best is {self.icc_.max():.2f}.")
        return self

    def transform(self, X: Any) -> Array:
        """Extract the robust features."""
        check_is_fitted(self, "support_")
        return np.asarray(self.extractor_.transform(self._first_reading(X)))[:, self.support_]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the features that are kept."""
        check_is_fitted(self, "support_")
        names = None if self.second_reader else input_features
        return self.extractor_.get_feature_names_out(names)[self.support_]

    def describe_features(self) -> pd.DataFrame:
        """The kept features' ``icc``, after what the extractor says of them."""
        check_is_fitted(self, "support_")
        describe = getattr(final_step(self.extractor_), "describe_features", pd.DataFrame)
        return describe().reindex(self.icc_.index).assign(icc=self.icc_)[self.support_]

    @property
    def n_features_in_(self) -> int:
        return self.extractor_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.extractor_.feature_names_in_

    def _first_reading(self, X: Any) -> Any:
        if self.second_reader is None or not isinstance(X, pd.DataFrame):
            return X
        others = [self.second_reader] if isinstance(self.second_reader, str) else list(self.second_reader.values())
        return X.drop(columns=others, errors="ignore")

    def _both_readings(self, X: Any) -> list[pd.DataFrame]:
        columns = list(self._first_reading(X)) if isinstance(X, pd.DataFrame) else []
        pairs = (
            dict.fromkeys(columns[:1], self.second_reader)
            if isinstance(self.second_reader, str)
            else self.second_reader
        )
        if not columns or set(pairs) != set(columns) or not set(pairs.values()) <= set(X):
            raise ValueError(f"second_reader must map each of the columns {columns} to another column of X.")
        twice = X[X[list(pairs.values())].notna().all(axis=1)]
        if len(twice) < 2:
            raise ValueError("Fewer than two training patients have a second reading.")
        return [twice[columns], twice[[pairs[name] for name in columns]].set_axis(columns, axis=1)]

    def _perturbed(self, X: Any) -> list[Any]:
        rng = check_random_state(self.random_state)
        if not holds_scans(X):  # Signals have no mask to move.
            signals = check_array(X, dtype=np.float64)
            noisy = signals + rng.normal(0, self.noise * signals.std(), (self.n_perturbations, *signals.shape))
            return [pd.DataFrame(copy, columns=getattr(X, "columns", None)) for copy in noisy]
        seeds = rng.randint(2**31 - 1, size=self.n_perturbations).tolist()
        changes = [Perturbation(seed, self.shift, self.margin * (-1) ** n, self.noise) for n, seed in enumerate(seeds)]
        return [scan_frame(X).map(_perturb, change=change) for change in changes]


def _perturb(scan: Scan, change: Perturbation) -> Scan:
    return make_scan(replace(scan.source, change=change), scan.recipe) if isinstance(scan, Scan) else scan
