"""The compiled loops that find connected zones of one level, on the flat box of :mod:`counting`."""

import functools

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._native.lanes import LANES, load, store, where
from skradiomics._typing import Array
from skradiomics.features.counting import DIRECTIONS, collect_cells

_BATCH = 64
_N_DIRECTIONS = len(DIRECTIONS)
_OUTSIDE = 1 << _N_DIRECTIONS
"""Stands for the set of equal neighbours of a position outside the region."""
_PLACES = np.arange(LANES, dtype=np.uint64)


@functools.cache
def link_tables() -> tuple[Array, Array]:
    """Two look-ups on a set of earlier neighbours, given as one bit per direction.

    Equal neighbours that touch each other are in one zone already, so only one of each touching
    cluster is kept; mostly one is left. The tables give one kept direction, and the set of the other kept ones.
    """
    sets = np.arange(1 << _N_DIRECTIONS)
    bits = 1 << np.arange(_N_DIRECTIONS)
    touches = (np.abs(DIRECTIONS[:, None] - DIRECTIONS).max(axis=2) <= 1) @ bits
    grown, highest = np.zeros_like(sets), np.full_like(sets, _N_DIRECTIONS)
    for direction, (bit, neighbors) in enumerate(zip(bits, touches, strict=True)):
        grown[bit : 2 * bit], highest[bit : 2 * bit] = grown[:bit] | neighbors, direction
    kept, left = np.zeros_like(sets), sets.copy()
    while left.any():
        cluster = left & (1 << highest[left])  # The farthest back, whose label was written longest ago.
        kept |= cluster
        for _ in range(_N_DIRECTIONS):  # No cluster takes more steps to grow to its full size.
            cluster = grown[cluster] & left
        left &= ~cluster
    return np.r_[highest, _N_DIRECTIONS].astype(np.uint8), np.r_[kept & ~(1 << highest), 0].astype(np.uint16)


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
    parents, sizes, seeds = records[0], records[1], records[2]
    places = np.empty(_BATCH * LANES, np.uint64)
    links, chosen = np.empty(_BATCH * LANES, np.uint32), np.empty(_BATCH * LANES + 1, np.uint32)
    parents[0], n_labels = 0, 1
    for batch in range(0, len(strips), _BATCH):
        size = min(_BATCH, len(strips) - batch)
        for index in range(size):
            start = strips[uint64(batch + index)]
            level = load(levels, start)
            bits = level * 0
            store(labels, start, bits)
            for direction in range(len(offsets) - 1, -1, -1):
                bits = bits + bits + (load(levels, start - offsets[uint64(direction)]) == level)
            store(links, index * LANES, where(level == 0, _OUTSIDE, bits))
            store(places, index * LANES, load(_PLACES, 0) + start)

        n_chosen = uint64(0)
        for at in range(uint64(size * LANES)):
            chosen[n_chosen] = at
            n_chosen += uint64(links[at] == 0)
        for at in chosen[:n_chosen]:
            new = uint64(n_labels)
            labels[places[at]], parents[new], seeds[new], sizes[new] = new, new, places[at], 0
            n_labels += 1
        for at in range(uint64(size * LANES)):
            labels[places[at]] = labels[places[at] - back[first[links[at]]]]
        for at in range(uint64(size * LANES)):
            sizes[labels[places[at]]] += 1
        n_chosen = uint64(0)
        for at in range(uint64(size * LANES)):
            chosen[n_chosen] = at
            n_chosen += uint64(others[links[at]] != 0)
        while n_chosen:
            linked, n_chosen = chosen[:n_chosen], uint64(0)
            for at in linked:
                links[at] = others[links[at]]
                join(parents, labels[places[at]], labels[places[at] - back[first[links[at]]]])
                chosen[n_chosen] = at
                n_chosen += uint64(others[links[at]] != 0)

    # A parent is lower than its child, so one pass in order turns every label into its zone's number.
    n_zones = uint64(0)
    for label in range(uint64(1), uint64(n_labels)):
        parent, n_voxels = parents[label], sizes[label]
        parents[label] = n_zones
        zone = parents[label] = parents[parent]
        sizes[n_zones], seeds[n_zones] = 0, seeds[label]
        sizes[zone] += n_voxels
        n_zones += uint64(parent == label)
    return parents[:n_labels], sizes[:n_zones], seeds[:n_zones]


@kernel
def join(parents: Array, a: np.uint32, b: np.uint32) -> None:
    """Unite two trees, in which no parent is above its child."""
    first, second = parents[parents[a]], parents[parents[b]]
    while (parents[first] != first) | (parents[second] != second):
        parents[first], parents[second] = parents[parents[first]], parents[parents[second]]
        first, second = parents[first], parents[second]
    parents[a] = parents[b] = parents[first] = parents[second] = min(first, second)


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
    """The cells of level against size, with a matrix for each part."""
    cells = np.empty((len(seeds) + 1, 4), dtype=np.int64)
    n_cells = stop = np.int64(0)
    for matrix in range(len(parts) - 1):
        start, largest, part_end = stop, 0, uint64(strips[parts[matrix + 1] - 1] + LANES)
        while stop < len(seeds) and seeds[stop] < part_end:
            largest = max(largest, sizes[stop])
            stop += 1
        # Sizes can be large but few differ, so the table has a column for each that occurs.
        column_of, columns = np.zeros(largest + 1, dtype=np.uint32), np.empty(stop - start + 1, dtype=np.int64)
        for size in sizes[start:stop]:
            column_of[size] = 1
        n_columns = 0
        for size in range(largest + 1):
            if column_of[size]:
                column_of[size], columns[n_columns] = n_columns, size
                n_columns += 1
        table = np.zeros((n_levels + 1, n_columns), dtype=np.int64)
        for zone in range(uint64(start), uint64(stop)):
            table[levels[seeds[zone]], column_of[sizes[zone]]] += 1
        n_cells = collect_cells(table, matrix, columns[:n_columns], cells, n_cells)
    return cells[:n_cells]
