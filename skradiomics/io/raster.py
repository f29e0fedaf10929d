"""What every reader returns: stored voxels and where they lie."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from skradiomics._lazy import lazy
from skradiomics._typing import Array
from skradiomics.acquisition import UNKNOWN, Acquisition
from skradiomics.boxes import Box, bounding_box, moved_box, slices
from skradiomics.errors import ScanError
from skradiomics.volume import LPS_TO_RAS, format_size

Spacing: TypeAlias = float | Sequence[float] | Array
"""A user's voxel size in mm: one for all axes, or one for each."""

REVERSED_AXES = [2, 1, 0, 3]
"""Indexes an affine's rows or columns, to go between (x, y, z) and (slice, row, column)."""
MAX_VOXELS = 2**31
MM_PER_UNIT = {
    **dict.fromkeys(["m", "meter", "meters", "metre", "metres"], 1000.0),
    **dict.fromkeys(["cm", "centimeter", "centimeters", "centimetre", "centimetres"], 10.0),
    **dict.fromkeys(["mm", "millimeter", "millimeters", "millimetre", "millimetres"], 1.0),
    **dict.fromkeys(["um", "µm", "micron", "microns", "micrometer", "micrometers", "micrometre"], 1e-3),
}
_SMALLEST_PICTURE = 16
_MAX_SHEAR_DEGREES = 0.1


class Provenance(NamedTuple):
    """Whose data a DICOM file holds. What a file does not say is empty."""

    patient: str = ""
    frame_of_reference: str = ""
    uids: frozenset[str] = frozenset()
    """Of an image's series and of its files."""

    def is_among(self, referenced: set[str]) -> bool | None:
        """Whether a mask's references lead to this image; None if either side has none."""
        referenced = referenced - {""}
        if not (self.uids and referenced):
            return None
        return not self.uids.isdisjoint(referenced)


@dataclass(frozen=True, eq=False)
class Raster:
    """An image or a mask as stored, ordered (slice, row, column).

    ``affine`` maps indices to RAS+ mm. ``placed`` is false where the source says nothing of the
    position in the patient, as with a bare array, and ``sized`` where 1 mm stands in for a voxel size.
    The voxels of a DICOM series may be decoded on demand, so take a box of them or call ``np.asarray``.
    """

    voxels: Array
    affine: Array
    placed: bool = True
    sized: bool = True
    provenance: Provenance = field(default_factory=Provenance)
    acquisition: Acquisition = UNKNOWN

    def without_size(self) -> "Raster":
        return replace(self, sized=False)

    @lazy
    def spacing(self) -> tuple[float, ...]:
        return tuple(np.linalg.norm(self.affine[:3, :3], axis=0).tolist())

    @lazy
    def digest(self) -> str:
        header = (self.voxels.shape, self.voxels.dtype.str, self.affine.tolist(), self.placed)
        digest = hashlib.sha256(repr(header).encode())
        digest.update(np.ascontiguousarray(self.voxels).data)
        return digest.hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        # Without the lazy values, so that using a scan does not change its hash.
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}


class Marked(NamedTuple):
    """A region on a mask's grid, as the voxels of its bounding box. An empty region's are none."""

    grid: Raster
    box: Box
    voxels: Array
    doubt: str = ""
    """What had to be taken for granted."""

    @classmethod
    def of(cls, grid: Raster, marked: Array | None = None, first_slice: int = 0) -> "Marked":
        """Crop booleans to their bounding box.

        By default they are the grid's own voxels. Others may cover only its slices from ``first_slice`` on.
        """
        marked = grid.voxels if marked is None else marked
        box = bounding_box(marked)
        return cls(grid, moved_box(box, (first_slice, 0, 0)), marked[slices(box)])


def check_size(shape: tuple[int, ...]) -> None:
    """Refuse a size that a header claims, before anything is allocated for it."""
    if min(shape, default=0) < 1:
        raise ScanError(f"Its size is {shape}, so it holds no voxels. Export it again.")
    if math.prod(map(int, shape)) > MAX_VOXELS:
        raise ScanError(
            f"Its header gives {format_size(shape)} voxels, above the limit of 2³¹. "
            "Crop the image, or export it again if the header is damaged."
        )


def make_raster(voxels: Array, affine: Array, placed: bool = True) -> Raster:
    """Check voxels ordered (slice, row, column, extra axes...) and their affine."""
    if voxels.dtype.kind not in "buif":
        raise ScanError(f"Its voxels are of type {voxels.dtype}. Convert them to real numbers.")
    _check_axes(affine)
    return Raster(drop_channels(voxels), affine, placed)


def make_unplaced(voxels: Array, spacing: Sequence[float] | None = None) -> Raster:
    """Make a raster without a position, oriented as SimpleITK orients an array."""
    sizes = (1, 1, 1) if spacing is None else spacing
    affine = LPS_TO_RAS @ np.diag([*sizes, 1.0])[REVERSED_AXES]
    raster = make_raster(voxels, affine, placed=False)
    return raster.without_size() if spacing is None else raster


def drop_channels(voxels: Array) -> Array:
    """Reduce voxels ordered (slice, row, column, extra axes...) to the one grey value that each has."""
    if voxels.ndim == 3:
        return voxels
    channels = voxels.reshape(*voxels.shape[:3], -1)
    if channels.shape[3] != 1 and not _is_grey(channels):
        raise ScanError(
            f"It has the shape {voxels.shape}: several time points, channels or colours. "
            "Save the one that you want as a 3D image."
        )
    return channels[..., 0]


def _is_grey(channels: Array) -> bool:
    """Whether the last axis holds equal red, green and blue, and at most an opacity that hides nothing."""
    if channels.shape[-1] not in (3, 4) or (channels[..., 3:] != 255).any():
        return False
    return bool((channels[..., 1:3] == channels[..., :1]).all())


def _check_axes(affine: Array) -> None:
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    if not (np.isfinite(affine).all() and (lengths > 1e-6).all() and (lengths < 1e6).all()):
        raise ScanError(
            f"Its geometry is not usable: the spacing is {lengths.tolist()} mm and the origin "
            f"{affine[:3, 3].tolist()}. Correct the header."
        )
    directions = affine[:3, :3] / lengths
    # The cosine between two axes is the sine of the angle by which they miss a right one.
    largest_cosine = np.abs(directions.T @ directions - np.eye(3)).max()
    shear = math.degrees(math.asin(min(1, largest_cosine)))
    if shear > _MAX_SHEAR_DEGREES:
        raise ScanError(
            f"Its axes are sheared by {shear:.2f}°, as after a tilted gantry or an affine registration. "
            "Resample it onto a rectangular grid."
        )


def from_array(
    array: npt.ArrayLike, spacing: Spacing | None = None, image_shape: tuple[int, ...] | None = None
) -> Raster:
    """Wrap a copy of an array. One that already has ``image_shape`` is that image's mask, and so no picture."""
    voxels = np.array(array, order="C")
    if voxels.dtype == bool:  # Pillow stores True as 255, where kernels count on 1.
        voxels = np.asarray(voxels.view(np.uint8) != 0)
    is_volume_with_channels = voxels.shape[3:] in ((1,), (3,))
    if voxels.ndim not in (1, 2, 3) and not is_volume_with_channels:
        raise ScanError(f"An array must be ordered (slice, row, column); got the shape {voxels.shape}.")
    check_size(voxels.shape)
    if voxels.shape != image_shape and _is_picture(voxels, spacing):
        voxels = drop_channels(voxels[np.newaxis])[0]
    n_axes = min(voxels.ndim, 3)
    sizes = None if spacing is None else voxel_sizes(spacing, n_axes)
    return make_unplaced(voxels.reshape((1,) * (3 - n_axes) + voxels.shape), sizes)


def _is_picture(voxels: Array, spacing: Spacing | None) -> bool:
    """Whether three axes are (row, column, colour), as picture libraries give them."""
    if voxels.ndim != 3 or voxels.shape[2] not in (3, 4) or voxels.dtype.kind not in "buif":
        return False
    if _is_grey(voxels):
        return bool(voxels[..., 0].min() < voxels[..., 0].max())  # A flat volume has equal columns too.
    has_three_sizes = spacing is not None and np.size(spacing) == 3
    return voxels.dtype == np.uint8 and min(voxels.shape[:2]) >= _SMALLEST_PICTURE and not has_three_sizes


def voxel_sizes(spacing: Spacing, n_axes: int) -> tuple[float, ...]:
    """Check a user's ``spacing`` for an image of so many axes, and return the sizes along slices, rows and columns."""
    sizes = np.asarray(spacing, dtype=float)
    if sizes.shape not in {(), (n_axes,), (3,)} or not (sizes > 0).all():
        raise ScanError(
            f"spacing must be {n_axes} positive sizes in mm, in the order of the array's axes; got {spacing!r}."
        )
    if sizes.ndim == 0:
        return (float(sizes),) * 3
    return (1.0,) * (3 - sizes.size) + tuple(sizes.tolist())
