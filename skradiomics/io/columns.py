"""Finds a table's columns by their names."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from skradiomics._spelling import abridge, suggest

_PATIENT = re.compile(r"(patient|subject|participant)([ _.-]?(id|no|nr|number)\.?)?", re.IGNORECASE)
_CASE = re.compile(r"case[ _.-]?id", re.IGNORECASE)


class ColumnNames:
    """Finds a table's columns in any letter case. ``table`` is what errors call it."""

    def __init__(self, columns: Iterable[str], table: Path | str) -> None:
        self._table = table
        self._columns: dict[str, str] = {}
        for name in columns:
            if name.casefold() in self._columns:
                raise ValueError(f"{table} has more than one column named {name!r}. Rename or delete one.")
            self._columns[name.casefold()] = name

    def find(self, name: str) -> str | None:
        return self._columns.get(name.casefold())

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            names = list(self._columns.values())
            raise ValueError(
                f"{self._table} has no column {name!r}.{suggest(name, names)} It has {abridge(names, 30)}."
            )
        return found


class IdColumns(NamedTuple):
    row: str | None
    """The one that names the rows."""
    patient: tuple[str, ...]
    """Rows that agree in any of these are one patient's."""

    @property
    def names(self) -> set[str]:
        return {name for name in (self.row, *self.patient) if name}


def find_id_columns(columns: Iterable[object], chosen: str | None = None) -> IdColumns:
    """Decide which columns name the rows and the patients. ``chosen`` is one that the user has named."""
    names = [name for name in columns if isinstance(name, str)]
    own = [name for name in names if name.casefold() == (chosen or "id").casefold()]
    others = [name for name in names if names_patients(name) or _CASE.fullmatch(name)]
    # Beside a column of patients, "id" and "case_id" may number the lesions of each.
    patients = [name for name in others if names_patients(name)] or own + others
    if chosen:
        rows = own
        patients += own
    else:
        rows = own + others
    return IdColumns(row=rows[0] if rows else None, patient=tuple(dict.fromkeys(patients)))


def names_patients(column: object) -> bool:
    return isinstance(column, str) and bool(_PATIENT.fullmatch(column))
