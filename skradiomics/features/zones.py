"""The compiled loops that find connected zones of one level, on the flat box of :mod:`counting`."""

import functools
from typing import NamedTuple

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._native.lanes import LANES, load, store, where
from skradiomics._typing import Array
from skradiomics.features.cells import N_FIELDS, collect_cells
from skradiomics.features.counting import DIRECTIONS

_BATCH = 64
_N_DIRECTIONS = len(DIRECTIONS)
_OUTSIDE = 1 << _N_DIRECTIONS
"""Stands for the set of equal neighbours of a position outside the region."""
_PLACES = np.arange(LANES, dtype=np.uint64)


class LinkTables(NamedTuple):
    """Two look-ups on a voxel's set of equal earlier neighbours, given as one bit per direction."""

    first: Array
    """The direction of the one whose label it takes."""
    others: Array
    """The set of the others that it must be joined to."""


@functools.cache
def link_tables() -> LinkTables:
    """Work out, for every set of equal neighbours, the fewest links that join them all.

    Equal neighbours that touch each other are in one zone already, so only one of each touching
    cluster is kept; mostly one is left.
    """
    sets = np.arange(1 << _N_DIRECTIONS)
    bits = 1 << np.arange(_N_DIRECTIONS)
    do_touch = np.abs(DIRECTIONS[:, np.newaxis] - DIRECTIONS).max(axis=2) <= 1
    touched = do_touch @ bits

    # For each set: all that its members touch, and its highest direction. The sets from ``bit`` to ``2 * bit`` are
    # those below ``bit`` with one more member.
    grown = np.zeros_like(sets)
    highest = np.full_like(sets, _N_DIRECTIONS)
    for direction, bit in enumerate(bits):
        grown[bit : 2 * bit] = grown[:bit] | touched[direction]
        highest[bit : 2 * bit] = direction

    kept = np.zeros_like(sets)
    left = sets.copy()
    while left.any():
        cluster = left & (1 << highest[left])  # The farthest back, whose label was written longest ago.
        kept |= cluster
        for _ in range(_N_DIRECTIONS):  # No cluster takes more steps to grow to its full size.
            cluster = grown[cluster] & left
        left &= ~cluster
    others = kept & ~(1 << highest)

    # One more entry is for _OUTSIDE, which has no links.
    return LinkTables(
        first=np.append(highest, _N_DIRECTIONS).astype(np.uint8), others=np.append(others, 0).astype(np.uint16)
    )


@kernel
def label_zones(
    levels: Array, strips: Array, offsets: Array, first: Array, others: Array, labels: Array, records: Array
) -> tuple[Array, Array, Array]:
    """Write a label per voxel. Return each label's zone, and each zone's size and first position, in that order.

    A voxel takes the label of one equal earlier neighbour, or a new one, and its other links join
    labels. Each of these jobs has its own short loop over a batch: together they would branch, or
    wait for each other's writes. Label 0 is for positions outside the region.
    ``records`` has room for three numbers per label.
    """
    back = np.zeros(_N_DIRECTIONS + 1, dtype=np.uint64)  # No link leads to the position itself.
    for direction in range(len(offsets)):
        back[direction] = offsets[direction]
    parents = records[0]
    sizes = records[1]
    seeds = records[2]
    places = np.empty(_BATCH * LANES, np.uint64)
    links = np.empty(_BATCH * LANES, np.uint32)
    chosen = np.empty(_BATCH * LANES + 1, np.uint32)
    parents[0] = 0
    n_labels = 1
    for batch in range(0, len(strips), _BATCH):
        size = min(_BATCH, len(strips) - batch)
        # Each voxel's equal earlier neighbours, as a bit per direction.
        for index in range(size):
            start = strips[uint64(batch + index)]
            level = load(levels, start)
            bits = level * 0
            store(labels, start, bits)
            for direction in range(len(offsets) - 1, -1, -1):
                is_equal = load(levels, start - offsets[uint64(direction)]) == level
                bits = bits + bits + is_equal  # Lanes have no shift.
            store(links, index * LANES, where(level == 0, _OUTSIDE, bits))
            store(places, index * LANES, load(_PLACES, 0) + start)

        # Those that have none get a new label. Each is written to the list's end, which saves a branch.
        n_chosen = uint64(0)
        for at in range(uint64(size * LANES)):
            chosen[n_chosen] = at
            n_chosen += uint64(links[at] == 0)
        for at in chosen[:n_chosen]:
            new = uint64(n_labels)
            labels[places[at]] = new
            parents[new] = new
            seeds[new] = places[at]
            sizes[new] = 0
            n_labels += 1

        for at in range(uint64(size * LANES)):
            labels[places[at]] = labels[places[at] - back[first[links[at]]]]
        for at in range(uint64(size * LANES)):
            sizes[labels[places[at]]] += 1

        # Further links join labels, one link of each voxel in a round.
        n_chosen = uint64(0)
        for at in range(uint64(size * LANES)):
            chosen[n_chosen] = at
            n_chosen += uint64(others[links[at]] != 0)
        while n_chosen:
            linked = chosen[:n_chosen]
            n_chosen = uint64(0)
            for at in linked:
                links[at] = others[links[at]]
                join(parents, labels[places[at]], labels[places[at] - back[first[links[at]]]])
                chosen[n_chosen] = at
                n_chosen += uint64(others[links[at]] != 0)

    # A parent is lower than its child, so one pass in order turns every label into its zone's number.
    n_zones = uint64(0)
    for label in range(uint64(1), uint64(n_labels)):
        parent = parents[label]
        n_voxels = sizes[label]
        parents[label] = n_zones  # A root is its own parent, and so reads this number back.
        zone = parents[parent]
        parents[label] = zone
        sizes[n_zones] = 0
        seeds[n_zones] = seeds[label]
        sizes[zone] += n_voxels
        n_zones += uint64(parent == label)
    return parents[:n_labels], sizes[:n_zones], seeds[:n_zones]


@kernel
def join(parents: Array, a: np.uint32, b: np.uint32) -> None:
    """Unite two trees of a union-find forest, in which no parent has a higher number than its child."""
    first, second = parents[parents[a]], parents[parents[b]]
    while (parents[first] != first) | (parents[second] != second):
        parents[first], parents[second] = parents[parents[first]], parents[parents[second]]
        first, second = parents[first], parents[second]
    root = min(first, second)
    parents[a] = parents[b] = parents[first] = parents[second] = root


@kernel
def find_least(values: Array, box: Array, labels: Array, zone_of_label: Array, least: Array) -> None:
    """Lower each zone's entry to the least of its voxels' values. ``labels`` has a border, which the others lack."""
    for z in range(box.shape[0]):
        for y in range(box.shape[1]):
            for x in range(box.shape[2]):
                if box[z, y, x]:
                    zone = zone_of_label[labels[z + 1, y + 1, x + 1]]
                    least[zone] = min(least[zone], values[z, y, x])


@kernel
def tally_zones(levels: Array, n_levels: int, seeds: Array, sizes: Array, strips: Array, parts: Array) -> Array:
    """Count the zones into cells of level against size, with a matrix for each part."""
    cells = np.empty((len(seeds) + 1, N_FIELDS), dtype=np.int64)
    n_cells = stop = np.int64(0)
    for matrix in range(len(parts) - 1):
        start = stop
        largest = 0
        part_end = uint64(strips[parts[matrix + 1] - 1] + LANES)
        while stop < len(seeds) and seeds[stop] < part_end:
            largest = max(largest, sizes[stop])
            stop += 1
        # Sizes can be large but few differ, so the table has a column for each that occurs.
        column_of = np.zeros(largest + 1, dtype=np.uint32)
        columns = np.empty(stop - start + 1, dtype=np.int64)
        for size in sizes[start:stop]:
            column_of[size] = 1
        n_columns = 0
        for size in range(largest + 1):
            if column_of[size]:
                column_of[size] = n_columns
                columns[n_columns] = size
                n_columns += 1
        table = np.zeros((n_levels + 1, n_columns), dtype=np.int64)
        for zone in range(uint64(start), uint64(stop)):
            table[levels[seeds[zone]], column_of[sizes[zone]]] += 1
        n_cells = collect_cells(table, matrix, columns[:n_columns], cells, n_cells)
    return cells[:n_cells]
