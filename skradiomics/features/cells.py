"""Stacks of matrices, in the two forms that formulas are evaluated on."""

from typing import NamedTuple

import numpy as np

from skradiomics._compute import lazy
from skradiomics.volume import Array


class Histograms:
    """One distribution per matrix, over the values 0, 1, 2, ..."""

    def __init__(self, p: Array) -> None:
        self.p = p
        self.k = np.arange(p.shape[1], dtype=np.float64)

    def mean(self, values: Array) -> Array:
        """The expectation of a function of ``k``."""
        return np.vecdot(self.p, values)

    @lazy
    def average(self) -> Array:
        # Measured from the mode, so that a single occupied value has a variance of exactly 0.
        mode = self.p.argmax(axis=1)
        return mode + self.mean(self.k - mode[:, None])

    @lazy
    def deviations(self) -> Array:
        return self.k - self.average[:, None]

    @lazy
    def squared_deviations(self) -> Array:
        return self.deviations * self.deviations

    @lazy
    def variance(self) -> Array:
        return self.mean(self.squared_deviations)

    @lazy
    def entropy(self) -> Array:
        return np.maximum(-self.mean(np.log2(self.p + (self.p == 0))), 0)

    @lazy
    def energy(self) -> Array:
        return np.square(self.p).sum(
            axis=1
        )  # Can be long, where BLAS would sum in an order that depends on its threads.


class Counts(NamedTuple):
    """The occupied cells of a stack of matrices, ordered by matrix."""

    matrix: Array
    row: Array
    column: Array
    count_: Array


class Cells:
    """A stack of sparse matrices, each scaled to a sum of 1. Empty matrices are left out.

    Formulas give one value per matrix, for all directions or slices at once.
    """

    def __init__(self, counts: Counts) -> None:
        matrix, self.row, self.column, count = counts
        bounds = np.searchsorted(matrix, np.arange(matrix[-1] + 2))
        sizes = bounds[1:] - bounds[:-1]
        self.starts, self._sizes = bounds[:-1][sizes > 0], sizes[sizes > 0]
        self.matrix = self.spread(np.arange(len(self.starts)))
        self.total = np.add.reduceat(count, self.starts)
        self.p = count / self.spread(self.total)

    def spread(self, values: Array) -> Array:
        """Repeat one value per matrix for each of its cells."""
        return values.repeat(self._sizes)

    def mean(self, values: Array) -> Array:
        """The expectation of one value per cell."""
        return np.add.reduceat(self.p * values, self.starts)

    def marginal(self, index: Array, length: int | None = None) -> Histograms:
        """The distribution of one integer per cell."""
        length = length or int(index.max()) + 1
        n_matrices = len(self.starts)
        p = np.bincount(self.matrix * length + index, self.p, n_matrices * length)
        return Histograms(p.reshape(n_matrices, length))


def ratio(numerator: Array | float, denominator: Array | float, undefined: float = 0.0) -> Array:
    """Divide, with a stated value where the denominator is 0."""
    is_zero = denominator == 0
    return np.where(is_zero, undefined, numerator / (denominator + is_zero))[()]
