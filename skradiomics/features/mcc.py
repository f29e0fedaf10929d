"""The maximal correlation coefficient: the second largest singular value of the symmetric p(i, j) / √(p(i) p(j))."""

import math

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.distribution import matrix_end

_MOST_DENSE_LEVELS = 256
"""Beyond this, finding one eigenvalue of a sparse matrix is faster than finding all."""


def maximal_correlation(cells: Array, histogram: Array) -> float:
    """Its mean over the matrices of a GLCM's cells."""
    if np.count_nonzero(histogram) <= _MOST_DENSE_LEVELS:
        return dense_correlation(cells, histogram)
    matrices = np.split(cells, np.flatnonzero(np.diff(cells[:, 0])) + 1)
    return float(np.mean([_sparse_correlation(matrix, histogram) for matrix in matrices]))


@kernel
def _scaled(cells: Array, n_levels: int) -> tuple[Array, Array]:
    """Each cell of one matrix over the root of its two levels' totals; and those totals."""
    totals, values = np.zeros(n_levels + 1), np.empty(len(cells))
    for cell in range(len(cells)):
        totals[cells[cell, 1]] += cells[cell, 3]
        totals[cells[cell, 2]] += cells[cell, 3]
    for cell in range(len(cells)):
        values[cell] = cells[cell, 3] / math.sqrt(totals[cells[cell, 1]] * totals[cells[cell, 2]])
    return values, totals


@kernel
def dense_correlation(cells: Array, histogram: Array) -> float:
    rank, size = np.zeros(len(histogram) + 1, dtype=np.int64), 0
    for level in range(1, len(rank)):
        rank[level] = size
        size += histogram[level - 1] > 0
    if size == 1:
        return 1.0
    total, n_matrices, start = 0.0, 0, 0
    while start < len(cells):
        stop, _ = matrix_end(cells, start)
        values, _ = _scaled(cells[start:stop], len(histogram))
        matrix = np.zeros((size, size))
        for cell in range(start, stop):
            i, j = rank[cells[cell, 1]], rank[cells[cell, 2]]
            matrix[i, j] += values[cell - start]
            matrix[j, i] += values[cell - start]
        ascending = np.linalg.eigvalsh(matrix)  # The last is 1, and none is below −1.
        total += max(abs(ascending[-2]), abs(ascending[0]))
        n_matrices, start = n_matrices + 1, stop
    return total / n_matrices


def _sparse_correlation(cells: Array, histogram: Array) -> float:
    from scipy import sparse
    from scipy.sparse import csgraph, linalg

    values, totals = _scaled(cells, len(histogram))
    (paired,) = totals.nonzero()
    if len(paired) <= _MOST_DENSE_LEVELS:
        # One level without a pair stands for them all.
        present = totals[1:] > 0
        present[np.flatnonzero((histogram > 0) & ~present)[:1]] = True
        return dense_correlation(cells, present.astype(np.int64))
    half = sparse.csr_array((values, paired.searchsorted(cells[:, 1:3].T)), shape=(len(paired),) * 2)
    matrix = half + half.T
    if csgraph.connected_components(matrix, directed=False, return_labels=False) > 1:
        return 1.0  # Each group of levels that never meets the others has an eigenvalue of 1.
    top = np.sqrt(totals[paired] / totals.sum())  # The eigenvector of 1, which is taken out.
    rest = linalg.LinearOperator(matrix.shape, lambda x: matrix @ x - top * (top @ x), dtype=float)
    start = np.random.default_rng(0).normal(size=len(paired))
    return abs(linalg.eigsh(rest, k=1, v0=start, ncv=40, tol=1e-11, return_eigenvectors=False)[0])
