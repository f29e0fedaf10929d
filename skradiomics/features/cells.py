"""The sparse form in which counting hands texture matrices to the formulas.

*Cells* are an array of integers with a row (matrix, level, column, count) for each count above 0, ordered by matrix.
The column is a second level in the GLCM, and else a size, a length or a distance.
"""

from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array

N_FIELDS = 4
MATRIX, LEVEL, COLUMN, COUNT = range(N_FIELDS)
MATRICES_PER_REGION = 2**32
"""Where cells are those of many regions, as for a map, each region's matrices are numbered from a multiple of this."""


@kernel
def add_cell(cells: Array, n_cells: int, matrix: int, level: int, column: int, count: int) -> int:
    """Append a cell unless it is empty, and return the new number of cells.

    An empty cell is written too, and then overwritten, which saves a branch. So ``cells`` needs one row to spare.
    """
    at = uint64(n_cells)  # Unsigned, so that Numba need not allow for a negative index.
    cells[at, MATRIX] = matrix
    cells[at, LEVEL] = level
    cells[at, COLUMN] = column
    cells[at, COUNT] = count
    return n_cells + (count > 0)


@kernel(brief=True)
def collect_cells(table: Array, matrix: int, columns: Array, cells: Array, n_cells: int) -> int:
    """Add the cells of a table with a row per level from 0, whose columns stand for ``columns``."""
    for level in range(1, len(table)):
        for index in range(len(columns)):
            n_cells = add_cell(cells, n_cells, matrix, level, columns[index], table[level, index])
    return n_cells


@kernel
def matrix_end(cells: Array, start: int) -> tuple[int, int]:
    """Find where the matrix whose cells begin at ``start`` ends, and the sum of its counts."""
    stop = start
    total = 0
    while stop < len(cells) and cells[stop, MATRIX] == cells[start, MATRIX]:
        total += cells[stop, COUNT]
        stop += 1
    return stop, total
