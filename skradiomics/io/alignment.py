"""Brings a region onto its image's grid."""

import itertools
from typing import NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.boxes import bounding_box, moved_box, slices, whole_box
from skradiomics.errors import ScanError
from skradiomics.io.raster import REVERSED_AXES, Marked, Raster
from skradiomics.volume import format_size, moved_affine

_ROUNDING = 1e-3
"""In voxels. It breaks ties, so that rounding in a header does not decide them."""
_SAME_VOXEL = 0.01
_SAME_GRID = 0.25
"""In voxels: how far apart two grids of one shape may lie and still count as one."""


class Aligned(NamedTuple):
    region: Marked
    method: str
    """What was done to it, in words."""


def align(region: Marked, image: Raster) -> Aligned:
    """Give each voxel of the image the value of the region at its centre in patient space, and say how.

    Where the grids coincide up to rounding, flips, permutations and cropping, this moves voxels
    without changing the region. Elsewhere it is nearest-neighbour resampling.
    """
    grid = region.grid
    if not (grid.placed and image.placed):
        _check_as_stored(grid, image)
        return Aligned(region, "no position, taken as stored")
    if _is_same_grid(grid, image):
        return Aligned(region, "same grid")
    if sorted(grid.voxels.shape) == sorted(image.voxels.shape):
        _check_header_kept(grid, image)

    # From the indices within the region's box to the image's indices.
    to_image = moved_affine(np.linalg.solve(image.affine, grid.affine), [axis.start for axis in region.box])
    _check_inside(region.voxels, to_image, image)
    corner = to_image[:3, 3].round().astype(int)
    translation = moved_affine(np.eye(4), corner)
    if _drift(to_image - translation, region.voxels.shape) < _SAME_VOXEL:
        box = moved_box(whole_box(region.voxels.shape), corner.tolist())
        return Aligned(Marked(image, box, region.voxels), "placed by position")
    return Aligned(_resample(region.voxels, to_image, image), _describe_resampling(to_image, grid))


def _describe_resampling(to_image: Array, grid: Raster) -> str:
    rounded = to_image.round()
    misses_centers = np.abs(to_image - rounded).max() > _SAME_VOXEL
    is_signed_permutation = np.abs(rounded[:3, :3]).sum() == 3
    if misses_centers or not is_signed_permutation:
        return f"resampled from voxels of {format_size(grid.spacing)} mm"
    keeps_axes = np.trace(rounded) == 4
    return "placed by position" if keeps_axes else "flipped or permuted"


def _resample(voxels: Array, to_image: Array, image: Raster) -> Marked:
    """Sample the region at the centres of the image's voxels around it. At least one voxel is marked."""
    shape = image.voxels.shape
    lows, highs = _extent(voxels.shape, to_image)
    target = tuple(
        range(max(0, int(np.floor(low))), min(length, int(np.ceil(high)) + 1))
        for low, high, length in zip(lows, highs, shape, strict=True)
    )
    start = [axis.start for axis in target]
    to_region = moved_affine(np.linalg.inv(to_image), start)
    sampled = _sample_nearest(voxels, to_region, tuple(map(len, target)))
    if not sampled.any():
        sampled = np.ones((1, 1, 1), dtype=bool)
        start = _best_covered(voxels, to_image, shape)
    box = bounding_box(sampled)
    return Marked(image, moved_box(box, start), sampled[slices(box)])


def _drift(difference: Array, shape: tuple[int, ...]) -> float:
    """The farthest that the difference of two affines can move a voxel of a grid, along any axis."""
    return float(np.abs(difference)[:3].dot([*shape, 1]).max())


def _is_same_grid(region: Raster, image: Raster) -> bool:
    if region.voxels.shape != image.voxels.shape:
        return False
    to_image = np.linalg.solve(image.affine, region.affine)
    return _drift(to_image - np.eye(4), image.voxels.shape) < _SAME_GRID


def _best_covered(voxels: Array, to_image: Array, shape: tuple[int, ...]) -> list[int]:
    """Find the voxel that holds most of a lesion which misses every centre of a coarser grid."""
    centers = np.argwhere(voxels) @ to_image[:3, :3].T + to_image[:3, 3]
    holders = np.rint(centers + _ROUNDING).clip(0, np.subtract(shape, 1)).astype(int)
    candidates, counts = np.unique(holders, axis=0, return_counts=True)
    return candidates[counts.argmax()].tolist()


def _sample_nearest(voxels: Array, to_index: Array, shape: tuple[int, ...]) -> Array:
    from scipy import ndimage

    offset = to_index[:3, 3] + _ROUNDING
    return ndimage.affine_transform(voxels, to_index[:3, :3], offset, shape, order=0, mode="grid-constant")


def _check_as_stored(region: Raster, image: Raster) -> None:
    """Refuse a mask that cannot be laid on its image voxel for voxel, where one of them has no position."""
    # Viewers give a picture without a position one at the origin, and save it with what was drawn on it.
    if region.placed and not (_lies_at_origin(region) or _is_same_grid(region, image)):
        raise ScanError(
            "The mask has a position in the patient and the image has none, so they cannot be aligned. "
            "Give the image with its header, or give both as arrays."
        )
    if region.voxels.shape != image.voxels.shape:
        raise ScanError(
            f"The mask has the shape {region.voxels.shape} and the image {image.voxels.shape}, and the mask "
            "has no position to align it by. Give it on the image's grid, ordered (slice, row, column); "
            "nibabel's arrays need .T for that."
        )


def _lies_at_origin(raster: Raster) -> bool:
    """Whether a header has the position and the axes that a library gives a bare array."""
    default = np.diag([*raster.spacing, 1])[REVERSED_AXES]
    return bool(np.allclose(np.abs(raster.affine), default, atol=1e-6))


def _check_header_kept(region: Raster, image: Raster) -> None:
    """Refuse a mask saved with a default header, which could land in the image by accident."""
    if _lies_at_origin(region) and region.spacing == (1, 1, 1):
        extent = _describe_extent(image.voxels.shape, image.affine)
        raise ScanError(
            "The mask has the image's size but a default header (1 mm voxels at the origin), while the image has "
            f"voxels of {format_size(image.spacing)} mm and spans {extent}. Save the mask with the image's header."
        )


def _check_inside(voxels: Array, to_image: Array, image: Raster) -> None:
    """Refuse a region that has the centre of any voxel outside the image."""
    shape = image.voxels.shape
    first = -0.5 - _ROUNDING
    last = np.subtract(shape, 0.5 - _ROUNDING)
    low, high = _extent(voxels.shape, to_image)
    if (low > first).all() and (high < np.add(last, 2 * _ROUNDING)).all():
        return  # Its whole box lies inside.
    n_outside = 0
    for index, plane in enumerate(voxels):
        plane_origin = to_image[:3] @ [index, 0, 0, 1]
        centers = np.argwhere(plane) @ to_image[:3, 1:3].T + plane_origin
        n_outside += ((centers < first) | (centers > last)).any(axis=1).sum()
    if n_outside:
        raise ScanError(
            f"{100 * n_outside / np.count_nonzero(voxels):.3g}% of the region lies outside the image. The "
            f"region spans {_describe_extent(voxels.shape, image.affine @ to_image)} and the image "
            f"{_describe_extent(shape, image.affine)} (RAS+). Check that the mask belongs to this image, "
            "and register it or trim it."
        )


def _extent(shape: tuple[int, ...], affine: Array) -> tuple[Array, Array]:
    """The lowest and highest coordinates that a grid's voxels cover."""
    faces = [(-0.5, length - 0.5) for length in shape]
    corners = np.array([(*corner, 1) for corner in itertools.product(*faces)])
    points = corners @ affine[:3].T
    return points.min(axis=0), points.max(axis=0)


def _describe_extent(shape: tuple[int, ...], affine: Array) -> str:
    lows, highs = _extent(shape, affine)
    spans = zip("xyz", lows, highs, strict=True)
    return ", ".join(f"{axis} {low:.1f} to {high:.1f}" for axis, low, high in spans) + " mm"
