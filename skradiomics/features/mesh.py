"""The surface mesh of a region, measured without being built.

Marching cubes on a mask puts one of 256 patterns of triangles into each cube of eight voxel
centres. So it is enough to count the patterns. The mesh's vertices are the centres of the
region's outer faces.
"""

import functools
import math

import numpy as np

from skradiomics._compute import kernel
from skradiomics.volume import Array


def cube_patterns(mask: Array) -> Array:
    """For each cube (in 2D, square) of voxel centres in and around a mask, a bit per corner in the region."""
    patterns = np.pad(mask, 1).view(np.uint8)
    for axis in range(mask.ndim):
        along = patterns.swapaxes(0, axis)
        patterns = (along[:-1] + along[1:] * np.uint8(1 << (1 << axis))).swapaxes(0, axis)
    return patterns


@functools.cache
def _triangles() -> tuple[Array, Array, Array]:
    """Each triangle's pattern, area vector and mean height in its unit cube, from scikit-image's Lorensen table."""
    from skimage.measure import marching_cubes

    corners = (np.arange(256)[:, None] >> np.arange(8) & 1).reshape(256, 2, 2, 2).transpose(0, 3, 2, 1)
    # The cubes in a row, with a layer between each two so that their triangles can be told apart.
    row = np.pad(corners, [(0, 0), (0, 1), (0, 0), (0, 0)]).reshape(-1, 2, 2)
    vertices, faces, _, _ = marching_cubes(row, 0.5, method="lorensen")
    triangles = vertices[faces].astype(float)
    pattern, height = np.divmod(triangles[:, :, 0].mean(axis=1), 3)
    own = height < 1
    areas = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2
    return pattern[own].astype(int), areas[own], height[own]


def volume_and_area(mask: Array, spacing: Array) -> tuple[float, float]:
    """Of the mesh around a mask, in mm³ and mm²."""
    patterns = cube_patterns(mask).ravel()
    (surface,) = (patterns - np.uint8(1) < 254).nonzero()  # Neither empty nor full.
    found = patterns[surface]
    counts = np.bincount(found, minlength=256)
    heights = np.bincount(found, surface // ((mask.shape[1] + 1) * (mask.shape[2] + 1)), minlength=256)
    pattern, areas, height = _triangles()
    # By the divergence theorem, the volume is Σ height × area seen from above.
    volume = abs(np.sum(areas[:, 0] * (heights[pattern] + counts[pattern] * height)))
    voxel = spacing.prod()
    return volume * voxel, np.sum(counts[pattern] * np.linalg.norm(areas * (voxel / spacing), axis=1))


def _line_extents(mask: Array, axis: int) -> tuple[Array, Array]:
    """The first and last index in the region of each line along an axis; −1 for the last of an empty line."""
    last = mask.shape[axis] - 1 - np.flip(mask, axis).argmax(axis=axis)
    return mask.argmax(axis=axis), np.where(mask.any(axis=axis), last, -1)


def hull_candidates(mask: Array) -> Array:
    """The few mesh vertices that can be corners of its hull: faces of voxels that end a line along every axis."""
    ends = _line_extents(mask, 2)
    lines = np.argwhere(ends[1] >= 0)
    voxels = np.vstack([np.column_stack([lines, end[ends[1] >= 0]]) for end in ends])
    for axis in (0, 1):
        first, last = (end[tuple(np.delete(voxels, axis, axis=1).T)] for end in _line_extents(mask, axis))
        voxels = voxels[(voxels[:, axis] == first) | (voxels[:, axis] == last)]
    return (voxels[:, None] + np.vstack([np.eye(3), -np.eye(3)]) / 2).reshape(-1, 3)


def planar_diameter(mask: Array, spacing: Array, axis: int) -> float:
    """The longest distance between two mesh vertices that lie in one plane across an axis."""
    planes, (gap, step) = np.moveaxis(mask, axis, 0), np.delete(spacing, axis)
    # Within a plane of voxels, the farthest faces lie half a voxel beyond two centres, along one axis.
    longest = _longest_within_planes(*_line_extents(planes, 2), gap, step, 1)
    if len(planes) > 1:  # Between two planes lie the faces of the voxels that only one of them has.
        longest = max(longest, _longest_within_planes(*_line_extents(planes[1:] ^ planes[:-1], 2), gap, step, 0))
    return math.sqrt(longest)


@kernel
def _longest_within_planes(first: Array, last: Array, line_gap: float, step: float, beyond: int) -> float:
    longest = 0.0
    for plane in range(len(first)):
        for i in range(first.shape[1]):
            for j in range(i + 1 if last[plane, i] >= 0 else 0):
                if last[plane, j] >= 0:
                    along = max(last[plane, i] - first[plane, j], last[plane, j] - first[plane, i])
                    longest = max(longest, ((i - j + beyond) * line_gap) ** 2 + (along * step) ** 2)
                    longest = max(longest, ((i - j) * line_gap) ** 2 + ((along + beyond) * step) ** 2)
    return longest
