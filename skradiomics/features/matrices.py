"""The texture matrices of one quantized volume, each counted when first asked for."""

from typing import NamedTuple

import numpy as np

from skradiomics._lazy import lazy
from skradiomics._native.lanes import LANES
from skradiomics._typing import Array
from skradiomics.boxes import bounding_box, slices
from skradiomics.distances import steps_out
from skradiomics.features import counting, zones
from skradiomics.features.cells import COLUMN, LEVEL, N_FIELDS, collect_cells
from skradiomics.volume import Volume

_ONE_COLUMN = np.ones(1, dtype=np.int64)


class Neighborhoods(NamedTuple):
    """The tables of :func:`counting.count_neighbors`."""

    dependences: Array
    differences: Array


class _Zones(NamedTuple):
    """What :func:`zones.label_zones` finds."""

    labels: Array
    """Of each position."""
    zone_of_label: Array
    sizes: Array
    first_positions: Array


class Matrices:
    """Counts a volume's matrices under one of IBSI's six aggregations, as :mod:`cells`.

    There is a matrix per slice in ``"2d"``, times one per direction for pairs and runs unless
    merged. In ``"2d"`` and ``"2.5d"``, neighbours lie within a slice.
    """

    def __init__(self, volume: Volume, dimension: str, merge: bool) -> None:
        assert volume.levels is not None
        assert volume.n_levels is not None
        self.n_levels = volume.n_levels
        self._merge = merge
        self._volume = volume
        self._shape_mask = volume.shape_mask
        self._window = slices(bounding_box(volume.mask))
        self._box = np.ascontiguousarray(volume.levels[self._window])
        self._extent = self._box.shape
        n_slices, n_rows, n_columns = self._extent

        # The flat box has a border of one voxel, and room at its end for the last strip.
        depth, height, width = n_slices + 2, n_rows + 2, max(n_columns + 2, counting.MIN_WIDTH)
        self._shape = depth, height, width
        self._levels = np.zeros(depth * height * width + LANES, dtype=np.uint16)
        strips = np.empty(len(self._levels) // LANES, np.int64)
        slice_starts = np.empty(n_slices + 1, np.int64)
        slice_sizes = np.empty(n_slices, np.int64)
        counting.lay_strips(self._box, self._levels, height, width, strips, slice_starts, slice_sizes)
        self._strips = strips[: slice_starts[-1]]

        if dimension == "2d":  # Empty slices get no matrix.
            self._parts = np.unique(slice_starts)
            self.n_voxels = slice_sizes[slice_sizes > 0]
        else:
            self._parts = np.array([0, len(self._strips)])
            self.n_voxels = np.array([sum(slice_sizes.tolist())])
        self._crosses_slices = dimension == "3d"
        self._directions = counting.DIRECTIONS if self._crosses_slices else counting.SLICE_DIRECTIONS
        self._offsets = self._directions.dot((height * width, width, 1))

    @property
    def histogram(self) -> Array:
        """The number of voxels of each level from 1."""
        return self._by_level[1:]

    @property
    def occupied_levels(self) -> Array:
        """The histogram, as a matrix of one column."""
        cells = np.empty((self.n_levels + 1, N_FIELDS), dtype=np.int64)
        n_cells = collect_cells(self._by_level.reshape(-1, 1), 0, _ONE_COLUMN, cells, 0)
        return cells[:n_cells]

    @lazy
    def _by_level(self) -> Array:
        by_lane = np.zeros((LANES, self.n_levels + 1), dtype=np.int64)
        counting.count_levels(self._levels, self._strips, by_lane)
        return np.add.reduce(by_lane)

    @lazy
    def pairs(self) -> Array:
        """The GLCM's upper triangle: each pair of neighbours counts once, under its lower level."""
        pairs = self._count_pairs()
        if len(pairs):
            return pairs
        # No two voxels touch. Pairing each with itself gives the values of a flat texture.
        cells = self.occupied_levels
        cells[:, COLUMN] = cells[:, LEVEL]
        return cells

    def _count_pairs(self) -> Array:
        pairs, _ = self._pairs_and_runs
        return pairs

    @property
    def runs(self) -> Array:
        """The GLRLM: level against run length."""
        _, runs = self._pairs_and_runs
        return runs

    @lazy
    def _pairs_and_runs(self) -> tuple[Array, Array]:
        offsets = self._run_offsets()
        n_levels = self.n_levels
        longest = max(self._extent)
        n_matrices = (len(self._parts) - 1) * (1 if self._merge else len(offsets))
        # There are no more cells than steps to count, nor than the matrices have entries.
        n_steps = len(self._strips) * LANES * len(offsets)
        most_pairs = min(n_steps, n_matrices * n_levels * (n_levels + 1) // 2)
        most_runs = min(n_steps, n_matrices * n_levels * longest)
        pairs = np.empty((most_pairs + 1, N_FIELDS), dtype=np.int64)
        runs = np.empty((most_runs + 1, N_FIELDS), dtype=np.int64)
        table = np.zeros((n_levels + 1, n_levels + 1 + max(longest, LANES)), dtype=np.int64)
        columns = np.empty(len(self._levels), dtype=np.uint16 if table.shape[1] < 2**16 else np.uint32)
        n_pairs, n_runs = counting.count_steps(
            self._levels, self._strips, self._parts, offsets, self._merge, table, columns, pairs, runs
        )
        return pairs[:n_pairs], runs[:n_runs]

    def _run_offsets(self) -> Array:
        """The directions that count for pairs and runs."""
        # A region one voxel thick has no directions across that axis. As in PyRadiomics, an average also leaves out
        # every direction in which no line meets two voxels.
        is_counted = self._fit_into_box() if self._merge else self._lines_meet_twice()
        return self._offsets[is_counted] if is_counted.any() else self._offsets[:1]

    def _fit_into_box(self) -> Array:
        """For each direction, whether one step along it fits into the region's box."""
        fits_by_axis = np.abs(self._directions) < self._extent
        return np.asarray(fits_by_axis.all(axis=1))

    def _lines_meet_twice(self) -> Array:
        """For each direction, whether some line along it meets two voxels of the region."""
        positions = self._volume.positions()
        if positions is None:
            return counting.lines_meet_twice(self._box, self._directions, max(self._extent))
        # Closing gaps has bent the lines that cross them. Neighbours are still neighbours, and mostly settle it.
        found = counting.lines_meet_twice(self._box, self._directions, 1)
        for index in np.flatnonzero(~found):
            voxels = self._volume.mask.nonzero()
            places = np.column_stack([axis[at] for axis, at in zip(positions, voxels, strict=True)])
            lines = np.cross(places, self._directions[index])  # Equal for the points of one line.
            found[index] = len(np.unique(lines, axis=0)) < len(lines)
        return found

    @property
    def zones(self) -> Array:
        """The GLSZM: level against zone size."""
        return self._tally(self._zones.sizes)

    @property
    def zone_distances(self) -> Array:
        """The GLDZM: level against the fewest steps along the axes from the zone out of the drawn region."""
        # No step leads along an axis on which the region is flat, or every zone would lie at a distance of 1.
        moving = [len(axis) > 1 for axis in bounding_box(self._shape_mask)]
        if not self._crosses_slices:
            moving[0] = False
        if not any(moving):
            moving = [True, True, True]
        distances = np.ascontiguousarray(steps_out(self._shape_mask, moving)[self._window])
        labels = self._zones.labels[:-LANES].reshape(self._shape)
        nearest = np.full_like(self._zones.sizes, max(self._shape_mask.shape))
        zones.find_least(distances, self._box, labels, self._zones.zone_of_label, nearest)
        return self._tally(nearest)

    @lazy
    def _zones(self) -> _Zones:
        labels = np.empty(len(self._levels), dtype=np.uint32)
        # From NumPy, which asks for huge pages: a block that the system has taken back then costs few page faults.
        records = np.empty((3, len(self._strips) * LANES + 1), dtype=np.uint32)
        links = zones.link_tables()
        zone_of_label, sizes, first_positions = zones.label_zones(
            self._levels, self._strips, self._offsets, links.first, links.others, labels, records
        )
        return _Zones(labels, zone_of_label, sizes, first_positions)

    def _tally(self, sizes: Array) -> Array:
        return zones.tally_zones(
            self._levels, self.n_levels, self._zones.first_positions, sizes, self._strips, self._parts
        )

    @property
    def dependences(self) -> Array:
        """The GLDM: level against the number of equal neighbours plus 1."""
        tables = self.neighborhoods.dependences
        cells = np.empty((np.count_nonzero(tables) + 1, N_FIELDS), dtype=np.int64)
        n_cells = 0
        sizes = np.arange(1, tables.shape[2] + 1)
        for matrix, table in enumerate(tables):
            n_cells = collect_cells(table, matrix, sizes, cells, n_cells)
        return cells[:n_cells]

    @property
    def tones(self) -> tuple[Array, Array]:
        """The NGTDM: the voxels of each level, and their summed distances from their neighbours' mean."""
        return counting.collect_tones(*self.neighborhoods)

    @lazy
    def neighborhoods(self) -> Neighborhoods:
        shape = len(self._parts) - 1, self.n_levels + 1, counting.NEIGHBORHOOD
        tables = Neighborhoods(np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int64))
        counting.count_neighbors(self._levels, self._strips, self._parts, self._offsets, *tables)
        return tables
