"""Boxes of voxels within a grid."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

Box = tuple[range, ...]
"""The indices that a box covers along the slice, row and column axes."""


@dataclass(frozen=True)
class Runs:
    """Indices along one axis in ascending ranges, with gaps between them."""

    ranges: tuple[range, ...]

    def __len__(self) -> int:
        return sum(map(len, self.ranges))


Lattice = tuple[Any, ...]
"""A box that may skip planes: a ``range`` or :class:`Runs` for each axis.

It holds lesions that lie far apart without the body between them. Its voxels are stored as if the gaps were closed.
"""
SMALLEST_WITH_GAPS = 2**20
"""In voxels. For a smaller box, the gaps would save less than they cost."""
NARROWEST_GAP = 16
"""In planes."""
_MOST_GAPS = 7
"""Along one axis."""


def whole_box(shape: tuple[int, ...]) -> Box:
    """The box that covers a grid."""
    return tuple(map(range, shape))


def bounding_box(mask: Array) -> Box:
    """The smallest box around a mask. That of an empty mask is empty."""
    z0, z1, y0, y1, x0, x1 = _bounds(np.ascontiguousarray(mask).view(np.uint8))
    return range(z0, z1), range(y0, y1), range(x0, x1)


@kernel
def _bounds(mask: Array) -> tuple[int, int, int, int, int, int]:
    z0, y0, x0 = mask.shape
    z1 = y1 = x1 = 0
    columns = np.zeros(mask.shape[2], dtype=np.uint8)
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            row = mask[z, y]
            filled = np.uint8(0)
            for x in range(len(row)):
                columns[x] |= row[x]
                filled = np.uint8(filled | row[x])
            if filled:
                z0, z1 = min(z0, z), z + 1
                y0, y1 = min(y0, y), max(y1, y + 1)
    for x in range(len(columns)):
        if columns[x]:
            x0, x1 = min(x0, x), x + 1
    return z0, z1, y0, y1, x0, x1


def enclosing_box(*boxes: Lattice) -> Lattice:
    """The smallest box around several. It skips planes only along an axis where one of them does."""
    box, *others = boxes
    for other in others:
        if other != box:
            box = tuple(_enclosing(a, b) for a, b in zip(box, other, strict=True))
    return box


def _enclosing(first: range | Runs, second: range | Runs) -> range | Runs:
    if isinstance(first, range) and isinstance(second, range):
        return range(min(first.start, second.start), max(first.stop, second.stop))
    return joined([*runs_of(first), *runs_of(second)])


def overlap(lattice: Lattice, box: Box) -> Lattice:
    """What a box with gaps has in common with a plain one."""
    axes = []
    for axis, bounds in zip(lattice, box, strict=True):
        clipped = [range(max(run.start, bounds.start), min(run.stop, bounds.stop)) for run in runs_of(axis)]
        axes.append(joined(run for run in clipped if run))
    return tuple(axes)


def grown_box(box: Box, margins: Iterable[float], shape: tuple[int, ...]) -> Box:
    """A box with a margin of voxels, rounded up, as far as the grid goes."""
    return tuple(
        range(max(0, axis.start - math.ceil(margin)), min(length, axis.stop + math.ceil(margin)))
        for axis, margin, length in zip(box, margins, shape, strict=True)
    )


def moved_box(box: Box, offsets: Iterable[int]) -> Box:
    """A box of the same size, so many voxels farther along each axis."""
    return tuple(range(axis.start + offset, axis.stop + offset) for axis, offset in zip(box, offsets, strict=True))


def relative_box(box: Lattice, outer: Lattice) -> Lattice:
    """``box``, as positions among the voxels of ``outer``, which holds it."""
    return tuple(_relative(inner, around) for inner, around in zip(box, outer, strict=True))


def _relative(inner: range | Runs, outer: range | Runs) -> range | Runs:
    if isinstance(inner, range) and isinstance(outer, range):
        return range(inner.start - outer.start, inner.stop - outer.start)
    starts = indices(outer).searchsorted([run.start for run in runs_of(inner)]).tolist()
    return joined(range(start, start + len(run)) for start, run in zip(starts, runs_of(inner), strict=True))


def box_size(box: Lattice) -> int:
    """The number of voxels in a box. An axis of a range may be longer than ``len`` can say."""
    return math.prod(axis.stop - axis.start if isinstance(axis, range) else len(axis) for axis in box)


def slices(box: Lattice) -> tuple[Any, ...]:
    """The NumPy index of a box. That of one with gaps gives a copy."""
    if has_gaps(box):
        return np.ix_(*map(indices, box))
    return tuple(slice(axis.start, axis.stop) for axis in box)


def has_gaps(box: Lattice) -> bool:
    return Runs in map(type, box)


def runs_of(axis: range | Runs) -> tuple[range, ...]:
    """The unbroken ranges of an axis."""
    return (axis,) if isinstance(axis, range) else axis.ranges


def indices(axis: range | Runs) -> Array:
    """The planes that an axis covers."""
    return np.concatenate([np.arange(run.start, run.stop) for run in runs_of(axis)])


def joined(ranges: Iterable[range]) -> range | Runs:
    """The indices that any of the ranges has."""
    merged: list[range] = []
    for run in sorted(ranges, key=lambda run: run.start):
        if merged and run.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, run.stop))
        else:
            merged.append(run)
    return merged[0] if len(merged) == 1 else Runs(tuple(merged))


def without_gaps(box: Lattice) -> Box:
    """The plain box from the first plane to the last."""
    if not has_gaps(box):
        return box
    return tuple(range(runs_of(axis)[0].start, runs_of(axis)[-1].stop) for axis in box)


def blocks(box: Lattice) -> Iterable[Box]:
    """The plain boxes that one with gaps consists of."""
    return itertools.product(*map(runs_of, box))


def run_by_run(change: Callable[[Box], Box], box: Lattice) -> Lattice:
    """Apply to a box with gaps what is written for plain boxes, and treats each axis on its own."""
    if not has_gaps(box):
        return change(box)
    axes = [runs_of(axis) for axis in box]
    changed = []
    for number in range(max(len(runs) for runs in axes)):
        # One call serves a run of each axis. An axis that has no more runs repeats its last.
        plain = tuple(runs[min(number, len(runs) - 1)] for runs in axes)
        changed.append(change(plain))
    return tuple(joined(plain[axis] for plain in changed) for axis in range(len(box)))


def with_empty_planes(box: Lattice) -> Lattice:
    """Keep one plane of each gap, so that closing the gaps makes no voxels neighbours."""
    axes = []
    for axis in box:
        *earlier, last = runs_of(axis)
        longer = [range(run.start, run.stop + 1) for run in earlier]
        axes.append(joined([*longer, last]))
    return tuple(axes)


def occupied(mask: Array, box: Box) -> Lattice:
    """The bounding box that a mask fills, without its widest stretches of empty planes."""
    if mask.size < SMALLEST_WITH_GAPS:
        return box
    shadow: Array = np.logical_or.reduce(mask)
    filled_planes = [mask.any(axis=(1, 2)), shadow.any(axis=1), shadow.any(axis=0)]
    return tuple(
        _split_at_gaps(axis.start + np.flatnonzero(is_filled))
        for axis, is_filled in zip(box, filled_planes, strict=True)
    )


def _split_at_gaps(planes: Array) -> range | Runs:
    """Cover ascending planes with a few ranges, which leave out the widest gaps between them."""
    steps = np.diff(planes)
    widest = np.argsort(-steps)[:_MOST_GAPS]
    gaps = np.sort(widest[steps[widest] > NARROWEST_GAP])
    return joined(range(int(run[0]), int(run[-1]) + 1) for run in np.split(planes, gaps + 1))
