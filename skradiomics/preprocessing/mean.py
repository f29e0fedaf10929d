"""The mean filter."""

from collections.abc import Collection
from numbers import Integral
from typing import Any, cast

import numpy as np

from skradiomics._sklearn import Interval
from skradiomics._typing import Array
from skradiomics.boxes import Box, whole_box
from skradiomics.preprocessing.padding import PADDING
from skradiomics.preprocessing.separable import AxisMap, apply_maps
from skradiomics.scan.image_filter import ApplyFilter, ImageFilter
from skradiomics.scan.step import OneOrMore, padding_tag, slicewise_tag

MAX_WIDTH = 255


def box_mean(width: int, slicewise: bool, padding: str, shape: tuple[int, ...], want: Box) -> list[AxisMap]:
    """The maps that average over a cube, or within slices over a square."""
    widths = (1 if slicewise else width, width, width)
    return [
        AxisMap.from_kernel(np.full(own, 1 / own), gain=1.0, length=length, rows=rows, padding=padding)
        for own, length, rows in zip(widths, shape, want, strict=True)
    ]


class MeanFilter(ImageFilter):
    """Smooth the image: give each voxel the mean of the cube around it.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    width : int, default=5
        In voxels: an odd number up to 255.
    padding : {"mirror", "nearest", "periodic", "zero"}, default="mirror"
    slicewise : bool, default=False
        Filter each slice on its own.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> MeanFilter(3).fit_transform([Scan(np.array([[0, 0, 9, 0]]))])[0, 0].load().image.ravel().tolist()
    [0.0, 3.0, 3.0, 3.0]
    """

    _parameter_constraints = {
        "width": [Interval(Integral, 1, MAX_WIDTH, closed="both")],
        "padding": PADDING,
        "slicewise": ["boolean"],
    }

    def __init__(
        self, width: OneOrMore[int] = 5, padding: OneOrMore[str] = "mirror", slicewise: OneOrMore[bool] = False
    ) -> None:
        self.width = width
        self.padding = padding
        self.slicewise = slicewise

    @property
    def reach(self) -> int | None:  # type: ignore[override]
        if self.padding == "periodic":  # It looks at the image's far side.
            return None
        return cast(int, self.width) // 2

    def filter(self, image: Array, spacing: tuple[float, ...]) -> Array:
        """The mean around each voxel."""
        whole = whole_box(image.shape)
        # Only the copies that fanning out makes are run, and those hold one value per parameter.
        maps = box_mean(cast(int, self.width), bool(self.slicewise), str(self.padding), image.shape, whole)
        return apply_maps(image, whole, maps)

    def _operation(self, **parameters: Any) -> ApplyFilter:
        if parameters["width"] % 2 == 0:
            raise ValueError(f"MeanFilter's width must be odd, so that it has a centre; got {parameters['width']}.")
        return super()._operation(**parameters)

    def _tag(self, operation: ApplyFilter, fanned: Collection[str]) -> str:
        step = operation.step
        return f"mean-{step.width}{slicewise_tag(step.slicewise)}{padding_tag(step.padding, fanned)}"
