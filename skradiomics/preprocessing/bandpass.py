"""Wavelet band-pass filtering."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pywt

from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, enclosing_box
from skradiomics.preprocessing.separable import AxisMap, apply_maps, identity_map, needed_box
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, OneOrMore
from skradiomics.volume import Volume

WAVELETS = set(pywt.wavelist(kind="discrete"))


@dataclass(frozen=True)
class BandPass(Operation):
    ratio: float
    wavelet: str
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        boxes = [needed_box(maps) for maps in _outer_band_maps(self.wavelet, grid, want)]
        return enclosing_box(want, *boxes)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        cropped = cut.crop(volume)
        if self.ratio == 1:
            return cropped
        # The weights are in the given ratio, and average 1 over the two outer and the six mixed bands.
        outer_weight = 4 / (3 * self.ratio + 1)
        mixed_weight = self.ratio * outer_weight
        # All eight bands add up to the image, so the six mixed ones need not be computed.
        image = (outer_weight - mixed_weight) * volume.derive(_outer_bands, self.wavelet, cut)
        image += mixed_weight * cropped.image
        return cut.with_image(volume, image)


def _outer_bands(volume: Volume, wavelet: str, cut: Cut) -> Array:
    """The image rebuilt from its LLL and HHH bands alone."""
    bands = [apply_maps(volume.image, cut.have, maps) for maps in _outer_band_maps(wavelet, cut.grid, cut.want)]
    return functools.reduce(np.add, bands)


def _outer_band_maps(wavelet: str, grid: Grid, want: Box) -> list[list[AxisMap]]:
    """For each of those bands, a map per axis. Of a single voxel, both would be the voxel itself."""
    bands = "L" if grid.shape == (1, 1, 1) else "LH"
    return [
        [
            _band_map(wavelet, band, length).rows(rows) if length > 1 else identity_map(rows)
            for length, rows in zip(grid.shape, want, strict=True)
        ]
        for band in bands
    ]


@functools.lru_cache(maxsize=256)
def _band_map(wavelet: str, band: str, length: int) -> AxisMap:
    """The transform along one axis, with one band dropped, followed by its inverse."""

    def keep_band(signals: Array) -> Array:
        low, high = pywt.dwt(signals, wavelet, "symmetric", axis=0)
        kept = (low, None) if band == "L" else (None, high)
        return pywt.idwt(*kept, wavelet, "symmetric", axis=0)[:length]

    return AxisMap.from_filter(keep_band, length)


class WaveletBandPass(ImageStep):
    """Weigh the mixed sub-bands of a wavelet transform against the others.

    Takes a one-level 3D discrete wavelet transform with symmetric extension, multiplies the six
    mixed bands by 4R / (3R + 1) and LLL and HHH by 4 / (3R + 1), and inverts it. A single slice
    gets the 2D transform, with LH and HL as its mixed bands.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    ratio : float, default=1.5
        R. Above 1 it brings out the mixed bands; 1 leaves the values as they are.
    wavelet : str, default="sym8"
        A discrete wavelet of PyWavelets.

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(4, random_state=0)
    >>> WaveletBandPass(ratio=[0.5, 2]).fit(X[["flair"]]).get_feature_names_out().tolist()
    ['flair_bandpass-0.5', 'flair_bandpass-2']
    """

    _parameter_constraints = {
        "ratio": [Interval(Real, 0, None, closed="neither")],
        "wavelet": [StrOptions(WAVELETS - {"dmey"})],  # Its inverse does not give the image back.
    }

    def __init__(self, ratio: OneOrMore[float] = 1.5, wavelet: OneOrMore[str] = "sym8") -> None:
        self.ratio = ratio
        self.wavelet = wavelet

    def _operation(self, ratio: float, wavelet: str) -> BandPass:
        return BandPass(float(ratio), str(wavelet))

    def _tag(self, operation: BandPass, fanned: Collection[str]) -> str:
        tag = f"bandpass-{operation.ratio:.4g}"
        if "wavelet" in fanned:
            tag += f"-{operation.wavelet}"
        return tag
