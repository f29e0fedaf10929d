"""TIFF files, whose pages are slices."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skradiomics.errors import ScanError
from skradiomics.io.raster import MM_PER_UNIT, Raster, check_size, make_unplaced

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

_MM_PER_INCH = 25.4
_MM_PER_RESOLUTION_UNIT = {2: _MM_PER_INCH, 3: 10.0}
_UNNAMED_OR_SLICES = "ZIQ"
"""tifffile's letters for an axis that can be the slices: depth, a sequence of pages, and unknown."""
TURNED = (
    "has a tag that turns or mirrors it, which only some programs heed, so a mask may not fit it. "
    "Save it again as PNG, the way up that the mask was drawn."
)


class _StatedSize(NamedTuple):
    spacing: tuple[float, float, float] | None = None
    includes_slices: bool = False
    """Whether the distance between the slices is stated too."""


def read_tiff(path: Path, as_mask: bool) -> Raster:
    """Read the stored values. A palette holds a mask's labels, and is refused in an image."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        is_written_by_page = sum(other.shape == series.shape for other in tiff.series) > 1
        if is_written_by_page:
            shape = (len(tiff.pages), *page.shape)
            axes = "I" + page.axes
        else:
            shape = series.shape
            axes = series.axes
        outer = [axis for axis, length in zip(axes, shape, strict=True) if axis not in "YXS" and length > 1]
        if len(outer) > 1 or any(axis not in _UNNAMED_OR_SLICES for axis in outer):
            raise ScanError(f"It has the axes {axes}: several time points or channels. Save the one that you want.")
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not as_mask:
            raise ScanError("It is a palette colour image, whose values only number its colours. Export it in grey.")
        if page.tags.valueof("Orientation", 1) not in (0, 1):
            raise ScanError(f"{path.name} {TURNED}")
        check_size(shape)
        _check_complete(tiff, n_slices=math.prod(shape) // page.size)
        pixels = tiff.asarray(key=slice(None)) if is_written_by_page else series.asarray()
        # "S" is the axis of a pixel's samples, such as its colours.
        pixels = np.moveaxis(pixels, axes.index("S"), -1) if "S" in axes else pixels[..., np.newaxis]
        size = _stated_size(tiff, page)
    raster = make_unplaced(pixels.reshape(-1, *pixels.shape[-3:]), size.spacing)
    return raster if size.includes_slices or len(raster.voxels) == 1 else raster.without_size()


def _check_complete(tiff: "TiffFile", n_slices: int) -> None:
    """Refuse a file that is cut short, of which tifffile only logs the fact and returns the pages that are left."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    ends_properly = tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    are_pages_whole = all(page.dataoffsets for page in tiff.pages)
    if not (ends_properly and are_pages_whole) or n_slices < (tiff.imagej_metadata or {}).get("images", 1):
        raise ScanError("It is truncated: some of its pages are missing. Copy or export it again.")


def _stated_size(tiff: "TiffFile", page: "TiffPage") -> _StatedSize:
    """Read the voxel size from ImageJ's description, else from the resolution. One for screen or print is none."""
    across, down = page.resolution
    if not (across > 0 and down > 0):
        return _StatedSize()
    imagej = tiff.imagej_metadata or {}
    imagej_unit = str(imagej.get("unit")).replace("\\u00B5", "µ")
    if mm := MM_PER_UNIT.get(imagej_unit):
        between_slices = mm * float(imagej.get("spacing", 1 / mm))
        return _StatedSize((between_slices, mm / down, mm / across), includes_slices="spacing" in imagej)
    mm = _MM_PER_RESOLUTION_UNIT.get(page.resolutionunit)
    if mm is None:
        return _StatedSize()
    dots_per_inch = across * _MM_PER_INCH / mm
    is_for_print = across == down and abs(dots_per_inch - round(dots_per_inch)) < 0.02
    if is_for_print:
        return _StatedSize()
    return _StatedSize((1, mm / down, mm / across))
