"""PNG, TIFF, JPEG and BMP files, and folders of numbered slices. None has a position in the patient."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.raster import Raster, check_size, make_unplaced
from skradiomics.io.tiff import TURNED, read_tiff

if TYPE_CHECKING:
    from PIL.Image import Image

EXTENSIONS = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp")
_ORIENTATION = 274
"""The number of that EXIF tag."""


def picture_files(path: Path) -> list[Path]:
    """List the file itself, or the pictures directly in a folder."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in EXTENSIONS and not file.name.startswith(".")]


def read_pictures(path: Path, as_mask: bool = False) -> Raster:
    """Read a picture, the pages of a TIFF, or a folder of slices in the order of their numbers."""
    files = _in_order(picture_files(path))
    first = _read_file(files[0], as_mask)
    if len(files) == 1:
        return first
    check_size((len(files), *first.voxels.shape))
    planes = [first.voxels] + [_read_file(file, as_mask).voxels for file in files[1:]]
    shapes = {plane.shape for plane in planes}
    if shapes != {(1, *first.voxels.shape[1:])}:
        raise ScanError(f"Its files are not slices of one size: {sorted(shapes)}. Keep only the slices of one volume.")
    return replace(first, voxels=np.concatenate(planes), sized=False)


def are_slices(files: list[Path]) -> bool:
    """Whether pictures are named as one numbered series, though it may have a gap."""
    without_numbers = {tuple(re.split(r"\d+", file.name.lower())) for file in files}
    return len(without_numbers) == 1


def _in_order(files: list[Path]) -> list[Path]:
    """Sort slices by the one number in which their names differ, and refuse a series with a gap."""
    if len(files) == 1:
        return files
    numbers = _slice_numbers(files)
    if numbers is None:
        raise ScanError(
            f"Its {len(files)} pictures, from {files[0].name} to {files[-1].name}, are not one numbered series. "
            "Keep in the folder only slices whose names differ in one number."
        )
    ordered = [file for _, file in sorted(zip(numbers, files, strict=True))]
    steps = np.diff(sorted(numbers))
    if steps.max() > steps.min():
        raise ScanError(f"A slice is missing after {ordered[steps.argmax()].name}. Export the whole series again.")
    return ordered


def _slice_numbers(files: list[Path]) -> list[int] | None:
    """Find the number that tells each file from all others; None unless their names differ in just that."""
    if not are_slices(files):
        return None
    numbers = [[int(digits) for digits in re.findall(r"\d+", file.name)] for file in files]
    varying = [at for at, first in enumerate(numbers[0]) if any(own[at] != first for own in numbers)]
    if len(varying) != 1:
        return None
    slice_numbers = [own[varying[0]] for own in numbers]
    return slice_numbers if len(set(slice_numbers)) == len(files) else None


def _read_file(file: Path, as_mask: bool) -> Raster:
    from PIL import Image

    if not file.stat().st_size:
        raise ScanError(f"{file.name} is empty, as a truncated copy can be. Export it again.")
    if file.suffix.lower() in (".tif", ".tiff"):  # Pillow misreads signed bytes and compressed big-endian pixels.
        return read_tiff(file, as_mask)
    try:
        picture = Image.open(file, formats=["PNG", "JPEG", "BMP"])
    except Image.DecompressionBombError as error:
        raise ScanError(f"{file.name} is too large for a picture ({error}) Crop it.") from None
    with picture:
        spacing = _physical_scale(file) if picture.format == "PNG" else None
        raster = make_unplaced(_pixels(picture, file, as_mask)[np.newaxis], spacing)
        if as_mask and picture.format == "JPEG" and len(np.unique(raster.voxels)) > 2:
            raise ScanError("It is a JPEG, whose compression has blurred its labels. Export the mask as PNG.")
    return raster


def _pixels(picture: "Image", file: Path, as_mask: bool) -> Array:
    raw_modes = [str(raw_mode) for _, _, _, raw_mode in getattr(picture, "tile", ())]
    is_deep = any(raw_mode.endswith(";16B") for raw_mode in raw_modes)
    if is_deep and len(picture.getbands()) > 1:  # Pillow would keep their upper 8 bits.
        raise ScanError(f"{file.name} has several channels of 16 bits. Save it with one grey channel.")
    if picture.getexif().get(_ORIENTATION, 1) not in (0, 1):
        raise ScanError(f"{file.name} {TURNED}")
    if picture.mode in ("L", "I", "I;16", "RGB") or (as_mask and _holds_labels(picture)):
        return np.asarray(picture)
    pixels = np.asarray(picture.convert("RGBA"))
    if not as_mask:
        return pixels
    colors, opacity = pixels[..., :3], pixels[..., 3:]
    return colors * (opacity > 0)  # What is transparent in a mask is not marked.


def _holds_labels(picture: "Image") -> bool:
    """Whether the numbers of a palette's colours are labels, as they are taken to be if only 0 is black.

    Labelling tools store each label with a colour to show it in. Optimisers number colours in any order.
    """
    if picture.mode != "P":
        return False
    is_blank = ~np.asarray(picture.convert("RGBA"))[..., :3].any(axis=2)
    return not np.asarray(picture)[is_blank].any()


def _physical_scale(file: Path) -> tuple[float, float, float] | None:
    """Read a PNG's pixel size, from a chunk that Pillow passes over. A resolution for screen or print is none."""
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("PNGImageIO")
    reader.SetFileName(str(file))
    reader.ReadImageInformation()
    width, height = reader.GetSpacing()
    if (width, height) == (1, 1):
        return None
    return 1, height, width
