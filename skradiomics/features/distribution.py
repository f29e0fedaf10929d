"""Terms that the compiled formulas of several families share."""

import math

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

_LOG2 = np.array([0, *map(math.log2, range(1, 1024))])


@kernel
def surprisal(count: int, log2_total: float) -> float:
    """−log₂(count / total), given ``log2(total)``: exactly 0 if the count is the total."""
    return log2_total - log2(count)


@kernel
def log2(count: int) -> float:
    """Most counts are small, and those are looked up."""
    return _LOG2[count] if count < len(_LOG2) else math.log2(count)


@kernel(brief=True)
def describe(counts: Array, total: int) -> tuple[float, float, float, float]:
    """The mean, variance, entropy and energy of a histogram over 0, 1, 2, ... whose counts sum to ``total``."""
    weighted = 0
    for k in range(len(counts)):
        weighted += k * counts[k]
    mean, log2_total = weighted / total, log2(total)
    variance = entropy = energy = 0.0
    for k in range(len(counts)):
        p = counts[k] / total
        variance += p * (k - mean) ** 2
        entropy += p * surprisal(counts[k], log2_total)
        energy += p * p
    return mean, variance, entropy, energy


@kernel
def matrix_end(cells: Array, start: int) -> tuple[int, int]:
    """Where the matrix whose cells begin at ``start`` ends, and the sum of its counts."""
    stop, total = start, 0
    while stop < len(cells) and cells[stop, 0] == cells[start, 0]:
        total += cells[stop, 3]
        stop += 1
    return stop, total
