"""The sub-bands of an undecimated wavelet transform."""

import functools
import itertools
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pywt

from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, enclosing_box
from skradiomics.preprocessing.bandpass import WAVELETS
from skradiomics.preprocessing.padding import PADDING
from skradiomics.preprocessing.rotations import ROTATIONS, SeparableFilter
from skradiomics.preprocessing.separable import AxisMap, apply_map, identity_map, wanted_slices
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, OneOrMore, padding_tag
from skradiomics.volume import Volume

MAX_LEVEL = 6


def all_bands(slicewise: bool) -> list[str]:
    """The bands' names in PyRadiomics' order, with the approximation last."""
    n_axes = 2 if slicewise else 3
    approximation, *details = ["".join(letters) for letters in itertools.product("LH", repeat=n_axes)]
    return [*details, approximation]


@dataclass(frozen=True)
class Subband(Operation):
    """PyRadiomics' transform, which repeats the first level on the approximation."""

    wavelet: str
    band: str
    """A letter per axis, from columns to slices."""
    level: int = 1
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        return _needed_box(self.wavelet, self.level, len(self.band), grid, want)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        image = _filtered(volume, self.wavelet, self.level, self.band, cut)
        if len(self.band) == 2:
            image = wanted_slices(image, cut.have, cut.want)
        return cut.with_image(volume, image)


@functools.lru_cache(maxsize=16)
def _needed_box(wavelet: str, level: int, n_axes: int, grid: Grid, want: Box) -> Box:
    """The same box for every band, so that they can share the passes that they have in common."""
    boxes = []
    for letter in "LH":
        box = list(want)
        for axis in range(3 - n_axes, 3):
            box[axis] = _band_map(wavelet, level, letter, grid.shape[axis]).rows(want[axis]).needs
        boxes.append(tuple(box))
    return enclosing_box(want, *boxes)


def _filtered(volume: Volume, wavelet: str, level: int, letters: str, cut: Cut) -> Array:
    """Filter an axis for each letter. Bands that begin with the same letters share those passes."""
    if not letters:
        return volume.image
    so_far = volume.derive(_filtered, wavelet, level, letters[:-1], cut)
    axis = 3 - len(letters)
    axis_map = _band_map(wavelet, level, letters[-1], cut.grid.shape[axis]).rows(cut.want[axis])
    return apply_map(so_far, cut.have[axis], axis_map, axis)


@functools.lru_cache(maxsize=256)
def _band_map(wavelet: str, level: int, letter: str, length: int) -> AxisMap:
    """The transform along one axis, with one band kept."""
    if length == 1:
        return identity_map(range(1)) if letter == "L" else AxisMap.from_matrix(np.zeros((1, 1)))

    def keep_band(signals: Array) -> Array:
        signals = np.pad(signals, [(0, length % 2), (0, 0)], mode="wrap")  # PyWavelets needs an even length.
        for kept in "L" * (level - 1) + letter:
            low, high = pywt.swt(signals, wavelet, level=1, axis=0)[0]
            signals = low if kept == "L" else high
        return signals[:length]

    return AxisMap.from_filter(keep_band, length)


@dataclass(frozen=True)
class DilatedSubband(Operation):
    """IBSI's transform, whose kernels spread out from level to level: the algorithme à trous."""

    wavelet: str
    band: str
    level: int
    rotations: str | None
    padding: str
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        return self._filter().needs(grid, want)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        return cut.with_image(volume, self._filter().apply(volume.image, cut.grid, cut.have, cut.want))

    def _filter(self) -> SeparableFilter:
        earlier = [_dilated(self.wavelet, "L", level) for level in range(1, self.level)]
        cascades = tuple((*earlier, _dilated(self.wavelet, letter, self.level)) for letter in self.band)
        return SeparableFilter(cascades, self.rotations, self.padding)


def _dilated(name: str, letter: str, level: int) -> tuple[float, ...]:
    """A level's kernel: zeros follow every weight, and one more at the end gives it a centre."""
    wavelet = pywt.Wavelet(name)
    weights = wavelet.dec_lo if letter == "L" else wavelet.dec_hi
    step = 2 ** (level - 1)
    kernel = np.zeros(len(weights) * step + 1)
    kernel[:-1:step] = weights
    return tuple(kernel.tolist())


class WaveletSubbands(ImageStep):
    """Fan out into the sub-bands of an undecimated wavelet transform.

    A band has a letter per axis, L for low-pass and H for high-pass, from columns to slices.

    Parameters
    ----------
    wavelet : str or list of str, default="coif1"
        A discrete wavelet of PyWavelets.
    band : str or list of str, default="all"
        Such as ``"HLL"``, or with ``slicewise`` such as ``"HL"``. With ``rotations``, ``"all"`` has one band
        for each number of H's, since the others are its rotations.
    slicewise : bool, default=False
        Transform each slice on its own, which gives four bands in place of eight.
    level : int or list of int, default=1
        The bands of this level, which splits the approximation of the one before. At most 6.
    convention : {"pyradiomics", "ibsi"}, default="pyradiomics"
        PyRadiomics uses the same kernels at each level, and the image wraps around at its edges. Along an axis of
        length 1, L is the image and H is 0. IBSI doubles the kernels' steps from level to level.
    rotations : {"mean", "max"} or list of those, optional
        Under IBSI's convention: pool the responses under the 24 right-angle rotations, or 4 within slices.
    padding : {"periodic", "mirror", "nearest", "zero"} or list of those, default="periodic"
        The others are for IBSI's convention.
    start_level : int, default=0
        Levels to go down first, which names do not count, as in PyRadiomics.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> WaveletSubbands(slicewise=True).fit([Scan(np.ones((4, 4)))]).get_feature_names_out().tolist()
    ['x0_wavelet-LH', 'x0_wavelet-HL', 'x0_wavelet-HH', 'x0_wavelet-LL']
    """

    _parameter_constraints = {
        "wavelet": [StrOptions(WAVELETS)],
        "band": [str],
        "slicewise": ["boolean"],
        "level": [Interval(Integral, 1, MAX_LEVEL, closed="both")],
        "convention": [StrOptions({"pyradiomics", "ibsi"})],
        "rotations": ROTATIONS,
        "padding": PADDING,
        "start_level": [Interval(Integral, 0, MAX_LEVEL - 1, closed="both")],
    }

    def __init__(
        self,
        wavelet: OneOrMore[str] = "coif1",
        band: OneOrMore[str] = "all",
        slicewise: bool = False,
        *,
        level: OneOrMore[int] = 1,
        convention: str = "pyradiomics",
        rotations: OneOrMore[str | None] = None,
        padding: OneOrMore[str] = "periodic",
        start_level: int = 0,
    ) -> None:
        self.wavelet = wavelet
        self.band = band
        self.slicewise = slicewise
        self.level = level
        self.convention = convention
        self.rotations = rotations
        self.padding = padding
        self.start_level = start_level

    def _parameters(self) -> dict[str, Any]:
        if not (isinstance(self.band, str) and self.band == "all"):
            return super()._parameters()
        bands = all_bands(self.slicewise)
        if isinstance(self.rotations, str):  # Of the bands that are rotations of each other, one has its H's last.
            bands = [band for band in bands if "HL" not in band]
        return super()._parameters() | {"band": bands}

    def _fans_out(self, name: str, value: Any) -> bool:
        return name not in ("slicewise", "convention", "start_level") and super()._fans_out(name, value)

    def _operation(
        self,
        wavelet: str,
        band: str,
        slicewise: bool,
        level: int,
        convention: str,
        rotations: str | None,
        padding: str,
        start_level: int,
    ) -> Subband | DilatedSubband:
        bands = all_bands(slicewise)
        depth = int(start_level + level)
        if band not in bands:
            raise ValueError(f'With slicewise={slicewise}, band must be "all" or among {bands}; got {band!r}.')
        if depth > MAX_LEVEL:
            raise ValueError(f"start_level and level must add up to {MAX_LEVEL} at most; got {depth}.")
        if convention == "ibsi":
            pooling = None if rotations is None else str(rotations)
            return DilatedSubband(str(wavelet), str(band), depth, pooling, str(padding))
        if rotations or padding != "periodic":
            raise ValueError('PyRadiomics\' wavelets have no rotations and no other padding. Add convention="ibsi".')
        return Subband(str(wavelet), str(band), depth)

    def _tag(self, operation: Subband | DilatedSubband, fanned: Collection[str]) -> str:
        level = operation.level - self.start_level
        tag = f"wavelet{level}-{operation.band}" if level > 1 else f"wavelet-{operation.band}"
        if isinstance(operation, Subband):
            return f"{tag}-{operation.wavelet}" if "wavelet" in fanned else tag
        pooled = f"-{operation.rotations}" if operation.rotations else ""
        return f"{tag}-{operation.wavelet}-ibsi{pooled}{padding_tag(operation.padding, fanned)}"
