"""Boxes of voxels within a grid."""

import math
from collections.abc import Iterable

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

Box = tuple[range, ...]
"""The indices that a box covers along the slice, row and column axes."""


def whole_box(shape: tuple[int, ...]) -> Box:
    """The box that covers a grid."""
    return tuple(map(range, shape))


def bounding_box(mask: Array) -> Box:
    """The smallest box around a mask that is not empty."""
    z0, z1, y0, y1, x0, x1 = _bounds(np.ascontiguousarray(mask).view(np.uint8))
    return range(z0, z1), range(y0, y1), range(x0, x1)


@kernel
def _bounds(mask: Array) -> tuple[int, int, int, int, int, int]:
    z0, y0, x0 = mask.shape
    z1 = y1 = x1 = 0
    columns = np.zeros(mask.shape[2], dtype=np.uint8)
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            row, filled = mask[z, y], np.uint8(0)
            for x in range(len(row)):
                columns[x] |= row[x]
                filled = np.uint8(filled | row[x])
            if filled:
                z0, z1, y0, y1 = min(z0, z), z + 1, min(y0, y), max(y1, y + 1)
    for x in range(len(columns)):
        if columns[x]:
            x0, x1 = min(x0, x), x + 1
    return z0, z1, y0, y1, x0, x1


def enclosing_box(*boxes: Box) -> Box:
    """The smallest box around several."""
    box, *others = boxes
    for other in others:
        if other != box:
            box = tuple(range(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(box, other, strict=True))
    return box


def grown_box(box: Box, margins: Iterable[float], shape: tuple[int, ...]) -> Box:
    """A box with a margin of voxels, rounded up, as far as the grid goes."""
    return tuple(
        range(max(0, axis.start - math.ceil(margin)), min(length, axis.stop + math.ceil(margin)))
        for axis, margin, length in zip(box, margins, shape, strict=True)
    )


def relative_box(box: Box, outer: Box) -> Box:
    """``box``, indexed from the corner of ``outer``."""
    return tuple(range(a.start - o.start, a.stop - o.start) for a, o in zip(box, outer, strict=True))


def box_size(box: Box) -> int:
    """The number of voxels in a box."""
    return math.prod(axis.stop - axis.start for axis in box)


def slices(box: Box) -> tuple[slice, ...]:
    """The NumPy index of a box."""
    return tuple(slice(axis.start, axis.stop) for axis in box)
