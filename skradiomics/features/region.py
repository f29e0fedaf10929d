"""Evaluates features on one volume, computing only what they ask for."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from skradiomics._compute import lazy, spread
from skradiomics.features.catalogue import CATALOGUE
from skradiomics.features.feature import Feature
from skradiomics.features.firstorder import LevelHistogram, Statistics
from skradiomics.features.glcm import Cooccurrence
from skradiomics.features.ivh import VolumeHistogram
from skradiomics.features.matrices import Matrices
from skradiomics.features.ngtdm import Tones
from skradiomics.features.peaks import Peaks, peak_box
from skradiomics.features.shape import Shape
from skradiomics.features.shape2d import Outline
from skradiomics.features.sizes import LevelsBySize
from skradiomics.features.spatial import IntensityLayout
from skradiomics.scan.plan import Measure
from skradiomics.scan.recipe import Grid
from skradiomics.volume import Array, Box, Volume


@dataclass(frozen=True)
class Settings:
    """The extractor's parameters that change values."""

    dimension: str
    aggregation: str
    energy_shift: float
    ivh_bin_width: float | None
    ivh_n_bins: int | None


class Region:
    """The subjects of the catalogue's formulas."""

    def __init__(self, volume: Volume, settings: Settings) -> None:
        self._volume = volume
        self._settings = settings

    @lazy
    def statistics(self) -> Statistics:
        return Statistics(self._volume.intensities, math.prod(self._volume.spacing), self._settings.energy_shift)

    @lazy
    def shape(self) -> Shape:
        return Shape(self._volume)

    @lazy
    def outline(self) -> Outline:
        return Outline(self._volume)

    @lazy
    def spatial(self) -> IntensityLayout:
        return IntensityLayout(self._volume)

    @lazy
    def peaks(self) -> Peaks:
        return Peaks(self._volume)

    @lazy
    def ivh(self) -> VolumeHistogram:
        return VolumeHistogram(self._volume, self._settings.ivh_bin_width, self._settings.ivh_n_bins)

    @lazy
    def matrices(self) -> Matrices:
        return Matrices(self._volume, self._settings.dimension, merge=self._settings.aggregation == "merge")

    @lazy
    def histogram(self) -> LevelHistogram:
        return LevelHistogram(self.matrices.histogram[1:])

    @lazy
    def glcm(self) -> Cooccurrence:
        return Cooccurrence(self.matrices.pairs, self.matrices.n_levels)

    @lazy
    def glrlm(self) -> LevelsBySize:
        return LevelsBySize(self.matrices.runs)

    @lazy
    def glszm(self) -> LevelsBySize:
        return LevelsBySize(self.matrices.zones)

    @lazy
    def gldm(self) -> LevelsBySize:
        return LevelsBySize(self.matrices.dependences, self.matrices.n_voxels)

    @lazy
    def gldzm(self) -> LevelsBySize:
        return LevelsBySize(self.matrices.zone_distances, self.matrices.n_voxels)

    @lazy
    def ngtdm(self) -> Tones:
        return Tones(self.matrices.tone_differences)


@functools.lru_cache(maxsize=64)
def _by_pass(keys: tuple[str, ...]) -> list[list[tuple[int, Feature]]]:
    """The features with their positions, in groups that share no counting."""
    same_pass = {"glrlm": "glcm", "ngtdm": "gldm", "gldzm": "glszm"}
    groups: dict[str, list[tuple[int, Feature]]] = {}
    for index, feature in enumerate(map(CATALOGUE.__getitem__, keys)):
        groups.setdefault(same_pass.get(feature.subject, feature.subject), []).append((index, feature))
    return list(groups.values())


@dataclass(frozen=True)
class MeasureFeatures(Measure):
    keys: tuple[str, ...]
    settings: Settings

    def needs(self, grid: Grid, region: Box) -> Box:
        has_peaks = any(group[0][1].subject == "peaks" for group in _by_pass(self.keys))
        return peak_box(grid, region) if has_peaks else region

    def __call__(self, volume: Volume) -> Array:
        region = Region(volume, self.settings)
        values = np.empty(len(self.keys))

        def compute(features: list[tuple[int, Feature]]) -> None:
            for index, feature in features:
                value = feature.compute(getattr(region, feature.subject))
                values[index] = sum(value.tolist()) / len(value) if isinstance(value, np.ndarray) else value

        if volume.levels is not None:
            region.matrices  # noqa: B018 (every pass starts from these, so no two threads should make them)
        spread(compute, _by_pass(self.keys))
        return values + 0.0  # Turns −0 into 0.
