"""Linear maps that act on one axis at a time, for resampling and filtering.

A step states one sparse matrix per axis of the whole image. Cut to the rows that are wanted, the
matrix says which voxels are needed and computes from those alone.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._native.lanes import LANES, load, store
from skradiomics._typing import Array
from skradiomics.boxes import Box
from skradiomics.preprocessing.padding import look_up, shortened

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEGLIGIBLE_WEIGHT = 1e-15
_N_TILES = 8
"""Tiles that are filled at once, so that memory is read and written in long stretches."""


class AxisMap(NamedTuple):
    """Output ``i`` is the sum over ``k`` of ``weights[i, k]`` times the input at ``sources[i, k]``.

    ``gains`` are what the rows of weights sum to, free of rounding.
    """

    sources: Array
    weights: Array
    gains: Array

    @classmethod
    def from_taps(cls, sources: Array, weights: Array) -> "AxisMap":
        """The map with these taps. A row whose weights sum to a whole number but for rounding gets that gain."""
        sums = weights.sum(axis=1, dtype=float)
        gains = np.where(np.abs(sums - sums.round()) < 1e-9, sums.round(), sums)
        return cls(sources.astype(np.int64), np.array(weights, order="C"), gains)

    @classmethod
    def from_matrix(cls, matrix: Array) -> "AxisMap":
        """The map of a dense matrix, without its negligible weights."""
        magnitude = np.abs(matrix)
        kept = magnitude > _NEGLIGIBLE_WEIGHT
        n_taps = max(1, kept.sum(axis=1).max())
        # The heaviest tap first; a short row is filled with that tap at a weight of 0.
        sources = np.argsort(-magnitude, axis=1, kind="stable")[:, :n_taps]
        used = np.take_along_axis(kept, sources, axis=1)
        weights = np.take_along_axis(matrix, sources, axis=1) * used
        return cls.from_taps(np.where(used, sources, sources[:, :1]), weights)

    @classmethod
    def from_filter(cls, function: Callable[[Array], Array], length: int) -> "AxisMap":
        """The map of any linear ``function`` that acts along the first axis of an array."""
        return cls.from_matrix(function(np.eye(length)))

    @classmethod
    def from_sparse(cls, matrix: "csr_array") -> "AxisMap":
        """The map of a sparse square matrix."""
        from scipy import sparse

        others = matrix - sparse.diags_array(matrix.diagonal())
        others.sort_indices()
        n_others = np.diff(others.indptr)
        places = np.arange(1 + n_others.max())
        is_other = (places > 0) & (places <= n_others[:, np.newaxis])
        # Each row's first tap is its own voxel, which also fills short rows at a weight of 0.
        sources = np.indices(is_other.shape)[0]
        sources[is_other] = others.indices
        weights = np.zeros(is_other.shape)
        weights[is_other] = others.data
        weights[:, 0] = matrix.diagonal()
        return cls.from_taps(sources, weights)

    @classmethod
    def from_kernel(cls, weights: Array, gain: float, length: int, rows: range, padding: str) -> "AxisMap":
        """Correlate with centred weights that should sum to ``gain``."""
        weights = shortened(weights, length, padding)
        radius = len(weights) // 2
        offsets = nearest_first(radius)
        taps = weights[offsets + radius]
        positions = np.arange(rows.start, rows.stop)[:, np.newaxis] + offsets
        sources, is_kept = look_up(positions, length, padding)
        lost_to_zeros = (taps * ~is_kept).sum(axis=1)
        return cls(sources, weights=taps * is_kept, gains=gain - lost_to_zeros)

    def matrix(self, length: int) -> "csr_array":
        """The weights, with a column for each voxel of the axis."""
        from scipy import sparse

        rows = np.indices(self.sources.shape)[0]
        places = (rows.ravel(), self.sources.ravel())
        return sparse.csr_array((self.weights.ravel(), places), shape=(len(rows), length))

    def rows(self, wanted: range) -> "AxisMap":
        """The map that gives only these outputs."""
        window = slice(wanted.start, wanted.stop)
        return AxisMap(self.sources[window], self.weights[window], self.gains[window])

    @property
    def needs(self) -> range:
        """The inputs that it reads."""
        return range(self.sources.min(), self.sources.max() + 1)


@functools.cache
def nearest_first(radius: int) -> Array:
    """Offsets 0, −1, 1, −2, ...: the first tap is the one from which differences are taken."""
    return np.array(sorted(range(-radius, radius + 1), key=abs))


def identity_map(wanted: range) -> AxisMap:
    """Leaves an axis as it is."""
    return AxisMap.from_taps(np.array(wanted)[:, None], np.ones((len(wanted), 1)))


def needed_box(maps: Sequence[AxisMap]) -> Box:
    """The voxels that a map for each axis reads."""
    return tuple(axis_map.needs for axis_map in maps)


def wanted_slices(voxels: Array, have: Box, want: Box) -> Array:
    """Crop the axis across slices, for a filter that has no map there."""
    return voxels[want[0].start - have[0].start : want[0].stop - have[0].start]


def apply_maps(voxels: Array, have: Box, maps: Sequence[AxisMap]) -> Array:
    """Map each axis of the voxels that cover ``have``."""
    # Columns first, as theirs is the slowest pass and scans are mostly upsampled.
    for axis in (2, 1, 0):
        voxels = apply_map(voxels, have[axis], maps[axis], axis)
    return voxels


def apply_map(voxels: Array, have: range, axis_map: AxisMap, axis: int) -> Array:
    """Map one axis, along which the voxels cover ``have``."""
    shape = list(voxels.shape)
    # The axes before it are merged into one, and so are those after it.
    lines = np.ascontiguousarray(voxels, dtype=np.float64).reshape(math.prod(shape[:axis]), shape[axis], -1)
    shape[axis] = len(axis_map.sources)
    mapped = np.empty((len(lines), shape[axis], lines.shape[2]))
    _map_lines(lines, have.start, axis_map.sources, axis_map.weights, axis_map.gains, mapped)
    return mapped.reshape(shape)


@kernel
def _map_lines(lines: Array, start: int, sources: Array, weights: Array, gains: Array, out: Array) -> None:
    """Map the middle axis, which begins at index ``start``.

    Sixteen lines at a time are copied side by side into a tile, which stays in cache under the longest filter.
    """
    steps = np.empty(sources.shape, dtype=np.int64)
    for row in range(sources.shape[0]):
        for tap in range(sources.shape[1]):
            if not start <= sources[row, tap] < start + lines.shape[1]:
                raise IndexError("The map reads beyond the voxels.")
            steps[row, tap] = (sources[row, tap] - start) * LANES
    n_outer, _, n_inner = lines.shape
    tiles = np.zeros((_N_TILES, lines.shape[1], LANES))
    mapped = np.empty((_N_TILES, out.shape[1], LANES))
    if n_inner >= LANES:  # Neighbouring lines lie side by side in memory, and are copied a vector at a time.
        for outer in range(n_outer):
            source, target = lines[outer], out[outer]
            for first in range(0, n_inner, _N_TILES * LANES):
                n_tiles = min(_N_TILES, (n_inner - first + LANES - 1) // LANES)
                for index in range(len(source)):
                    for tile in range(n_tiles):
                        inner = min(first + tile * LANES, n_inner - LANES)  # The last tile overlaps the one before.
                        store(tiles, (tile * len(source) + index) * LANES, load(source, index * n_inner + inner))
                for tile in range(n_tiles):
                    _map_tile(tiles[tile], steps, weights, gains, mapped[tile])
                for index in range(len(target)):
                    for tile in range(n_tiles):
                        inner = min(first + tile * LANES, n_inner - LANES)
                        store(target, index * n_inner + inner, load(mapped, (tile * len(target) + index) * LANES))
    else:  # As for the last axis. The lines are gathered value by value.
        for inner in range(n_inner):
            for first in range(0, n_outer, LANES):
                for lane in range(uint64(min(LANES, n_outer - first))):
                    for index in range(lines.shape[1]):
                        tiles[0, index, lane] = lines[uint64(first) + lane, index, inner]
                _map_tile(tiles[0], steps, weights, gains, mapped[0])
                for lane in range(uint64(min(LANES, n_outer - first))):
                    for index in range(out.shape[1]):
                        out[uint64(first) + lane, index, inner] = mapped[0, index, lane]


@kernel
def _map_tile(tile: Array, steps: Array, weights: Array, gains: Array, mapped: Array) -> None:
    # A matrix product would sum in an order that depends on the box, and quantizing turns a last
    # bit into a whole level. So the order is fixed here. Summing differences from the first tap
    # keeps a flat area exactly flat, where plain weights would leave noise to be quantized.
    n_taps = steps.shape[1]
    for row in range(len(steps)):
        first = load(tile, steps[row, 0])
        odd = even = first * 0.0  # Two sums, so that neither waits for the other.
        for pair in range((n_taps - 1) // 2):
            tap = uint64(2 * pair + 1)
            odd = odd + weights[row, tap] * (load(tile, steps[row, tap]) - first)
            tap += uint64(1)
            even = even + weights[row, tap] * (load(tile, steps[row, tap]) - first)
        if n_taps % 2 == 0:
            odd = odd + weights[row, -1] * (load(tile, steps[row, -1]) - first)
        store(mapped, row * LANES, gains[row] * first + (odd + even))
