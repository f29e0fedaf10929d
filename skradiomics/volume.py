"""Voxels with their geometry."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from skradiomics._compute import lazy

T = TypeVar("T")
Array = NDArray[Any]
Box = tuple[range, ...]
"""The indices that a box covers along the slice, row and column axes."""
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False, repr=False)
class Volume:
    """An image and its region on one grid, as :meth:`Scan.load` returns them.

    Arrays and ``spacing`` are ordered (slice, row, column). A 2D image has one slice.

    Attributes
    ----------
    image : ndarray of float64
        Intensities.
    mask : ndarray of bool
        The region.
    spacing : tuple of three floats
        Voxel size in mm.
    affine : ndarray of shape (4, 4)
        Maps (slice, row, column, 1) to patient coordinates in mm, RAS+ as in NIfTI.
    shape_mask : ndarray of bool
        The region before re-segmentation.
    levels : ndarray of uint16 or None
        Once quantized: 1 to ``n_levels`` in the region, 0 outside it.
    n_levels : int or None
        Once quantized: the number of levels, occupied or not.
    intensity_range : tuple of two floats
        The range that the region was re-segmented to, while the intensities keep their meaning.
    """

    image: Array
    mask: Array
    spacing: tuple[float, ...]
    affine: Array
    shape_mask: Array
    levels: Array | None = None
    n_levels: int | None = None
    intensity_range: tuple[float, float] = UNBOUNDED
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @lazy
    def intensities(self) -> Array:
        """The region's intensities, in ascending order."""
        values = self.image[self.mask]
        values.sort()
        return values

    def derive(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return ``function(self, *arguments)``, computed once for all the variants that need it."""
        key = (function, *arguments)
        if key not in self._derived:
            self._derived[key] = function(self, *arguments)
        return self._derived[key]

    def crop(self, box: Box) -> "Volume":
        """Return the part inside ``box``, at the same place in the patient."""
        if box == whole_box(self.image.shape):
            return self
        window = slices(box)
        mask = np.ascontiguousarray(self.mask[window])
        return Volume(
            np.ascontiguousarray(self.image[window]),
            mask,
            self.spacing,
            moved_affine(self.affine, [axis.start for axis in box]),
            mask if self.shape_mask is self.mask else np.ascontiguousarray(self.shape_mask[window]),
            None if self.levels is None else np.ascontiguousarray(self.levels[window]),
            self.n_levels,
            self.intensity_range,
        )

    def __repr__(self) -> str:
        levels = "" if self.n_levels is None else f", {self.n_levels} levels"
        return (
            f"Volume({format_size(self.image.shape)} voxels of {format_size(self.spacing)} mm, "
            f"{np.count_nonzero(self.mask):,} in the region{levels})"
        )


def format_size(lengths: Any) -> str:
    """Write lengths as ``3 × 0.977 × 0.977``."""
    return " × ".join(f"{length:.3g}" if length % 1 else f"{length:,.0f}" for length in lengths)


def moved_affine(affine: Array, start: Any, step: Any = 1) -> Array:
    """The affine of a grid whose voxel ``i`` lies at index ``start + i * step`` of this one."""
    moved = affine.copy()
    moved[:3, 3] += affine[:3, :3] @ start
    moved[:3, :3] *= step
    return moved


def anatomical_order(voxels: Array, affine: Array) -> tuple[Array, Array]:
    """A view whose axes run as nearly as they can to the right, the front and the top, with its spacing."""
    from nibabel.orientations import apply_orientation, io_orientation

    orientation = io_orientation(affine)
    return apply_orientation(voxels, orientation), np.linalg.norm(affine[:3, :3], axis=0)[orientation[:, 0].argsort()]


def whole_box(shape: tuple[int, ...]) -> Box:
    """The box that covers a grid."""
    return tuple(map(range, shape))


def bounding_box(mask: Array) -> Box:
    """The smallest box around a mask that is not empty."""
    plane: Any = mask.any(axis=0)
    profiles = mask.reshape(len(mask), -1).any(axis=1), plane.any(axis=1), plane.any(axis=0)
    return tuple(range(filled[0], filled[-1] + 1) for (filled,) in map(np.nonzero, profiles))


def enclosing_box(*boxes: Box) -> Box:
    """The smallest box around several."""
    return tuple(
        range(min(axis.start for axis in axes), max(axis.stop for axis in axes)) for axes in zip(*boxes, strict=True)
    )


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
