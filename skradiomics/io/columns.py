"""Finds a table's columns by their names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_PATIENT_ID = re.compile(r"(patient|subject|participant|case)[ _.-]?id", re.IGNORECASE)
_PATIENT = re.compile(r"(patient|subject|participant)([ _.-]?(no|nr|number)\.?)?", re.IGNORECASE)


class ColumnNames:
    """Finds the columns of a table, which errors name, in any letter case."""

    def __init__(self, columns: Iterable[str], table: object) -> None:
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
            raise ValueError(f"{self._table} has no column {name!r}. It has {list(self._columns.values())}.")
        return found


class IdColumns(NamedTuple):
    """The two differ where ``id`` names lesions, and a column such as ``Patient ID`` says whose they are."""

    row: str | None
    patient: str | None


def find_id_columns(columns: Iterable[object], chosen: str | None = None) -> IdColumns:
    """Decide which column names the rows and which the patients. ``chosen`` stands in for ``id``."""
    names = [name for name in columns if isinstance(name, str)]
    own = [name for name in names if name.casefold() == (chosen or "id").casefold()]
    patients = [*filter(_PATIENT_ID.fullmatch, names), *filter(_PATIENT.fullmatch, names)]
    rows = own if chosen else own + patients
    return IdColumns(next(iter(rows), None), next(iter(patients + own), None))
