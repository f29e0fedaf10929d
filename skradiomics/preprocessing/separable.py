"""Linear maps that act on one axis at a time, for resampling and filtering.

A step states one sparse matrix per axis of the whole image. Cut to the rows that are wanted, the
matrix says which voxels are needed and computes from those alone.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skradiomics._compute import kernel
from skradiomics.volume import Array, Box

_NEGLIGIBLE_WEIGHT = 1e-15
_STRIP = 512
"""Values of each line to work on at once, so that all the lines under a filter stay in cache."""


class AxisMap(NamedTuple):
    """Output ``i`` is the sum over ``k`` of ``weights[i, k]`` times the input at ``sources[i, k]``.

    ``gain`` is what each row of weights sums to, free of rounding.
    """

    sources: Array
    weights: Array
    gain: float

    @classmethod
    def from_taps(cls, sources: Array, weights: Array) -> "AxisMap":
        gain = float(weights[0].sum())
        gain = float(round(gain)) if abs(gain - round(gain)) < 1e-9 else gain
        return cls(sources.astype(np.int64), np.array(weights, order="C"), gain)

    @classmethod
    def from_matrix(cls, matrix: Array) -> "AxisMap":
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
    def from_kernel(cls, weights: Array, gain: float, length: int, rows: range) -> "AxisMap":
        """Correlate with centred weights that should sum to ``gain``, repeating the edge voxels outwards."""
        # Taps that reach past both ends from everywhere fold into one.
        radius = min(len(weights) // 2, length - 1)
        folded = np.bincount(np.clip(np.arange(len(weights)) - len(weights) // 2, -radius, radius) + radius, weights)
        offsets = np.array(sorted(range(-radius, radius + 1), key=abs))
        sources = (np.array(rows)[:, None] + offsets).clip(0, length - 1)
        return cls(sources, np.tile(folded[offsets + radius], (len(rows), 1)), float(gain))

    def rows(self, wanted: range) -> "AxisMap":
        return AxisMap(self.sources[wanted.start : wanted.stop], self.weights[wanted.start : wanted.stop], self.gain)

    @property
    def needs(self) -> range:
        return range(self.sources.min(), self.sources.max() + 1)


def identity_map(wanted: range) -> AxisMap:
    """Leaves an axis as it is."""
    return AxisMap.from_taps(np.array(wanted)[:, None], np.ones((len(wanted), 1)))


def needed_box(maps: Sequence[AxisMap]) -> Box:
    return tuple(axis_map.needs for axis_map in maps)


def apply_maps(voxels: Array, have: Box, maps: Sequence[AxisMap]) -> Array:
    """Map each axis of the voxels that cover ``have``."""
    # Columns first, as theirs is the pass that needs a transposed copy and scans are mostly upsampled.
    for axis in (2, 1, 0):
        voxels = apply_map(voxels, have[axis], maps[axis], axis)
    return voxels


def apply_map(voxels: Array, have: range, axis_map: AxisMap, axis: int) -> Array:
    """Map one axis, along which the voxels cover ``have``."""
    if axis == 2:
        return np.ascontiguousarray(apply_map(voxels.swapaxes(1, 2), have, axis_map, 1).swapaxes(1, 2))
    needs = axis_map.needs
    if needs.start < have.start or needs.stop > have.stop:
        raise IndexError(f"The map reads {needs} but the voxels cover {have}.")
    shape = list(voxels.shape)
    lines = np.ascontiguousarray(voxels, dtype=np.float64).reshape(shape[0] if axis else 1, shape[axis], -1)
    shape[axis] = len(axis_map.sources)
    mapped = np.empty((len(lines), shape[axis], lines.shape[2]))
    _combine_lines(lines, axis_map.sources - have.start, axis_map.weights, axis_map.gain, mapped)
    return mapped.reshape(shape)


@kernel
def _combine_lines(lines: Array, sources: Array, weights: Array, gain: float, out: Array) -> None:
    # A matrix product would sum in an order that depends on the box, and quantizing turns a last
    # bit into a whole level. So the order is fixed here. Summing differences from the first tap
    # keeps a flat area exactly flat, where plain weights would leave noise to be quantized.
    n_taps = sources.shape[1]
    for plane in range(out.shape[0]):
        for start in range(0, out.shape[2], _STRIP):
            source = lines[plane]
            for row in range(out.shape[1]):
                total = out[plane, row, start : start + _STRIP]
                first = source[sources[row, 0], start:]
                for i in range(len(total)):
                    total[i] = gain * first[i]
                tap = 1
                while tap + 4 <= n_taps:  # Four at a time, to load and store the total less often.
                    a, b = source[sources[row, tap], start:], source[sources[row, tap + 1], start:]
                    c, d = source[sources[row, tap + 2], start:], source[sources[row, tap + 3], start:]
                    wa, wb, wc, wd = (
                        weights[row, tap],
                        weights[row, tap + 1],
                        weights[row, tap + 2],
                        weights[row, tap + 3],
                    )
                    for i in range(len(total)):
                        x = first[i]
                        total[i] += (wa * (a[i] - x) + wb * (b[i] - x)) + (wc * (c[i] - x) + wd * (d[i] - x))
                    tap += 4
                for last in range(tap, n_taps):
                    a, wa = source[sources[row, last], start:], weights[row, last]
                    for i in range(len(total)):
                        total[i] += wa * (a[i] - first[i])
