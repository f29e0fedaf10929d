"""Morphological features that also look at where the intensities lie."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from skradiomics._lazy import lazy
from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.boxes import bounding_box
from skradiomics.features.feature import Depends, define, ratio
from skradiomics.features.firstorder import Statistics
from skradiomics.features.moments import weighted_positions
from skradiomics.features.shape import Shape
from skradiomics.volume import Volume

_FREQUENCIES_AT_ONCE = 2**14


class _PairSums(NamedTuple):
    """Sums over all pairs of voxels, for w = 1 / distance and z = x − μ. They share a factor, which cancels."""

    weights: float
    """Σ w"""
    products: float
    """Σ w zᵢ zⱼ"""
    squares: float
    """Σ w zᵢ²"""


class IntensityLayout:
    """The region's intensities, in place."""

    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self.moments = Statistics(volume.values, volume.extremes).moments

    def integrated_intensity(self) -> float:
        return self._volume.derive(Shape).volume * self.moments.mean

    def center_shift(self) -> float:
        volume = self._volume.crop(bounding_box(self._volume.shape_mask))  # So that rounding is alike in any crop.
        total, magnitude, *weighted = weighted_positions(volume.image, volume.mask.view(np.uint8))
        if abs(total) <= 1e-10 * magnitude:
            return 0.0  # Intensities that cancel have no centre.
        center_of_mass = np.divide(weighted, total)
        shift = (volume.derive(Shape).center - center_of_mass) * volume.spacing
        return float(np.linalg.norm(shift))

    @lazy
    def _pair_sums(self) -> _PairSums:
        """Sum over all pairs of voxels without visiting them.

        Each sum is a convolution summed over the region, which by Parseval's theorem is a sum over
        frequencies. Those are taken a few planes at a time, to keep memory near that of the box.
        """
        volume = self._volume.crop(bounding_box(self._volume.mask))
        halves = [fft.next_fast_len(max(n - 1, 1), real=True) for n in volume.mask.shape]
        offsets = np.ix_(*(np.arange(half + 1) * size for half, size in zip(halves, volume.spacing, strict=True)))
        distances = np.sqrt(sum(offset**2 for offset in offsets))
        distances[0, 0, 0] = np.inf  # No voxel pairs with itself.
        spectrum = fft.dctn(1 / distances, type=1)  # As w is even.
        spectrum[1:-1] *= 2  # For the negative frequencies that a real transform leaves out.

        z = (volume.image - self.moments.mean) * volume.mask
        fields = fft.rfft(np.stack([volume.mask, z, z * z]), 2 * halves[0], axis=1)
        sums = np.zeros(3)
        n_planes = max(1, _FREQUENCIES_AT_ONCE // (4 * halves[1] * halves[2]))
        for start in range(0, len(spectrum), n_planes):
            # One axis after the other, so that the first does not transform rows that are all padding.
            planes = fft.fft(fields[:, start : start + n_planes], 2 * halves[1], axis=2)
            planes = fft.fft(planes, 2 * halves[2], axis=3, overwrite_x=True)
            sums += _sum_over_frequencies(planes, np.ascontiguousarray(spectrum[start : start + n_planes]))
        return _PairSums(*sums)

    def morans_i(self) -> float:
        sums = self._pair_sums
        return float(ratio(sums.products, sums.weights * self.moments.second, undefined=1))

    def gearys_c(self) -> float:
        sums = self._pair_sums
        n = len(self._volume.values)
        differences = sums.squares - sums.products  # Half of Σ w (zᵢ − zⱼ)².
        return float(ratio((n - 1) * differences, n * sums.weights * self.moments.second))


@kernel(any_order=True)
def _sum_over_frequencies(planes: Array, spectrum: Array) -> tuple[float, float, float]:
    """Add up some planes' share of the :class:`_PairSums`.

    ``planes`` has the transforms of 1, z and z². ``spectrum`` has that of w, without the negative frequencies.
    """
    n_rows, n_columns = planes.shape[2:]
    weights = products = squares = 0.0
    for plane in range(len(spectrum)):
        for row in range(n_rows):
            ones, z, zz = planes[0, plane, row], planes[1, plane, row], planes[2, plane, row]
            w = spectrum[plane, min(row, n_rows - row)]
            for column in range(n_columns):
                weight = w[min(column, n_columns - column)]
                weights += weight * (ones[column].real ** 2 + ones[column].imag ** 2)
                products += weight * (z[column].real ** 2 + z[column].imag ** 2)
                squares += weight * (zz[column].real * ones[column].real + zz[column].imag * ones[column].imag)
    return weights, products, squares


SPATIAL = define("shape", "spatial", Depends.INTENSITIES, [
    ("CenterOfMassShift", "KLMA", "distance from the geometric centre to the intensity-weighted one",
        IntensityLayout.center_shift),
    ("GearysC", "NPT7", "(n − 1) Σ w (xᵢ − xⱼ)² / (2 n σ² Σ w), with w = 1 / distance", IntensityLayout.gearys_c),
    ("IntegratedIntensity", "99N0", "V × μ", IntensityLayout.integrated_intensity),
    ("MoransI", "N365", "Σ w (xᵢ − μ)(xⱼ − μ) / (σ² Σ w), with w = 1 / distance", IntensityLayout.morans_i),
])  # fmt: skip
