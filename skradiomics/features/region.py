"""Evaluates features on one volume, computing only what they ask for."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skradiomics._lazy import lazy
from skradiomics._parallel import spread
from skradiomics._typing import Array
from skradiomics.boxes import Box
from skradiomics.features.catalogue import CATALOGUE
from skradiomics.features.feature import Compute
from skradiomics.features.firstorder import LevelHistogram, Statistics
from skradiomics.features.glcm import cooccurrence_values
from skradiomics.features.ivh import VolumeHistogram
from skradiomics.features.matrices import Matrices
from skradiomics.features.mcc import maximal_correlation
from skradiomics.features.ngtdm import tone_values
from skradiomics.features.peaks import Peaks, peak_box
from skradiomics.features.shape import Shape
from skradiomics.features.shape2d import Outline
from skradiomics.features.sizes import SUM_OF_SIZES, size_values
from skradiomics.features.spatial import IntensityLayout
from skradiomics.features.wide_matrices import WideMatrices
from skradiomics.scan.plan import Measure
from skradiomics.scan.recipe import Grid
from skradiomics.volume import Volume


@dataclass(frozen=True)
class Settings:
    """The extractor's parameters that change values."""

    dimension: str
    aggregation: str
    energy_shift: float
    ivh_bin_width: float | None
    ivh_n_bins: int | None
    distances: tuple[int, ...] = (1,)
    dependence_tolerance: int = 0


class Region:
    """Has the subjects of the catalogue's formulas as attributes, each computed when first asked for."""

    def __init__(self, volume: Volume, settings: Settings) -> None:
        self._volume = volume
        self._settings = settings

    @lazy
    def statistics(self) -> Statistics:
        volume = self._volume
        return Statistics(volume.values, volume.extremes, math.prod(volume.spacing), self._settings.energy_shift)

    @lazy
    def shape(self) -> Shape:
        return self._volume.derive(Shape)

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
        settings = self._settings
        merge = settings.aggregation == "merge"
        if settings.distances == (1,) and not settings.dependence_tolerance:
            return Matrices(self._volume, settings.dimension, merge)
        return WideMatrices(self._volume, settings.dimension, merge, settings.distances, settings.dependence_tolerance)

    @lazy
    def histogram(self) -> LevelHistogram:
        return LevelHistogram(self.matrices.histogram)

    @lazy
    def level_summary(self) -> dict[str, float]:
        return size_values(self.matrices.occupied_levels, self.matrices.n_levels, SUM_OF_SIZES)

    @lazy
    def glcm(self) -> dict[str, float]:
        return cooccurrence_values(self.matrices.pairs, self.matrices.n_levels)

    @lazy
    def mcc(self) -> dict[str, float]:
        return maximal_correlation(self.matrices.pairs, self.matrices.histogram)

    @lazy
    def glrlm(self) -> dict[str, float]:
        return size_values(self.matrices.runs, self.matrices.n_levels, SUM_OF_SIZES)

    @lazy
    def glszm(self) -> dict[str, float]:
        return size_values(self.matrices.zones, self.matrices.n_levels, SUM_OF_SIZES)

    @lazy
    def gldm(self) -> dict[str, float]:
        return size_values(self.matrices.dependences, self.matrices.n_levels, self.matrices.n_voxels)

    @lazy
    def gldzm(self) -> dict[str, float]:
        return size_values(self.matrices.zone_distances, self.matrices.n_levels, self.matrices.n_voxels)

    @lazy
    def ngtdm(self) -> dict[str, float]:
        return tone_values(*self.matrices.tones)


_SAME_PASS = {"glrlm": "glcm", "mcc": "glcm", "ngtdm": "gldm", "gldzm": "glszm"}
"""Subjects that share their counting with another, and so must share its thread."""
_OF_POSITIONS = ("shape", "outline", "spatial", "peaks")
"""Subjects that depend on how far apart the parts of a region lie."""
_Pass = dict[str, dict[int, Compute]]
"""For each subject, its features' formulas by their positions among the keys."""


class _Work(NamedTuple):
    """Some features, in groups that share no counting."""

    passes: dict[str, _Pass]
    order: Array
    """Where each feature comes among the passes' values."""


@functools.lru_cache(maxsize=64)
def _divide(keys: tuple[str, ...]) -> _Work:
    passes: dict[str, _Pass] = {}
    for index, key in enumerate(keys):
        feature = CATALOGUE[key]
        name = _SAME_PASS.get(feature.subject, feature.subject)
        subjects = passes.setdefault(name, {})
        formulas = subjects.setdefault(feature.subject, {})
        formulas[index] = feature.compute

    as_computed: list[int] = []
    for subjects in passes.values():
        for formulas in subjects.values():
            as_computed.extend(formulas.keys())
    return _Work(passes, order=np.argsort(as_computed))


@dataclass(frozen=True)
class MeasureFeatures(Measure):
    """Computes features of the catalogue on a volume, in the order of ``keys``."""

    keys: tuple[str, ...]
    settings: Settings

    @property
    def ignores_gaps(self) -> bool:
        return self.settings.distances == (1,) and _divide(self.keys).passes.keys().isdisjoint(_OF_POSITIONS)

    def needs(self, grid: Grid, region: Box) -> Box:
        return peak_box(grid, region) if "peaks" in _divide(self.keys).passes else region

    def __call__(self, volume: Volume) -> Array:
        region = Region(volume, self.settings)

        def compute(subjects: _Pass) -> list[float]:
            values = []
            for name, formulas in subjects.items():
                subject = getattr(region, name)
                values += [formula(subject) for formula in formulas.values()]
            return values

        if volume.levels is not None:
            region.matrices  # noqa: B018 (every pass starts from these, so no two threads should make them)
        work = _divide(self.keys)
        by_pass = spread(compute, list(work.passes.values()))
        values = np.fromiter(itertools.chain(*by_pass), dtype=float, count=len(work.order))
        return values[work.order] + 0.0  # Turns −0 into 0.
