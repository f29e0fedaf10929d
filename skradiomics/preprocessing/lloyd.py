"""The Lloyd-Max quantizer of sorted values."""

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

_CANDIDATES_PER_LEVEL = 8
_MAX_CANDIDATES = 4096


def lloyd_max_edges(values: Array, sums: Array, n_levels: int, tolerance: float) -> Array:
    """The lowest value of each level but the first, for the least squared error of ascending ``values``.

    ``sums`` are :func:`prefix_sums` of the values. Values within ``tolerance`` are not parted.

    Lloyd's iteration only finds the minimum next to its start, and scans have long tails and few
    distinct values. So it starts from the best partition among a few hundred candidate cuts,
    which dynamic programming finds without any randomness.
    """
    n_candidates = max(min(_CANDIDATES_PER_LEVEL * n_levels, _MAX_CANDIDATES), 2 * n_levels)
    candidates = _candidate_cuts(values, n_candidates, tolerance)
    has_choice = len(candidates) > n_levels + 1  # The cuts include both ends.
    cuts = _best_cuts(candidates, sums, n_levels) if has_choice else candidates
    _iterate(values, sums, cuts, tolerance)
    return values[cuts[1:-1]]


def prefix_sums(values: Array) -> Array:
    """Running sums of the values less their middle one, which keeps their digits."""
    sums = np.zeros(len(values) + 1)
    np.cumsum(values - values[len(values) // 2], out=sums[1:])
    return sums


def _candidate_cuts(values: Array, n_candidates: int, tolerance: float) -> Array:
    """Positions at which a level may start: all changes of value if few, else a spread of them."""
    quantiles = values[np.linspace(0, len(values) - 1, n_candidates // 2).astype(np.intp)]
    steps = np.linspace(values[0], values[-1], n_candidates // 2)
    stops = np.searchsorted(values, np.concatenate([quantiles, steps]) + tolerance, side="right")
    cuts = np.unique([0, *stops])
    if len(cuts) > 0.6 * n_candidates:
        return cuts
    # Ties or an outlier have used up the spread, so draw on the distinct values themselves.
    changes = np.flatnonzero(np.diff(values) > tolerance) + 1
    stride = max(1, len(changes) // n_candidates)
    return np.union1d(cuts, changes[::stride])


@kernel
def _best_cuts(candidates: Array, sums: Array, n_levels: int) -> Array:
    """Choose the ``n_levels + 1`` candidates that give the least squared error."""
    # Least squared error is greatest Σ (sum of a level)² / (its size). The best last cut moves right
    # with more values and with more levels, which bounds each search on both sides.
    last = len(candidates) - 1
    gain = np.zeros(last + 1)
    previous_cut = np.zeros((n_levels, last + 2), dtype=np.int32)
    for stop in range(1, last + 1):
        gain[stop] = sums[candidates[stop]] ** 2 / candidates[stop]
    for level in range(1, n_levels):
        previous_cut[level, last + 1] = last
        for stop in range(last, level, -1):
            highest = min(previous_cut[level, stop + 1], stop - 1)
            lowest = min(max(previous_cut[level - 1, stop], level), highest)
            best = -1.0
            for start in range(lowest, highest + 1):
                total = sums[candidates[stop]] - sums[candidates[start]]
                trial = gain[start] + total * total / (candidates[stop] - candidates[start])
                if trial > best:
                    best = trial
                    previous_cut[level, stop] = start
            gain[stop] = best

    cuts = np.zeros(n_levels + 1, dtype=np.int64)
    stop = last
    for level in range(n_levels - 1, -1, -1):
        cuts[level + 1] = candidates[stop]
        stop = previous_cut[level, stop]
    return cuts


@kernel
def _iterate(values: Array, sums: Array, cuts: Array, tolerance: float) -> None:
    """Run Lloyd's iteration on the cuts, in place."""
    # Each edge in turn moves halfway between the means on its two sides. Every move lowers the
    # error and leaves both levels occupied, so this ends.
    middle = values[len(values) // 2]
    moved = True
    while moved:
        moved = False
        for level in range(1, len(cuts) - 1):
            start, cut, stop = cuts[level - 1], cuts[level], cuts[level + 1]
            below = (sums[cut] - sums[start]) / (cut - start)
            above = (sums[stop] - sums[cut]) / (stop - cut)
            edge = middle + (below + above) / 2
            while cut > start + 1 and values[cut - 1] > edge + tolerance / 2:
                cut -= 1
            while cut < stop - 1 and values[cut] < edge - tolerance / 2:
                cut += 1
            moved |= cut != cuts[level]
            cuts[level] = cut
