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
    """The file itself, or the pictures directly in a folder."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in EXTENSIONS and not file.name.startswith(".")]


def read_pictures(path: Path, as_mask: bool = False) -> Raster:
    """Read a picture, the pages of a TIFF, or a folder of slices in the order of their numbers."""
    files = _in_order(picture_files(path))
    first = _read_file(files[0], as_mask)
    if len(files) == 1:
        return first
    check_size((len(files), *first.voxels.shape))
    planes = [first.voxels, *(_read_file(file, as_mask).voxels for file in files[1:])]
    shapes = {plane.shape for plane in planes}
    if shapes != {(1, *first.voxels.shape[1:])}:
        raise ScanError(f"Its files are not slices of one size: {sorted(shapes)}. Keep only the slices of one volume.")
    return replace(first, voxels=np.concatenate(planes), sized=False)


def are_slices(files: list[Path]) -> bool:
    """Whether pictures are named as one numbered series, though it may have a gap."""
    return len({tuple(re.split(r"\d+", file.name.lower())) for file in files}) == 1


def _in_order(files: list[Path]) -> list[Path]:
    """Slices whose names differ in one number, which leaves none out."""
    if len(files) == 1:
        return files
    numbers = [tuple(map(int, re.findall(r"\d+", file.name))) for file in files]
    varying = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    if not are_slices(files) or len(varying) != 1 or len(set(varying[0])) < len(files):
        raise ScanError(
            f"Its {len(files)} pictures, from {files[0].name} to {files[-1].name}, are not one numbered series. "
            "Keep in the folder only slices whose names differ in one number."
        )
    by_number = dict(sorted(zip(varying[0], files, strict=True)))
    steps = np.diff(list(by_number))
    if steps.max() > steps.min():
        before = list(by_number.values())[steps.argmax()]
        raise ScanError(f"A slice is missing after {before.name}. Export the whole series again.")
    return list(by_number.values())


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
    is_deep = any(str(tile[3]).endswith(";16B") for tile in getattr(picture, "tile", ()))
    if is_deep and len(picture.getbands()) > 1:  # Pillow would keep their upper 8 bits.
        raise ScanError(f"{file.name} has several channels of 16 bits. Save it with one grey channel.")
    if picture.getexif().get(_ORIENTATION, 1) not in (0, 1):
        raise ScanError(f"{file.name} {TURNED}")
    if picture.mode in ("L", "I", "I;16", "RGB") or (as_mask and _holds_labels(picture)):
        return np.asarray(picture)
    pixels = np.asarray(picture.convert("RGBA"))
    # What is transparent in a mask is not marked.
    return pixels[..., :3] * (pixels[..., 3:] > 0) if as_mask else pixels


def _holds_labels(picture: "Image") -> bool:
    """Labelling tools store each label with a colour to show it in. Optimisers number colours in any order."""
    if picture.mode != "P":
        return False
    is_blank = ~np.asarray(picture.convert("RGBA"))[..., :3].any(axis=2)
    return not np.asarray(picture)[is_blank].any()


def _physical_scale(file: Path) -> tuple[float, float, float] | None:
    """Of a PNG, from a chunk that Pillow passes over. A resolution for screen or print is none."""
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("PNGImageIO")
    reader.SetFileName(str(file))
    reader.ReadImageInformation()
    width, height = reader.GetSpacing()
    return None if width == height == 1 else (1, height, width)
