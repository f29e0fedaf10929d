"""Writes tables, and guards the files that they would replace."""

import importlib.util
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from skradiomics.io.cells import as_typed, escape

_XLSX_COLUMNS = 16_384
_WIDEST = 80
"""In characters, for a column of a workbook."""


def check_replaceable(path: Path, overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work, an output that would cost the user a file."""
    if not path.exists():
        return
    if any(source and source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"The output {path} would overwrite the cohort table or another input. Give it another name.")
    if not overwrite:
        raise ValueError(f"{path} exists already. Give another name, or replace it with --overwrite.")


def check_folder(path: Path) -> None:
    """Refuse, before any work, a file that could not be created."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: give a file in a folder that exists and that you can write to.")


def check_writable(path: Path, n_columns: int) -> None:
    """Refuse, before any work, a table that :func:`write_table` could not write."""
    kind = path.suffix.lower()
    if kind not in (".csv", ".xlsx", ".parquet"):
        raise ValueError(f"Cannot write {path.name}: name it .csv, .xlsx or .parquet.")
    if kind == ".parquet" and not importlib.util.find_spec("pyarrow"):
        raise ValueError("Writing Parquet needs pyarrow: pip install pyarrow.")
    if kind == ".xlsx" and n_columns > _XLSX_COLUMNS:
        raise ValueError(f"{n_columns:,} columns do not fit the {_XLSX_COLUMNS:,} of .xlsx. Write .csv or .parquet.")
    check_folder(path)


@contextmanager
def whole_or_not_at_all(path: Path) -> Iterator[Path]:
    """Yield a file to write, which takes the place of ``path`` once it is complete."""
    ending = ".nii.gz" if path.name.endswith(".nii.gz") else path.suffix.lower()  # Writers go by it.
    partial = path.with_name(f".{uuid.uuid4().hex}{ending}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(table: pd.DataFrame, path: Path, copied: Iterable[str] = ()) -> None:
    """Write a table without its index. No text becomes a formula.

    The ``copied`` columns hold the text of a user's cells, which formats with types store as numbers where it is.
    """
    with whole_or_not_at_all(path) as partial:
        if partial.suffix == ".csv":
            _write_csv(table, partial)
            return
        typed = table.copy(deep=False)
        for name in copied:
            typed[name] = as_typed(table[name])
        if partial.suffix == ".parquet":
            typed.to_parquet(partial, index=False)
        else:
            _write_xlsx({"Sheet1": typed}, partial)


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write a sheet for each table, with columns wide enough to read. No text becomes a formula."""
    with whole_or_not_at_all(path) as partial:
        _write_xlsx(tables, partial, fit_columns=True)


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    escaped = table.copy(deep=False)
    for name in table.select_dtypes(exclude="number"):
        escaped[name] = table[name].map(escape)
    escaped.rename(columns=escape).to_csv(path, index=False)


def _write_xlsx(tables: Mapping[str, pd.DataFrame], path: Path, fit_columns: bool = False) -> None:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, TYPE_ERROR, TYPE_FORMULA, TYPE_STRING

    def storable(cell: object) -> object:
        return ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", cell) if isinstance(cell, str) else cell

    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        for name, table in tables.items():
            cells = table.replace(ILLEGAL_CHARACTERS_RE, "\N{REPLACEMENT CHARACTER}", regex=True)
            cells.rename(columns=storable).to_excel(writer, sheet_name=name, index=False)
            sheet = writer.sheets[name]
            for column in sheet.iter_cols():
                for cell in column:
                    if cell.data_type in (TYPE_FORMULA, TYPE_ERROR):  # openpyxl takes "=A1" and "#N/A" for those.
                        cell.data_type = TYPE_STRING
                if fit_columns:
                    longest = max(len(str(cell.value or "")) for cell in column)
                    sheet.column_dimensions[column[0].column_letter].width = min(longest + 2, _WIDEST)
