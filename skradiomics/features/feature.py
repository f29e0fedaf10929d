"""What the catalogue records of a feature, and how its formula is evaluated."""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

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
    compute: Callable[[Any], float]
    """Takes the attribute ``subject`` of a region."""
    subject: str
    depends: Depends

    @property
    def key(self) -> str:
        return f"{self.family}_{self.name}"


def define(family: str, subject: str, depends: Depends, rows: Iterable[Row]) -> list[Feature]:
    return [Feature(family, *row, subject, depends) for row in rows]


class Formulas:
    """A family's formulas as one kernel, since a call to NumPy per term would outlast the counting of a small region.

    The kernel adds each matrix's values to a record with a field per name, and returns the number of matrices.
    """

    def __init__(self, add_values: Callable[..., int], names: Iterable[str]) -> None:
        self._add_values = add_values
        self._names = tuple(names)
        self._record = np.dtype([(name, np.float64) for name in self._names])

    def __call__(self, *matrices: Any) -> dict[str, float]:
        """Each value's mean over the matrices."""
        sums = np.zeros(1, self._record)
        n_matrices = self._add_values(sums, *matrices)
        return {name: total / n_matrices for name, total in zip(self._names, sums.item(), strict=True)}


def ratio(numerator: Any, denominator: Any, undefined: float = 0.0) -> float:
    """Divide, with a stated value where the denominator is 0."""
    return numerator / denominator if denominator else undefined
