"""The maximal correlation coefficient: the second largest singular value of the symmetric p(i, j) / √(p(i) p(j))."""

import math

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.cells import COLUMN, COUNT, LEVEL, MATRICES_PER_REGION, MATRIX, matrix_end
from skradiomics.features.feature import Formulas
from skradiomics.features.zones import join

_MOST_DENSE_LEVELS = 256
"""Beyond this, finding one eigenvalue of a sparse matrix is faster than finding all."""


def maximal_correlation(cells: Array, histogram: Array) -> dict[str, float]:
    """Average the MCC over the matrices of one region's GLCM."""
    n_occupied = np.count_nonzero(histogram)
    if n_occupied <= _MOST_DENSE_LEVELS:
        return correlation_values(cells, len(histogram), np.array([n_occupied]))
    starts = np.flatnonzero(np.diff(cells[:, MATRIX])) + 1
    values = [_sparse_correlation(matrix, len(histogram)) for matrix in np.split(cells, starts)]
    return {"MCC": float(np.mean(values))}


@kernel
def _add_values(records: Array, cells: Array, n_levels: int, n_occupied: Array) -> None:
    """Add each matrix's MCC to its region's record, as :class:`Formulas` asks.

    ``n_occupied`` has each region's number of levels. One of a single level has an MCC of 1, as in PyRadiomics.
    """
    places = np.zeros(n_levels + 1, dtype=np.int64)
    start = 0
    while start < len(cells):
        stop, _ = matrix_end(cells, start)
        region = cells[start, MATRIX] // MATRICES_PER_REGION
        records[region].n_matrices += 1
        pairs, size = _renumbered(cells[start:stop], places)
        has_few_pairs = len(pairs) < 3 * size  # With more, the shortcut is hardly ever found.
        if n_occupied[region] == 1 or (has_few_pairs and _is_predictable(pairs, size)):
            records[region].MCC += 1
        else:
            records[region].MCC += _dense_correlation(pairs, size)
        start = stop


correlation_values = Formulas(_add_values, ["MCC"])


@kernel
def _renumbered(cells: Array, places: Array) -> tuple[Array, int]:
    """One matrix's rows (i, j, count), with the levels that it has numbered from 0; and how many those are.

    ``places`` has a 0 for each level, before and after.
    """
    pairs = np.empty((len(cells), 3), dtype=np.int64)
    size = 0
    for cell in range(len(cells)):
        for side in range(2):
            level = cells[cell, LEVEL + side]
            if not places[level]:
                size += 1
                places[level] = size
            pairs[cell, side] = places[level] - 1
        pairs[cell, 2] = cells[cell, COUNT]
    for cell in range(len(cells)):
        places[cells[cell, LEVEL]] = places[cells[cell, COLUMN]] = 0
    return pairs, size


@kernel
def _is_predictable(pairs: Array, size: int) -> bool:
    """Whether the levels fall into groups that never meet, or into two sides that only meet each other.

    The MCC is then exactly 1, as it is in most small windows. Give each level an even and an odd copy, and let each
    pair link an even to an odd one: just in those two cases, some copies stay apart.
    """
    parents = np.arange(2 * size, dtype=np.uint32)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        join(parents, np.uint32(i), np.uint32(size + j))
        join(parents, np.uint32(j), np.uint32(size + i))
    n_groups = 0
    for copy in range(2 * size):
        n_groups += parents[copy] == copy
    return n_groups > 1


@kernel
def _scaled(pairs: Array, size: int) -> tuple[Array, Array]:
    """Each pair's count over the root of its two levels' totals; and those totals."""
    totals = np.zeros(size)
    values = np.empty(len(pairs))
    for pair in range(len(pairs)):
        i, j, count = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
        totals[i] += count
        totals[j] += count
    for pair in range(len(pairs)):
        i, j, count = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
        values[pair] = count / math.sqrt(totals[i] * totals[j])
    return values, totals


@kernel
def _dense_correlation(pairs: Array, size: int) -> float:
    """One matrix's MCC from all its eigenvalues. As it is symmetric, their sizes are its singular values."""
    if size == 1:
        return 0.0
    values, _ = _scaled(pairs, size)
    matrix = np.zeros((size, size))
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        matrix[i, j] += values[pair]
        matrix[j, i] += values[pair]
    ascending = np.linalg.eigvalsh(matrix)  # The last is 1, and none is below −1.
    return max(abs(ascending[-2]), abs(ascending[0]))


def _sparse_correlation(cells: Array, n_levels: int) -> float:
    """One matrix's MCC by Lanczos iteration, which finds only the largest eigenvalue after 1."""
    from scipy import sparse
    from scipy.sparse import linalg

    pairs, size = _renumbered(cells, np.zeros(n_levels + 1, dtype=np.int64))
    if _is_predictable(pairs, size):
        return 1.0
    if size <= _MOST_DENSE_LEVELS:
        return _dense_correlation(pairs, size)
    values, totals = _scaled(pairs, size)
    half = sparse.csr_array((values, pairs[:, :2].T), shape=(size, size))
    matrix = half + half.T
    top = np.sqrt(totals / totals.sum())  # The eigenvector of 1, which is taken out.
    rest = linalg.LinearOperator(matrix.shape, lambda x: matrix @ x - top * (top @ x), dtype=float)
    start = np.random.default_rng(0).normal(size=size)  # Seeded, so that the last digits repeat too.
    (eigenvalue,) = linalg.eigsh(rest, k=1, v0=start, ncv=40, tol=1e-11, return_eigenvectors=False)
    return abs(eigenvalue)
