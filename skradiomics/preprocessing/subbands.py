"""The sub-bands of an undecimated wavelet transform."""

import functools
import itertools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pywt

from skradiomics._sklearn import StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, enclosing_box, relative_box, slices
from skradiomics.preprocessing.bandpass import WAVELETS
from skradiomics.preprocessing.separable import AxisMap, apply_map, identity_map
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep
from skradiomics.volume import Volume


def _all_bands(n_axes: int) -> list[str]:
    """In PyRadiomics' order, with the approximation last."""
    approximation, *details = map("".join, itertools.product("LH", repeat=n_axes))
    return [*details, approximation]


@dataclass(frozen=True)
class Subband(Operation):
    wavelet: str
    band: str
    """A letter per axis, from columns to slices."""
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        return _needed_box(self.wavelet, len(self.band), grid, want)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        image = _filtered(volume, self.wavelet, self.band, cut)
        if len(self.band) == 2:
            image = image[slices(relative_box(cut.want, cut.have))[0]]
        return cut.with_image(volume, image)


@functools.lru_cache(maxsize=16)
def _needed_box(wavelet: str, n_axes: int, grid: Grid, want: Box) -> Box:
    """The same box for every band, so that they can share the passes that they have in common."""
    boxes = (
        tuple(
            _band_map(wavelet, letter, length).rows(rows).needs if axis >= 3 - n_axes else rows
            for axis, (length, rows) in enumerate(zip(grid.shape, want, strict=True))
        )
        for letter in "LH"
    )
    return enclosing_box(want, *boxes)


def _filtered(volume: Volume, wavelet: str, letters: str, cut: Cut) -> Array:
    if not letters:
        return volume.image
    axis = 3 - len(letters)
    axis_map = _band_map(wavelet, letters[-1], cut.grid.shape[axis]).rows(cut.want[axis])
    return apply_map(volume.derive(_filtered, wavelet, letters[:-1], cut), cut.have[axis], axis_map, axis)


@functools.lru_cache(maxsize=256)
def _band_map(wavelet: str, letter: str, length: int) -> AxisMap:
    if length == 1:
        return identity_map(range(1)) if letter == "L" else AxisMap.from_matrix(np.zeros((1, 1)))

    def keep_band(signals: Array) -> Array:
        even = np.pad(signals, [(0, length % 2), (0, 0)], "wrap")
        return pywt.swt(even, wavelet, level=1, axis=0)[0]["LH".index(letter)][:length]

    return AxisMap.from_filter(keep_band, length)


class WaveletSubbands(ImageStep):
    """Fan out into the sub-bands of a one-level undecimated wavelet transform, as PyRadiomics does.

    A band has a letter per axis, L for low-pass and H for high-pass, from columns to slices. The
    image wraps around at its edges. Along an axis of length 1, L is the image and H is 0.

    Parameters
    ----------
    wavelet : str or list of str, default="coif1"
        A discrete wavelet of PyWavelets.
    band : str or list of str, default="all"
        Such as ``"HLL"``, or with ``slicewise`` such as ``"HL"``.
    slicewise : bool, default=False
        Transform each slice on its own, which gives four bands in place of eight.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> WaveletSubbands(slicewise=True).fit([Scan(np.ones((4, 4)))]).get_feature_names_out().tolist()
    ['x0_wavelet-LH', 'x0_wavelet-HL', 'x0_wavelet-HH', 'x0_wavelet-LL']
    """

    _parameter_constraints = {"wavelet": [StrOptions(WAVELETS)], "band": [str], "slicewise": ["boolean"]}

    def __init__(self, wavelet: Any = "coif1", band: Any = "all", slicewise: bool = False) -> None:
        self.wavelet = wavelet
        self.band = band
        self.slicewise = slicewise

    def _parameters(self) -> dict[str, Any]:
        is_all = isinstance(self.band, str) and self.band == "all"
        return super()._parameters() | ({"band": _all_bands(2 if self.slicewise else 3)} if is_all else {})

    def _fans_out(self, name: str, value: Any) -> bool:
        return name != "slicewise" and super()._fans_out(name, value)

    def _operation(self, wavelet: str, band: str, slicewise: bool) -> Subband:
        bands = _all_bands(2 if slicewise else 3)
        if band not in bands:
            raise ValueError(f'With slicewise={slicewise}, band must be "all" or among {bands}; got {band!r}.')
        return Subband(str(wavelet), str(band))

    def _tag(self, operation: Subband, fanned: Collection[str]) -> str:
        return f"wavelet-{operation.band}" + (f"-{operation.wavelet}" if "wavelet" in fanned else "")
