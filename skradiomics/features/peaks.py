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
        grid = Grid(volume.mask.shape, volume.spacing)
        volume = volume.crop(peak_box(grid, bounding_box(volume.mask)))
        shape = volume.mask.shape
        reaches = [min(int(_RADIUS_MM // size), n - 1) for size, n in zip(volume.spacing, shape, strict=True)]
        ball = _ball(reaches, volume.spacing)

        # The sums over all spheres are one convolution, padded so that it does not wrap around.
        padded = [fft.next_fast_len(n + reach, real=True) for n, reach in zip(shape, reaches, strict=True)]
        ball_spectrum = _transform(ball.astype(float), padded)
        window = tuple(slice(reach, reach + n) for reach, n in zip(reaches, shape, strict=True))

        def sums(voxels: Array) -> Array:
            convolved = fft.irfftn(_transform(voxels, padded) * ball_spectrum, padded)
            return convolved[window][volume.mask]

        # A sphere that crosses the image's edge has fewer voxels.
        is_cut_off = any(
            min(axis.start, n - axis.stop) < reach
            for axis, n, reach in zip(bounding_box(volume.mask), shape, reaches, strict=True)
        )
        counts = sums(np.ones(shape)).round() if is_cut_off else np.count_nonzero(ball)
        low, high = volume.extremes
        self.means = high + sums(volume.image - high) / counts
        self.brightest = volume.values >= high - rounding_tolerance(low, high)


def _ball(reaches: list[int], spacing: tuple[float, ...]) -> Array:
    """Mark the voxels whose centres lie in the sphere, up to so many from the middle along each axis."""
    offsets = [np.arange(-reach, reach + 1) * size for reach, size in zip(reaches, spacing, strict=True)]
    z, y, x = np.ix_(*offsets)
    return z**2 + y**2 + x**2 <= _RADIUS_MM**2


def _transform(voxels: Array, padded: list[int]) -> Array:
    """Compute ``rfftn`` axis by axis, without transforming the lines that are all padding."""
    spectrum = fft.rfft(voxels, padded[2], axis=2)
    spectrum = fft.fft(spectrum, padded[1], axis=1)
    return fft.fft(spectrum, padded[0], axis=0)


PEAKS = define("peak", "peaks", Depends.INTENSITIES, [
    ("Global", "0F91", "highest mean in a sphere of 1 cm³ centred in the region", lambda p: p.means.max()),
    ("Local", "VJGA", "that mean around the region's brightest voxel", lambda p: p.means[p.brightest].max()),
])  # fmt: skip
