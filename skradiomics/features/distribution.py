"""Terms that the compiled formulas of several families share."""

import math

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

_LOG2 = np.array([0, *map(math.log2, range(1, 1024))])


@kernel
def surprisal(count: int, log2_total: float) -> float:
    """−log₂(count / total), given ``log2(total)``: exactly 0 if the count is the total."""
    return log2_total - log2(count)


@kernel
def log2(count: int) -> float:
    """The logarithm of a count. Most counts are small, and those are looked up."""
    return _LOG2[uint64(count)] if count < len(_LOG2) else math.log2(count)


@kernel
def tally(counts: Array, occupied: Array, n_occupied: int, index: int, count: int) -> int:
    """Add to a histogram, and list its bins in ``occupied`` as they are first met. Return how many are listed.

    A window of 27 voxels fills few bins, and with the list only those are read and cleared. ``occupied`` needs one
    place to spare: each bin is written to the list's end, which saves a branch.
    """
    occupied[uint64(n_occupied)] = index
    n_occupied += counts[uint64(index)] == 0
    counts[uint64(index)] += count
    return n_occupied


@kernel
def describe(counts: Array, occupied: Array, n_occupied: int, total: int) -> tuple[float, float, float]:
    """The mean, variance and entropy of a tallied histogram over 0, 1, 2, ... whose counts sum to ``total``."""
    weighted = 0
    for place in range(n_occupied):
        k = occupied[place]
        weighted += k * counts[uint64(k)]
    mean = weighted / total
    log2_total = log2(total)
    variance = entropy = 0.0
    for place in range(n_occupied):
        k = occupied[place]
        count = counts[uint64(k)]
        variance += count * (k - mean) ** 2
        entropy += count * surprisal(count, log2_total)
    return mean, variance / total, entropy / total
