"""Another axis as the one across slices, for PyRadiomics' ``force2Ddimension``."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from skradiomics._sklearn import Interval
from skradiomics._typing import Array
from skradiomics.boxes import Box
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep
from skradiomics.volume import Volume

T = TypeVar("T")


@dataclass(frozen=True)
class Reslice(Operation):
    axis: int
    effect = Effect.INTENSITIES  # So shape features, which name the image's own axes, do not see it.

    def forward(self, grid: Grid, region: Box) -> tuple[Grid, Box]:
        return Grid(self._reordered(grid.shape), self._reordered(grid.spacing)), self._reordered(region)

    def needs(self, grid: Grid, want: Box) -> Box:
        across, *others = want
        return (*others[: self.axis], across, *others[self.axis :])

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        def turned(voxels: Array) -> Array:
            return np.ascontiguousarray(np.moveaxis(voxels, self.axis, 0))

        unturned = cut._replace(want=self.needs(cut.grid, cut.want))
        volume = unturned.crop(volume)
        return replace(
            volume,
            image=turned(volume.image),
            mask=turned(volume.mask),
            shape_mask=turned(volume.shape_mask),
            spacing=self._reordered(volume.spacing),
            affine=volume.affine[:, [*self._reordered(range(3)), 3]],
        )

    def _reordered(self, by_axis: Sequence[T]) -> tuple[T, ...]:
        """Move this axis' entry to the front."""
        return (by_axis[self.axis], *by_axis[: self.axis], *by_axis[self.axis + 1 :])


class Reslicer(ImageStep):
    """Have the steps after it take the planes across this axis for the slices.

    Parameters
    ----------
    axis : {0, 1, 2}, default=0
        In the order (slice, row, column).
    """

    _parameter_constraints = {"axis": [Interval(Integral, 0, 2, closed="both")]}

    def __init__(self, axis: int = 0) -> None:
        self.axis = axis

    def _fans_out(self, name: str, value: Any) -> bool:
        return False

    def _operation(self, axis: int) -> Reslice:
        return Reslice(int(axis))

    def _tag(self, operation: Reslice, fanned: Collection[str]) -> str:
        return ""
