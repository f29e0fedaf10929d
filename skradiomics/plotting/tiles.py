"""A small picture of a region in three planes, drawn straight from the arrays, since a figure takes far longer."""

import base64
import io

import numpy as np
from PIL import Image, ImageColor

from skradiomics._typing import Array
from skradiomics.plotting.planes import OUTLINE, PLANES, choose_window, middle_of, upright
from skradiomics.volume import Volume, anatomical_order

SIDE = 160
"""Of each plane's picture, in pixels."""
_BEYOND_THE_SCAN = (38, 44, 66)


def field_of_view(region_mm: Array) -> float:
    """A tile's width in mm: enough around the region to see whether it lies on the lesion."""
    return float(max(1.25 * region_mm.max(), region_mm.max() + 30))


def draw_tile(volume: Volume, field: float) -> str:
    """Draw a square of ``field`` mm around the region in each plane, at its true aspect. Returns a data URL."""
    image, spacing = anatomical_order(volume.image, volume.affine)
    mask = upright(volume.mask, volume)
    through = middle_of(mask, spacing)
    black, white = choose_window(volume)
    contrast = white - black if white != black else 1
    panels = []
    for plane in PLANES:
        pixel_width, pixel_height = np.delete(spacing, plane.axis)
        region = plane.cut(mask, through)
        region_rows, region_columns = region.nonzero()
        rows = _sampled_pixels(region_rows, pixel_height, field)
        columns = _sampled_pixels(region_columns, pixel_width, field)
        n_rows, n_columns = region.shape
        is_scanned = np.outer((rows >= 0) & (rows < n_rows), (columns >= 0) & (columns < n_columns))
        square = np.ix_(rows.clip(0, n_rows - 1), columns.clip(0, n_columns - 1))

        gray = np.clip((plane.cut(image, through)[square] - black) / contrast, 0, 1)
        panel = np.repeat((255 * gray).astype(np.uint8)[..., None], 3, axis=2)
        panel[~is_scanned] = _BEYOND_THE_SCAN
        panel[_border(region[square] & is_scanned)] = ImageColor.getrgb(OUTLINE)
        panel[:, -1] = 255  # A white line between the planes.
        panels.append(panel[::-1])  # A JPEG's first row is its top.
    stream = io.BytesIO()
    Image.fromarray(np.hstack(panels)).save(stream, "JPEG", quality=72, subsampling=0, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()


def _sampled_pixels(of_region: Array, pixel_mm: float, field: float) -> Array:
    """Along one axis, the scan's pixel under each of the tile's, with the region in the middle."""
    middle = (of_region.min() + of_region.max() + 1) / 2
    offsets_mm = (np.arange(SIDE) + 0.5 - SIDE / 2) * field / SIDE
    return np.floor(middle + offsets_mm / pixel_mm).astype(int)


def _border(region: Array) -> Array:
    """The pixels just outside a region, so that none of a small region is hidden."""
    wide = np.pad(region, 1)
    return (wide[2:, 1:-1] | wide[:-2, 1:-1] | wide[1:-1, 2:] | wide[1:-1, :-2]) & ~region
