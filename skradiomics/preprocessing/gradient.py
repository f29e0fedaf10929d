"""The gradient's magnitude."""

from collections.abc import Collection

import numpy as np

from skradiomics._typing import Array
from skradiomics.scan.image_filter import ApplyFilter, ImageFilter
from skradiomics.scan.step import slicewise_tag


class GradientMagnitude(ImageFilter):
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
    reach = 1

    def __init__(self, slicewise: bool | list[bool] = False) -> None:
        self.slicewise = slicewise

    def filter(self, image: Array, spacing: tuple[float, ...]) -> Array:
        """The gradient's length at each voxel."""
        from scipy import ndimage

        axes = (1, 2) if self.slicewise else (0, 1, 2)
        slopes = (ndimage.correlate1d(image, [-1, 0, 1], axis, mode="nearest") / (2 * spacing[axis]) for axis in axes)
        return np.sqrt(sum(slope**2 for slope in slopes))

    def _tag(self, operation: ApplyFilter, fanned: Collection[str]) -> str:
        return "gradient" + slicewise_tag(operation.step.slicewise)
