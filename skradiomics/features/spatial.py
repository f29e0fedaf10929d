"""Morphological features that also look at where the intensities lie."""

import itertools

import numpy as np
from scipy import fft

from skradiomics._lazy import lazy
from skradiomics._typing import Array
from skradiomics.boxes import bounding_box
from skradiomics.features.feature import Depends, define, ratio
from skradiomics.features.firstorder import Statistics
from skradiomics.features.shape import Shape
from skradiomics.volume import Volume


class IntensityLayout:
    """The region's intensities, in place."""

    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self.moments = Statistics(volume.values, volume.extremes).moments

    def integrated_intensity(self) -> float:
        return Shape(self._volume).volume * self.moments.mean

    def center_shift(self) -> float:
        volume = self._volume.crop(bounding_box(self._volume.shape_mask))
        weights = volume.image * volume.mask
        if abs(weights.sum()) <= 1e-10 * np.abs(weights).sum():
            return 0.0  # Intensities that cancel have no centre.
        return float(np.linalg.norm((_center(volume.shape_mask) - _center(weights)) * volume.spacing))

    @lazy
    def _weighted_sums(self) -> Array:
        """Σ w, Σ w zᵢ zⱼ and Σ w zᵢ² over all pairs of voxels, for w = 1 / distance and z = x − μ.

        Each is a convolution summed over the region, which by Parseval's theorem is a sum over
        frequencies. Those are taken a plane at a time, to keep memory near that of the box.
        """
        volume = self._volume.crop(bounding_box(self._volume.mask))
        halves = [fft.next_fast_len(max(n - 1, 1), real=True) for n in volume.mask.shape]
        offsets = np.ix_(*(np.arange(half + 1) * size for half, size in zip(halves, volume.spacing, strict=True)))
        distances = np.sqrt(sum(offset**2 for offset in offsets))
        distances[0, 0, 0] = np.inf  # No voxel pairs with itself.
        spectrum = fft.dctn(1 / distances, type=1)  # As w is even.
        spectrum[1:-1] *= 2  # For the negative frequencies that a real transform leaves out.
        mirrored = np.ix_(*(np.r_[: half + 1, half - 1 : 0 : -1] for half in halves[1:]))

        z = (volume.image - self.moments.mean) * volume.mask
        fields = [fft.rfft(field, 2 * halves[0], axis=0) for field in (volume.mask.astype(float), z, z * z)]
        sums = np.zeros(3)
        for frequency, weights in enumerate(spectrum):
            ones, values, squares = (fft.fft2(field[frequency], 2 * np.array(halves[1:])) for field in fields)
            w = weights[mirrored]
            sums += [np.sum(w * (a * b.conj()).real) for a, b in [(ones, ones), (values, values), (squares, ones)]]
        return sums

    def morans_i(self) -> float:
        weights, products, _ = self._weighted_sums
        return float(ratio(products, weights * self.moments.second, 1))

    def gearys_c(self) -> float:
        weights, products, squares = self._weighted_sums
        n = len(self._volume.values)
        return float(ratio((n - 1) * (squares - products), n * weights * self.moments.second))


def _center(weights: Array) -> Array:
    profiles = [weights.sum(axis=others) for others in itertools.combinations(range(3), 2)][::-1]
    return np.array([np.sum(profile * np.arange(len(profile))) / profile.sum() for profile in profiles])


SPATIAL = define("shape", "spatial", Depends.INTENSITIES, [
    ("CenterOfMassShift", "KLMA", "distance from the geometric centre to the intensity-weighted one",
        IntensityLayout.center_shift),
    ("GearysC", "NPT7", "(n − 1) Σ w (xᵢ − xⱼ)² / (2 n σ² Σ w), with w = 1 / distance", IntensityLayout.gearys_c),
    ("IntegratedIntensity", "99N0", "V × μ", IntensityLayout.integrated_intensity),
    ("MoransI", "N365", "Σ w (xᵢ − μ)(xⱼ − μ) / (σ² Σ w), with w = 1 / distance", IntensityLayout.morans_i),
])  # fmt: skip
