"""Quantization of intensities to grey levels."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.preprocessing.lloyd import lloyd_max_edges, prefix_sums
from skradiomics.scan.recipe import Cut, Effect, Operation
from skradiomics.scan.step import ImageStep, OneOrMore
from skradiomics.volume import Volume, rounding_tolerance

MAX_LEVELS = 4096
_CELLS_PER_LEVEL = 32


@dataclass(frozen=True)
class Quantize(Operation):
    """Each method only chooses edges. A value's level is 1 plus the number of edges at or below it."""

    method: str = "uniform"
    n_levels: int | None = 32
    bin_width: float | None = None
    lower: float | None = None
    effect = Effect.LEVELS

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        if self.method == "width":
            edges = self._width_edges(*volume.extremes, filtered=cut.filtered)
        else:
            edges = self._count_edges(volume)
        n_levels = len(edges) + 1 if self.n_levels is None else self.n_levels
        return volume.with_levels(assign_levels(volume, edges), n_levels)

    def _count_edges(self, volume: Volume) -> Array:
        """The edges for a given number of levels."""
        assert self.n_levels is not None
        low, high = volume.extremes
        tolerance = rounding_tolerance(low, high)
        if self.method == "uniform" or high - low <= tolerance:
            return uniform_edges(low, high, self.n_levels)
        values = volume.intensities
        if self.method == "equal":
            # Each edge lies just above a level's last value, so that equal values stay together.
            last_of_level = (np.arange(1, self.n_levels) * len(values) - 1) // self.n_levels
            return values[last_of_level] + tolerance
        return lloyd_max_edges(values, volume.derive(_prefix_sums), self.n_levels, tolerance)

    def _width_edges(self, low: float, high: float, filtered: bool) -> Array:
        """The edges for a given width of bins."""
        assert self.bin_width is not None
        width = self.bin_width
        tolerance = rounding_tolerance(low, high)
        suggestion = f"bin_width={(high - low) / 32:.2g} would give about 32 levels."
        if not filtered and tolerance < high - low < width:
            raise ScanError(
                f"The region's intensities, from {low:g} to {high:g}, span less than one bin of width "
                f"{width:g}, which would erase its texture. {suggestion}"
            )
        lower = math.floor((low + tolerance) / width) * width if self.lower is None else self.lower
        if low + tolerance < lower:
            raise ScanError(
                f"The region's intensities start at {low:g}, below Quantizer's lower={lower:g}. "
                "Lower it, or put a Resegmenter with that lower bound first."
            )
        n_levels = math.floor((high + tolerance - lower) / width) + 1
        if n_levels > MAX_LEVELS:
            raise ScanError(
                f"Bins of width {width:g} from {lower:g} to {high:g} make {n_levels:,} grey levels, above the "
                f"limit of {MAX_LEVELS:,}. {suggestion}"
            )
        return lower + np.arange(1, n_levels) * width - tolerance


def uniform_edges(low: float, high: float, n_levels: int) -> Array:
    """The inner edges of bins of one width; none if the range is a single value."""
    span = high - low
    tolerance = rounding_tolerance(low, high)
    if span > tolerance:
        return low + np.arange(1.0, n_levels) * (span / n_levels) - tolerance
    return np.empty(0)


def _prefix_sums(volume: Volume) -> Array:
    return prefix_sums(volume.intensities)


def assign_levels(volume: Volume, edges: Array) -> Array:
    """The levels that ascending edges give to the region's voxels, and 0 elsewhere."""
    levels = np.zeros(volume.mask.shape, dtype=np.uint16)
    levels[volume.mask] = _look_up(volume.values, *volume.extremes, edges)
    return levels


@kernel
def _look_up(values: Array, low: float, high: float, edges: Array) -> Array:
    # A table over a fine regular grid is nearly always right or one short, which beats a binary search.
    n_cells = _CELLS_PER_LEVEL * len(edges) + 1
    cell_width = max((high - low) / n_cells, 1e-300)
    bounds = np.empty(len(edges) + 1)
    first_guess = np.empty(n_cells + 2, dtype=np.uint32)
    for edge in range(len(bounds)):
        bounds[edge] = edges[edge] if edge < len(edges) else np.nan  # Which no value reaches.
    below = uint64(0)
    for cell in range(len(first_guess)):
        while bounds[below] < low + (cell - 1) * cell_width:
            below += uint64(1)
        first_guess[cell] = below
    levels = np.empty(len(values), dtype=np.uint16)
    cells_per_unit = 1 / cell_width
    for voxel in range(len(values)):
        value = values[voxel]
        below = uint64(first_guess[np.uint32((value - low) * cells_per_unit)])
        below += uint64(bounds[below] <= value)
        while bounds[below] <= value:
            below += uint64(1)
        levels[voxel] = below + uint64(1)
    return levels


class Quantizer(ImageStep):
    """Map the intensities of each scan's region to grey levels 1, 2, ...

    Each scan is quantized on its own, so nothing is learned from other patients. Equal values
    share a level, and a flat region is all level 1 unless ``lower`` is given.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    method : {"uniform", "width", "equal", "lloyd"}, default="uniform"
        - ``"uniform"``: ``n_levels`` bins of one width from the minimum to the maximum, IBSI's
          fixed bin number.
        - ``"width"``: bins of ``bin_width``, IBSI's fixed bin size.
        - ``"equal"``: equal probability. A voxel's level is 1 + ⌊``n_levels`` × the share of
          voxels below it⌋.
        - ``"lloyd"``: Lloyd-Max, the levels of least squared error; deterministic, and run to
          convergence.
    n_levels : int, default=32
        The number of levels, at most 4,096. Not used by ``"width"``.
    bin_width : float, optional
        For ``"width"``, in the image's units.
    lower : float, optional
        For ``"width"``: where the first bin starts. By default, at the multiple of ``bin_width``
        at or below the region's minimum, as in PyRadiomics.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> scan = Scan(np.array([[0, 1, 2, 10]]))
    >>> for variant in Quantizer(["uniform", "equal"], n_levels=2).fit_transform([scan])[0]:
    ...     print(variant.load().levels.ravel())
    [1 1 1 2]
    [1 1 2 2]
    """

    _parameter_constraints = {
        "method": [StrOptions({"uniform", "width", "equal", "lloyd"})],
        "n_levels": [Interval(Integral, 1, MAX_LEVELS, closed="both")],
        "bin_width": [Interval(Real, 0, None, closed="neither"), None],
        "lower": [Interval(Real, None, None, closed="neither"), None],
    }

    def __init__(
        self,
        method: OneOrMore[str] = "uniform",
        n_levels: OneOrMore[int] = 32,
        bin_width: OneOrMore[float | None] = None,
        lower: OneOrMore[float | None] = None,
    ) -> None:
        self.method = method
        self.n_levels = n_levels
        self.bin_width = bin_width
        self.lower = lower

    def _operation(self, method: str, n_levels: int, bin_width: float | None, lower: float | None) -> Quantize:
        if method == "width":
            if bin_width is None:
                raise ValueError('method="width" needs a width: Quantizer("width", bin_width=25), for example.')
            start = None if lower is None else float(lower)
            return Quantize("width", n_levels=None, bin_width=float(bin_width), lower=start)
        if (bin_width is not None or lower is not None) and "width" not in np.atleast_1d(self.method):
            raise ValueError(
                f"bin_width and lower would be ignored by method={method!r}. "
                f'Call Quantizer("width", bin_width={bin_width or 25}).'
            )
        return Quantize(str(method), int(n_levels))

    def _tag(self, operation: Quantize, fanned: Collection[str]) -> str:
        size = operation.bin_width if operation.method == "width" else operation.n_levels
        tag = f"{operation.method}-{size:.4g}"
        if "lower" in fanned and operation.lower is not None:
            tag += f"-from{operation.lower:.4g}"
        return tag
