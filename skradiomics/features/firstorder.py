"""First-order statistics of the region's intensities, and of its levels."""

from operator import itemgetter
from typing import NamedTuple

import numpy as np

from skradiomics._lazy import lazy
from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.feature import Compute, Depends, Values, define, ratio
from skradiomics.volume import rounding_tolerance

_PERCENTILES = (10, 25, 50, 75, 90)
_MAX_BINS = 4096


class Moments(NamedTuple):
    """The mean, and the means of the deviations' absolute values and powers."""

    mean: Values
    absolute: Values
    second: Values
    third: Values
    fourth: Values


class Statistics:
    """Values ``x`` from ``low`` to ``high``, in any order, with the terms that several formulas share."""

    def __init__(
        self, x: Array, extremes: tuple[Values, Values], voxel_volume: float = 1.0, shift: float = 0.0
    ) -> None:
        self.x = x
        self.n: Values = len(x)
        self.low, self.high = extremes
        self.tolerance = rounding_tolerance(*extremes)
        self.voxel_volume = voxel_volume
        self.shift = shift

    @lazy
    def moments(self) -> Moments:
        return self._moments_between(self.low, self.high)

    @lazy
    def deviation(self) -> Values:
        return np.sqrt(self.moments.second)

    @lazy
    def skewness(self) -> Values:
        return ratio(self.moments.third, self.moments.second * self.deviation)

    @lazy
    def kurtosis(self) -> Values:
        return ratio(self.moments.fourth, self.moments.second * self.moments.second)

    def excess_kurtosis(self) -> Values:
        """The kurtosis less 3. Equal values have none, and get 0 for both."""
        is_defined = self.kurtosis != 0
        return self.kurtosis - 3 * is_defined

    @lazy
    def energy(self) -> Values:
        shifted = self.moments.mean + self.shift
        return self.n * (self.moments.second + shifted * shifted)

    @lazy
    def percentiles(self) -> dict[int, Values]:
        """By percent, interpolated linearly between ranks as by NumPy."""
        ranks, next_ranks, hundredths = [], [], []
        for percent in _PERCENTILES:
            rank, beyond = divmod(percent * (self.n - 1), 100)
            ranks.append(rank)
            next_ranks.append(rank + (beyond > 0))
            hundredths.append(beyond)
        below, above = self._at_ranks(np.array([ranks, next_ranks]))
        values = below + (above - below) * np.array(hundredths) / 100
        return dict(zip(_PERCENTILES, values, strict=True))

    def robust_deviation(self) -> Values:
        # The tolerance keeps the values that equal a percentile but for rounding.
        low = self.percentiles[10] - self.tolerance
        high = self.percentiles[90] + self.tolerance
        return self._moments_between(low, high).absolute

    def median_deviation(self) -> Values:
        return _mean_distance(self.x, self.percentiles[50])

    def relative(self, spread: Values, center: Values) -> Values:
        """A spread over a centre; 0 where the centre is 0 but for rounding, as after a high-pass filter."""
        is_clear_of_zero = abs(center) > self.tolerance
        return ratio(spread, center * is_clear_of_zero)

    def _moments_between(self, low: Values, high: Values) -> Moments:
        return Moments(*_moments(self.x, None, low, high))

    def _at_ranks(self, ranks: Array) -> Array:
        # The kernel changes ``ranks`` in place, into ranks among the candidates.
        candidates = _near_ranks(self.x, self.low, self.high, ranks.reshape(-1))
        candidates.sort()
        return candidates[ranks]


class WindowStatistics(Statistics):
    """The same of many windows at once. ``x`` has a row for each, with infinity where a window has no voxel."""

    def __init__(self, x: Array, voxel_volume: float, shift: float) -> None:
        ascending = np.sort(x)
        n = np.isfinite(x).sum(axis=1)
        self._rows = np.arange(len(x))
        lows = ascending[:, 0].copy()
        highs = ascending[self._rows, n - 1]
        super().__init__(ascending, (lows, highs), voxel_volume, shift)
        self.n = n

    def median_deviation(self) -> Values:
        distances = np.abs(self.x - self.percentiles[50][:, np.newaxis])
        return distances.mean(axis=1, where=np.isfinite(self.x))

    def _moments_between(self, low: Values, high: Values) -> Moments:
        return Moments(*_moments_by_row(self.x, low, high))

    def _at_ranks(self, ranks: Array) -> Array:
        return self.x[self._rows, ranks]


@kernel
def _moments_by_row(x: Array, lows: Array, highs: Array) -> Array:
    moments = np.empty((5, len(x)))
    for row in range(len(x)):
        for order, moment in enumerate(_moments(x[row], None, lows[row], highs[row])):
            moments[order, row] = moment
    return moments


@kernel(any_order=True)
def _moments(x: Array, counts: Array | None, low: float, high: float) -> tuple[float, float, float, float, float]:
    """The :class:`Moments` of the values from ``low`` to ``high``; 0 if there are none.

    Each value occurs once, or as often as ``counts`` says.
    """
    origin = 0.0  # One of the values, so that equal values have exactly their own mean.
    for origin in x:
        if low <= origin <= high:
            break
    n = 0
    total = 0.0
    for index in range(len(x)):
        count = 1 if counts is None else counts[index]
        within = (low <= x[index]) & (x[index] <= high)
        n += count * within
        total += count * (x[index] - origin) if within else 0.0
    n = max(n, 1)
    mean = origin + total / n
    absolute = second = third = fourth = 0.0
    for index in range(len(x)):
        count = 1 if counts is None else counts[index]
        deviation = x[index] - mean if (low <= x[index]) & (x[index] <= high) else 0.0
        absolute += count * abs(deviation)
        second += count * deviation**2
        third += count * deviation**3
        fourth += count * deviation**4
    return mean, absolute / n, second / n, third / n, fourth / n


@kernel(any_order=True)
def _mean_distance(x: Array, center: float) -> float:
    total = 0.0
    for index in range(len(x)):
        total += abs(x[index] - center)
    return total / len(x)


@kernel
def _near_ranks(x: Array, low: float, high: float, ranks: Array) -> Array:
    """Pick the values that share a fine bin with one of the ``ranks``, and turn those into ranks among the picked.

    Sorting these few is several times as fast as sorting or partitioning all.
    """
    n_bins = min(len(x) // 8, _MAX_BINS)
    scale = n_bins / (high - low) if high - low > 1e-300 else 0.0
    counts = np.zeros(n_bins + 1, dtype=np.int64)
    wanted = np.zeros(n_bins + 1, dtype=np.int64)
    for index in range(len(x)):
        counts[np.uint32((x[index] - low) * scale)] += 1
    n_seen = n_wanted = 0
    old_ranks = ranks.copy()
    for bin_ in range(n_bins + 1):
        for index in range(len(ranks)):
            if n_seen <= old_ranks[index] < n_seen + counts[bin_]:
                ranks[index] = old_ranks[index] - n_seen + n_wanted
                wanted[bin_] = 1
        n_seen += counts[bin_]
        n_wanted += counts[bin_] * wanted[bin_]
    candidates = np.empty(n_wanted)
    found = 0
    for index in range(len(x)):
        if wanted[np.uint32((x[index] - low) * scale)]:
            candidates[found] = x[index]
            found += 1
    return candidates


class LevelHistogram(Statistics):
    """The same statistics of the region's levels, from their histogram. ``x`` has each level that occurs, once."""

    def __init__(self, counts: Array) -> None:
        self.counts = counts
        (occupied,) = counts.nonzero()
        levels = occupied + 1.0
        super().__init__(levels, extremes=(levels[0], levels[-1]))
        self._occurrences = counts[occupied]
        self._n_up_to = self._occurrences.cumsum()
        self.n = int(self._n_up_to[-1])

    def median_deviation(self) -> Values:
        return np.abs(self.x - self.percentiles[50]) @ self._occurrences / self.n

    def _moments_between(self, low: Values, high: Values) -> Moments:
        return Moments(*_moments(self.x, self._occurrences, low, high))

    def _at_ranks(self, ranks: Array) -> Array:
        return self.x[self._n_up_to.searchsorted(ranks, side="right")]

    def mode(self) -> float:
        modes = np.flatnonzero(self.counts == self.counts.max()) + 1
        nearest = np.abs(modes - self.moments.mean).argmin()
        return modes[nearest]

    @lazy
    def gradient(self) -> Array:
        return np.gradient(self.counts) if len(self.counts) > 1 else np.zeros(1)


# Name; IBSI's identifiers for intensities and for levels; the formula in words, and as a function of Statistics.
_STATISTICS: list[tuple[str, str, str, str, Compute]] = [
    ("10Percentile", "QG58", "GPMT", "P₁₀", lambda s: s.percentiles[10]),
    ("90Percentile", "8DWT", "OZ0C", "P₉₀", lambda s: s.percentiles[90]),
    ("CoefficientOfVariation", "7TET", "CWYJ", "σ / μ",
        lambda s: s.relative(s.deviation, s.moments.mean)),
    ("ExcessKurtosis", "IPH6", "C3I7", "E[(x − μ)⁴] / σ⁴ − 3", Statistics.excess_kurtosis),
    ("InterquartileRange", "SALO", "WR0O", "P₇₅ − P₂₅", lambda s: s.percentiles[75] - s.percentiles[25]),
    ("Maximum", "84IY", "3NCY", "max x", lambda s: s.high),
    ("MeanAbsoluteDeviation", "4FUA", "D2ZX", "E[|x − μ|]", lambda s: s.moments.absolute),
    ("Mean", "Q4LE", "X6K6", "μ = E[x]", lambda s: s.moments.mean),
    ("MedianAbsoluteDeviation", "N72L", "4RNL", "E[|x − P₅₀|]", lambda s: s.median_deviation()),
    ("Median", "Y12H", "WIFQ", "P₅₀", lambda s: s.percentiles[50]),
    ("Minimum", "1GSF", "1PR8", "min x", lambda s: s.low),
    ("QuartileCoefficientOfDispersion", "9S40", "SLWD", "(P₇₅ − P₂₅) / (P₇₅ + P₂₅)",
        lambda s: s.relative(s.percentiles[75] - s.percentiles[25], s.percentiles[75] + s.percentiles[25])),
    ("Range", "2OJQ", "5Z3W", "max x − min x", lambda s: s.high - s.low),
    ("RobustMeanAbsoluteDeviation", "1128", "WRZB", "mean absolute deviation of the values from P₁₀ to P₉₀",
        Statistics.robust_deviation),
    ("Skewness", "KE2A", "88K1", "E[(x − μ)³] / σ³", lambda s: s.skewness),
    ("Variance", "ECT3", "CH89", "σ² = E[(x − μ)²]", lambda s: s.moments.second),
]  # fmt: skip

FIRST_ORDER = define("firstorder", "statistics", Depends.INTENSITIES, [
    *((name, ibsi_id, formula, compute) for name, ibsi_id, _, formula, compute in _STATISTICS),
    ("Energy", "N8CA", "Σ (x + c)², with c = energy_shift", lambda s: s.energy),
    ("Kurtosis", None, "E[(x − μ)⁴] / σ⁴", lambda s: s.kurtosis),
    ("RootMeanSquared", "5ZWQ", "√E[(x + c)²]", lambda s: np.sqrt(s.energy / s.n)),
    ("StandardDeviation", None, "σ", lambda s: s.deviation),
    ("TotalEnergy", None, "voxel volume × Σ (x + c)²", lambda s: s.voxel_volume * s.energy),
]) + define("firstorder", "level_summary", Depends.LEVELS, [
    ("Entropy", "TLU2", "−Σ p(i) log₂ p(i)", itemgetter("entropy")),
    ("Uniformity", "BJ5W", "Σ p(i)²", itemgetter("energy")),
])  # fmt: skip

HISTOGRAM = define("histogram", "histogram", Depends.LEVELS, [
    *((name, ibsi_id, formula, compute) for name, _, ibsi_id, formula, compute in _STATISTICS),
    ("MaximumGradient", "12CE", "largest central difference of the counts", lambda h: h.gradient.max()),
    ("MaximumGradientLevel", "8E6O", "the lowest level where it occurs", lambda h: h.gradient.argmax() + 1),
    ("MinimumGradient", "VQB3", "smallest central difference of the counts", lambda h: h.gradient.min()),
    ("MinimumGradientLevel", "RHQZ", "the lowest level where it occurs", lambda h: h.gradient.argmin() + 1),
    ("Mode", "AMMC", "the most common level; of several, the nearest to μ", LevelHistogram.mode),
])  # fmt: skip
