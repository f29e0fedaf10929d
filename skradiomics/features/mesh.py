"""The surface mesh of a region, measured without being built.

Marching cubes on a mask puts one of 256 patterns of triangles into each cube of eight voxel
centres. So it is enough to count the patterns. The mesh's vertices are the centres of the
region's outer faces.
"""

import functools
import math

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

_ACROSS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (1, 2), (2, 1), (1, -2), (2, -1))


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
    lines = np.ascontiguousarray(mask).view(np.uint8).reshape(math.prod(mask.shape[:axis]), mask.shape[axis], -1)
    first, last = np.empty((2, *mask.shape[:axis], *mask.shape[axis + 1 :]), dtype=np.int32)
    _find_extents(lines, first.reshape(len(lines), -1), last.reshape(len(lines), -1))
    return first, last


@kernel
def _find_extents(lines: Array, first: Array, last: Array) -> None:
    for outer in range(len(lines)):
        lowest, highest = first[outer], last[outer]
        for inner in range(len(lowest)):
            lowest[inner], highest[inner] = lines.shape[1], -1
        for index in range(lines.shape[1]):
            row, here = lines[outer, index], np.int32(index)
            for inner in range(len(row)):
                lowest[inner] = min(lowest[inner], here if row[inner] else np.int32(lines.shape[1]))
                highest[inner] = max(highest[inner], here if row[inner] else np.int32(-1))


def hull_candidates(mask: Array) -> Array:
    """The few mesh vertices that can be corners of its hull, as indices."""
    found = []
    for axis in range(3):
        # Lines along the last axis cannot be searched side by side, so those take a transposed copy.
        first, last = _line_extents(mask, axis) if axis < 2 else _line_extents(mask.swapaxes(1, 2), 1)
        found.append(_bulges(first, last, axis))
    return np.concatenate(found)


@kernel
def _bulges(first: Array, last: Array, axis: int) -> Array:
    """The outer faces of lines along an axis, less those that reach no farther than the mean of two opposite lines'."""
    n_rows, n_columns = first.shape
    faces, n_faces = np.empty((2 * first.size, 3)), 0
    for end, sign in ((first, -1), (last, 1)):
        for u in range(n_rows):
            for v in range(n_columns):
                bulges = last[u, v] >= 0
                for du, dv in _ACROSS:
                    if not bulges:
                        break
                    inside = du <= u < n_rows - du and abs(dv) <= v < n_columns - abs(dv)
                    if inside and last[u - du, v - dv] >= 0 and last[u + du, v + dv] >= 0:
                        bulges = sign * (2 * end[u, v] - end[u - du, v - dv] - end[u + du, v + dv]) > 0
                if bulges:
                    faces[n_faces, axis] = end[u, v] + sign / 2
                    faces[n_faces, int(axis == 0)], faces[n_faces, 1 if axis == 2 else 2] = u, v
                    n_faces += 1
    return faces[:n_faces]


def diameter(points: Array) -> float:
    """The longest distance between two points."""
    radii = np.linalg.norm(points - (points.min(axis=0) + points.max(axis=0)) / 2, axis=1)
    order = np.argsort(-radii)
    return math.sqrt(_longest_outermost_first(points[order], radii[order]))


@kernel
def _longest_outermost_first(points: Array, radii: Array) -> float:
    longest = 0.0
    for i in range(len(points)):
        for j in range(i):
            if (radii[i] + radii[j]) ** 2 < longest:  # Two points lie no farther apart than by way of the centre.
                break
            a, b, c = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
            longest = max(longest, a * a + b * b + c * c)
    return longest


def planar_diameter(mask: Array, spacing: Array, axis: int) -> float:
    """The longest distance between two mesh vertices that lie in one plane across an axis."""
    along = int(axis == 0)  # Never the last axis, whose lines cannot be searched side by side.
    gap, step = spacing[3 - axis - along], spacing[along]

    def longest(voxels: Array, beyond: int) -> float:
        first, last = (np.ascontiguousarray(end.T if axis == 2 else end) for end in _line_extents(voxels, along))
        return _longest_within_planes(first, last, gap, step, beyond)

    # Within a plane of voxels, the farthest faces lie half a voxel beyond two centres, along one axis.
    # Between two planes lie the faces of the voxels that only one of them has.
    between = longest(np.diff(mask, axis=axis), 0) if mask.shape[axis] > 1 else 0
    return math.sqrt(max(longest(mask, 1), between))


@kernel
def _longest_within_planes(first: Array, last: Array, line_gap: float, step: float, beyond: int) -> float:
    longest, lines = 0.0, np.empty(first.shape[1], dtype=np.int64)
    for plane in range(len(first)):
        starts, ends, n_lines = first[plane], last[plane], 0
        for i in range(len(starts)):
            # A line that reaches no farther than the mean of its two neighbours holds no corner of the hull.
            is_between = 0 < i < len(starts) - 1 and ends[i - 1] >= 0 and ends[i + 1] >= 0
            is_within = is_between and 2 * ends[i] <= ends[i - 1] + ends[i + 1]
            if ends[i] >= 0 and not (is_within and 2 * starts[i] >= starts[i - 1] + starts[i + 1]):
                lines[n_lines], n_lines = i, n_lines + 1
        for index in range(n_lines):
            i = lines[index]
            for j in lines[: index + 1]:
                along = max(ends[i] - starts[j], ends[j] - starts[i])
                across_further = ((i - j + beyond) * line_gap) ** 2 + (along * step) ** 2
                along_further = ((i - j) * line_gap) ** 2 + ((along + beyond) * step) ** 2
                if across_further > longest or along_further > longest:
                    longest = max(across_further, along_further)
    return longest
