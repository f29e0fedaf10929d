"""First-order statistics of the region's intensities."""

import math

import numpy as np

from skradiomics._compute import lazy
from skradiomics.features.feature import Depends, define
from skradiomics.volume import Array


class Statistics:
    """Ascending values ``x``, with the terms that several formulas share."""

    def __init__(self, x: Array, voxel_volume: float = 1.0) -> None:
        self.x = x
        self.voxel_volume = voxel_volume

    @lazy
    def mean(self) -> float:
        return self.x[0] if self.x[0] == self.x[-1] else self.x.mean()

    @lazy
    def deviations(self) -> Array:
        return self.x - self.mean

    @lazy
    def squares(self) -> Array:
        return self.deviations * self.deviations

    @lazy
    def variance(self) -> float:
        return self.squares.mean()

    def standardized_moment(self, other: Array, order: int) -> float:
        """The mean of the squared deviations times ``other``, in units of σ; 0 for a flat region."""
        if self.variance == 0:
            return 0.0
        return np.einsum("i,i", self.squares, other) / len(self.x) / self.variance ** (order / 2)

    @lazy
    def kurtosis(self) -> float:
        return self.standardized_moment(self.squares, 4)

    @lazy
    def energy(self) -> float:
        return len(self.x) * (self.variance + self.mean**2)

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


FIRST_ORDER = define("firstorder", "statistics", Depends.INTENSITIES, [
    ("10Percentile", "QG58", "P₁₀", lambda s: s.percentile(10)),
    ("90Percentile", "8DWT", "P₉₀", lambda s: s.percentile(90)),
    ("Energy", "N8CA", "Σ x²", lambda s: s.energy),
    ("ExcessKurtosis", "IPH6", "E[(x − μ)⁴] / σ⁴ − 3", lambda s: s.kurtosis and s.kurtosis - 3),
    ("InterquartileRange", "SALO", "P₇₅ − P₂₅", lambda s: s.percentile(75) - s.percentile(25)),
    ("Kurtosis", None, "E[(x − μ)⁴] / σ⁴", lambda s: s.kurtosis),
    ("Maximum", "84IY", "max x", lambda s: s.x[-1]),
    ("MeanAbsoluteDeviation", "4FUA", "E[|x − μ|]", lambda s: mean_absolute_deviation(s.x)),
    ("Mean", "Q4LE", "μ = E[x]", lambda s: s.mean),
    ("Median", "Y12H", "P₅₀", lambda s: s.percentile(50)),
    ("Minimum", "1GSF", "min x", lambda s: s.x[0]),
    ("Range", "2OJQ", "max x − min x", lambda s: s.x[-1] - s.x[0]),
    ("RobustMeanAbsoluteDeviation", "1128", "mean absolute deviation of the values from P₁₀ to P₉₀",
        lambda s: mean_absolute_deviation(s.robust)),
    ("RootMeanSquared", "5ZWQ", "√E[x²]", lambda s: math.sqrt(s.energy / len(s.x))),
    ("Skewness", "KE2A", "E[(x − μ)³] / σ³", lambda s: s.standardized_moment(s.deviations, 3)),
    ("TotalEnergy", None, "voxel volume × Σ x²", lambda s: s.voxel_volume * s.energy),
    ("Variance", "ECT3", "σ² = E[(x − μ)²]", lambda s: s.variance),
]) + define("firstorder", "histogram", Depends.LEVELS, [
    ("Entropy", "TLU2", "−Σ p(i) log₂ p(i)", lambda h: h.entropy),
    ("Uniformity", "BJ5W", "Σ p(i)²", lambda h: h.energy),
])  # fmt: skip
