"""What every reader returns: stored voxels and where they lie."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skradiomics._compute import lazy
from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.volume import format_size

MAX_VOXELS = 2**31
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MAX_SHEAR_DEGREES = 0.1


@dataclass(frozen=True, eq=False)
class Raster:
    """An image or a mask as stored, ordered (slice, row, column).

    ``affine`` maps indices to RAS+ mm. ``placed`` is false where the source says nothing of the
    position in the patient, as with a bare array.
    """

    voxels: Array
    affine: Array
    placed: bool = True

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
        return {"voxels": self.voxels, "affine": self.affine, "placed": self.placed}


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
    if voxels.ndim > 3:
        channels = voxels.reshape(*voxels.shape[:3], -1)
        grey = channels.shape[3] == 3 and (channels == channels[..., :1]).all()
        if channels.shape[3] != 1 and not grey:
            raise ScanError(
                f"It has the shape {voxels.shape}: several time points, channels or colours. "
                "Save the one that you want as a 3D image."
            )
        voxels = channels[..., 0]
    _check_axes(affine)
    return Raster(voxels, affine, placed)


def _check_axes(affine: Array) -> None:
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    if not (np.isfinite(affine).all() and (lengths > 1e-6).all() and (lengths < 1e6).all()):
        raise ScanError(
            f"Its geometry is not usable: the spacing is {lengths.tolist()} mm and the origin "
            f"{affine[:3, 3].tolist()}. Correct the header."
        )
    directions = affine[:3, :3] / lengths
    shear = math.degrees(math.asin(min(1, np.abs(directions.T @ directions - np.eye(3)).max())))
    if shear > _MAX_SHEAR_DEGREES:
        raise ScanError(
            f"Its axes are sheared by {shear:.2f}°, as after a tilted gantry or an affine registration. "
            "Resample it onto a rectangular grid."
        )


def from_array(array: Any, spacing: Any = None) -> Raster:
    """Wrap a copy of an array of up to three axes."""
    voxels = np.array(array, order="C")
    if voxels.dtype == bool:  # Pillow stores True as 255, where kernels count on 1.
        voxels = np.asarray(voxels.view(np.uint8) != 0)
    if not 1 <= voxels.ndim <= 3 and voxels.shape[3:] != (1,):
        raise ScanError(f"An array must be ordered (slice, row, column); got the shape {voxels.shape}.")
    check_size(voxels.shape)
    n_axes = min(voxels.ndim, 3)
    sizes = np.asarray(1 if spacing is None else spacing, dtype=float)
    if sizes.shape not in {(), (n_axes,), (3,)} or not (sizes > 0).all():
        raise ScanError(
            f"spacing must be {n_axes} positive sizes in mm, in the order of the array's axes; got {spacing!r}."
        )
    diagonal = np.ones(4)
    diagonal[3 - (sizes.size if sizes.ndim else 3) : 3] = sizes
    affine = LPS_TO_RAS @ np.diag(diagonal)[[2, 1, 0, 3]]  # As SimpleITK orients an array.
    return make_raster(voxels.reshape((1,) * (3 - n_axes) + voxels.shape), affine, placed=False)
