"""The texture matrices of one quantized volume, each counted when first asked for."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skradiomics._compute import lazy
from skradiomics.features import counting
from skradiomics.features.cells import Counts
from skradiomics.volume import Array, Volume, bounding_box, slices


class ToneDifferences(NamedTuple):
    """The NGTDM, with a row per matrix and a column per level from 0."""

    n: Array
    s: Array


class Matrices:
    """Counts a volume's matrices under one of IBSI's six aggregations.

    There is a matrix per slice in ``"2d"``, times one per direction for pairs and runs unless
    merged. In ``"2d"`` and ``"2.5d"``, neighbours lie within a slice.
    """

    def __init__(self, volume: Volume, dimension: str, merge: bool) -> None:
        assert volume.levels is not None
        assert volume.n_levels is not None
        self.n_levels = volume.n_levels
        self._merge = merge
        self._shape_mask = volume.shape_mask
        self._window = slices(bounding_box(volume.mask))
        box = np.ascontiguousarray(volume.levels[self._window])
        self._extent = box.shape
        depth, height, width = np.add(box.shape, 2).tolist()
        self._levels = np.zeros(depth * height * width, dtype=np.uint16)
        index_type = np.uint32 if self._levels.size < 2**32 else np.int64
        self._voxels: Array = np.empty(np.count_nonzero(box), dtype=index_type)
        self.histogram = np.zeros(self.n_levels + 1, dtype=np.int64)
        counting.pad_levels(box, self._levels, self._voxels, self.histogram)
        self._directions = counting.DIRECTIONS if dimension == "3d" else counting.DIRECTIONS[:4]
        self._offsets = self._directions @ [height * width, width, 1]
        self._parts = [self._voxels]
        if dimension == "2d":
            by_slice = np.split(self._voxels, self._voxels.searchsorted(np.arange(depth) * height * width))
            self._parts = [part for part in by_slice if len(part)]
        self.n_voxels = np.array([len(part) for part in self._parts])

    @property
    def pairs(self) -> Counts:
        """The GLCM's upper triangle: each pair of neighbours counts once, under its lower level."""
        pairs = self._pairs_and_runs[0]
        if len(pairs.matrix):
            return pairs
        # No two voxels touch. Pairing each with itself gives the values of a flat texture.
        (levels,) = self.histogram.nonzero()
        return Counts(np.zeros_like(levels), levels, levels, self.histogram[levels])

    @property
    def runs(self) -> Counts:
        """The GLRLM: level against run length."""
        return self._pairs_and_runs[1]

    @property
    def zones(self) -> Counts:
        """The GLSZM: level against zone size."""
        return self._tally(self._zones[1])

    @property
    def zone_distances(self) -> Counts:
        """The GLDZM: level against the fewest steps along the axes from the zone out of the drawn region."""
        from scipy import ndimage

        moving = [len(axis) > 1 for axis in bounding_box(self._shape_mask)]
        moving[0] &= len(self._directions) > 4
        steps = ndimage.generate_binary_structure(3, 1)
        for axis in range(3):
            if any(moving) and not moving[axis]:
                steps.swapaxes(0, axis)[::2] = False
        distances = ndimage.distance_transform_cdt(np.pad(self._shape_mask, 1), steps)[1:-1, 1:-1, 1:-1]
        zones, _, members = self._zones
        nearest = np.full(len(members), distances.max())
        np.minimum.at(nearest, zones, np.pad(distances[self._window], 1).ravel()[self._voxels])
        return self._tally(nearest)

    @lazy
    def _zones(self) -> tuple[Array, ...]:
        """Each voxel's zone; and each zone's size and one of its voxels."""
        labels = np.empty(len(self._levels), dtype=np.uint32)
        zones = np.empty(len(self._voxels), dtype=np.uint32)
        tables = counting.link_tables()
        return zones, *counting.label_zones(self._levels, self._voxels, self._offsets, *tables, labels, zones)

    def _tally(self, sizes: Array) -> Counts:
        """Count the zones of each level and size, in each part."""
        members = self._zones[2]
        rows = self._levels[members].astype(np.int64)
        if len(self._parts) > 1:
            rows += (self.n_levels + 1) * np.searchsorted([part[-1] for part in self._parts], members)
        width = int(sizes.max()) + 1
        cells, counts = np.unique(rows * width + sizes, return_counts=True)
        rows, sizes = np.divmod(cells, width)
        return Counts(*np.divmod(rows, self.n_levels + 1), sizes, counts)

    @property
    def dependences(self) -> Counts:
        """The GLDM: level against the number of equal neighbours plus 1."""
        table = self._neighborhoods[0]
        matrix, level, n_equal = table.nonzero()
        return Counts(matrix, level, n_equal + 1, table[matrix, level, n_equal])

    @property
    def tone_differences(self) -> ToneDifferences:
        dependences, differences = self._neighborhoods
        # A voxel with no neighbour in the region counts with a difference of 0, as in PyRadiomics.
        n_neighbors = np.arange(1, differences.shape[2])
        return ToneDifferences(dependences.sum(axis=2), (differences[..., 1:] / n_neighbors).sum(axis=2))

    @lazy
    def _neighborhoods(self) -> Array:
        tables = np.zeros((2, len(self._parts), self.n_levels + 1, 2 * len(self._offsets) + 1), dtype=np.int64)
        for matrix, part in enumerate(self._parts):
            counting.count_neighbors(self._levels, part, self._offsets, *tables[:, matrix])
        return tables

    @lazy
    def _pairs_and_runs(self) -> tuple[Counts, Counts]:
        n, longest = self.n_levels, max(self._extent)
        groups = list(itertools.product(self._parts, self._direction_groups()))
        n_steps = len(self._voxels) * len(self._offsets)
        pairs = np.empty((4, min(n_steps, len(groups) * n * (n + 1) // 2) + 1), dtype=np.int64)
        runs = np.empty((4, min(n_steps, len(groups) * n * longest) + 1), dtype=np.int64)
        table = np.zeros((n + 1, n + 1 + longest), dtype=np.int64)
        columns = np.empty(len(self._levels), dtype=np.uint16 if n + longest < 2**16 else np.uint32)
        filled = np.zeros(2, dtype=np.int64)
        for matrix, (part, offsets) in enumerate(groups):
            for offset in offsets:
                counting.count_steps(self._levels, part, offset, columns, table)
            counting.collect_steps(table, matrix, pairs, runs, filled)
        return Counts(*pairs[:, : filled[0]]), Counts(*runs[:, : filled[1]])

    def _direction_groups(self) -> Iterator[list[int]]:
        """The offsets of each matrix. A region one voxel thick has no directions across that axis."""
        within = (np.abs(self._directions) < self._extent).all(axis=1)
        offsets = self._offsets[within].tolist() or [1]
        if self._merge:
            yield offsets
        else:
            yield from ([offset] for offset in offsets)
