"""What the catalogue records of a feature, and how its formula is evaluated."""

from collections.abc import Callable, Iterable
from enum import Enum
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from skradiomics._typing import Array
from skradiomics.scan.recipe import Effect


class Depends(Enum):
    """What a feature is computed from, as the kinds of step that can change it."""

    SHAPE = frozenset({Effect.GEOMETRY})
    INTENSITIES = frozenset(Effect) - {Effect.LEVELS}
    LEVELS = frozenset(Effect)


Values: TypeAlias = Any
"""A number for a region, or an array with one for each of many windows."""
Compute = Callable[[Any], Values]
"""A formula, as a function of its subject: the attribute of a region, or of many windows, that it is computed from."""
Row = tuple[str, str | None, str, Compute]
"""A feature's name, IBSI identifier, formula in words, and the same formula as a function."""


class Feature(NamedTuple):
    """An entry of the catalogue."""

    family: str
    name: str
    ibsi_id: str | None
    formula: str
    compute: Compute
    subject: str
    """The attribute of a ``Region`` or of ``Windows`` that ``compute`` takes."""
    depends: Depends

    @property
    def key(self) -> str:
        return f"{self.family}_{self.name}"


def define(family: str, subject: str, depends: Depends, rows: Iterable[Row]) -> list[Feature]:
    """Make features of a table's rows."""
    return [
        Feature(family, name, ibsi_id, formula, compute, subject, depends) for name, ibsi_id, formula, compute in rows
    ]


def define_by_name(family: str, rows: Iterable[tuple[str, str, str]]) -> list[Feature]:
    """Make features of a family whose :class:`Formulas` give each value under the feature's own name."""
    with_functions = [(name, ibsi_id, formula, itemgetter(name)) for name, ibsi_id, formula in rows]
    return define(family, family, Depends.LEVELS, with_functions)


class Formulas:
    """A family's formulas as one kernel, since a call to NumPy per term would outlast the counting of a small region.

    The kernel takes a record per region, with a field per name. It adds each matrix's values to its region's
    record, and counts the matrix in the field ``n_matrices``.
    """

    def __init__(self, add_values: Callable[..., None], names: Iterable[str]) -> None:
        self._add_values = add_values
        self._names = tuple(names)
        self._record = np.dtype([(name, np.float64) for name in (*self._names, "n_matrices")])

    def __call__(self, *arguments: Array | int) -> dict[str, float]:
        """Average each value over one region's matrices. The ``arguments`` are the kernel's, after the records."""
        sums = np.zeros(1, self._record)
        self._add_values(sums, *arguments)
        *totals, n_matrices = sums.item()
        return {name: total / n_matrices for name, total in zip(self._names, totals, strict=True)}

    def by_region(self, n_regions: int, *arguments: Array | int) -> dict[str, Array]:
        """Average each value over the matrices of each of several regions."""
        sums = np.zeros(n_regions, self._record)
        self._add_values(sums, *arguments)
        table = sums.view(np.float64).reshape(n_regions, -1)
        totals, n_matrices = table[:, :-1], table[:, -1:]
        means = totals / n_matrices
        return dict(zip(self._names, means.T, strict=True))


def ratio(numerator: Values, denominator: Values, undefined: float = 0.0) -> Values:
    """Divide numbers or arrays, with a stated value where the denominator is 0."""
    if isinstance(denominator, np.ndarray):
        return np.divide(numerator, denominator, out=np.full(denominator.shape, undefined), where=denominator != 0)
    return numerator / denominator if denominator else undefined
