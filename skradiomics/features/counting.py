"""The compiled loops that count texture matrices.

They all work on ``levels``, a flat box with a border of zeros, so that a neighbour is a fixed
offset away and needs no bounds check, and on ``voxels``, the ascending positions of the region in
it. Given a part of ``voxels``, such as one slice, they count that part.
Indices are unsigned because Numba tests each signed one for wrap-around. Counts are integers, so
results do not depend on the order of the axes.
"""

import functools
import itertools
from typing import Any

import numpy as np
from numpy import uint64

from skradiomics._compute import kernel
from skradiomics.volume import Array

DIRECTIONS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
"""One of each opposite pair of the 26 neighbours. The first four lie within a slice."""

_BLOCK = 1024
"""Positions whose neighbourhoods are summed at once: enough to vectorise, few enough to stay in cache."""


@kernel
def pad_levels(box: Array, levels: Array, voxels: Array, histogram: Array) -> None:
    """Copy ``box`` into the middle of ``levels``, list its region, and count each level."""
    n_slices, n_rows, n_columns = box.shape
    found = uint64(0)
    for z in range(n_slices):
        for y in range(n_rows):
            row = box[z, y]
            start = uint64(((z + 1) * (n_rows + 2) + y + 1) * (n_columns + 2) + 1)
            for x in range(n_columns):
                level = row[x]
                if level:
                    levels[start + uint64(x)] = level
                    voxels[found] = start + uint64(x)
                    histogram[level] += 1
                    found += uint64(1)


@kernel
def count_steps(levels: Array, voxels: Array, offset: int, columns: Array, table: Array) -> None:
    """Add one direction's steps to ``table``, which holds both its pairs and its runs.

    A voxel counts in the row of its level. Its column is the level of the voxel before it or, if
    that is the same, ``n_levels`` plus its place in the run. One write without a branch thus
    serves two matrices, at the same speed on noise as on smooth images.
    """
    n_levels = columns.dtype.type(table.shape[0] - 1)
    if offset == 1:  # Each voxel hangs on the one just before, so these cannot be done side by side.
        column = uint64(0)
        for voxel in voxels:
            column = uint64(_column(levels[uint64(voxel)], levels[uint64(voxel) - uint64(1)], column, n_levels))
            columns[uint64(voxel)] = column
    else:
        stop = np.int64(voxels[-1]) + 1
        for start in range(np.int64(voxels[0]), stop, offset):
            here, before = uint64(start), uint64(start - offset)
            for i in range(uint64(min(offset, int(stop - start)))):
                columns[here + i] = _column(levels[here + i], levels[before + i], columns[before + i], n_levels)
    cells, width = table.reshape(-1), uint64(table.shape[1])
    for voxel in voxels:
        cells[levels[uint64(voxel)] * width + columns[uint64(voxel)]] += 1


@kernel
def _column(level: Any, level_before: Any, column_before: Any, n_levels: Any) -> Any:
    same = uint64(0) - uint64(level == level_before)  # A mask of bits: a condition would not vectorise.
    return ((max(column_before, n_levels) + uint64(1)) & same) | (level_before & ~same)


@kernel
def collect_steps(table: Array, matrix: int, pairs: Array, runs: Array, filled: Array) -> None:
    """Empty ``table`` into the lists of cells ``pairs`` and ``runs``, of which ``filled`` are in use."""
    n_levels = table.shape[0] - 1
    n_pairs, n_runs = filled[0], filled[1]
    for level in range(1, n_levels + 1):
        row = table[level]
        at_least = 0  # Runs of this level and at least this length.
        for column in range(n_levels + 1):
            at_least += row[column]
        length, repeats = 1, 0
        while at_least:
            longer = row[n_levels + length]
            row[n_levels + length] = 0
            runs[0, n_runs], runs[1, n_runs], runs[2, n_runs] = matrix, level, length
            runs[3, n_runs] = at_least - longer
            n_runs += at_least > longer
            at_least, repeats, length = longer, repeats + longer, length + 1
        for other in range(level, n_levels + 1):
            count = repeats if other == level else row[other] + table[other, level]
            pairs[0, n_pairs], pairs[1, n_pairs], pairs[2, n_pairs] = matrix, level, other
            pairs[3, n_pairs] = count
            n_pairs += count > 0
    for level in range(n_levels + 1):
        for column in range(n_levels + 1):
            table[level, column] = 0
    filled[0], filled[1] = n_pairs, n_runs


@kernel
def count_neighbors(levels: Array, voxels: Array, offsets: Array, dependence: Array, differences: Array) -> None:
    """Add each voxel's neighbourhood to two tables with a row per level.

    ``dependence`` counts voxels by their number of equal neighbours. ``differences`` sums
    ``|n × level − Σ neighbours|`` by the number ``n`` of neighbours in the region.
    """
    totals = np.empty(_BLOCK, dtype=np.uint32)
    tallies = np.empty(_BLOCK, dtype=np.uint16)  # The neighbours in the region, plus 256 times the equal ones.
    index = 0
    while index < len(voxels):
        start = np.int64(voxels[index])
        size = min(_BLOCK, int(voxels[-1] + 1 - start))
        for i in range(size):
            totals[i], tallies[i] = 0, 0
        for offset in offsets:
            here, behind, ahead = uint64(start), uint64(start - offset), uint64(start + offset)
            for i in range(uint64(size)):
                level, a, b = levels[here + i], levels[behind + i], levels[ahead + i]
                totals[i] += np.uint32(np.uint16(a + b))
                tallies[i] += np.uint16(((a != 0) + (b != 0)) + (((a == level) + (b == level)) << 8))
        while index < len(voxels) and voxels[index] < start + size:
            at = uint64(voxels[index] - start)
            level, n = levels[uint64(voxels[index])], tallies[at] & 255
            dependence[level, tallies[at] >> 8] += 1
            differences[level, n] += abs(np.int64(level) * np.int64(n) - np.int64(totals[at]))
            index += 1


@functools.cache
def link_tables() -> tuple[Array, Array]:
    """Two look-ups on a set of earlier neighbours, given as one bit per direction.

    Equal neighbours that touch each other are in one zone already, so the first table keeps one
    of each touching cluster; mostly one is left. The second gives a set's lowest direction.
    """
    sets = np.arange(1 << len(DIRECTIONS))
    bits = 1 << np.arange(len(DIRECTIONS))
    touches = (np.abs(DIRECTIONS[:, None] - DIRECTIONS).max(axis=2) <= 1) @ bits
    grown = np.zeros_like(sets)
    for bit, neighbors in zip(bits, touches, strict=True):
        grown[bit : 2 * bit] = grown[:bit] | neighbors
    kept, left = np.zeros_like(sets), sets.copy()
    while left.any():
        cluster = left & -left
        kept |= cluster
        while not np.array_equal(cluster, cluster := grown[cluster] & left):
            pass
        left &= ~cluster
    lowest = np.bitwise_count((sets & -sets) - 1)
    lowest[0] = len(DIRECTIONS)
    return kept.astype(np.uint16), lowest


@kernel
def label_zones(
    levels: Array, voxels: Array, offsets: Array, kept: Array, lowest: Array, labels: Array, zones: Array
) -> tuple[Array, Array]:
    """Write each voxel's connected zone of equal level to ``zones``; return each zone's size and one of its voxels."""
    back = np.zeros(len(DIRECTIONS) + 1, dtype=np.uint64)  # No link leads to the voxel's own new label.
    for direction in range(len(offsets)):
        back[direction] = offsets[direction]
    parents = np.empty(len(voxels) + 1, dtype=np.uint32)
    equal = np.empty(_BLOCK, dtype=np.uint16)
    n_labels = uint64(0)
    index = 0
    while index < len(voxels):
        start = np.int64(voxels[index])
        size = min(_BLOCK, int(voxels[-1] + 1 - start))
        centre = levels[start : start + size]
        for i in range(size):
            equal[i] = 0
        for direction in range(len(offsets)):
            behind, bit = levels[start - offsets[direction] :], np.uint16(1 << direction)
            for i in range(size):
                equal[i] |= bit if behind[i] == centre[i] else np.uint16(0)
        while index < len(voxels) and voxels[index] < start + size:
            here = uint64(voxels[index])
            links = uint64(kept[equal[here - uint64(start)]])
            labels[here] = parents[n_labels] = n_labels
            n_labels += uint64(links == 0)
            label = labels[here - back[lowest[links]]]
            links &= links - uint64(1)
            while links:
                label = _join(parents, label, labels[here - back[lowest[links]]])
                links &= links - uint64(1)
            labels[here] = zones[index] = label
            index += 1

    # A parent is lower than its child, so one pass in order turns every label into its zone's number.
    n_zones = 0
    for label in range(n_labels):
        is_root = parents[label] == label
        parents[label] = n_zones if is_root else parents[parents[label]]
        n_zones += is_root
    sizes, members = np.zeros(n_zones, dtype=np.int64), np.empty(n_zones, dtype=np.int64)
    for index in range(len(voxels)):
        zone = zones[index] = parents[uint64(zones[index])]
        sizes[zone] += 1
        members[zone] = voxels[index]
    return sizes, members


@kernel
def _join(parents: Array, first: np.uint32, second: np.uint32) -> np.uint32:
    while parents[first] != first:
        parents[first] = parents[parents[first]]
        first = parents[first]
    while parents[second] != second:
        parents[second] = parents[parents[second]]
        second = parents[second]
    root = min(first, second)
    parents[first] = parents[second] = root
    return root
