"""The Laplacian of Gaussian."""

import functools
import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from skradiomics._sklearn import Interval
from skradiomics._typing import Array
from skradiomics.boxes import Box, grown_box
from skradiomics.preprocessing.separable import AxisMap, apply_map
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep
from skradiomics.volume import Volume

_REACH_IN_SIGMAS = 10
"""Where the recursive filter's response has fallen to a millionth of its peak."""
_SLAB_VOXELS = 2**17


@dataclass(frozen=True)
class Laplacian(Operation):
    sigma: float
    slicewise: bool
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        return grown_box(want, [_reach(sigma) for sigma in self._sigmas(grid)], grid.shape)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        maps = [
            [AxisMap.from_kernel(_impulse_response(sigma, order), order == 0, length, rows) for order in (0, 2)]
            for sigma, length, rows in zip(self._sigmas(cut.grid), cut.grid.shape, cut.want, strict=True)
        ]

        def smooth(voxels: Array, axis: int) -> Array:
            return apply_map(voxels, cut.have[axis], maps[axis][0], axis)

        def differentiate(voxels: Array, axis: int) -> Array:
            return apply_map(voxels, cut.have[axis], maps[axis][1], axis)

        # Axis by axis, keep the image smoothed so far and the sum of its second derivatives so far.
        # After the first axis, a few slices at a time stay in cache.
        smoothed, curved = smooth(volume.image, 0), differentiate(volume.image, 0)
        laplacian = np.empty([len(rows) for rows in cut.want])
        n_slices = max(1, _SLAB_VOXELS // smoothed[0].size)
        for slab in (slice(start, start + n_slices) for start in range(0, len(laplacian), n_slices)):
            so_far = smooth(curved[slab], 1) + differentiate(smoothed[slab], 1)
            np.add(smooth(so_far, 2), differentiate(smooth(smoothed[slab], 1), 2), out=laplacian[slab])
        return cut.with_image(volume, laplacian)

    def _sigmas(self, grid: Grid) -> list[float]:
        """σ in voxels along each axis; 0 where the axis is left alone."""
        return [0 if self.slicewise and axis == 0 else self.sigma / size for axis, size in enumerate(grid.spacing)]


def _reach(sigma: float) -> int:
    return math.ceil(_REACH_IN_SIGMAS * sigma) + 1 if sigma else 0


@functools.lru_cache(maxsize=256)
def _impulse_response(sigma: float, order: int) -> Array:
    """ITK's recursive Gaussian, or σ² times its second derivative, as weights.

    A sampled Gaussian is far off where slices are thicker than σ. As weights, ITK's filter also
    has a finite reach and works on axes under the four voxels that ITK insists on.
    """
    import SimpleITK

    if not sigma:
        return np.array([float(order == 0)])
    impulse = np.zeros((1, 2 * _reach(sigma) + 1))
    impulse[0, _reach(sigma)] = 1
    gaussian = SimpleITK.RecursiveGaussianImageFilter()
    gaussian.SetSigma(sigma)
    gaussian.SetOrder(order)
    gaussian.SetNormalizeAcrossScale(True)
    gaussian.SetNumberOfWorkUnits(1)
    return SimpleITK.GetArrayFromImage(gaussian.Execute(SimpleITK.GetImageFromArray(impulse)))[0].astype(float)


class LaplacianOfGaussian(ImageStep):
    """Bring out blobs of a given size: σ² times the Laplacian of the image smoothed by a Gaussian.

    This is ITK's recursive filter, which PyRadiomics uses, cut off at 10σ. Edge voxels repeat
    outwards, and a flat image gives exactly 0.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    sigma : float, default=2.0
        In mm. As in PyRadiomics, 2.0 is tagged ``log-sigma-2-0-mm-3D`` and 2 ``log-sigma-2-mm-3D``.
    slicewise : bool, default=False
        Filter each slice on its own.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> LaplacianOfGaussian([1.0, 2.5]).fit([Scan(np.ones((4, 4, 4)))]).get_feature_names_out().tolist()
    ['x0_log-sigma-1-0-mm-3D', 'x0_log-sigma-2-5-mm-3D']
    """

    _parameter_constraints = {"sigma": [Interval(Real, 0.01, 1000, closed="both")], "slicewise": ["boolean"]}

    def __init__(self, sigma: Any = 2.0, slicewise: Any = False) -> None:
        self.sigma = sigma
        self.slicewise = slicewise

    def _operation(self, sigma: float, slicewise: bool) -> Laplacian:
        return Laplacian(np.asarray(sigma).item(), bool(slicewise))

    def _tag(self, operation: Laplacian, fanned: Collection[str]) -> str:
        return f"log-sigma-{str(operation.sigma).replace('.', '-')}-mm-{'2D' if operation.slicewise else '3D'}"
