"""Growing and shrinking the region."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from skradiomics._sklearn import Interval
from skradiomics._typing import Array
from skradiomics.boxes import Box, grown_box
from skradiomics.distances import is_within
from skradiomics.errors import ScanError
from skradiomics.preprocessing.resegmentation import Resegment
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation, Recipe
from skradiomics.scan.step import ImageStep, OneOrMore, slicewise_tag
from skradiomics.volume import Volume, format_size

_ROUNDING = 1 + 1e-6
"""Keeps rounding from deciding a voxel that lies exactly at the margin."""


def move_border(mask: Array, spacing: tuple[float, ...], margin: float, moving: list[bool]) -> Array:
    """Grow a mask by ``margin`` mm, or shrink it if that is negative, along the axes that are ``moving``."""
    reach = abs(margin) * _ROUNDING
    if margin >= 0:
        return is_within(mask, spacing, reach, moving)
    # Shrinking is growing the outside, to which all beyond the box belongs.
    outside = ~np.pad(mask, 1)
    return ~is_within(outside, spacing, reach, moving)[1:-1, 1:-1, 1:-1]


@dataclass(frozen=True)
class Margin(Operation):
    margin: float
    ring: bool
    slicewise: bool
    effect = Effect.GEOMETRY

    @property
    def looks_around(self) -> bool:
        return True

    def forward(self, grid: Grid, region: Box) -> tuple[Grid, Box]:
        return grid, grown_box(region, [max(self.margin, 0) / size for size in grid.spacing], grid.shape)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        axes = cut.grid.active_axes(self.slicewise)
        moving = [axis in axes for axis in range(3)]
        mask = move_border(volume.mask, volume.spacing, self.margin, moving)
        if self.ring:
            mask ^= volume.mask
        if not (cut.is_block or mask.any()):
            raise ScanError(
                f"RegionMargin({self.margin:g}, ring={self.ring}) leaves nothing of a region of "
                f"{np.count_nonzero(volume.mask):,} voxels of {format_size(volume.spacing)} mm. "
                f"Choose a {'wider' if self.ring else 'narrower'} margin."
            )
        return replace(volume, mask=mask, shape_mask=mask)


class RegionMargin(ImageStep):
    """Grow or shrink the region by a distance, or keep the ring between the old border and the new.

    Distances are between voxel centres. The region does not grow beyond the image, and shrinks from
    the image's border as from any other. Shape features describe the new region.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    margin : float, default=3
        In mm. Positive grows and negative shrinks.
    ring : bool, default=False
        Keep only the voxels gained (the tissue around a tumour) or lost (its rim).
    slicewise : bool, default=False
        Stay within each slice.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> scan = Scan(np.ones((1, 7)), np.array([[0, 0, 0, 1, 0, 0, 0]]))
    >>> RegionMargin(2, ring=True).fit_transform([scan])[0, 0].load().mask.astype(int).ravel().tolist()
    [0, 1, 1, 0, 1, 1, 0]
    """

    _parameter_constraints = {
        "margin": [Interval(Real, None, None, closed="neither")],
        "ring": ["boolean"],
        "slicewise": ["boolean"],
    }

    def __init__(
        self, margin: OneOrMore[float] = 3, ring: OneOrMore[bool] = False, slicewise: OneOrMore[bool] = False
    ) -> None:
        self.margin = margin
        self.ring = ring
        self.slicewise = slicewise

    def _check_order(self, recipe: Recipe) -> None:
        super()._check_order(recipe)
        if any(isinstance(stage.operation, Resegment) for stage in recipe.stages):
            raise ValueError("RegionMargin would undo the re-segmentation. Put it before the Resegmenter.")

    def _operation(self, margin: float, ring: bool, slicewise: bool) -> Margin:
        return Margin(float(margin), bool(ring), bool(slicewise))

    def _tag(self, operation: Margin, fanned: Collection[str]) -> str:
        if operation.margin < 0:
            word = "rim" if operation.ring else "shrunk"
        else:
            word = "ring" if operation.ring else "grown"
        return f"{word}-{abs(operation.margin):.4g}mm{slicewise_tag(operation.slicewise)}"
