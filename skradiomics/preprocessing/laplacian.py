"""The Laplacian of Gaussian."""

import functools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, relative_box, whole_box
from skradiomics.preprocessing import fourier
from skradiomics.preprocessing.padding import PADDING, sources_of
from skradiomics.preprocessing.separable import AxisMap, apply_map
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, OneOrMore, padding_tag
from skradiomics.volume import Volume

_REACH_IN_SIGMAS = 10
"""Where the recursive filter's response has fallen to a millionth of its peak."""
_SLAB_VOXELS = 2**17


class _Kernel(NamedTuple):
    weights: Array
    gain: float
    """What it makes of a flat image."""


class _AxisKernels(NamedTuple):
    gaussian: _Kernel
    second_derivative: _Kernel


@dataclass(frozen=True)
class Laplacian(Operation):
    sigma: float
    slicewise: bool
    convention: str = "pyradiomics"
    riesz: tuple[int, ...] | None = None
    padding: str = "nearest"
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        if self.riesz:
            return whole_box(grid.shape)
        radii = [len(kernels.gaussian.weights) // 2 for kernels in self._kernels(grid)]
        reached = tuple(
            range(axis.start - radius, axis.stop + radius) for axis, radius in zip(want, radii, strict=True)
        )
        return sources_of(reached, grid.shape, self.padding)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        if not self.riesz:
            return cut.with_image(volume, self._laplacian(volume.image, cut.grid, cut.have, cut.want))
        axes = cut.grid.active_axes(self.slicewise)
        image, box = fourier.pad_whole(volume.image, axes, self.padding)
        whole = whole_box(image.shape)
        image = self._laplacian(image, Grid(image.shape, cut.grid.spacing), whole, whole)
        image = fourier.filter_spectrum(image, axes, [fourier.riesz(self.riesz)], relative_box(cut.want, box))
        return cut.with_image(volume, image)

    def _laplacian(self, image: Array, grid: Grid, have: Box, want: Box) -> Array:
        def as_map(kernel: _Kernel, axis: int) -> AxisMap:
            return AxisMap.from_kernel(kernel.weights, kernel.gain, grid.shape[axis], want[axis], self.padding)

        by_axis = self._kernels(grid)
        gaussians = [as_map(kernels.gaussian, axis) for axis, kernels in enumerate(by_axis)]
        derivatives = [as_map(kernels.second_derivative, axis) for axis, kernels in enumerate(by_axis)]

        def smooth(voxels: Array, axis: int) -> Array:
            return apply_map(voxels, have[axis], gaussians[axis], axis)

        def differentiate(voxels: Array, axis: int) -> Array:
            return apply_map(voxels, have[axis], derivatives[axis], axis)

        # Axis by axis, keep the image smoothed so far and the sum of its second derivatives so far.
        # After the first axis, a few slices at a time stay in cache.
        smoothed = smooth(image, axis=0)
        curved = differentiate(image, axis=0)
        laplacian = np.empty([len(rows) for rows in want])
        n_slices = max(1, _SLAB_VOXELS // smoothed[0].size)
        for start in range(0, len(laplacian), n_slices):
            slab = slice(start, start + n_slices)
            slab_curved = smooth(curved[slab], axis=1) + differentiate(smoothed[slab], axis=1)
            slab_smoothed = smooth(smoothed[slab], axis=1)
            np.add(smooth(slab_curved, axis=2), differentiate(slab_smoothed, axis=2), out=laplacian[slab])
        return laplacian

    def _kernels(self, grid: Grid) -> list[_AxisKernels]:
        gaussian = _sampled_gaussian if self.convention == "ibsi" else _recursive_gaussian
        sigmas_in_voxels = [self.sigma / size for size in grid.spacing]
        kernels = [_AxisKernels(gaussian(sigma, order=0), gaussian(sigma, order=2)) for sigma in sigmas_in_voxels]
        if self.slicewise:  # Nothing is smoothed across slices, and their curvature does not count.
            kernels[0] = _AxisKernels(_Kernel(np.ones(1), gain=1.0), _Kernel(np.zeros(1), gain=0.0))
        return kernels


@functools.lru_cache(maxsize=256)
def _sampled_gaussian(sigma: float, order: int) -> _Kernel:
    """IBSI's Gaussian, or its second derivative per squared voxel, cut off at 4σ."""
    radius = int(4 * sigma + 0.5)
    x = np.arange(-radius, radius + 1)
    weights = np.exp(-(x**2) / (2 * sigma**2))
    weights /= weights.sum()
    if order == 0:
        return _Kernel(weights, gain=1.0)
    weights *= (x**2 / sigma**2 - 1) / sigma**2
    return _Kernel(weights, gain=weights.sum())


@functools.lru_cache(maxsize=256)
def _recursive_gaussian(sigma: float, order: int) -> _Kernel:
    """ITK's recursive Gaussian, or σ² times its second derivative, as weights.

    A sampled Gaussian is far off where slices are thicker than σ. As weights, ITK's filter also
    has a finite reach and works on axes under the four voxels that ITK insists on.
    """
    import SimpleITK

    radius = math.ceil(_REACH_IN_SIGMAS * sigma) + 1
    impulse = np.zeros((1, 2 * radius + 1))
    impulse[0, radius] = 1
    gaussian = SimpleITK.RecursiveGaussianImageFilter()
    gaussian.SetSigma(sigma)
    gaussian.SetOrder(order)
    gaussian.SetNormalizeAcrossScale(True)
    gaussian.SetNumberOfWorkUnits(1)
    response = SimpleITK.GetArrayFromImage(gaussian.Execute(SimpleITK.GetImageFromArray(impulse)))
    return _Kernel(response[0].astype(float), gain=1.0 if order == 0 else 0.0)


class LaplacianOfGaussian(ImageStep):
    """Bring out blobs of a given size: the Laplacian of the image smoothed by a Gaussian.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    sigma : float, default=2.0
        In mm. As in PyRadiomics, 2.0 is tagged ``log-sigma-2-0-mm-3D`` and 2 ``log-sigma-2-mm-3D``.
    slicewise : bool, default=False
        Filter each slice on its own.
    convention : {"pyradiomics", "ibsi"}, default="pyradiomics"
        PyRadiomics uses ITK's recursive filter, times σ². We cut it off at 10σ, and a flat image gives exactly 0.
        IBSI samples the kernel up to 4σ, and takes derivatives per voxel, so resample first.
    riesz : tuple of int, optional
        The order of a Riesz transform of the result along each axis, from columns to slices, such as ``(1, 0, 0)``.
        That needs the whole image, to which it adds 16 voxels of padding unless that is periodic.
    padding : {"nearest", "mirror", "periodic", "zero"}, default="nearest"

    Examples
    --------
    >>> from skradiomics import Scan
    >>> LaplacianOfGaussian([1.0, 2.5]).fit([Scan(np.ones((4, 4, 4)))]).get_feature_names_out().tolist()
    ['x0_log-sigma-1-0-mm-3D', 'x0_log-sigma-2-5-mm-3D']
    """

    _parameter_constraints = {
        "sigma": [Interval(Real, 0.01, 1000, closed="both")],
        "slicewise": ["boolean"],
        "convention": [StrOptions({"pyradiomics", "ibsi"})],
        "riesz": [tuple, list, None],
        "padding": PADDING,
    }

    def __init__(
        self,
        sigma: OneOrMore[float] = 2.0,
        slicewise: OneOrMore[bool] = False,
        *,
        convention: OneOrMore[str] = "pyradiomics",
        riesz: fourier.RieszOrders = None,
        padding: OneOrMore[str] = "nearest",
    ) -> None:
        self.sigma = sigma
        self.slicewise = slicewise
        self.convention = convention
        self.riesz = riesz
        self.padding = padding

    def _fans_out(self, name: str, value: Any) -> bool:
        return super()._fans_out(name, value) and not (name == "riesz" and fourier.is_one_order(value))

    def _operation(
        self, sigma: float, slicewise: bool, convention: str, riesz: Sequence[int] | None, padding: str
    ) -> Laplacian:
        order = fourier.check_riesz(riesz, slicewise)
        plain_sigma = np.asarray(sigma).item()  # Not float(sigma): 2 and 2.0 have different tags.
        return Laplacian(plain_sigma, bool(slicewise), str(convention), order, str(padding))

    def _tag(self, operation: Laplacian, fanned: Collection[str]) -> str:
        sigma = str(operation.sigma).replace(".", "-")
        dimension = "2D" if operation.slicewise else "3D"
        tag = f"log-sigma-{sigma}-mm-{dimension}"
        if operation.convention == "ibsi":
            tag += "-ibsi"
        return tag + fourier.riesz_tag(operation.riesz) + padding_tag(operation.padding, fanned)
