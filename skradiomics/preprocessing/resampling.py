"""Resampling to another voxel size."""

import functools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, bounding_box, enclosing_box, slices
from skradiomics.preprocessing.separable import AxisMap, apply_maps, nearest_first, needed_box
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, OneOrMore
from skradiomics.volume import Volume, moved_affine

_ROUNDING = 1e-6
"""Keeps rounding from deciding values that lie exactly halfway, which regular grids make common."""
_SPLINE_MARGIN = 30
"""Samples after which a cubic spline has forgotten its edge, to double precision."""
_AXES = ("slice", "row", "column")
Spacing = float | str | tuple[float | None, ...]
"""One size for all axes, ``"in-plane"``, or a size for each axis, where None keeps it."""


class _Axis(NamedTuple):
    """Sample ``j`` of the ``new_length`` lies at index ``start + j * step`` of the ``length``."""

    length: int
    new_length: int
    start: float
    step: float

    def positions(self, rows: range) -> Array:
        """Where these new samples lie among the old ones."""
        return self.start + np.arange(rows.start, rows.stop) * self.step

    def touching(self, region: range) -> range:
        """The new samples that interpolation can bring into a region, or whose voxels overlap it."""
        reach = max(1, (self.step + 1) / 2)
        first = math.floor((region.start - reach - self.start) / self.step) + 1
        last = math.ceil((region.stop - 1 + reach - self.start) / self.step) - 1
        # Edge voxels repeat outwards, so a region at the image's edge reaches all samples beyond it.
        end = self.new_length - 1
        first = min(max(first, 0), end) if region.start > 0 else 0
        last = min(max(last, first), end) if region.stop < self.length else end
        return range(first, last + 1)

    def overlaps(self, rows: range, old: range) -> Array:
        """How much of each old voxel lies within each of these new ones."""
        offsets = self.positions(rows)[:, None] - np.array(old)
        starts = np.maximum(offsets - self.step / 2, -0.5)
        stops = np.minimum(offsets + self.step / 2, 0.5)
        return (stops - starts).clip(min=0)


@dataclass(frozen=True)
class Resample(Operation):
    spacing: Spacing
    interpolation: str
    slicewise: bool
    round_intensities: bool
    grid: str
    mask_interpolation: str
    keep_flat_axes: bool = False
    kept_axes: tuple[int, ...] = ()
    """The flat axes of one scan's region, which :meth:`suited_to` fills in."""
    effect = Effect.GEOMETRY

    @property
    def looks_around(self) -> bool:
        return True

    def suited_to(self, region: Box) -> "Resample":
        if not self.keep_flat_axes:
            return self
        return replace(self, kept_axes=tuple(axis for axis, rows in enumerate(region) if len(rows) == 1))

    def forward(self, grid: Grid, region: Box) -> tuple[Grid, Box]:
        axes = self._axes(grid)
        new_grid = Grid(tuple(axis.new_length for axis in axes), self._new_spacing(grid))
        return new_grid, tuple(axis.touching(rows) for axis, rows in zip(axes, region, strict=True))

    def needs(self, grid: Grid, want: Box) -> Box:
        methods = (self.interpolation, self.mask_interpolation)
        return enclosing_box(*(needed_box(self._maps(method, grid, want)) for method in methods))

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        mask = self._resample_mask(volume.mask, cut)
        shape_mask = mask
        if volume.shape_mask is not volume.mask:
            shape_mask = self._resample_mask(volume.shape_mask, cut) | mask

        image = apply_maps(volume.image, cut.have, self._maps(self.interpolation, cut.grid, cut.want))
        if self.round_intensities:
            image = np.rint(image.round(6))  # So that a last bit does not decide a half.

        axes = self._axes(cut.grid)
        start = [
            axis.start + want.start * axis.step - have.start
            for axis, want, have in zip(axes, cut.want, cut.have, strict=True)
        ]
        affine = moved_affine(volume.affine, start, [axis.step for axis in axes])
        return Volume(image, mask, self._new_spacing(cut.grid), affine, shape_mask, acquisition=volume.acquisition)

    def _resample_mask(self, mask: Array, cut: Cut) -> Array:
        share = apply_maps(mask, cut.have, self._maps(self.mask_interpolation, cut.grid, cut.want))
        resampled = share >= 0.5 - _ROUNDING
        # A grid that starts at the corner may end with samples whose centres lie beyond the image.
        for index, (axis, rows) in enumerate(zip(self._axes(cut.grid), cut.want, strict=True)):
            is_beyond = axis.positions(rows) > axis.length - 0.5 - _ROUNDING
            resampled.swapaxes(0, index)[is_beyond] = False
        if not (cut.is_block or resampled.any()):
            resampled[self._best_covered(mask, cut)] = True
        return resampled

    def _best_covered(self, mask: Array, cut: Cut) -> tuple[int, ...]:
        """Find the new voxel that holds most of a lesion, for one that is too small to fill any."""
        box = bounding_box(mask)
        held = mask[slices(box)].astype(float)
        starts = []
        for axis, rows, have, want in zip(self._axes(cut.grid), box, cut.have, cut.want, strict=True):
            old = range(have.start + rows.start, have.start + rows.stop)
            touching = axis.touching(old)
            held = np.tensordot(held, axis.overlaps(touching, old), axes=(0, 1))  # The new axis comes last.
            starts.append(touching.start - want.start)
        best = np.unravel_index(held.round(6).argmax(), held.shape)  # Rounded, so that ties go by their order.
        return tuple(np.add(starts, best))

    def _new_spacing(self, grid: Grid) -> tuple[float, ...]:
        target = min(grid.spacing[1:]) if isinstance(self.spacing, str) else self.spacing
        targets = target if isinstance(target, tuple) else (target,) * 3
        sizes = list(grid.spacing)
        for axis in grid.active_axes(self.slicewise):
            new = targets[axis]
            if new is not None and axis not in self.kept_axes:
                sizes[axis] = new
        return tuple(sizes)

    def _axes(self, grid: Grid) -> list[_Axis]:
        axes = []
        for length, old, new in zip(grid.shape, grid.spacing, self._new_spacing(grid), strict=True):
            # Spacings that differ only by a header's single precision are one spacing.
            step = 1.0 if math.isclose(new, old, rel_tol=_ROUNDING) else new / old
            new_length = max(1, math.ceil(round(length / step, 4)))
            centered_start = (length - 1 - (new_length - 1) * step) / 2
            start = centered_start if self.grid == "center" else (step - 1) / 2
            axes.append(_Axis(length, new_length, start, step))
        return axes

    def _maps(self, method: str, grid: Grid, want: Box) -> list[AxisMap]:
        mirror = method == "cubic" and self.grid == "corner"  # As ITK's spline does.
        return [
            _interpolation_map(method, axis, rows, mirror) for axis, rows in zip(self._axes(grid), want, strict=True)
        ]


@functools.lru_cache(maxsize=256)
def _interpolation_map(method: str, axis: _Axis, rows: range, mirror: bool) -> AxisMap:
    """Interpolate along one axis, which is mirrored at its ends or whose end samples repeat outwards."""
    positions = axis.positions(rows)[:, None]
    if method == "nearest" or axis.step == 1:
        sources = np.floor(positions + 0.5 + _ROUNDING)
        weights = np.ones_like(positions)
    elif method == "linear":
        sources = np.floor(positions) + np.arange(2)
        weights = 1 - np.abs(positions - sources)
    else:
        sources = np.rint(positions) + nearest_first(_SPLINE_MARGIN)
        weights = _cardinal_spline(positions - sources)
    if mirror and axis.length > 1:
        last = axis.length - 1
        sources = last - np.abs(sources % (2 * last) - last)
    return AxisMap.from_taps(sources.clip(0, axis.length - 1), weights)


def _cardinal_spline(distances: Array) -> Array:
    """The cubic B-spline through a unit impulse, whose coefficients are √3 (√3 − 2)^|k|."""
    knots = np.floor(distances)[..., None] + np.arange(-1, 3)
    gaps = np.abs(distances[..., None] - knots)
    basis = ((2 - gaps) ** 3 - 4 * np.maximum(1 - gaps, 0) ** 3) / 6
    return (math.sqrt(3) * (math.sqrt(3) - 2) ** np.abs(knots) * basis).sum(axis=-1)


class IsotropicResampler(ImageStep):
    """Resample the image and the region to cubic voxels, or to any other size.

    The defaults follow IBSI: the size is rounded up, the centres of the two grids are aligned,
    edge voxels repeat outwards, and the region is where the interpolated mask reaches 0.5. An axis
    of length 1 is left alone. A lesion that would vanish keeps the voxel that holds most of it.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    spacing : float, "in-plane" or dict, default=1
        The new voxel size in mm. ``"in-plane"`` is each scan's finer in-plane spacing. A dict gives
        each axis its own, as in ``{"slice": 2, "row": 0.8, "column": 0.8}``, and keeps those that it leaves out.
    interpolation : {"linear", "cubic", "nearest"}, default="linear"
        For the image. ``"cubic"`` is the cubic B-spline.
    slicewise : bool, default=False
        Leave the slice axis as it is.
    round_intensities : bool, default=False
        Round the result to integers, as IBSI does for CT.
    grid : {"center", "corner"}, default="center"
        Where the new grid is aligned with the old. ``"corner"`` with a ``"nearest"`` mask is
        PyRadiomics' rule; on that grid the cubic spline mirrors the image at its edges.
    mask_interpolation : {"linear", "nearest"}, default="linear"
        For the region.
    keep_flat_axes : bool, default=False
        Leave alone any axis along which the region is one voxel thick, as PyRadiomics does. Put the
        resampler before any other step that changes the region.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> scan = Scan(np.ones((2, 4, 4)), spacing=(3, 0.5, 0.5))
    >>> IsotropicResampler(1).fit_transform([scan])[0, 0].load()
    Volume(6 × 2 × 2 voxels of 1 × 1 × 1 mm, 24 in the region)
    """

    _parameter_constraints = {
        "spacing": [Interval(Real, 1e-6, None, closed="left"), StrOptions({"in-plane"}), Mapping],
        "interpolation": [StrOptions({"linear", "cubic", "nearest"})],
        "slicewise": ["boolean"],
        "round_intensities": ["boolean"],
        "grid": [StrOptions({"center", "corner"})],
        "mask_interpolation": [StrOptions({"linear", "nearest"})],
        "keep_flat_axes": ["boolean"],
    }

    def __init__(
        self,
        spacing: OneOrMore[float | str | Mapping[str, float]] = 1,
        interpolation: OneOrMore[str] = "linear",
        slicewise: OneOrMore[bool] = False,
        round_intensities: OneOrMore[bool] = False,
        grid: OneOrMore[str] = "center",
        mask_interpolation: OneOrMore[str] = "linear",
        keep_flat_axes: OneOrMore[bool] = False,
    ) -> None:
        self.spacing = spacing
        self.interpolation = interpolation
        self.slicewise = slicewise
        self.round_intensities = round_intensities
        self.grid = grid
        self.mask_interpolation = mask_interpolation
        self.keep_flat_axes = keep_flat_axes

    def _parameters(self) -> dict[str, Any]:
        parameters = super()._parameters()
        sizes = parameters["spacing"]
        if _looks_like_a_voxel_size(sizes):
            raise ValueError(
                f"spacing={sizes!r} looks like a voxel size, but a list of different numbers fans out. Give one "
                f"number for cubes, or name the axes: spacing={dict(zip(_AXES, sizes, strict=True))}."
            )
        return parameters

    def _operation(self, spacing: float | str | Mapping[str, float], **others: Any) -> Resample:
        if not isinstance(spacing, Mapping):
            return Resample(spacing if isinstance(spacing, str) else float(spacing), **others)
        are_sizes = all(isinstance(size, Real) and 1e-6 <= float(size) < math.inf for size in spacing.values())
        if not (spacing and set(spacing) <= set(_AXES) and are_sizes):
            raise ValueError(f"spacing must map some of {_AXES} to sizes in mm; got {spacing!r}.")
        sizes = tuple(float(spacing[axis]) if axis in spacing else None for axis in _AXES)
        return Resample(sizes, **others)

    def _tag(self, operation: Resample, fanned: Collection[str]) -> str:
        words = {
            "interpolation": operation.interpolation,
            "slicewise": "2d" if operation.slicewise else "3d",
            "round_intensities": "rounded" if operation.round_intensities else "unrounded",
            "grid": operation.grid,
            "mask_interpolation": f"{operation.mask_interpolation}mask",
            "keep_flat_axes": "keepflat" if operation.keep_flat_axes else "allaxes",
        }
        return "-".join([_size_tag(operation.spacing), *(word for name, word in words.items() if name in fanned)])


def _looks_like_a_voxel_size(spacing: object) -> bool:
    """Three numbers in a tuple, or with a repeat, were hardly meant as three variants."""
    if not isinstance(spacing, list | tuple | np.ndarray) or np.shape(spacing) != (3,):
        return False
    if not all(isinstance(size, Real) for size in spacing):
        return False
    return isinstance(spacing, tuple) or len(set(spacing)) < 3


def _size_tag(spacing: Spacing) -> str:
    if isinstance(spacing, str):
        return spacing
    sizes = spacing if isinstance(spacing, tuple) else (spacing,)
    return "x".join("kept" if size is None else f"{size:.4g}" for size in sizes) + "mm"
