"""Laws' texture filters."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from skradiomics._sklearn import Interval
from skradiomics.boxes import Box
from skradiomics.preprocessing.mean import MAX_WIDTH, box_mean
from skradiomics.preprocessing.padding import PADDING
from skradiomics.preprocessing.rotations import ROTATIONS, SeparableFilter
from skradiomics.preprocessing.separable import AxisMap, apply_maps, needed_box
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, OneOrMore, padding_tag
from skradiomics.volume import Volume

_KERNELS = {
    "L3": (1, 2, 1),
    "E3": (-1, 0, 1),
    "S3": (-1, 2, -1),
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}


def _names(kernels: str) -> list[str]:
    """Split ``"L5E5"`` into ``"L5"`` and ``"E5"``."""
    return [kernels[start : start + 2] for start in range(0, len(kernels), 2)]


def _of_unit_length(kernel: tuple[int, ...]) -> tuple[float, ...]:
    return tuple(weight / math.hypot(*kernel) for weight in kernel)


@dataclass(frozen=True)
class Laws(Operation):
    kernels: str
    rotations: str | None
    energy_distance: int | None
    padding: str
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        if self.energy_distance is not None:
            want = needed_box(self._energy_maps(self.energy_distance, grid, want))
        return self._filter().needs(grid, want)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        if self.energy_distance is None:
            response = self._filter().apply(volume.image, cut.grid, cut.have, cut.want)
            return cut.with_image(volume, response)
        maps = self._energy_maps(self.energy_distance, cut.grid, cut.want)
        averaged = needed_box(maps)
        response = self._filter().apply(volume.image, cut.grid, cut.have, averaged)
        energy = apply_maps(np.abs(response, out=response), averaged, maps)
        return cut.with_image(volume, energy)

    def _filter(self) -> SeparableFilter:
        cascades = tuple((_of_unit_length(_KERNELS[name]),) for name in _names(self.kernels))
        return SeparableFilter(cascades, self.rotations, self.padding)

    def _energy_maps(self, distance: int, grid: Grid, want: Box) -> list[AxisMap]:
        slicewise = len(_names(self.kernels)) == 2
        return box_mean(2 * distance + 1, slicewise, self.padding, grid.shape, want)


class LawsFilter(ImageStep):
    """Bring out edges, spots, waves or ripples with Laws' kernels, as IBSI defines them.

    Kernels are in voxels, so resample first. Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    kernels : str, default="L5E5E5"
        One for each axis, from columns to slices: level (L3, L5), edge (E3, E5), spot (S3, S5), wave (W5) or
        ripple (R5). With two, such as ``"L5E5"``, each slice is filtered on its own.
    rotations : {"max", "mean"}, optional
        Pool the responses under the 24 right-angle rotations, or 4 within slices. The mean is 0 where opposite
        responses cancel, as they do for most filters with an E or a W.
    energy_distance : int, optional
        Give the mean absolute response within so many voxels: Laws' texture energy.
    padding : {"mirror", "nearest", "periodic", "zero"}, default="mirror"
    slicewise : bool, default=False
        Insist on two kernels.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> laws = LawsFilter(["L5E5E5", "L5S5S5"], rotations="max", energy_distance=7)
    >>> laws.fit([Scan(np.ones((4, 4, 4)))]).get_feature_names_out().tolist()
    ['x0_laws-L5E5E5-max-energy-7', 'x0_laws-L5S5S5-max-energy-7']
    """

    _parameter_constraints = {
        "kernels": [str],
        "rotations": ROTATIONS,
        "energy_distance": [Interval(Integral, 0, MAX_WIDTH // 2, closed="both"), None],
        "padding": PADDING,
        "slicewise": ["boolean"],
    }

    def __init__(
        self,
        kernels: OneOrMore[str] = "L5E5E5",
        rotations: OneOrMore[str | None] = None,
        energy_distance: OneOrMore[int | None] = None,
        padding: OneOrMore[str] = "mirror",
        slicewise: bool = False,
    ) -> None:
        self.kernels = kernels
        self.rotations = rotations
        self.energy_distance = energy_distance
        self.padding = padding
        self.slicewise = slicewise

    def _fans_out(self, name: str, value: Any) -> bool:
        return name != "slicewise" and super()._fans_out(name, value)

    def _operation(
        self, kernels: str, rotations: str | None, energy_distance: int | None, padding: str, slicewise: bool
    ) -> Laws:
        names = _names(kernels.upper())
        allowed_counts = (2,) if slicewise else (2, 3)
        if len(names) not in allowed_counts or any(name not in _KERNELS for name in names):
            raise ValueError(
                f"kernels must be {'two' if slicewise else 'two or three'} of {', '.join(_KERNELS)}, "
                f"such as {'L5E5' if slicewise else 'L5E5E5'!r}; got {kernels!r}."
            )
        distance = None if energy_distance is None else int(energy_distance)
        pooling = None if rotations is None else str(rotations)
        return Laws("".join(names), pooling, distance, str(padding))

    def _tag(self, operation: Laws, fanned: Collection[str]) -> str:
        pooled = f"-{operation.rotations}" if operation.rotations else ""
        energy = "" if operation.energy_distance is None else f"-energy-{operation.energy_distance}"
        return f"laws-{operation.kernels}{pooled}{energy}{padding_tag(operation.padding, fanned)}"
