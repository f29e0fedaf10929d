"""What the catalogue records of a feature."""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, NamedTuple

from skradiomics.scan.recipe import Effect


class Depends(Enum):
    """What a feature is computed from, as the kinds of step that can change it."""

    SHAPE = frozenset({Effect.GEOMETRY})
    INTENSITIES = frozenset(Effect) - {Effect.LEVELS}
    LEVELS = frozenset(Effect)


Row = tuple[str, str | None, str, Callable[[Any], Any]]
"""A feature's name, IBSI identifier, formula in words, and the same formula as a function."""


class Feature(NamedTuple):
    family: str
    name: str
    ibsi_id: str | None
    formula: str
    compute: Callable[[Any], Any]
    """Takes the attribute ``subject`` of a region, and gives one value, or one per matrix."""
    subject: str
    depends: Depends

    @property
    def key(self) -> str:
        return f"{self.family}_{self.name}"


def define(family: str, subject: str, depends: Depends, rows: Iterable[Row]) -> list[Feature]:
    return [Feature(family, *row, subject, depends) for row in rows]
