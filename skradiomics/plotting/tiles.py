"""A small picture of a region in three planes, drawn straight from the arrays, since a figure takes far longer."""

import base64
import io

import numpy as np
from PIL import Image, ImageColor

from skradiomics._typing import Array
from skradiomics.plotting.planes import OUTLINE, PLANES, choose_window, middle_of, upright
from skradiomics.volume import Volume, anatomical_order

SIDE = 160
_BEYOND_THE_SCAN = (38, 44, 66)


def field_of_view(region_mm: Array) -> float:
    """In mm: enough around the region to see whether it lies on the lesion."""
    return float(max(1.25 * region_mm.max(), region_mm.max() + 30))


def draw_tile(volume: Volume, field: float) -> str:
    """A data URL. Each plane is a square of ``field`` mm around the region, at its true aspect."""
    image, spacing = anatomical_order(volume.image, volume.affine)
    mask = upright(volume.mask, volume)
    through = middle_of(mask, spacing)
    black, white = choose_window(volume)
    offsets = (np.arange(SIDE) + 0.5 - SIDE / 2) * field / SIDE
    panels = []
    for plane in PLANES:
        pixel = np.delete(spacing, plane.axis)[::-1]
        region = plane.cut(mask, through)
        middles = [(ends.min() + ends.max() + 1) / 2 for ends in region.nonzero()]
        rows, columns = (
            np.floor(middle + offsets / size).astype(int) for middle, size in zip(middles, pixel, strict=True)
        )
        is_scanned = np.outer((rows >= 0) & (rows < region.shape[0]), (columns >= 0) & (columns < region.shape[1]))
        window = np.ix_(rows.clip(0, region.shape[0] - 1), columns.clip(0, region.shape[1] - 1))
        grey = np.clip((plane.cut(image, through)[window] - black) / (white - black or 1), 0, 1)
        panel = np.repeat((255 * grey).astype(np.uint8)[..., None], 3, axis=2)
        panel[~is_scanned] = _BEYOND_THE_SCAN
        panel[_border(region[window] & is_scanned)] = ImageColor.getrgb(OUTLINE)
        panel[:, -1] = 255
        panels.append(panel[::-1])
    stream = io.BytesIO()
    Image.fromarray(np.hstack(panels)).save(stream, "JPEG", quality=72, subsampling=0, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()


def _border(region: Array) -> Array:
    """The pixels just outside it, so that none of a small region is hidden."""
    wide = np.pad(region, 1)
    return (wide[2:, 1:-1] | wide[:-2, 1:-1] | wide[1:-1, 2:] | wide[1:-1, :-2]) & ~region
