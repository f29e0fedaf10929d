"""The windows around many voxels, as subjects of the catalogue's formulas."""

import functools
import math
from typing import NamedTuple

import numpy as np

from skradiomics._lazy import lazy
from skradiomics._typing import Array
from skradiomics.features import window_counting
from skradiomics.features.cells import MATRICES_PER_REGION, MATRIX, N_FIELDS
from skradiomics.features.counting import directions_at
from skradiomics.features.firstorder import WindowStatistics
from skradiomics.features.glcm import cooccurrence_values
from skradiomics.features.mcc import correlation_values
from skradiomics.features.ngtdm import tone_values
from skradiomics.features.region import Settings
from skradiomics.features.sizes import SUM_OF_SIZES, size_values
from skradiomics.volume import Volume

MAPPED_FAMILIES = ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")


class Links(NamedTuple):
    """The neighbours within a window, as :mod:`window_counting` takes them."""

    directions: Array
    positions: Array
    """A row for each two neighbours, sorted by direction."""
    bounds: Array
    """Where each direction's rows begin, and where the last ones end."""


@functools.lru_cache(maxsize=8)
def _links(shape: tuple[int, ...], distances: tuple[int, ...], dimension: str) -> Links:
    directions = directions_at(distances, dimension)
    starts = np.argwhere(np.ones(shape))
    by_direction = []
    for direction in directions:
        ends = starts + direction
        fits = ((ends >= 0) & (ends < shape)).all(axis=1)
        flat_starts = np.flatnonzero(fits)
        flat_ends = np.ravel_multi_index(ends[fits].T, shape)
        by_direction.append(np.column_stack([flat_starts, flat_ends]))
    bounds = np.cumsum([0, *map(len, by_direction)])
    return Links(directions, np.concatenate(by_direction).astype(np.uint32), bounds)


class Canvas:
    """A quantized volume with a border, so that each window is a fixed set of offsets from its first corner."""

    def __init__(self, volume: Volume, radius: int, settings: Settings) -> None:
        assert volume.levels is not None
        assert volume.n_levels is not None
        self.settings = settings
        self.n_levels = volume.n_levels
        self.voxel_volume = math.prod(volume.spacing)
        across_slices = radius if settings.dimension == "3d" else 0
        radii = (across_slices, radius, radius)
        self.window_shape = tuple(2 * reach + 1 for reach in radii)
        border = np.column_stack([radii, radii])
        self.levels = np.pad(volume.levels, border)
        # Infinity marks what is outside the region, since it sorts after every intensity.
        self.image = np.pad(np.where(volume.mask, volume.image, np.inf), border, constant_values=np.inf)
        self._offsets = self._flat(np.ones(self.window_shape))
        self.adjacent = _links(self.window_shape, (1,), settings.dimension)
        self.at_distances = _links(self.window_shape, settings.distances, settings.dimension)

    def corners(self, centers: Array) -> Array:
        """Where the windows around a mask's voxels begin. The border shifts a corner to its centre's old index."""
        return self._flat(centers)

    def positions(self, corners: Array) -> Array:
        """The flat indices of the windows' voxels, with a row for each window."""
        return corners[:, np.newaxis] + self._offsets

    def _flat(self, mask: Array) -> Array:
        return np.ravel_multi_index(mask.nonzero(), self.levels.shape)


class Windows:
    """Has the subjects of a :class:`Region` that can be mapped, with an array where that has a number."""

    def __init__(self, canvas: Canvas, corners: Array) -> None:
        self._canvas = canvas
        self._positions = canvas.positions(corners)
        self._levels = canvas.levels.take(self._positions)
        self._n_windows, self._n_positions = self._levels.shape
        self._merge = canvas.settings.aggregation == "merge"

    @lazy
    def statistics(self) -> WindowStatistics:
        canvas = self._canvas
        return WindowStatistics(canvas.image.take(self._positions), canvas.voxel_volume, canvas.settings.energy_shift)

    @lazy
    def level_summary(self) -> dict[str, Array]:
        return self._size_values(self._histograms)

    @lazy
    def glcm(self) -> dict[str, Array]:
        return cooccurrence_values.by_region(self._n_windows, self._pairs, self._canvas.n_levels)

    @lazy
    def mcc(self) -> dict[str, Array]:
        n_occupied = np.bincount(self._histograms[:, MATRIX] // MATRICES_PER_REGION)
        return correlation_values.by_region(self._n_windows, self._pairs, self._canvas.n_levels, n_occupied)

    @lazy
    def glrlm(self) -> dict[str, Array]:
        links = self._canvas.adjacent
        lengths = window_counting.run_lengths(self._levels, links.positions, links.bounds, self._run_directions())
        return self._size_values(self._tabulate(lengths))

    @lazy
    def glszm(self) -> dict[str, Array]:
        sizes = window_counting.zone_sizes(self._levels, self._canvas.adjacent.positions)
        return self._size_values(self._tabulate(sizes))

    @lazy
    def gldm(self) -> dict[str, Array]:
        # A larger tolerance would change nothing, and might not fit the kernel's 16 bits.
        tolerance = min(self._canvas.settings.dependence_tolerance, self._canvas.n_levels)
        sizes = window_counting.count_dependent(self._by_position, self._canvas.at_distances.positions, tolerance)
        return self._size_values(self._tabulate(sizes.T), n_voxels=np.count_nonzero(self._levels, axis=1))

    @lazy
    def ngtdm(self) -> dict[str, Array]:
        levels, links = self._by_position, self._canvas.at_distances.positions
        n_neighbors = window_counting.sum_neighbors(np.minimum(levels, 1), links)
        totals = window_counting.sum_neighbors(levels, links)
        distances = np.abs(n_neighbors * levels - totals) / np.maximum(n_neighbors, 1)
        sums = window_counting.sum_by_level(self._levels, distances.T, self._histograms, self._canvas.n_levels)
        return tone_values.by_region(self._n_windows, self._histograms, sums)

    @lazy
    def _by_position(self) -> Array:
        return np.ascontiguousarray(self._levels.T)

    @lazy
    def _histograms(self) -> Array:
        return self._tabulate(np.ones_like(self._levels))

    @lazy
    def _pairs(self) -> Array:
        links = self._canvas.at_distances
        table = self._table(self._canvas.n_levels)
        most_cells = self._n_windows * (len(links.positions) + self._n_positions)
        cells = np.empty((most_cells + 1, N_FIELDS), dtype=np.int64)
        n_cells = window_counting.count_pairs(self._levels, links.positions, links.bounds, self._merge, table, cells)
        return cells[:n_cells]

    def _run_directions(self) -> Array:
        """For each window, the directions that count, by a region's rules."""
        directions = self._canvas.adjacent.directions
        boxes = self._levels.reshape(-1, *self._canvas.window_shape)
        if self._merge:
            n_planes = np.column_stack([boxes.any(axis=others).sum(axis=1) for others in [(2, 3), (1, 3), (1, 2)]])
            is_counted = np.all(np.abs(directions) < n_planes[:, np.newaxis], axis=2)
        else:
            is_counted = window_counting.lines_meet_twice(boxes, directions)
        has_none = ~is_counted.any(axis=1)
        is_counted[has_none, 0] = True  # Its runs are of one voxel in any direction.
        return is_counted

    def _tabulate(self, sizes: Array) -> Array:
        """Count each window's cells of level against size."""
        sizes = np.ascontiguousarray(sizes).reshape(self._n_windows, -1, self._n_positions)
        table = self._table(self._n_positions)
        cells = np.empty((sizes.size + 1, N_FIELDS), dtype=np.int64)
        n_cells = window_counting.count_sizes(self._levels, sizes, self._merge, table, cells)
        return cells[:n_cells]

    def _table(self, last_column: int) -> Array:
        """Make room to count in: a row per level, of a length that is a power of two."""
        return np.zeros((self._canvas.n_levels + 1, 2 ** last_column.bit_length()), dtype=np.int32)

    def _size_values(self, cells: Array, n_voxels: Array = SUM_OF_SIZES) -> dict[str, Array]:
        return size_values.by_region(self._n_windows, cells, self._canvas.n_levels, n_voxels)
