"""The compiled loops that count pairs, runs and neighbourhoods.

They work on ``levels``, a flat box with a border of zeros, so that a neighbour is a fixed offset
away and needs no bounds check, and on ``strips``, the ascending starts of stretches of 16
positions that cover the region without overlap. ``parts`` cuts the strips into those of each
slice, or leaves them whole. Counts are integers, so they do not depend on the order of the axes.

Matrices come out as :mod:`cells`. Indices are cast to ``uint64`` in the inner loops, since Numba
would otherwise allow for negative ones.
"""

import itertools

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._native.lanes import LANES, load, store, where, widen
from skradiomics._typing import Array
from skradiomics.features.cells import N_FIELDS, add_cell


def directions_at(distances: tuple[int, ...], dimension: str) -> Array:
    """One of each opposite pair of the steps whose longest part is one of the distances."""
    steps = itertools.product(range(-max(distances), max(distances) + 1), repeat=3)
    # Of two opposite steps, one sorts after (0, 0, 0): that which leads to a later position in the flat box.
    forward = np.array([step for step in steps if step > (0, 0, 0) and max(map(abs, step)) in distances])
    if dimension == "3d":
        return forward
    stays_in_slice = forward[:, 0] == 0
    return forward[stays_in_slice]


DIRECTIONS = directions_at((1,), "3d")
"""One of each opposite pair of the 26 neighbours."""
SLICE_DIRECTIONS = DIRECTIONS[:4]
"""Those within a slice, which come first."""
MIN_WIDTH = LANES + 2
"""Of the flat box's rows: a strip then never holds a voxel's neighbour from another row."""
NEIGHBORHOOD = 27
"""The columns of a table by number of neighbours, from 0 to 26."""

_BATCH = 8
"""Strips whose cells are worked out before they are counted, since counting cannot be done side by side."""
_OUTSIDE = np.arange(LANES, dtype=np.uint32)
"""Where a strip's positions outside the region are counted: in a table's row 0, and apart, so that none waits."""


@kernel
def lay_strips(
    box: Array, levels: Array, height: int, width: int, strips: Array, slice_starts: Array, slice_sizes: Array
) -> None:
    """Copy ``box`` into ``levels``, cover its region with ``strips``, and note each slice's first strip and voxels.

    ``slice_starts`` has one more entry, for the end.
    """
    n_strips = covered = 0
    for z in range(box.shape[0]):
        slice_starts[z] = n_strips
        slice_sizes[z] = 0
        for y in range(box.shape[1]):
            row = box[z, y]
            start = ((z + 1) * height + y + 1) * width + 1
            occupied = np.uint32(0)
            for x in range(uint64(len(row))):
                levels[uint64(start) + x] = row[x]
                occupied = np.uint32(occupied + (row[x] != 0))
            slice_sizes[z] += occupied
            at = max(start, covered)  # The last strip may reach into this row.
            while occupied and at < start + len(row):
                if levels[uint64(at)]:
                    strips[n_strips] = at
                    n_strips += 1
                    at += LANES
                    covered = at
                else:
                    at += 1
    slice_starts[-1] = n_strips


@kernel(brief=True)
def lines_meet_twice(box: Array, directions: Array, reach: int) -> Array:
    """For each direction, whether some line along it meets two voxels of the region within ``reach`` steps."""
    found = np.zeros(len(directions), dtype=np.bool_)
    for index in range(len(directions)):
        found[index] = line_meets_twice(box, directions[index, 0], directions[index, 1], directions[index, 2], reach)
    return found


@kernel
def line_meets_twice(box: Array, dz: int, dy: int, dx: int, reach: int) -> bool:
    """Search one direction for two voxels on a line. In all but tiny regions this ends at one of the first voxels."""
    depth, height, width = box.shape
    if abs(dz) >= depth or abs(dy) >= height or abs(dx) >= width:
        return False
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                stop = reach + 1 if box[z, y, x] else 0
                for step in range(1, stop):
                    k, j, i = z + step * dz, y + step * dy, x + step * dx
                    if not (0 <= k < depth and 0 <= j < height and 0 <= i < width):
                        break
                    if box[k, j, i]:
                        return True
    return False


@kernel
def count_levels(levels: Array, strips: Array, histogram: Array) -> None:
    """Count the strips' positions by level, with a row per lane so that equal neighbours do not wait."""
    for start in strips:
        for lane in range(LANES):
            histogram[lane, levels[uint64(start + lane)]] += 1


@kernel
def count_steps(
    levels: Array,
    strips: Array,
    parts: Array,
    offsets: Array,
    merge: bool,
    table: Array,
    columns: Array,
    pairs: Array,
    runs: Array,
) -> tuple[int, int]:
    """Fill the cells ``pairs`` and ``runs``, and return how many each has.

    One ``table`` holds both. A voxel counts in the row of its level. Its column is the level of
    the voxel before it or, if that is the same, ``n_levels`` plus its place in the run. One write
    without a branch thus serves two matrices. ``columns`` has room for a column per position.
    """
    batch = np.empty(_BATCH * LANES, dtype=np.uint32)
    matrix = n_pairs = n_runs = 0
    for part in range(len(parts) - 1):
        for offset in offsets:
            _add_steps(levels, strips[parts[part] : parts[part + 1]], offset, columns, batch, table)
            if not merge or offset == offsets[-1]:
                n_pairs, n_runs = _collect_steps(table, matrix, pairs, n_pairs, runs, n_runs)
                matrix += 1
    return n_pairs, n_runs


@kernel
def _add_steps(levels: Array, strips: Array, offset: int, columns: Array, batch: Array, table: Array) -> None:
    """Count one direction into the table of :func:`count_steps`."""
    n_levels = table.shape[0] - 1
    width = table.shape[1]
    counts = table.reshape(-1)
    if offset == 1:  # Each voxel hangs on the one just before, so lanes can only repeat what is worked out here.
        place = 0
        for start in strips:
            for lane in range(LANES):
                continues_run = levels[uint64(start + lane)] == levels[uint64(start + lane - 1)]
                place = place * continues_run + 1
                columns[uint64(start + lane)] = n_levels - 1 + place
    for first in range(0, len(strips), _BATCH):
        size = min(_BATCH, len(strips) - first)
        for index in range(size):
            start = strips[uint64(first + index)]
            level = load(levels, start)
            level_before = load(levels, start - offset)
            column_before = load(columns, start - offset)
            column_in_run = where(column_before < n_levels, n_levels, column_before) + 1
            column = where(level == level_before, column_in_run, level_before)
            store(columns, start, column)
            store(batch, index * LANES, where(level == 0, load(_OUTSIDE, 0), widen(level) * width + column))
        for index in range(size):
            for lane in range(LANES):
                counts[batch[uint64(index * LANES + lane)]] += 1


@kernel
def _collect_steps(table: Array, matrix: int, pairs: Array, n_pairs: int, runs: Array, n_runs: int) -> tuple[int, int]:
    """Empty ``table`` into the cells. A pair counts once, under its lower level.

    It is read row by row, since with thousands of levels a column's entries lie pages apart. So the count of a pair
    moves down to the row of its higher level, and is collected there.
    """
    n_levels = table.shape[0] - 1
    moved = np.zeros(n_levels + 1, dtype=np.int64)
    for level in range(1, n_levels + 1):
        row = table[level]
        at_least = np.int64(row[0]) - moved[level]  # Runs of this level and at least this length.
        for lower in range(1, level):
            count = np.int64(row[uint64(lower)])
            if count:
                n_pairs = add_cell(pairs, n_pairs, matrix, lower, level, count)
                at_least += count
                row[lower] = 0
        for higher in range(level + 1, n_levels + 1):
            count = np.int64(row[uint64(higher)])
            if count:
                table[higher, level] += count
                moved[higher] += count
                at_least += count
                row[higher] = 0
        row[0] = 0
        length = 1
        repeats = 0  # Each voxel after a run's first is a pair of equal levels.
        while at_least:
            longer = row[n_levels + length]
            row[n_levels + length] = 0
            n_runs = add_cell(runs, n_runs, matrix, level, length, at_least - longer)
            at_least = longer
            repeats += longer
            length += 1
        n_pairs = add_cell(pairs, n_pairs, matrix, level, level, repeats)
    return n_pairs, n_runs


@kernel
def count_neighbors(
    levels: Array, strips: Array, parts: Array, offsets: Array, dependences: Array, differences: Array
) -> None:
    """Add each voxel's neighbourhood to two stacks of tables with a row per level.

    ``dependences`` count voxels by their number of equal neighbours. ``differences`` sum
    ``|n × level − Σ neighbours|`` by the number ``n`` of neighbours in the region.
    """
    batch = np.empty(3 * _BATCH * LANES, dtype=np.uint32)
    by_equal = batch[: _BATCH * LANES]
    by_present = batch[_BATCH * LANES :]
    gaps = batch[2 * _BATCH * LANES :]
    for part in range(len(parts) - 1):
        counts = dependences[part].reshape(-1)
        sums = differences[part].reshape(-1)
        for first in range(parts[part], parts[part + 1], _BATCH):
            size = min(_BATCH, parts[part + 1] - first)
            for index in range(size):
                start = strips[uint64(first + index)]
                level = load(levels, start)
                zeros = level * 0
                sum_behind = sum_ahead = zeros  # Two sums, as 16 bits hold 13 levels but not 26.
                n_absent = n_equal = zeros
                for offset in offsets:
                    behind = load(levels, start - offset)
                    ahead = load(levels, start + offset)
                    sum_behind = sum_behind + behind
                    sum_ahead = sum_ahead + ahead
                    n_absent = n_absent + (behind == 0) + (ahead == 0)
                    n_equal = n_equal + (behind == level) + (ahead == level)
                n_present = widen(2 * len(offsets) - n_absent)
                row = widen(level) * NEIGHBORHOOD
                total = widen(sum_behind) + sum_ahead
                total_if_flat = n_present * level
                store(by_equal, index * LANES, where(level == 0, load(_OUTSIDE, 0), row + n_equal))
                store(by_present, index * LANES, where(level == 0, load(_OUTSIDE, 0), row + n_present))
                store(gaps, index * LANES, where(total_if_flat < total, total - total_if_flat, total_if_flat - total))
            for index in range(size):
                for lane in range(LANES):
                    at = uint64(index * LANES + lane)
                    counts[by_equal[at]] += 1
                    sums[by_present[at]] += gaps[at]


@kernel(brief=True)
def collect_tones(dependences: Array, differences: Array) -> tuple[Array, Array]:
    """Turn :func:`count_neighbors`' tables into a cell for each occupied level, and its voxels' summed differences."""
    n_matrices, n_rows, n_columns = dependences.shape
    cells = np.empty((n_matrices * n_rows, N_FIELDS), dtype=np.int64)
    sums = np.empty(n_matrices * n_rows)
    n_cells = 0
    for matrix in range(n_matrices):
        for level in range(1, n_rows):
            count = 0
            sums[n_cells] = 0
            for n in range(n_columns):
                count += dependences[matrix, level, n]
                sums[n_cells] += differences[matrix, level, n] / max(n, 1)
            n_cells = add_cell(cells, n_cells, matrix, level, 1, count)
    return cells[:n_cells], sums[:n_cells]
