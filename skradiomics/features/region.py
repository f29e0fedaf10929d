"""Evaluates features on one volume, computing only what they ask for."""

import math
from dataclasses import dataclass

import numpy as np

from skradiomics._compute import lazy
from skradiomics.features.catalogue import CATALOGUE
from skradiomics.features.cells import Histograms
from skradiomics.features.firstorder import Statistics
from skradiomics.features.glcm import Cooccurrence
from skradiomics.features.matrices import Matrices
from skradiomics.features.ngtdm import Tones
from skradiomics.features.sizes import LevelsBySize
from skradiomics.scan.plan import Measure
from skradiomics.volume import Array, Volume


@dataclass(frozen=True)
class Settings:
    """The extractor's parameters that change values."""

    aggregation: str


class Region:
    """The subjects of the catalogue's formulas."""

    def __init__(self, volume: Volume, settings: Settings) -> None:
        self._volume = volume
        self._settings = settings

    @lazy
    def statistics(self) -> Statistics:
        return Statistics(self._volume.intensities, math.prod(self._volume.spacing))

    @lazy
    def _matrices(self) -> Matrices:
        return Matrices(self._volume, merge=self._settings.aggregation == "merge")

    @lazy
    def histogram(self) -> Histograms:
        counts = self._matrices.histogram
        return Histograms(counts[np.newaxis] / counts.sum())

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
        return LevelsBySize(self._matrices.dependences)

    @lazy
    def ngtdm(self) -> Tones:
        return Tones(self._matrices.tone_differences)


@dataclass(frozen=True)
class MeasureFeatures(Measure):
    keys: tuple[str, ...]
    settings: Settings

    def __call__(self, volume: Volume) -> Array:
        region = Region(volume, self.settings)
        values = np.empty(len(self.keys))
        for index, key in enumerate(self.keys):
            feature = CATALOGUE[key]
            value = feature.compute(getattr(region, feature.subject))
            values[index] = sum(value.tolist()) / len(value) if isinstance(value, np.ndarray) else value
        return values + 0.0  # Turns −0 into 0.
