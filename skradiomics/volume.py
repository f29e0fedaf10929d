"""Voxels with their geometry."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from skradiomics._lazy import lazy
from skradiomics._typing import Array, FilePath
from skradiomics.acquisition import UNKNOWN, Acquisition
from skradiomics.boxes import Lattice, indices, slices, whole_box, without_gaps
from skradiomics.errors import ScanError

T = TypeVar("T")
UNBOUNDED = (-math.inf, math.inf)
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""Between DICOM's and ITK's patient coordinates and NIfTI's, either way."""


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
    acquisition : Acquisition
        What the header says of the modality, the units and the scanner.
    """

    image: Array
    mask: Array
    spacing: tuple[float, ...]
    affine: Array
    shape_mask: Array
    levels: Array | None = None
    n_levels: int | None = None
    intensity_range: tuple[float, float] = UNBOUNDED
    acquisition: Acquisition = UNKNOWN
    _lattice: Lattice | None = None
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @lazy
    def values(self) -> Array:
        """The region's intensities, in the order of its voxels."""
        return self.image[self.mask]

    @lazy
    def intensities(self) -> Array:
        """The region's intensities, in ascending order."""
        return np.sort(self.values)

    @lazy
    def extremes(self) -> tuple[float, float]:
        """The region's lowest and highest intensity."""
        low = float(np.minimum.reduce(self.values))
        high = float(np.maximum.reduce(self.values))
        if not math.isfinite(high - low):
            raise ScanError("Its intensities have outgrown the range of floating-point numbers. Scale the image down.")
        return low, high

    def with_levels(self, levels: Array, n_levels: int) -> "Volume":
        """This volume, quantized."""
        return Volume(
            image=self.image,
            mask=self.mask,
            spacing=self.spacing,
            affine=self.affine,
            shape_mask=self.shape_mask,
            levels=levels,
            n_levels=n_levels,
            intensity_range=self.intensity_range,
            acquisition=self.acquisition,
        )

    def closed_from(self, lattice: Lattice) -> "Volume":
        """This volume, noting that it is a box with gaps that were closed."""
        return replace(self, _lattice=lattice)

    def positions(self) -> list[Array] | None:
        """For each axis, where the planes lay before gaps were closed; None if there were none."""
        return None if self._lattice is None else list(map(indices, self._lattice))

    def derive(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return ``function(self, *arguments)``, computed once for all the variants that need it."""
        key = (function, *arguments)
        if key not in self._derived:
            self._derived[key] = function(self, *arguments)
        return self._derived[key]

    def crop(self, box: Lattice) -> "Volume":
        """Return the part inside ``box``, at the same place in the patient."""
        if box == whole_box(self.image.shape):
            return self
        window = slices(box)
        mask = np.ascontiguousarray(self.mask[window])
        return Volume(
            image=np.ascontiguousarray(self.image[window]),
            mask=mask,
            spacing=self.spacing,
            affine=moved_affine(self.affine, [axis.start for axis in without_gaps(box)]),
            shape_mask=mask if self.shape_mask is self.mask else np.ascontiguousarray(self.shape_mask[window]),
            levels=None if self.levels is None else np.ascontiguousarray(self.levels[window]),
            n_levels=self.n_levels,
            intensity_range=self.intensity_range,
            acquisition=self.acquisition,
        )

    def save(self, path: FilePath) -> None:
        """Write the image with its place in the patient, so that a viewer lays it over the scan.

        Parameters
        ----------
        path : path
            A ``.nii.gz``, ``.nii`` or ``.nrrd`` file. Programs built on ITK read a NIfTI file's NaN as 0.
        """
        import SimpleITK

        path = Path(path).expanduser()
        if not path.name.endswith((".nii.gz", ".nii", ".nrrd")) or not path.parent.is_dir():
            raise ValueError(f"Cannot write {path}: give a .nii.gz, .nii or .nrrd file in a folder that exists.")
        lps = LPS_TO_RAS @ self.affine
        axes = lps[:3, 2::-1]  # ITK lists the columns' axis first.
        spacing = np.linalg.norm(axes, axis=0)
        image = SimpleITK.GetImageFromArray(self.image, isVector=False)
        image.SetOrigin(lps[:3, 3].tolist())
        image.SetSpacing(spacing.tolist())
        image.SetDirection((axes / spacing).ravel().tolist())
        SimpleITK.WriteImage(image, path, useCompression=True, compressionLevel=1)

    def __repr__(self) -> str:
        levels = "" if self.n_levels is None else f", {self.n_levels} levels"
        return (
            f"Volume({format_size(self.image.shape)} voxels of {format_size(self.spacing)} mm, "
            f"{np.count_nonzero(self.mask):,} in the region{levels})"
        )


def rounding_tolerance(low: Any, high: Any) -> Any:
    """How far apart rounding may leave equal values in a range, so that it never decides a level. Arrays work too."""
    return 1e-10 * (high - low) + 1e-13 * np.maximum(-low, high) + 1e-300


def format_size(lengths: Iterable[float]) -> str:
    """Write lengths as ``3 × 0.977 × 0.977``."""
    return " × ".join(f"{length:.3g}" if length % 1 else f"{length:,.0f}" for length in lengths)


def moved_affine(affine: Array, start: Iterable[float], step: Iterable[float] = (1, 1, 1)) -> Array:
    """The affine of a grid whose voxel ``i`` lies at index ``start + i * step`` of this one."""
    z, y, x = start
    dz, dy, dx = step
    return affine.dot(np.array([[dz, 0, 0, z], [0, dy, 0, y], [0, 0, dx, x], [0, 0, 0, 1]], dtype=float))


def anatomical_order(voxels: Array, affine: Array) -> tuple[Array, Array]:
    """A view whose axes run as nearly as they can to the right, the front and the top, with its spacing."""
    from nibabel.orientations import apply_orientation, io_orientation

    orientation = io_orientation(affine)
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    old_axes = orientation[:, 0].argsort()
    return apply_orientation(voxels, orientation), spacing[old_axes]
