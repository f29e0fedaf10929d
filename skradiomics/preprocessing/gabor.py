"""The Gabor filter."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, enclosing_box
from skradiomics.errors import ScanError
from skradiomics.preprocessing.padding import PADDING, padded, sources_of
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, fanned_words
from skradiomics.volume import Volume, format_size

_REACH_IN_SIGMAS = 4
_MAX_RADIUS = 512
_SLAB_VOXELS = 2**15
"""So many are filtered at all angles before the next, while they are in the processor's cache."""


@dataclass(frozen=True)
class Gabor(Operation):
    sigma: float
    wavelength: float
    gamma: float
    theta: float | None
    theta_step: float | None
    planes: str
    padding: str
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        reached = (self._reached(grid, want, normal) for normal in self._normals(grid))
        return enclosing_box(want, *(sources_of(box, grid.shape, self.padding) for box in reached))

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        normals = self._normals(cut.grid)
        total = np.zeros([len(axis) for axis in cut.want])
        for normal in normals:
            reached = self._reached(cut.grid, cut.want, normal)
            planes = np.moveaxis(padded(volume.image, cut.have, reached, cut.grid.shape, self.padding), normal, 0)
            _add_responses(planes, self._kernels(np.delete(cut.grid.spacing, normal)), np.moveaxis(total, normal, 0))
        return cut.with_image(volume, total / (len(normals) * len(self._angles())))

    def _normals(self, grid: Grid) -> list[int]:
        """For each set of planes, the axis across them. A single slice has no other planes."""
        return [0, 1, 2] if self.planes == "all" and grid.shape[0] > 1 else [0]

    def _angles(self) -> Array:
        if self.theta_step is None:
            return np.array([self.theta])
        return self.theta_step * np.arange(math.ceil(math.pi / self.theta_step - 1e-6))

    def _radius(self, voxel_size: float) -> int:
        return math.ceil(_REACH_IN_SIGMAS * self.sigma / voxel_size * max(1, 1 / self.gamma) - 1e-6)

    def _reached(self, grid: Grid, want: Box, normal: int) -> Box:
        radii = [0 if axis == normal else self._radius(size) for axis, size in enumerate(grid.spacing)]
        if max(radii) > _MAX_RADIUS:
            raise ScanError(
                f"On voxels of {format_size(grid.spacing)} mm, this Gabor filter would reach {max(radii):,} voxels, "
                f"above the limit of {_MAX_RADIUS}. Choose a smaller sigma or a larger gamma, or resample first."
            )
        return tuple(range(axis.start - radius, axis.stop + radius) for axis, radius in zip(want, radii, strict=True))

    def _kernels(self, pixel_size: Array) -> Array:
        """One for each angle."""
        y, x = np.ix_(*(size * np.arange(-self._radius(size), self._radius(size) + 1) for size in pixel_size))
        theta = self._angles()[:, np.newaxis, np.newaxis]
        along, across = x * np.cos(theta) + y * np.sin(theta), y * np.cos(theta) - x * np.sin(theta)
        envelope = -(along**2 + (self.gamma * across) ** 2) / (2 * self.sigma**2)
        return np.exp(envelope + 2j * np.pi * along / self.wavelength)


def _add_responses(planes: Array, kernels: Array, total: Array) -> None:
    """Convolve padded planes with each kernel, and add the moduli within the padding to ``total``."""
    from scipy import fft

    size = [fft.next_fast_len(length) for length in planes.shape[1:]]
    transfers = fft.fft2(kernels, size)
    rows, first_column = slice(kernels.shape[1] - 1, planes.shape[1]), kernels.shape[2] - 1
    n_planes = max(1, _SLAB_VOXELS // math.prod(size))
    for start in range(0, len(planes), n_planes):
        slab = slice(start, start + n_planes)
        # Without its first value, a flat plane has no spectrum at all, where it would have rounding noise.
        levels = planes[slab, :1, :1]
        spectrum = fft.fft2(planes[slab] - levels, size)
        moduli, product = np.zeros(total[slab].shape), np.empty_like(spectrum)
        for transfer in transfers:
            np.multiply(spectrum, transfer, out=product)
            wanted_rows = fft.ifft(product, axis=1, overwrite_x=True)[:, rows]
            response = fft.ifft(wanted_rows, axis=2, overwrite_x=True)
            _add_moduli(response, first_column, levels.ravel() * transfer[0, 0], moduli)
        total[slab] += moduli


@kernel
def _add_moduli(response: Array, first_column: int, offsets: Array, moduli: Array) -> None:
    """Add ``abs(response + offset)``, with an offset per plane. NumPy's guards against overflow take far longer."""
    for plane in range(moduli.shape[0]):
        for row in range(moduli.shape[1]):
            for column in range(moduli.shape[2]):
                value = response[plane, row, uint64(first_column + column)] + offsets[plane]
                moduli[plane, row, column] += math.sqrt(value.real**2 + value.imag**2)


class GaborFilter(ImageStep):
    """Bring out stripes of a given wavelength: the modulus of a two-dimensional Gabor filter, as IBSI defines it.

    It is computed by Fourier transforms, so it equals the filter of the whole image within rounding, not bit for bit.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    sigma : float, default=5.0
        The width of the Gaussian envelope across the stripes, in mm. It is cut off at 4σ, and not normalised.
    wavelength : float, default=4.0
        In mm. Keep it at two voxels or more.
    gamma : float, default=1.0
        Along the stripes, the envelope's width is ``sigma / gamma``.
    theta : float, default=0.0
        The direction across the stripes in radians, from the columns' axis towards the rows'.
    theta_step : float, optional
        Average over the directions 0, ``theta_step``, ... below π, in place of ``theta``.
    planes : {"axial", "all"}, default="axial"
        Filter each slice, or average over the image's three sets of planes.
    padding : {"mirror", "nearest", "periodic", "zero"}, default="mirror"

    Examples
    --------
    >>> from skradiomics import Scan
    >>> gabor = GaborFilter(wavelength=[4, 8], theta_step=np.pi / 4)
    >>> gabor.fit([Scan(np.ones((4, 4, 4)))]).get_feature_names_out().tolist()
    ['x0_gabor-5mm-4mm-1-step-45', 'x0_gabor-5mm-8mm-1-step-45']
    """

    _parameter_constraints = {
        "sigma": [Interval(Real, 0.01, 1000, closed="both")],
        "wavelength": [Interval(Real, 0.01, 1000, closed="both")],
        "gamma": [Interval(Real, 0.01, 100, closed="both")],
        "theta": [Interval(Real, -2 * math.pi, 2 * math.pi, closed="both")],
        "theta_step": [Interval(Real, math.pi / 64, math.pi, closed="both"), None],
        "planes": [StrOptions({"axial", "all"})],
        "padding": PADDING,
    }

    def __init__(
        self,
        sigma: float | list[float] = 5.0,
        wavelength: float | list[float] = 4.0,
        gamma: float | list[float] = 1.0,
        theta: float | list[float] = 0.0,
        theta_step: float | list[float] | None = None,
        planes: str | list[str] = "axial",
        padding: str | list[str] = "mirror",
    ) -> None:
        self.sigma = sigma
        self.wavelength = wavelength
        self.gamma = gamma
        self.theta = theta
        self.theta_step = theta_step
        self.planes = planes
        self.padding = padding

    def _operation(
        self, sigma: float, wavelength: float, gamma: float, theta: float, theta_step: Any, planes: str, padding: str
    ) -> Gabor:
        angle, step = (float(theta), None) if theta_step is None else (None, float(theta_step))
        return Gabor(float(sigma), float(wavelength), float(gamma), angle, step, str(planes), str(padding))

    def _tag(self, operation: Gabor, fanned: Collection[str]) -> str:
        word, angle = ("step", operation.theta_step) if operation.theta_step else ("at", operation.theta or 0)
        shape = f"{operation.sigma:.4g}mm-{operation.wavelength:.4g}mm-{operation.gamma:.4g}"
        planes = "-all" if operation.planes == "all" else ""
        return f"gabor-{shape}-{word}-{math.degrees(angle):.4g}{planes}{fanned_words(operation, fanned)}"
