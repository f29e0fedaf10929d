"""What the catalogue records of a feature, and how its formula is evaluated."""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.scan.recipe import Effect


class Depends(Enum):
    """What a feature is computed from, as the kinds of step that can change it."""

    SHAPE = frozenset({Effect.GEOMETRY})
    INTENSITIES = frozenset(Effect) - {Effect.LEVELS}
    LEVELS = frozenset(Effect)


Row = tuple[str, str | None, str, Callable[[Any], float]]
"""A feature's name, IBSI identifier, formula in words, and the same formula as a function."""


class Feature(NamedTuple):
    family: str
    name: str
    ibsi_id: str | None
    formula: str
    compute: Callable[[Any], Any]
    """From the attribute ``subject`` of a region to a number, or of many windows to an array."""
    subject: str
    depends: Depends

    @property
    def key(self) -> str:
        return f"{self.family}_{self.name}"


def define(family: str, subject: str, depends: Depends, rows: Iterable[Row]) -> list[Feature]:
    return [Feature(family, *row, subject, depends) for row in rows]


class Formulas:
    """A family's formulas as one kernel, since a call to NumPy per term would outlast the counting of a small region.

    The kernel takes a record per region, with a field per name. It adds each matrix's values to its region's
    record, and counts the matrix in the field ``n_matrices``.
    """

    def __init__(self, add_values: Callable[..., None], names: Iterable[str]) -> None:
        self._add_values = add_values
        self._names = tuple(names)
        self._record = np.dtype([(name, np.float64) for name in (*self._names, "n_matrices")])

    def __call__(self, *matrices: Any) -> dict[str, float]:
        """Of one region: each value's mean over its matrices."""
        sums = np.zeros(1, self._record)
        self._add_values(sums, *matrices)
        *totals, n_matrices = sums.item()
        return {name: total / n_matrices for name, total in zip(self._names, totals, strict=True)}

    def by_region(self, n_regions: int, *matrices: Any) -> dict[str, Array]:
        """The same of several regions."""
        sums = np.zeros(n_regions, self._record)
        self._add_values(sums, *matrices)
        table = sums.view(np.float64).reshape(n_regions, -1)
        means = table[:, :-1] / table[:, -1:]
        return dict(zip(self._names, means.T, strict=True))


def ratio(numerator: Any, denominator: Any, undefined: float = 0.0) -> Any:
    """Divide numbers or arrays, with a stated value where the denominator is 0."""
    if isinstance(denominator, np.ndarray):
        return np.divide(numerator, denominator, out=np.full(denominator.shape, undefined), where=denominator != 0)
    return numerator / denominator if denominator else undefined
