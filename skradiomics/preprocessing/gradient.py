"""The gradient's magnitude."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from skradiomics.boxes import Box, grown_box, relative_box, slices
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep
from skradiomics.volume import Volume


@dataclass(frozen=True)
class Gradient(Operation):
    slicewise: bool
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        return grown_box(want, (1, 1, 1), grid.shape)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        from scipy import ndimage

        window = slices(relative_box(cut.want, cut.have))
        squares = [
            (ndimage.correlate1d(volume.image, [-1, 0, 1], axis, mode="nearest")[window] / (2 * size)) ** 2
            for axis, size in enumerate(volume.spacing)
            if axis or not self.slicewise
        ]
        return cut.with_image(volume, np.sqrt(sum(squares)))


class GradientMagnitude(ImageStep):
    """Bring out edges: the length of the gradient per mm, from central differences.

    Edge voxels repeat outwards.

    Parameters
    ----------
    slicewise : bool or list of bool, default=False
        Leave out the difference across slices.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> scan = Scan(np.array([[0, 4, 8, 12]]), spacing=(1, 2))
    >>> GradientMagnitude().fit_transform([scan])[0, 0].load().image.ravel().tolist()
    [1.0, 2.0, 2.0, 1.0]
    """

    _parameter_constraints = {"slicewise": ["boolean"]}

    def __init__(self, slicewise: Any = False) -> None:
        self.slicewise = slicewise

    def _operation(self, slicewise: bool) -> Gradient:
        return Gradient(bool(slicewise))

    def _tag(self, operation: Gradient, fanned: Collection[str]) -> str:
        return "gradient-2D" if operation.slicewise else "gradient"
