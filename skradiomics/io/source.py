"""Where a scan's voxels come from, and how they become a Volume."""

import hashlib
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.acquisition import Acquisition
from skradiomics.boxes import Box, Lattice, overlap, relative_box, slices, whole_box, without_gaps
from skradiomics.errors import ScanError
from skradiomics.io import itk, nifti, pictures
from skradiomics.io.alignment import align
from skradiomics.io.formats import acquisition_of, file_digest, read_image, read_mask, reading
from skradiomics.io.raster import Marked, Raster, Spacing, from_array, voxel_sizes
from skradiomics.io.segments import Label, LabelLike, LabelMap, is_label_map, normalize_label, select_region
from skradiomics.io.sharing import once
from skradiomics.volume import Volume, format_size, moved_affine

Stored: TypeAlias = Path | Raster
_HAS_A_SIZE = "spacing is for arrays, and for files without a voxel size. This image has one: leave it out."
_NO_SIZE = "The file has no voxel size, so it is taken as 1 mm. Give it with spacing=, or in a column 'spacing'."


class VoxelSize(NamedTuple):
    """The size that a user gives for the voxels of a file."""

    sizes: float | tuple[float, ...]
    is_fallback: bool = False
    """Whether it gives way to a header, as a table's column does where only some files lack one."""


class Loaded(NamedTuple):
    """An image in its storage type, with the region on its grid."""

    image: Raster
    box: Box
    """The region's bounding box."""
    region: Array
    """Its voxels in that box."""
    alignment: str
    """What was done to bring the mask onto that grid."""
    flags: tuple[str, ...] = ()
    """What is worth a look, though it need not be wrong."""

    def mask(self, box: Lattice) -> Array:
        """Lay the region out in a box that holds all of it."""
        if box == self.box:
            return np.ascontiguousarray(self.region)
        mask = np.zeros(tuple(map(len, box)), dtype=bool)
        # Where the box has gaps, the region's own box holds planes that it does not.
        common = overlap(box, self.box)
        mask[slices(relative_box(common, box))] = self.region[slices(relative_box(common, self.box))]
        return mask

    def cut(self, box: Lattice) -> Volume:
        """Cut out a box that holds the whole region.

        It may share its memory with the scan, so no step writes to its input.
        """
        window = slices(box)
        image = np.require(self.image.voxels[window], np.float64, ["C_CONTIGUOUS", "WRITEABLE", "ALIGNED"])
        if self.image.voxels.dtype.kind == "f" and not math.isfinite(_total(image.reshape(-1))):
            image = self._filled()[window].astype(np.float64, order="C")
        mask = self.mask(box)
        affine = moved_affine(self.image.affine, [axis.start for axis in without_gaps(box)])
        return Volume(image, mask, self.image.spacing, affine, shape_mask=mask, acquisition=self.image.acquisition)

    def _filled(self) -> Array:
        """Replace each NaN or infinity outside the region by the nearest finite voxel."""
        from scipy import ndimage

        voxels = np.asarray(self.image.voxels)
        missing = ~np.isfinite(voxels)
        if n_inside := np.count_nonzero(missing[slices(self.box)] & self.region):
            raise ScanError(
                f"The image is NaN or infinite in {n_inside:,} of the region's voxels. "
                "Repair the image or leave those voxels out of the mask."
            )
        nearest = ndimage.distance_transform_edt(
            missing, self.image.spacing, return_distances=False, return_indices=True
        )
        return voxels[tuple(nearest)]


@dataclass(frozen=True)
class Source:
    """An image, its mask and the label, with the patient and column that errors should name."""

    image: Stored
    mask: Stored | None
    label: Label
    patient: str | None = None
    column: str | None = None
    change: Callable[[Loaded], Loaded] | None = None
    """Alters what was read. Its ``repr`` holds all that decides its result."""
    voxel_size: VoxelSize | None = None
    person: tuple[str, ...] = ()
    """The IDs by which its table says whose it is, where those do not name the rows. Evaluations group by them."""
    is_presumed_image: bool = False
    """Whether its column was taken for images only because nothing said that it holds masks."""
    keeps_units: bool = False
    """Whether a PET stays in its stored units unless a step converts it."""
    weight: float | None = None
    """The patient's, in kg, for a PET that lacks it."""

    @classmethod
    def of(cls, image: Any, mask: Any, label: LabelLike, spacing: Spacing | None) -> "Source":
        """Accept paths, arrays, SimpleITK images and nibabel images."""
        if label is not None and mask is None:
            raise ValueError("label picks a region out of a mask. Call Scan(image, mask, label=...).")
        stored = _store(image, spacing)
        voxel_size = None
        if spacing is not None and not _is_array(image):
            if not isinstance(stored, Path) or stored.name.lower().endswith(nifti.SINGLE_EXTENSIONS):
                raise ValueError(_HAS_A_SIZE)
            voxel_sizes(spacing, n_axes=2)  # Refuses what is no size.
            sizes = np.asarray(spacing, dtype=float)
            voxel_size = VoxelSize(tuple(sizes.tolist()) if sizes.ndim else float(sizes))
        image_shape = stored.voxels.shape if isinstance(stored, Raster) else None
        stored_mask = None if mask is None else _store(mask, spacing=None, image_shape=image_shape)
        return cls(stored, stored_mask, normalize_label(label), voxel_size=voxel_size)

    def named(self, patient: str, column: str | None) -> "Source":
        """Return a copy whose errors name this patient and column."""
        # It is made for every scan, and dataclasses.replace is much slower.
        fields: dict[str, Any] = {**self.__dict__, "patient": patient, "column": column}
        return Source(**fields)

    def digest(self) -> str | None:
        """Hash the present content of the image and the mask, and how they are read; None if a file cannot be read."""
        try:
            image = _digest(self.image)
            mask = None if self.mask is None else _digest(self.mask)
        except ScanError:
            return None
        options = (self.label, self.change, self.voxel_size, self.is_presumed_image, self.keeps_units, self.weight)
        key = ((image, mask), *options)
        return hashlib.sha256(repr(key).encode()).hexdigest()

    @property
    def files(self) -> list[Stored | None]:
        return [self.image, self.mask]

    def stored_bytes(self) -> int:
        """The size of the image as stored, as a guess at the work in it; 0 for a folder or a missing file."""
        if isinstance(self.image, Path):
            return self.image.stat().st_size if os.path.isfile(self.image) else 0  # noqa: PTH113 (Path's can raise)
        return self.image.voxels.nbytes

    def load(self, image: Raster | None = None) -> Loaded:
        """Read the image, unless the caller has, and bring the region onto its grid."""
        loaded = self._with_region(image or self.read_image())
        return self.change(loaded) if self.change else loaded

    def read_image(self) -> Raster:
        """Read the image alone, as stored."""
        image = once(read_image, self.image) if isinstance(self.image, Path) else self.image
        uptake = image.acquisition.uptake
        if self.weight and uptake:  # The table's weight is the user's way to correct a header.
            acquisition = image.acquisition._replace(uptake=uptake._replace(weight=self.weight))
            return replace(image, acquisition=acquisition)
        return image

    def acquisition(self) -> Acquisition:
        """Read how the image was acquired, without its voxels, and so without what SUV needs."""
        return once(acquisition_of, self.image) if isinstance(self.image, Path) else self.image.acquisition

    def _with_region(self, image: Raster) -> Loaded:
        if self.is_presumed_image and self.image != self.mask and is_label_map(image.voxels):
            raise ScanError(
                "The image holds only a few labels, so it is a mask. Name the columns of images with --image or "
                "load_cohort(images=...), and that of masks with --mask or masks=."
            )
        flags: list[str] = []
        if self.mask is None:
            shape = image.voxels.shape
            region = Marked(image, whole_box(shape), np.ones(shape, dtype=bool))
            alignment = "no mask"
        else:
            with reading(self.mask, "the mask"):
                mask = once(read_mask, self.mask) if isinstance(self.mask, Path) else LabelMap(self.mask)
                selected, flags = select_region(mask, self.label, image)
            region, alignment = align(selected, image)
        if isinstance(self.image, Path):
            image = self._with_voxel_size(image, self.image)
            if not image.sized:
                flags.append(_NO_SIZE)
        return Loaded(image, region.box, region.voxels, alignment, tuple(flags))

    def _with_voxel_size(self, image: Raster, path: Path) -> Raster:
        """Give the user's voxel size to an image that has none of its own."""
        if self.voxel_size is None:
            return image
        # A picture's own resolution may be that of a printer, so it always gives way.
        is_picture = path.suffix.lower() in pictures.EXTENSIONS or (path.is_dir() and not image.placed)
        if image.sized and not is_picture:
            if self.voxel_size.is_fallback:
                return image
            raise ScanError(_HAS_A_SIZE)
        sizes = voxel_sizes(self.voxel_size.sizes, n_axes=2 if len(image.voxels) == 1 else 3)
        affine = moved_affine(image.affine, (0, 0, 0), np.divide(sizes, image.spacing))
        return replace(image, affine=affine, sized=True)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Put the patient, the column and the files in front of any :class:`ScanError`."""
        try:
            yield
        except MemoryError as error:
            problem = "There is not enough memory for it. Use fewer jobs or a coarser spacing."
            raise ScanError(self.explain(problem)) from error
        except ScanError as error:
            raise ScanError(self.explain(str(error))) from error.__cause__

    def explain(self, problem: str) -> str:
        who = "Scan" if self.patient is None else f"Patient {self.patient}"
        column = "" if self.column is None else f", column {self.column!r}"
        return f"{who}{column} ({self}): {problem}"

    def __str__(self) -> str:
        parts = {"image": self.image, "mask": self.mask}
        return ", ".join(f"{role} {_describe(part)}" for role, part in parts.items() if part is not None)

    def __getstate__(self) -> dict[str, Any]:
        # The digest makes joblib's hash, and so Pipeline(memory=...), follow edits to the files.
        return {**self.__dict__, "content": self.digest()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in state.items() if name != "content"})


@kernel(any_order=True)
def _total(values: Array) -> float:
    """Sum the values. The sum is not finite if any of them is not, which takes one pass and no array of flags."""
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


def _is_array(value: object) -> bool:
    """Whether it is neither a path nor an image of SimpleITK or nibabel, which are told without importing those."""
    return not (isinstance(value, str | os.PathLike) or hasattr(value, "GetSpacing") or hasattr(value, "dataobj"))


def _store(value: Any, spacing: Spacing | None, image_shape: tuple[int, ...] | None = None) -> Stored:
    """Turn what a user gives into an absolute path, or into a raster with its own copy of the voxels."""
    if _is_array(value):
        return from_array(value, spacing, image_shape)
    if isinstance(value, str | os.PathLike):
        return Path(value).expanduser().absolute()
    if hasattr(value, "GetSpacing"):
        return itk.from_simpleitk(value)
    raster = nifti.from_nibabel(value)
    return replace(raster, voxels=raster.voxels.copy())


def _digest(stored: Stored) -> str:
    return once(file_digest, stored) if isinstance(stored, Path) else stored.digest


def _describe(stored: Stored) -> str:
    return str(stored) if isinstance(stored, Path) else f"of {format_size(stored.voxels.shape)} voxels"
