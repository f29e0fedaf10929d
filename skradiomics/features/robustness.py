"""Keeps the features that do not hang on the details of a mask or on noise."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import HasMethods, Interval, fit_context
from skradiomics._typing import Array, ArrayLike, Estimator, Seed, TableLike
from skradiomics.boxes import bounding_box, grown_box, moved_box, slices
from skradiomics.features.extractor import TextureExtractor
from skradiomics.io.source import Loaded
from skradiomics.model_selection.walk import final_step
from skradiomics.preprocessing.margin import move_border
from skradiomics.scan.scan import Scan, make_scan
from skradiomics.scan.table import holds_scans, scan_frame


def intraclass_correlation(values: Array) -> Array:
    """ICC(2,1), the absolute agreement of single measurements, for values of shape (repeat, patient, feature).

    It comes from the mean squares of a two-way analysis of variance, and is NaN for a feature that never varies.
    """
    k, n, _ = values.shape
    values = values - values[0, 0]  # A constant feature is then exactly 0, and so are its means.
    grand_mean = values.mean(axis=(0, 1))
    repeat_means = values.mean(axis=1, keepdims=True)
    patient_means = values.mean(axis=0)
    residuals = values - repeat_means - patient_means + grand_mean

    between_patients = k * ((patient_means - grand_mean) ** 2).sum(axis=0) / (n - 1)
    between_repeats = n * ((repeat_means - grand_mean) ** 2).sum(axis=(0, 1)) / (k - 1)
    error = (residuals**2).sum(axis=(0, 1)) / ((n - 1) * (k - 1))
    total = between_patients + (k - 1) * error + k * (between_repeats - error) / n
    return (between_patients - error) / np.where(total > 0, total, np.nan)


@dataclass(frozen=True)
class Perturbation:
    """Moves and resizes the region and adds noise, by draws that follow from the seed and the scan alone."""

    seed: int
    shift: float
    margin: float
    noise: float

    def __call__(self, loaded: Loaded) -> Loaded:
        image = loaded.image
        values = image.voxels[slices(loaded.box)][loaded.region].astype(float)
        rng = np.random.default_rng([self.seed, zlib.crc32(values.data)])
        loaded = self._move_region(loaded, rng)
        if not self.noise:
            return loaded
        noise = self.noise * values.std() * rng.standard_normal(image.voxels.shape, dtype=np.float32)
        return loaded._replace(image=replace(image, voxels=np.asarray(image.voxels) + noise))

    def _move_region(self, loaded: Loaded, rng: np.random.Generator) -> Loaded:
        from scipy import ndimage

        image = loaded.image
        spacing = np.array(image.spacing)
        moving = np.greater(image.voxels.shape, 1)  # A single slice has nowhere to move across slices.
        finest = min(spacing[moving], default=1.0)
        reach = np.ceil(finest * (self.shift + abs(self.margin)) / spacing)
        around = grown_box(loaded.box, reach, image.voxels.shape)

        steps = np.rint(rng.uniform(-1, 1, size=3) * self.shift * finest / spacing) * moving
        moved = ndimage.shift(loaded.mask(around), steps, order=0)
        moved = move_border(moved, image.spacing, self.margin * finest, moving.tolist())
        moved &= np.isfinite(image.voxels[slices(around)])
        if not moved.any():  # A region too small to shrink stays as it is.
            return loaded
        box = bounding_box(moved)
        corner = [axis.start for axis in around]
        return loaded._replace(box=moved_box(box, corner), region=moved[slices(box)])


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
        extractor: Estimator | None = None,
        threshold: float = 0.75,
        *,
        n_perturbations: int = 4,
        shift: float = 1,
        margin: float = 1,
        noise: float = 0.05,
        second_reader: str | Mapping[str, str] | None = None,
        random_state: Seed = 0,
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
    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Fit the extractor, and measure how well each of its features repeats.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)
        y : array-like of shape (n_patients,), optional
            For an extractor that needs it.
        """
        first = self._first_reading(X)
        extractor = TextureExtractor() if self.extractor is None else self.extractor
        self.extractor_ = clone(extractor).fit(first, y)
        if self.second_reader is None:
            readings = [first, *self._perturbed(first)]
        else:
            readings = self._both_readings(X, self.second_reader)
        values = np.array([self.extractor_.transform(reading) for reading in readings], dtype=float)
        has_every_reading = np.isfinite(values).all(axis=(0, 2))
        values = values[:, has_every_reading]
        n_patients = values.shape[1]
        if n_patients < 2:
            raise ValueError(f"An ICC needs two or more patients with every reading; got n_samples={n_patients}.")
        names = self.extractor_.get_feature_names_out()
        self.icc_ = pd.Series(intraclass_correlation(values), index=names, name="icc")
        self.support_ = self.icc_.to_numpy() > self.threshold
        if not self.support_.any():
            raise ValueError(f"No feature has an ICC above {self.threshold}; the best is {self.icc_.max():.2f}.")
        return self

    def transform(self, X: TableLike) -> Array:
        """Extract the robust features."""
        check_is_fitted(self, "support_")
        features = np.asarray(self.extractor_.transform(self._first_reading(X)))
        return features[:, self.support_]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The names of the features that are kept."""
        check_is_fitted(self, "support_")
        # The extractor has never seen a second reader's columns, and would refuse their names.
        names = None if self.second_reader else input_features
        return self.extractor_.get_feature_names_out(names)[self.support_]

    def describe_features(self) -> pd.DataFrame:
        """The kept features' ``icc``, after what the extractor says of them."""
        check_is_fitted(self, "support_")
        extractor = final_step(self.extractor_)
        described = extractor.describe_features() if hasattr(extractor, "describe_features") else pd.DataFrame()
        table = described.reindex(self.icc_.index).assign(icc=self.icc_)
        return table[self.support_]

    @property
    def n_features_in_(self) -> int:
        return self.extractor_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.extractor_.feature_names_in_

    def _first_reading(self, X: TableLike) -> TableLike:
        """X without the second reader's columns."""
        if self.second_reader is None or not isinstance(X, pd.DataFrame):
            return X
        others = [self.second_reader] if isinstance(self.second_reader, str) else list(self.second_reader.values())
        return X.drop(columns=others, errors="ignore")

    def _both_readings(self, X: TableLike, second_reader: str | Mapping[str, str]) -> list[pd.DataFrame]:
        """The patients who were read twice, as a table for each reader under the first one's column names."""
        table = X if isinstance(X, pd.DataFrame) else pd.DataFrame()
        columns = list(self._first_reading(table))
        second_of = dict.fromkeys(columns[:1], second_reader) if isinstance(second_reader, str) else second_reader
        if not columns or set(second_of) != set(columns) or not set(second_of.values()) <= set(table):
            raise ValueError(f"second_reader must map each of the columns {columns} to another column of X.")
        second_columns = [second_of[name] for name in columns]
        twice = table[table[second_columns].notna().all(axis=1)]
        if len(twice) < 2:
            raise ValueError("Fewer than two training patients have a second reading.")
        return [twice[columns], twice[second_columns].set_axis(columns, axis=1)]

    def _perturbed(self, X: TableLike) -> list[pd.DataFrame]:
        """A copy of X for each perturbation."""
        rng = check_random_state(self.random_state)
        if not holds_scans(X):  # Signals have no mask to move.
            signals = check_array(X, dtype=np.float64)
            noise = rng.normal(scale=self.noise * signals.std(), size=(self.n_perturbations, *signals.shape))
            return [pd.DataFrame(copy, columns=getattr(X, "columns", None)) for copy in signals + noise]
        seeds = rng.randint(2**31 - 1, size=self.n_perturbations).tolist()
        copies = []
        for index, seed in enumerate(seeds):
            margin = self.margin if index % 2 == 0 else -self.margin
            change = Perturbation(seed, self.shift, margin, self.noise)
            copies.append(scan_frame(X).map(_perturb, change=change))
        return copies


def _perturb(cell: object, change: Perturbation) -> object:
    if not isinstance(cell, Scan):
        return cell
    return make_scan(replace(cell.source, change=change), cell.recipe)
