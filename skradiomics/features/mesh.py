"""The surface mesh of a region, measured without being built.

Marching cubes on a mask puts one of 256 patterns of triangles into each cube of eight voxel
centres. So it is enough to count the patterns. The mesh's vertices are the centres of the
region's outer faces.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

_N_PATTERNS = 256
_ACROSS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (1, 2), (2, 1), (1, -2), (2, -1))
"""The steps from a line of voxels to the nearby lines that it is compared with, on either side."""


class _Triangles(NamedTuple):
    """The triangles of all patterns, within a cube of side 1."""

    patterns: Array
    areas: Array
    """Normal vectors, each as long as its triangle's area."""
    heights: Array
    """Of their centres, along the first axis."""


class Surface(NamedTuple):
    """The size of a mesh, in mm³ and mm²."""

    volume: float
    area: float


def cube_patterns(mask: Array) -> Array:
    """For each cube (in 2D, square) of voxel centres in and around a mask, a bit per corner in the region."""
    patterns = np.pad(mask, 1).view(np.uint8)
    for axis in range(mask.ndim):
        # Each axis doubles the corners: those of the next voxel along it go above the bits that are in use.
        n_bits = 2**axis
        along = patterns.swapaxes(0, axis)
        combined = along[:-1] + along[1:] * np.uint8(2**n_bits)
        patterns = combined.swapaxes(0, axis)
    return patterns


@functools.cache
def _triangles() -> _Triangles:
    """Read each pattern's triangles from scikit-image's Lorensen table, by meshing one cube of each."""
    from skimage.measure import marching_cubes

    bits = (np.arange(_N_PATTERNS)[:, np.newaxis] >> np.arange(8)) & 1
    cubes = bits.reshape(_N_PATTERNS, 2, 2, 2).transpose(0, 3, 2, 1)
    # The cubes in a row, with a layer between each two so that their triangles can be told apart.
    row = np.pad(cubes, [(0, 0), (0, 1), (0, 0), (0, 0)]).reshape(-1, 2, 2)
    vertices, faces, _, _ = marching_cubes(row, level=0.5, method="lorensen")
    triangles = vertices[faces].astype(float)
    patterns, heights = np.divmod(triangles[:, :, 0].mean(axis=1), 3)
    in_cube = heights < 1
    areas = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2
    return _Triangles(patterns[in_cube].astype(int), areas[in_cube], heights[in_cube])


def measure_surface(mask: Array, spacing: Array) -> Surface:
    """Measure the mesh around a mask."""
    patterns = cube_patterns(mask).ravel()
    (on_surface,) = (patterns - np.uint8(1) < 254).nonzero()  # Neither full, nor empty, which wraps around to 255.
    found = patterns[on_surface]
    cubes_per_layer = (mask.shape[1] + 1) * (mask.shape[2] + 1)
    cube_counts = np.bincount(found, minlength=_N_PATTERNS)
    cube_heights = np.bincount(found, weights=on_surface // cubes_per_layer, minlength=_N_PATTERNS)

    triangles = _triangles()
    counts = cube_counts[triangles.patterns]
    summed_heights = cube_heights[triangles.patterns] + counts * triangles.heights
    # By the divergence theorem, the volume is Σ height × area seen from above.
    volume_in_voxels = abs(np.sum(triangles.areas[:, 0] * summed_heights))
    voxel_volume = spacing.prod()
    areas = np.linalg.norm(triangles.areas * (voxel_volume / spacing), axis=1)
    return Surface(volume=volume_in_voxels * voxel_volume, area=np.sum(counts * areas))


def _line_extents(mask: Array, axis: int) -> tuple[Array, Array]:
    """The first and last index in the region of each line along an axis; −1 for the last of an empty line."""
    before, after = mask.shape[:axis], mask.shape[axis + 1 :]
    lines = np.ascontiguousarray(mask).view(np.uint8).reshape(math.prod(before), mask.shape[axis], -1)
    first, last = np.empty((2, *before, *after), dtype=np.int32)
    _find_extents(lines, first.reshape(len(lines), -1), last.reshape(len(lines), -1))
    return first, last


@kernel
def _find_extents(lines: Array, first: Array, last: Array) -> None:
    for outer in range(len(lines)):
        lowest, highest = first[outer], last[outer]
        for inner in range(len(lowest)):
            lowest[inner] = lines.shape[1]
            highest[inner] = -1
        for index in range(lines.shape[1]):
            row = lines[outer, index]
            here = np.int32(index)
            for inner in range(len(row)):
                lowest[inner] = min(lowest[inner], here if row[inner] else np.int32(lines.shape[1]))
                highest[inner] = max(highest[inner], here if row[inner] else np.int32(-1))


def hull_candidates(mask: Array) -> Array:
    """The few mesh vertices that can be corners of its hull, as indices."""
    found = []
    for axis in range(3):
        if axis == 2:  # Lines along the last axis cannot be searched side by side, so those take a transposed copy.
            first, last = _line_extents(mask.swapaxes(1, 2), axis=1)
        else:
            first, last = _line_extents(mask, axis)
        found.append(_bulges(first, last, axis))
    return np.concatenate(found)


@kernel
def _bulges(first: Array, last: Array, axis: int) -> Array:
    """The outer faces of lines along an axis, less those that reach no farther than the mean of two opposite lines'."""
    n_rows, n_columns = first.shape
    u_axis = 1 if axis == 0 else 0
    v_axis = 1 if axis == 2 else 2
    faces = np.empty((2 * first.size, 3))
    n_faces = 0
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
                    faces[n_faces, u_axis] = u
                    faces[n_faces, v_axis] = v
                    n_faces += 1
    return faces[:n_faces]


def diameter(points: Array) -> float:
    """The longest distance between two points."""
    center = (points.min(axis=0) + points.max(axis=0)) / 2
    radii = np.linalg.norm(points - center, axis=1)
    order = np.argsort(-radii)
    return math.sqrt(_longest_outermost_first(points[order], radii[order]))


@kernel
def _longest_outermost_first(points: Array, radii: Array) -> float:
    """The longest squared distance between points that are sorted by falling distance from a centre."""
    longest = 0.0
    for i in range(len(points)):
        for j in range(i):
            if (radii[i] + radii[j]) ** 2 < longest:  # Two points lie no farther apart than by way of the centre.
                break
            dz = points[i, 0] - points[j, 0]
            dy = points[i, 1] - points[j, 1]
            dx = points[i, 2] - points[j, 2]
            longest = max(longest, dz * dz + dy * dy + dx * dx)
    return longest


def planar_diameter(mask: Array, spacing: Array, axis: int) -> float:
    """The longest distance between two mesh vertices that lie in one plane across an axis."""
    # A plane is searched in lines. They never run along the last axis, where they cannot be searched side by side.
    along = 1 if axis == 0 else 0
    across = 1 if axis == 2 else 2

    def longest_squared(voxels: Array, beyond: int) -> float:
        first, last = _line_extents(voxels, along)
        if axis == 2:  # The kernel takes a row per plane.
            first, last = np.ascontiguousarray(first.T), np.ascontiguousarray(last.T)
        return _longest_within_planes(first, last, spacing[across], spacing[along], beyond)

    # Within a plane of voxels, the farthest faces lie half a voxel beyond two centres, along one axis.
    longest = longest_squared(mask, beyond=1)
    if mask.shape[axis] > 1:
        # Between two planes lie the faces of the voxels that only one of them has.
        longest = max(longest, longest_squared(np.diff(mask, axis=axis), beyond=0))
    return math.sqrt(longest)


@kernel
def _longest_within_planes(first: Array, last: Array, line_gap: float, step: float, beyond: int) -> float:
    """The longest squared distance between two lines' ends in a plane, ``beyond`` voxels longer on either axis."""
    longest = 0.0
    lines = np.empty(first.shape[1], dtype=np.int64)
    for plane in range(len(first)):
        starts, ends = first[plane], last[plane]
        n_lines = 0
        for i in range(len(starts)):
            # A line that reaches no farther than the mean of its two neighbours holds no corner of the hull.
            is_between = 0 < i < len(starts) - 1 and ends[i - 1] >= 0 and ends[i + 1] >= 0
            ends_within = is_between and 2 * ends[i] <= ends[i - 1] + ends[i + 1]
            if ends[i] >= 0 and not (ends_within and 2 * starts[i] >= starts[i - 1] + starts[i + 1]):
                lines[n_lines] = i
                n_lines += 1
        for index in range(n_lines):
            i = lines[index]
            for j in lines[: index + 1]:
                along = max(ends[i] - starts[j], ends[j] - starts[i])
                across_further = ((i - j + beyond) * line_gap) ** 2 + (along * step) ** 2
                along_further = ((i - j) * line_gap) ** 2 + ((along + beyond) * step) ** 2
                if across_further > longest or along_further > longest:
                    longest = max(across_further, along_further)
    return longest
