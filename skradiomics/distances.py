"""Distances from each voxel to a region, one axis at a time."""

import math

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array


def is_within(targets: Array, spacing: tuple[float, ...], reach: float, moving: list[bool]) -> Array:
    """Which voxels lie at most ``reach`` mm from a target, along the axes that are ``moving``."""
    # A squared distance is a sum over the axes, so its least value can be found along one axis after another.
    squares = np.where(targets, np.float32(0), np.float32(np.inf))
    for axis in np.flatnonzero(moving):
        most_steps = min(int(reach / spacing[axis]), squares.shape[axis] - 1)
        distances = np.arange(1, most_steps + 1) * spacing[axis]
        lines = squares.reshape(math.prod(squares.shape[:axis]), -1)
        stride = math.prod(squares.shape[axis + 1 :])
        _add_steps(lines, stride, (distances**2).astype(np.float32))
    return squares <= np.float32(reach**2)


@kernel
def _add_steps(lines: Array, stride: int, costs: Array) -> None:
    """Let each value be replaced by one that lies n strides away in its line plus ``costs[n - 1]``, if that is less."""
    before = np.empty(lines.shape[1], dtype=np.float32)
    for number in range(len(lines)):
        line = lines[number]
        for at in range(len(line)):
            before[at] = line[at]
        for step in range(len(costs)):
            shift = (step + 1) * stride
            cost = costs[step]
            for target, source in ((line[shift:], before[:-shift]), (line[:-shift], before[shift:])):
                for at in range(len(target)):
                    candidate = source[at] + cost
                    target[at] = candidate if candidate < target[at] else target[at]


def steps_out(mask: Array, moving: list[bool]) -> Array:
    """For each voxel, the fewest steps along the ``moving`` axes that lead out of the mask or its box."""
    steps = mask * np.int32(max(mask.shape))
    for axis in np.flatnonzero(moving):
        _sweep(steps.reshape(math.prod(mask.shape[:axis]), mask.shape[axis], -1))
    return steps


@kernel
def _sweep(lines: Array) -> None:
    """Lower each count to its neighbour's plus 1, forward and back along the middle axis. Beyond the ends it is 0."""
    n_outer, length, n_inner = lines.shape
    for outer in range(n_outer):
        line = lines[outer].reshape(-1)
        last = (length - 1) * n_inner
        for at in range(n_inner):
            line[at], line[last + at] = min(line[at], 1), min(line[last + at], 1)
        # Unsigned indices spare Numba's test for negative ones.
        for at in range(np.uint64(last)):
            line[at + np.uint64(n_inner)] = min(line[at + np.uint64(n_inner)], line[at] + 1)
        for at in range(last - 1, -1, -1):
            line[np.uint64(at)] = min(line[np.uint64(at)], line[np.uint64(at + n_inner)] + 1)
