"""Brings a region onto its image's grid."""

import itertools

import numpy as np

from skradiomics._typing import Array
from skradiomics.boxes import bounding_box, moved_box, slices, whole_box
from skradiomics.errors import ScanError
from skradiomics.io.raster import Marked, Raster
from skradiomics.volume import format_size, moved_affine

_ROUNDING = 1e-3
"""In voxels. It breaks ties, so that rounding in a header does not decide them."""
_SAME_VOXEL = 0.01


def align(region: Marked, image: Raster) -> tuple[Marked, str]:
    """Give each voxel of the image the value of the region at its centre in patient space, and say how.

    Where the grids coincide up to rounding, flips, permutations and cropping, this moves voxels
    without changing the region. Elsewhere it is nearest-neighbour resampling.
    """
    grid, shape = region.grid, image.voxels.shape
    if not (grid.placed and image.placed):
        _check_as_stored(grid, image)
        return region, "no position, taken as stored"
    if _is_same_grid(grid, image):
        return region, "same grid"
    if sorted(grid.voxels.shape) == sorted(shape):
        _check_header_kept(grid, image)

    to_image = moved_affine(np.linalg.solve(image.affine, grid.affine), [axis.start for axis in region.box])
    _check_inside(region.voxels, to_image, image)
    corner = to_image[:3, 3].round().astype(int)
    if _drift(to_image - moved_affine(np.eye(4), corner), region.voxels.shape) < _SAME_VOXEL:
        return Marked(
            image, moved_box(whole_box(region.voxels.shape), corner.tolist()), region.voxels
        ), "placed by position"

    aligned = _resample(region.voxels, to_image, image)
    if np.abs(to_image - to_image.round()).max() > 0.01 or np.abs(to_image[:3, :3].round()).sum() != 3:
        return aligned, f"resampled from voxels of {format_size(grid.spacing)} mm"
    return aligned, "placed by position" if np.trace(to_image.round()) == 4 else "flipped or permuted"


def _resample(voxels: Array, to_image: Array, image: Raster) -> Marked:
    shape = image.voxels.shape
    low, high = _extent(voxels.shape, to_image)
    target = tuple(
        range(max(0, int(np.floor(a))), min(n, int(np.ceil(b)) + 1)) for a, b, n in zip(low, high, shape, strict=True)
    )
    start = [axis.start for axis in target]
    sampled = _sample_nearest(voxels, moved_affine(np.linalg.inv(to_image), start), tuple(map(len, target)))
    if not sampled.any():
        sampled, start = np.ones((1, 1, 1), dtype=bool), list(map(int, _best_covered(voxels, to_image, shape)))
    box = bounding_box(sampled)
    return Marked(image, moved_box(box, start), sampled[slices(box)])


def _drift(difference: Array, shape: tuple[int, ...]) -> float:
    """The farthest that the difference of two affines can move a voxel of a grid, along any axis."""
    return float(np.abs(difference)[:3].dot([*shape, 1]).max())


def _is_same_grid(region: Raster, image: Raster) -> bool:
    if region.voxels.shape != image.voxels.shape:
        return False
    return _drift(np.linalg.solve(image.affine, region.affine) - np.eye(4), image.voxels.shape) < 0.25


def _best_covered(voxels: Array, to_image: Array, shape: tuple[int, ...]) -> tuple[int, ...]:
    """For a lesion that misses every centre of a coarser grid: the voxel that holds most of it."""
    centers = np.argwhere(voxels) @ to_image[:3, :3].T + to_image[:3, 3]
    holders = np.rint(centers + _ROUNDING).clip(0, np.subtract(shape, 1)).astype(int)
    candidates, counts = np.unique(holders, axis=0, return_counts=True)
    return tuple(candidates[counts.argmax()])


def _sample_nearest(voxels: Array, to_index: Array, shape: tuple[int, ...]) -> Array:
    from scipy import ndimage

    offset = to_index[:3, 3] + _ROUNDING
    return ndimage.affine_transform(voxels, to_index[:3, :3], offset, shape, order=0, mode="grid-constant")


def _check_as_stored(region: Raster, image: Raster) -> None:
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
    return bool(np.allclose(np.abs(raster.affine), np.diag([*raster.spacing, 1])[[2, 1, 0, 3]], atol=1e-6))


def _check_header_kept(region: Raster, image: Raster) -> None:
    """Refuse a mask saved with a default header, which could land in the image by accident."""
    if _lies_at_origin(region) and region.spacing == (1, 1, 1):
        extent = _describe_extent(image.voxels.shape, image.affine)
        raise ScanError(
            "The mask has the image's size but a default header (1 mm voxels at the origin), while the image has "
            f"voxels of {format_size(image.spacing)} mm and spans {extent}. Save the mask with the image's header."
        )


def _check_inside(voxels: Array, to_image: Array, image: Raster) -> None:
    shape = image.voxels.shape
    last = np.subtract(shape, 0.5 - _ROUNDING)
    low, high = _extent(voxels.shape, to_image)
    if (low > -0.5 - _ROUNDING).all() and (high < np.add(last, 2 * _ROUNDING)).all():
        return  # So is all of its box.
    n_outside = 0
    for index, plane in enumerate(voxels):
        centres = np.argwhere(plane) @ to_image[:3, 1:3].T + to_image[:3] @ [index, 0, 0, 1]
        n_outside += ((centres < -0.5 - _ROUNDING) | (centres > last)).any(axis=1).sum()
    if n_outside:
        raise ScanError(
            f"{100 * n_outside / np.count_nonzero(voxels):.3g}% of the region lies outside the image. The "
            f"region spans {_describe_extent(voxels.shape, image.affine @ to_image)} and the image "
            f"{_describe_extent(shape, image.affine)} (RAS+). Check that the mask belongs to this image, "
            "and register it or trim it."
        )


def _extent(shape: tuple[int, ...], affine: Array) -> tuple[Array, Array]:
    """The lowest and highest coordinates that a grid's voxels cover."""
    corners = np.array(list(itertools.product(*[(-0.5, axis.stop - 0.5) for axis in whole_box(shape)], [1])))
    points = corners @ affine[:3].T
    return points.min(axis=0), points.max(axis=0)


def _describe_extent(shape: tuple[int, ...], affine: Array) -> str:
    spans = zip("xyz", *_extent(shape, affine), strict=True)
    return ", ".join(f"{axis} {low:.1f} to {high:.1f}" for axis, low, high in spans) + " mm"
