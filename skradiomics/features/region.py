"""Evaluates features on one volume, computing only what they ask for."""

import math
from dataclasses import dataclass

import numpy as np

from skradiomics._compute import lazy
from skradiomics.features.catalogue import CATALOGUE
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
    def _matrices(self) -> Matrices:
        return Matrices(self._volume, self._settings.dimension, merge=self._settings.aggregation == "merge")

    @lazy
    def histogram(self) -> LevelHistogram:
        return LevelHistogram(self._matrices.histogram[1:])

    @lazy
    def glcm(self) -> Cooccurrence:
        return Cooccurrence(self._matrices.pairs, self._matrices.n_levels)

    @lazy
    def glrlm(self) -> LevelsBySize:
        return LevelsBySize(self._matrices.runs)

    @lazy
    def glszm(self) -> LevelsBySize:
        return LevelsBySize(self._matrices.zones)

    @lazy
    def gldm(self) -> LevelsBySize:
        return LevelsBySize(self._matrices.dependences, self._matrices.n_voxels)

    @lazy
    def gldzm(self) -> LevelsBySize:
        return LevelsBySize(self._matrices.zone_distances, self._matrices.n_voxels)

    @lazy
    def ngtdm(self) -> Tones:
        return Tones(self._matrices.tone_differences)


@dataclass(frozen=True)
class MeasureFeatures(Measure):
    keys: tuple[str, ...]
    settings: Settings

    def needs(self, grid: Grid, region: Box) -> Box:
        has_peaks = any(CATALOGUE[key].subject == "peaks" for key in self.keys)
        return peak_box(grid, region) if has_peaks else region

    def __call__(self, volume: Volume) -> Array:
        region = Region(volume, self.settings)
        values = np.empty(len(self.keys))
        for index, key in enumerate(self.keys):
            feature = CATALOGUE[key]
            value = feature.compute(getattr(region, feature.subject))
            values[index] = sum(value.tolist()) / len(value) if isinstance(value, np.ndarray) else value
        return values + 0.0  # Turns −0 into 0.
