"""The Gabor filter."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, enclosing_box
from skradiomics.errors import ScanError
from skradiomics.preprocessing.padding import PADDING, padded, sources_of
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, OneOrMore, padding_tag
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
            voxels = padded(volume.image, cut.have, reached, cut.grid.shape, self.padding)
            kernels = self._kernels(pixel_size=np.delete(cut.grid.spacing, normal))
            _add_responses(np.moveaxis(voxels, normal, 0), kernels, np.moveaxis(total, normal, 0))
        return cut.with_image(volume, total / (len(normals) * len(self._angles())))

    def _normals(self, grid: Grid) -> list[int]:
        """For each set of planes, the axis across them. A single slice has no other planes."""
        return [0, 1, 2] if self.planes == "all" and grid.shape[0] > 1 else [0]

    def _angles(self) -> Array:
        if self.theta_step is None:
            return np.array([self.theta])
        # Half a turn is enough: the opposite direction gives the complex conjugate, with the same modulus.
        n_angles = math.ceil(math.pi / self.theta_step - 1e-6)
        return self.theta_step * np.arange(n_angles)

    def _radius(self, voxel_size: float) -> int:
        return math.ceil(_REACH_IN_SIGMAS * self.sigma / voxel_size * max(1, 1 / self.gamma) - 1e-6)

    def _reached(self, grid: Grid, want: Box, normal: int) -> Box:
        """The box that the kernels cover within these planes, which may reach beyond the image."""
        radii = [0 if axis == normal else self._radius(size) for axis, size in enumerate(grid.spacing)]
        if max(radii) > _MAX_RADIUS:
            raise ScanError(
                f"On voxels of {format_size(grid.spacing)} mm, this Gabor filter would reach {max(radii):,} voxels, "
                f"above the limit of {_MAX_RADIUS}. Choose a smaller sigma or a larger gamma, or resample first."
            )
        return tuple(range(axis.start - radius, axis.stop + radius) for axis, radius in zip(want, radii, strict=True))

    def _kernels(self, pixel_size: Array) -> Array:
        """A complex kernel for each angle: a plane wave under a Gaussian envelope."""
        offsets_mm = [size * np.arange(-self._radius(size), self._radius(size) + 1) for size in pixel_size]
        y, x = np.ix_(*offsets_mm)
        theta = self._angles()[:, np.newaxis, np.newaxis]
        along = x * np.cos(theta) + y * np.sin(theta)
        across = y * np.cos(theta) - x * np.sin(theta)
        envelope = -(along**2 + (self.gamma * across) ** 2) / (2 * self.sigma**2)
        return np.exp(envelope + 2j * np.pi * along / self.wavelength)


def _add_responses(planes: Array, kernels: Array, total: Array) -> None:
    """Convolve padded planes with each kernel, and add the moduli within the padding to ``total``."""
    from scipy import fft

    size = [fft.next_fast_len(length) for length in planes.shape[1:]]
    transfers = fft.fft2(kernels, size)
    # The transform's convolution wraps around, which spoils only what comes before these.
    rows = slice(kernels.shape[1] - 1, planes.shape[1])
    first_column = kernels.shape[2] - 1
    n_planes = max(1, _SLAB_VOXELS // math.prod(size))
    for start in range(0, len(planes), n_planes):
        slab = slice(start, start + n_planes)
        # Without its first value, a flat plane has no spectrum at all, where it would have rounding noise.
        levels = planes[slab, :1, :1]
        spectrum = fft.fft2(planes[slab] - levels, size)
        moduli = np.zeros(total[slab].shape)
        product = np.empty_like(spectrum)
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
        sigma: OneOrMore[float] = 5.0,
        wavelength: OneOrMore[float] = 4.0,
        gamma: OneOrMore[float] = 1.0,
        theta: OneOrMore[float] = 0.0,
        theta_step: OneOrMore[float | None] = None,
        planes: OneOrMore[str] = "axial",
        padding: OneOrMore[str] = "mirror",
    ) -> None:
        self.sigma = sigma
        self.wavelength = wavelength
        self.gamma = gamma
        self.theta = theta
        self.theta_step = theta_step
        self.planes = planes
        self.padding = padding

    def _operation(
        self,
        sigma: float,
        wavelength: float,
        gamma: float,
        theta: float,
        theta_step: float | None,
        planes: str,
        padding: str,
    ) -> Gabor:
        return Gabor(
            sigma=float(sigma),
            wavelength=float(wavelength),
            gamma=float(gamma),
            theta=float(theta) if theta_step is None else None,
            theta_step=None if theta_step is None else float(theta_step),
            planes=str(planes),
            padding=str(padding),
        )

    def _tag(self, operation: Gabor, fanned: Collection[str]) -> str:
        if operation.theta_step:
            direction = f"step-{math.degrees(operation.theta_step):.4g}"
        else:
            direction = f"at-{math.degrees(operation.theta or 0):.4g}"
        shape = f"{operation.sigma:.4g}mm-{operation.wavelength:.4g}mm-{operation.gamma:.4g}"
        planes = "-all" if operation.planes == "all" else ""
        return f"gabor-{shape}-{direction}{planes}{padding_tag(operation.padding, fanned)}"
