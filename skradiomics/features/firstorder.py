"""First-order statistics of the region's intensities, and of its levels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skradiomics._compute import lazy
from skradiomics.features.cells import Histograms, ratio
from skradiomics.features.feature import Depends, define
from skradiomics.volume import Array

_PART = 8192


class Statistics:
    """Ascending values ``x``, with the terms that several formulas share."""

    def __init__(self, x: Array, voxel_volume: float = 1.0, shift: float = 0.0) -> None:
        self.x = x
        self.shift = shift
        self.voxel_volume = voxel_volume

    @lazy
    def mean(self) -> float:
        return self.x[0] if self.x[0] == self.x[-1] else self.x.mean()

    @lazy
    def _moments(self) -> Array:
        """The second, third and fourth central moments, a part of the values at a time so that it stays in cache."""
        sums = np.zeros(3)
        for start in range(0, len(self.x), _PART):
            deviations = self.x[start : start + _PART] - self.mean
            squares = deviations * deviations
            sums += np.vecdot(deviations, deviations), np.vecdot(squares, deviations), np.vecdot(squares, squares)
        return sums / len(self.x)

    @property
    def variance(self) -> float:
        return self._moments[0]

    def standardized_moment(self, order: int) -> float:
        """0 for a flat region."""
        return self.variance and self._moments[order - 2] / self.variance ** (order / 2)

    @property
    def kurtosis(self) -> float:
        return self.standardized_moment(4)

    @lazy
    def energy(self) -> float:
        return len(self.x) * (self.variance + (self.mean + self.shift) ** 2)

    def percentile(self, q: int) -> float:
        """Interpolated linearly between ranks, as by NumPy."""
        rank, hundredths = divmod(q * (len(self.x) - 1), 100)
        below = self.x[rank]
        return below + (self.x[rank + 1] - below) * hundredths / 100 if hundredths else below

    @property
    def robust(self) -> Array:
        """The values from the 10th to the 90th percentile."""
        return self.x[self.x.searchsorted(self.percentile(10)) : self.x.searchsorted(self.percentile(90), "right")]


def mean_absolute_deviation(x: Array) -> float:
    """Of ascending values, as twice what those below the mean fall short of it."""
    if len(x) == 0 or x[0] == x[-1]:
        return 0.0
    mean = x.mean()
    return 2 * (mean - x[: x.searchsorted(mean)]).sum() / len(x)


class LevelHistogram(Statistics):
    """The same statistics of the region's levels, with their histogram from level 1."""

    def __init__(self, counts: Array) -> None:
        self.counts = counts
        self.shares = Histograms(counts[np.newaxis] / counts.sum())

    @lazy
    def x(self) -> Array:
        return np.arange(1.0, len(self.counts) + 1).repeat(self.counts)

    def mode(self) -> float:
        modes = np.flatnonzero(self.counts == self.counts.max()) + 1
        return modes[np.abs(modes - self.mean).argmin()]

    @lazy
    def gradient(self) -> Array:
        return np.gradient(self.counts) if len(self.counts) > 1 else np.zeros(1)


_Statistic = tuple[str, str, str, str, Callable[[Statistics], Any]]
_STATISTICS: list[_Statistic] = [  # Name; IBSI's identifiers for intensities and for levels; formula.
    ("10Percentile", "QG58", "GPMT", "P₁₀", lambda s: s.percentile(10)),
    ("90Percentile", "8DWT", "OZ0C", "P₉₀", lambda s: s.percentile(90)),
    ("CoefficientOfVariation", "7TET", "CWYJ", "σ / μ", lambda s: ratio(math.sqrt(s.variance), s.mean)),
    ("ExcessKurtosis", "IPH6", "C3I7", "E[(x − μ)⁴] / σ⁴ − 3", lambda s: s.kurtosis and s.kurtosis - 3),
    ("InterquartileRange", "SALO", "WR0O", "P₇₅ − P₂₅", lambda s: s.percentile(75) - s.percentile(25)),
    ("Maximum", "84IY", "3NCY", "max x", lambda s: s.x[-1]),
    ("MeanAbsoluteDeviation", "4FUA", "D2ZX", "E[|x − μ|]", lambda s: mean_absolute_deviation(s.x)),
    ("Mean", "Q4LE", "X6K6", "μ = E[x]", lambda s: s.mean),
    ("MedianAbsoluteDeviation", "N72L", "4RNL", "E[|x − P₅₀|]", lambda s: np.abs(s.x - s.percentile(50)).mean()),
    ("Median", "Y12H", "WIFQ", "P₅₀", lambda s: s.percentile(50)),
    ("Minimum", "1GSF", "1PR8", "min x", lambda s: s.x[0]),
    ("QuartileCoefficientOfDispersion", "9S40", "SLWD", "(P₇₅ − P₂₅) / (P₇₅ + P₂₅)",
        lambda s: ratio(s.percentile(75) - s.percentile(25), s.percentile(75) + s.percentile(25))),
    ("Range", "2OJQ", "5Z3W", "max x − min x", lambda s: s.x[-1] - s.x[0]),
    ("RobustMeanAbsoluteDeviation", "1128", "WRZB", "mean absolute deviation of the values from P₁₀ to P₉₀",
        lambda s: mean_absolute_deviation(s.robust)),
    ("Skewness", "KE2A", "88K1", "E[(x − μ)³] / σ³", lambda s: s.standardized_moment(3)),
    ("Variance", "ECT3", "CH89", "σ² = E[(x − μ)²]", lambda s: s.variance),
]  # fmt: skip

FIRST_ORDER = define("firstorder", "statistics", Depends.INTENSITIES, [
    *((name, ibsi_id, formula, compute) for name, ibsi_id, _, formula, compute in _STATISTICS),
    ("Energy", "N8CA", "Σ (x + c)², with c = energy_shift", lambda s: s.energy),
    ("Kurtosis", None, "E[(x − μ)⁴] / σ⁴", lambda s: s.kurtosis),
    ("RootMeanSquared", "5ZWQ", "√E[(x + c)²]", lambda s: math.sqrt(s.energy / len(s.x))),
    ("StandardDeviation", None, "σ", lambda s: math.sqrt(s.variance)),
    ("TotalEnergy", None, "voxel volume × Σ (x + c)²", lambda s: s.voxel_volume * s.energy),
]) + define("firstorder", "histogram", Depends.LEVELS, [
    ("Entropy", "TLU2", "−Σ p(i) log₂ p(i)", lambda h: h.shares.entropy),
    ("Uniformity", "BJ5W", "Σ p(i)²", lambda h: h.shares.energy),
])  # fmt: skip

HISTOGRAM = define("histogram", "histogram", Depends.LEVELS, [
    *((name, ibsi_id, formula, compute) for name, _, ibsi_id, formula, compute in _STATISTICS),
    ("MaximumGradient", "12CE", "largest central difference of the counts", lambda h: h.gradient.max()),
    ("MaximumGradientLevel", "8E6O", "the lowest level where it occurs", lambda h: h.gradient.argmax() + 1),
    ("MinimumGradient", "VQB3", "smallest central difference of the counts", lambda h: h.gradient.min()),
    ("MinimumGradientLevel", "RHQZ", "the lowest level where it occurs", lambda h: h.gradient.argmin() + 1),
    ("Mode", "AMMC", "the most common level; of several, the nearest to μ", LevelHistogram.mode),
])  # fmt: skip
