"""Sums over features of a term of each pair of rows, where no matrix product gives them.

SciPy's Manhattan distances take two to three times as long as these. scikit-learn's ``additive_chi2_kernel`` takes
six or more times as long, and refuses negative values. Neither library has the sum of minima.
"""

from enum import IntEnum

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

_FEATURES_AT_ONCE = 32
_TINY = 1e-150
"""Makes 0/0 come out as 0. The product of two is still above 0."""


class Term(IntEnum):
    GAP = 0
    """abs(x − y)"""
    MINIMUM = 1
    """min(x, y)"""
    CHI2 = 2
    """½ (x − y)² / (abs(x) + abs(y)), with 0/0 = 0"""


def sum_terms(A: Array, B: Array, term: Term) -> Array:
    """Sum the term for each row of A with each row of B. Pass one array twice to halve the work."""
    sums = np.zeros((len(A), len(B)))
    n_features = A.shape[1]
    n_padded = n_features + n_features % 2  # The kernel takes features in pairs, and one of zeros adds nothing.
    rows = np.zeros((len(A), n_padded))
    rows[:, :n_features] = A
    columns = np.zeros((n_padded, len(B)))
    columns[:n_features] = B.T
    is_symmetric = A is B
    _add_terms(rows, columns, int(term), is_symmetric, sums)
    return sums


@kernel
def _add_terms(A: Array, B_transposed: Array, term: int, symmetric: bool, sums: Array) -> None:
    # The innermost loop runs over the rows of B, so that it vectorises however few the features are.
    # The outermost keeps the part of B in use within the cache.
    for first in range(0, A.shape[1], _FEATURES_AT_ONCE):
        for i in range(len(A)):
            row = sums[i, : i + 1] if symmetric else sums[i]
            for feature in range(first, min(first + _FEATURES_AT_ONCE, A.shape[1]), 2):
                x, y = A[i, feature], B_transposed[feature]
                u, v = A[i, feature + 1], B_transposed[feature + 1]
                if term == Term.GAP:
                    for j in range(len(row)):
                        row[j] += abs(x - y[j]) + abs(u - v[j])
                elif term == Term.MINIMUM:
                    for j in range(len(row)):
                        row[j] += min(x, y[j]) + min(u, v[j])
                else:
                    for j in range(len(row)):  # Over a common denominator, as the time goes into dividing.
                        a = abs(x) + abs(y[j]) + _TINY
                        b = abs(u) + abs(v[j]) + _TINY
                        row[j] += ((x - y[j]) ** 2 * b + (u - v[j]) ** 2 * a) / (2 * a * b)
    for i in range(len(A) if symmetric else 0):
        for j in range(i):
            sums[j, i] = sums[i, j]
