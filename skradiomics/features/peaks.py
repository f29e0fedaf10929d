"""Local intensity peaks: means over a sphere of 1 cm³."""

import math

import numpy as np
from scipy import fft

from skradiomics._typing import Array
from skradiomics.boxes import Box, bounding_box, grown_box
from skradiomics.features.feature import Depends, define
from skradiomics.scan.recipe import Grid
from skradiomics.volume import Volume, rounding_tolerance

_RADIUS_MM = 10 * (3 / (4 * math.pi)) ** (1 / 3)


def peak_box(grid: Grid, region: Box) -> Box:
    """What the spheres around a region's voxels cover."""
    return grown_box(region, [_RADIUS_MM // size for size in grid.spacing], grid.shape)


class Peaks:
    """The mean around each voxel of the region, over all of the image's voxels in the sphere."""

    def __init__(self, volume: Volume) -> None:
        volume = volume.crop(peak_box(Grid(volume.mask.shape, volume.spacing), bounding_box(volume.mask)))
        shape = volume.mask.shape
        reach = [min(int(_RADIUS_MM // size), n - 1) for size, n in zip(volume.spacing, shape, strict=True)]
        z, y, x = np.ix_(*(np.arange(-r, r + 1) * size for r, size in zip(reach, volume.spacing, strict=True)))
        padded = [fft.next_fast_len(n + r, real=True) for n, r in zip(shape, reach, strict=True)]
        ball = z**2 + y**2 + x**2 <= _RADIUS_MM**2
        sphere = _transform(ball.astype(float), padded)
        window = tuple(slice(r, r + n) for r, n in zip(reach, shape, strict=True))

        def sums(voxels: Array) -> Array:
            return fft.irfftn(_transform(voxels, padded) * sphere, padded)[window][volume.mask]

        top = volume.extremes[1]
        is_cut_off = any(
            min(axis.start, n - axis.stop) < r
            for axis, n, r in zip(bounding_box(volume.mask), shape, reach, strict=True)
        )
        counts = sums(np.ones(shape)).round() if is_cut_off else np.count_nonzero(ball)
        self.means = top + sums(volume.image - top) / counts
        self.brightest = volume.values >= top - rounding_tolerance(*volume.extremes)


def _transform(voxels: Array, padded: list[int]) -> Array:
    """``rfftn``, without transforming the lines that are all padding."""
    return fft.fft(fft.fft(fft.rfft(voxels, padded[2], axis=2), padded[1], axis=1), padded[0], axis=0)


PEAKS = define("peak", "peaks", Depends.INTENSITIES, [
    ("Global", "0F91", "highest mean in a sphere of 1 cm³ centred in the region", lambda p: p.means.max()),
    ("Local", "VJGA", "that mean around the region's brightest voxel", lambda p: p.means[p.brightest].max()),
])  # fmt: skip
