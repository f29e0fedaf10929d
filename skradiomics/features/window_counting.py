"""The compiled loops that count in the small windows of a map.

``windows`` has a row of levels for each window, with 0 where it has no voxel. All windows have one shape, so one list
of ``links``, the positions of each two neighbours, serves them all. It is sorted by direction, and ``bounds`` says
where each direction's links begin. Matrices come out as :mod:`cells`.
"""

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.cells import LEVEL, MATRICES_PER_REGION, MATRIX, add_cell
from skradiomics.features.counting import line_meets_twice
from skradiomics.features.distribution import tally
from skradiomics.features.zones import join


@kernel
def count_pairs(windows: Array, links: Array, bounds: Array, merge: bool, table: Array, cells: Array) -> int:
    """Fill ``cells`` with the GLCMs, and return their number. ``table`` is as in :func:`_collect`."""
    counts = table.reshape(-1)
    shift = _bits_of_a_row(table)
    occupied = np.empty(len(links) + windows.shape[1] + 1, dtype=np.int64)
    n_directions = len(bounds) - 1
    n_cells = n_occupied = 0
    for window in range(len(windows)):
        first_cell = n_cells
        first_matrix = window * MATRICES_PER_REGION
        for direction in range(n_directions):
            for link in range(uint64(bounds[direction]), uint64(bounds[direction + 1])):
                a, b = np.int64(windows[window, links[link, 0]]), np.int64(windows[window, links[link, 1]])
                index = (min(a, b) << shift) | max(a, b)
                n_occupied = tally(counts, occupied, n_occupied, index, 1)
            if not merge or direction == n_directions - 1:
                n_cells = _collect(counts, shift, occupied, n_occupied, first_matrix + direction, cells, n_cells)
                n_occupied = 0
        if n_cells == first_cell:  # No two voxels touch, so each is paired with itself, as in a region.
            for position in range(windows.shape[1]):
                level = np.int64(windows[window, position])
                n_occupied = tally(counts, occupied, n_occupied, (level << shift) | level, 1)
            n_cells = _collect(counts, shift, occupied, n_occupied, first_matrix, cells, n_cells)
            n_occupied = 0
    return n_cells


@kernel
def count_sizes(windows: Array, sizes: Array, merge: bool, table: Array, cells: Array) -> int:
    """Fill ``cells`` with matrices of level against size, and return their number.

    ``sizes`` is indexed by window, matrix and position. Positions with a size of 0 do not count.
    """
    counts = table.reshape(-1)
    shift = _bits_of_a_row(table)
    n_windows, n_matrices, n_positions = sizes.shape
    occupied = np.empty(n_matrices * n_positions + 1, dtype=np.int64)
    n_cells = n_occupied = 0
    for window in range(n_windows):
        for matrix in range(n_matrices):
            for position in range(n_positions):
                level = np.int64(windows[window, position])
                size = np.int64(sizes[window, matrix, position])
                n_occupied = tally(counts, occupied, n_occupied, (level << shift) | size, 1)
            if not merge or matrix == n_matrices - 1:
                number = window * MATRICES_PER_REGION + matrix
                n_cells = _collect(counts, shift, occupied, n_occupied, number, cells, n_cells)
                n_occupied = 0
    return n_cells


@kernel
def _bits_of_a_row(table: Array) -> int:
    return int(np.log2(table.shape[1]))


@kernel
def _collect(
    counts: Array, shift: int, occupied: Array, n_occupied: int, matrix: int, cells: Array, n_cells: int
) -> int:
    """Empty a tallied table into the cells, leaving out its row 0 and its column 0.

    It has a row per level. Their length is a power of two, so that an index splits without a division.
    """
    for place in range(n_occupied):
        index = occupied[place]
        level = index >> shift
        column = index & ((1 << shift) - 1)
        count = counts[uint64(index)] * (level > 0) * (column > 0)
        n_cells = add_cell(cells, n_cells, matrix, level, column, count)
        counts[uint64(index)] = 0
    return n_cells


@kernel
def lines_meet_twice(boxes: Array, directions: Array) -> Array:
    """For each window, given as a box, and each direction: whether some line along it meets two voxels."""
    found = np.empty((len(boxes), len(directions)), dtype=np.bool_)
    reach = max(boxes.shape[1:])
    for window in range(len(boxes)):
        box = boxes[window]
        for direction in range(len(directions)):
            dz, dy, dx = directions[direction, 0], directions[direction, 1], directions[direction, 2]
            found[window, direction] = line_meets_twice(box, dz, dy, dx, reach)
    return found


@kernel
def run_lengths(windows: Array, links: Array, bounds: Array, is_counted: Array) -> Array:
    """By window, direction and position: the length of the run that ends there, in the directions that count."""
    lengths = np.zeros((len(windows), len(bounds) - 1, windows.shape[1]), dtype=np.uint16)
    for window in range(len(windows)):
        for direction in range(len(bounds) - 1):
            if not is_counted[window, direction]:
                continue
            for position in range(windows.shape[1]):
                lengths[window, direction, position] = 1
            # Links ascend, so a run hands its length on from voxel to voxel.
            for link in range(uint64(bounds[direction]), uint64(bounds[direction + 1])):
                a, b = links[link, 0], links[link, 1]
                handed_on = lengths[window, direction, a] * (windows[window, a] == windows[window, b])
                lengths[window, direction, a] -= handed_on
                lengths[window, direction, b] = 1 + handed_on
    return lengths


@kernel
def zone_sizes(windows: Array, links: Array) -> Array:
    """By window and position: the size of the zone that begins there."""
    sizes = np.zeros(windows.shape, dtype=np.uint16)
    parents = np.empty(windows.shape[1], dtype=np.uint32)
    equal = np.empty(len(links) + 1, dtype=np.uint32)
    for window in range(len(windows)):
        n_equal = 0
        for link in range(len(links)):  # Listed first, since a branch here would mostly be mispredicted.
            a, b = windows[window, links[link, 0]], windows[window, links[link, 1]]
            equal[uint64(n_equal)] = link
            n_equal += (a == b) & (a > 0)
        for position in range(len(parents)):
            parents[position] = position
        for place in range(n_equal):
            join(parents, links[equal[place], 0], links[equal[place], 1])
        for position in range(len(parents)):
            parents[position] = parents[parents[position]]  # Its parent came earlier, and points to the root by now.
            sizes[window, parents[position]] += 1
    return sizes


@kernel
def sum_neighbors(by_position: Array, links: Array) -> Array:
    """For each voxel, the sum of its neighbours' values.

    Here there is a row per position and a column per window, so that many windows are added at once.
    """
    sums = np.zeros(by_position.shape, dtype=np.int32)
    for link in range(len(links)):
        for a, b in ((links[link, 0], links[link, 1]), (links[link, 1], links[link, 0])):
            for window in range(by_position.shape[1]):
                sums[a, window] += by_position[b, window]
    return sums


@kernel
def count_dependent(by_position: Array, links: Array, tolerance: int) -> Array:
    """For each voxel, 1 plus its number of neighbours within ``tolerance`` levels; laid out as for the sums."""
    sizes = np.ones(by_position.shape, dtype=np.uint16)
    for link in range(len(links)):
        for a, b in ((links[link, 0], links[link, 1]), (links[link, 1], links[link, 0])):
            for window in range(by_position.shape[1]):
                own, other = by_position[a, window], by_position[b, window]
                gap = np.uint16(max(own, other) - min(own, other))
                sizes[a, window] += (gap <= np.uint16(tolerance)) & (other > 0)
    return sizes


@kernel
def sum_by_level(windows: Array, values: Array, cells: Array, n_levels: int) -> Array:
    """For each cell of the windows' histograms, the sum of its voxels' values."""
    sums = np.empty(len(cells))
    by_level = np.zeros(n_levels + 1)
    cell = 0
    for window in range(len(windows)):
        for position in range(windows.shape[1]):
            by_level[windows[window, position]] += values[window, position]
        while cell < len(cells) and cells[cell, MATRIX] // MATRICES_PER_REGION == window:
            sums[cell] = by_level[cells[cell, LEVEL]]
            by_level[cells[cell, LEVEL]] = 0
            cell += 1
    return sums
