"""Simoncelli's isotropic wavelet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._sklearn import Interval
from skradiomics._typing import Array
from skradiomics.boxes import Box, relative_box, whole_box
from skradiomics.preprocessing import fourier
from skradiomics.preprocessing.padding import PADDING
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, OneOrMore, padding_tag, slicewise_tag
from skradiomics.volume import Volume


@dataclass(frozen=True)
class Simoncelli(Operation):
    level: int
    riesz: tuple[int, ...] | None
    padding: str
    slicewise: bool
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        return whole_box(grid.shape)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        axes = cut.grid.active_axes(self.slicewise)
        image, box = fourier.pad_whole(volume.image, axes, self.padding)
        transfers = [self._band, fourier.riesz(self.riesz)] if self.riesz else [self._band]
        want = relative_box(cut.want, box)
        image = fourier.filter_spectrum(image, axes, transfers, want, bandwidth=self._upper_edge)
        return cut.with_image(volume, image)

    @property
    def _upper_edge(self) -> float:
        """Where the band ends, as a share of the highest frequency."""
        return 2 ** (1 - self.level)

    def _band(self, bins: fourier.Bins, lengths: tuple[int, ...]) -> Array:
        """The wavelet's spectrum: cos(π/2 log₂ 2r), where the frequency r is from ¼ to 1 of the upper edge."""
        # IBSI's references take N even steps from −1 to 1 for the frequencies, which for an even N misses 0.
        # Each magnitude occurs twice on an axis, so the function is worked out for an eighth of the grid.
        steps = [np.fft.ifftshift(np.abs(2 * np.arange(length) - (length - 1))) for length in lengths]
        magnitudes = [np.unique(own) / max(length - 1, 1) for own, length in zip(steps, lengths, strict=True)]
        radius = np.sqrt(sum(magnitude**2 for magnitude in np.ix_(*magnitudes))) / self._upper_edge
        is_passed = (radius >= 1 / 4) & (radius <= 1)
        octant = np.zeros(radius.shape)
        octant[is_passed] = np.cos(np.pi / 2 * np.log2(2 * radius[is_passed]))

        def places(bins: fourier.Bins) -> tuple[Array, ...]:
            return tuple(own[picked] // 2 for own, picked in zip(steps, bins, strict=True))

        # IBSI keeps the result's real part, which averages each frequency with its opposite.
        return _mean_of_two(octant, places(bins), places(fourier.opposite(bins, lengths)))


@kernel
def _mean_of_two(table: Array, first: tuple[Array, ...], second: tuple[Array, ...]) -> Array:
    """``(table[np.ix_(*first)] + table[np.ix_(*second)]) / 2``, in one pass."""
    means = np.empty((len(first[0]), len(first[1]), len(first[2])))
    for z in range(means.shape[0]):
        for y in range(means.shape[1]):
            one, other = table[first[0][z], first[1][y]], table[second[0][z], second[1][y]]
            for x in range(means.shape[2]):
                means[z, y, x] = (one[first[2][x]] + other[second[2][x]]) / 2
    return means


class SimoncelliWavelet(ImageStep):
    """Keep one band of spatial frequencies, alike in all directions, as IBSI defines it.

    It needs the whole image, whose size affects the result. Frequencies are per voxel, so resample first.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    level : int, default=1
        Level 1 passes wavelengths of 2 to 8 voxels, and each further level twice those. At most 8.
    riesz : tuple of int, optional
        The order of a Riesz transform of the band along each axis, from columns to slices, such as ``(0, 2, 0)``.
    padding : {"periodic", "mirror", "nearest", "zero"}, default="periodic"
        The others add 16 voxels on each side.
    slicewise : bool, default=False
        Filter each slice on its own.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> SimoncelliWavelet([1, 2]).fit([Scan(np.ones((4, 4, 4)))]).get_feature_names_out().tolist()
    ['x0_simoncelli-1', 'x0_simoncelli-2']
    """

    _parameter_constraints = {
        "level": [Interval(Integral, 1, 8, closed="both")],
        "riesz": [tuple, list, None],
        "padding": PADDING,
        "slicewise": ["boolean"],
    }

    def __init__(
        self,
        level: OneOrMore[int] = 1,
        riesz: fourier.RieszOrders = None,
        padding: OneOrMore[str] = "periodic",
        slicewise: OneOrMore[bool] = False,
    ) -> None:
        self.level = level
        self.riesz = riesz
        self.padding = padding
        self.slicewise = slicewise

    def _fans_out(self, name: str, value: Any) -> bool:
        return super()._fans_out(name, value) and not (name == "riesz" and fourier.is_one_order(value))

    def _operation(self, level: int, riesz: Sequence[int] | None, padding: str, slicewise: bool) -> Simoncelli:
        return Simoncelli(int(level), fourier.check_riesz(riesz, slicewise), str(padding), bool(slicewise))

    def _tag(self, operation: Simoncelli, fanned: Collection[str]) -> str:
        tag = f"simoncelli-{operation.level}{fourier.riesz_tag(operation.riesz)}"
        return tag + slicewise_tag(operation.slicewise) + padding_tag(operation.padding, fanned)
