"""PNG, TIFF, JPEG and BMP files, and folders of numbered slices. None has a position in the patient."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.raster import MM_PER_UNIT, Raster, check_size, drop_channels, make_unplaced

if TYPE_CHECKING:
    from PIL.Image import Image

EXTENSIONS = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp")
_ORIENTATION, _DESCRIPTION = 274, 270
_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = 282, 283, 296
_INCH, _CENTIMETER = 2, 3


def picture_files(path: Path) -> list[Path]:
    """The file itself, or the pictures directly in a folder."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in EXTENSIONS and not file.name.startswith(".")]


def read_pictures(path: Path, as_mask: bool = False) -> Raster:
    """Read a picture, the pages of a TIFF, or a folder of slices in the order of their numbers."""
    files = _in_order(picture_files(path))
    planes: list[Array] = []
    for file in files:
        with _open(file) as picture:
            if re.search(r"^(channels|frames)=", str(getattr(picture, "tag_v2", {}).get(_DESCRIPTION)), re.MULTILINE):
                raise ScanError("ImageJ saved it with several channels or time points. Save the one that you want.")
            n_pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
            check_size((len(files) * n_pages, picture.height, picture.width))
            if not planes:
                spacing, is_complete = _stated_spacing(picture, file)
            for page in range(n_pages):
                picture.seek(page)
                planes.append(_grey_pixels(picture, file, as_mask))
    if len(shapes := {plane.shape for plane in planes}) > 1:
        raise ScanError(f"Its slices differ in size: {sorted(shapes)}. Keep only the slices of one volume.")
    raster = make_unplaced(np.stack(planes), spacing)
    return raster if is_complete or len(planes) == 1 else raster.without_size()


def _in_order(files: list[Path]) -> list[Path]:
    """Slices whose names differ in one number, which leaves none out."""
    if len(files) == 1:
        return files
    words = {tuple(re.split(r"\d+", file.name.lower())) for file in files}
    numbers = [tuple(map(int, re.findall(r"\d+", file.name))) for file in files]
    varying = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    if len(words) > 1 or len(varying) != 1 or len(set(varying[0])) < len(files):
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


def _open(file: Path) -> "Image":
    from PIL import Image, UnidentifiedImageError

    if not file.stat().st_size:
        raise ScanError(f"{file.name} is empty, as a truncated copy can be. Export it again.")
    try:
        return Image.open(file, formats=["PNG", "TIFF", "JPEG", "BMP"])
    except UnidentifiedImageError:
        raise ScanError(
            f"{file.name} is not a picture of a supported kind: 8 or 16 bits, or for TIFF up to 32. "
            "Save it as one, or as NIfTI."
        ) from None
    except Image.DecompressionBombError as error:
        raise ScanError(f"{file.name} is too large for a picture ({error}) Crop it.") from None


def _grey_pixels(picture: "Image", file: Path, as_mask: bool) -> Array:
    is_deep = any("16" in str(tile[3]).split(",")[0] for tile in getattr(picture, "tile", ()))
    if is_deep and len(picture.getbands()) > 1:  # Pillow would keep their upper 8 bits.
        raise ScanError(f"{file.name} has several channels of 16 bits. Save it with one grey channel.")
    if picture.getexif().get(_ORIENTATION, 1) not in (0, 1):
        raise ScanError(
            f"{file.name} has a tag that turns or mirrors it, which only some programs heed, so a mask may not fit it. "
            "Save it again as PNG, the way up that the mask was drawn."
        )
    if picture.mode == "P" and as_mask:  # Labelling tools store the label, and a colour to show it in.
        return np.asarray(picture)
    if picture.mode in ("P", "PA", "CMYK", "YCbCr"):
        picture = picture.convert("RGBA")
    pixels = np.asarray(picture.convert("L") if picture.mode == "1" else picture)
    if picture.mode == "LA":
        pixels = pixels[..., [0, 0, 0, 1]]
    pixels = drop_channels(pixels[np.newaxis])[0]
    if as_mask and picture.format == "JPEG" and len(np.unique(pixels)) > 2:
        raise ScanError("It is a JPEG, whose compression has blurred its labels. Export the mask as PNG.")
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _stated_spacing(picture: "Image", file: Path) -> tuple[tuple[float, float, float] | None, bool]:
    """The voxel size, and whether that includes the slices' spacing. A resolution for screen or print is none."""
    if picture.format == "PNG":
        import SimpleITK

        reader = SimpleITK.ImageFileReader()  # Pillow passes over the chunk that holds a physical scale.
        reader.SetImageIO("PNGImageIO")
        reader.SetFileName(str(file))
        reader.ReadImageInformation()
        width, height = reader.GetSpacing()
        return (None if width == height == 1 else (1, height, width)), False

    tags = getattr(picture, "tag_v2", {})
    across, down = float(tags.get(_X_RESOLUTION, 0)), float(tags.get(_Y_RESOLUTION, 0))
    if not (across > 0 and down > 0):
        return None, False
    imagej = dict(re.findall(r"^(unit|spacing)=(.+)$", str(tags.get(_DESCRIPTION, "")), re.MULTILINE))
    if mm := MM_PER_UNIT.get(imagej.get("unit", "none").replace("\\u00B5", "µ")):
        return (mm * float(imagej.get("spacing", 1 / mm)), mm / down, mm / across), "spacing" in imagej
    mm = {_INCH: 25.4, _CENTIMETER: 10}.get(tags.get(_RESOLUTION_UNIT, _INCH))
    if mm is None:
        return None, False
    dots_per_inch = across * 25.4 / mm
    is_for_print = across == down and abs(dots_per_inch - round(dots_per_inch)) < 0.02
    return (None if is_for_print else (1, mm / down, mm / across)), False
