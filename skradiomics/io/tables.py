"""Reads spreadsheets into rows of text, finds their columns, and writes tables."""

import csv
import importlib.util
import io
import os
import re
import uuid
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_FIXED_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
_XLSX_COLUMNS = 16_384


def read_rows(path: Path) -> tuple[dict[int, list[str]], str]:
    """The rows that are not empty, by their number in a spreadsheet, and the character that separated their cells."""
    if not path.is_file():
        raise FileNotFoundError(f"The table {path} does not exist.")
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            sheet = pd.read_excel(path, header=None, dtype=str, keep_default_na=False, engine="openpyxl")
            rows, separator = sheet.to_numpy().tolist(), ""
        else:
            text = path.read_bytes().decode("utf-8-sig")
            splits = {
                mark: list(csv.reader(io.StringIO(text, newline=""), delimiter=mark, skipinitialspace=True))
                for mark in ",;\t"
            }
            separator = max(splits, key=lambda mark: _regular_cells(splits[mark]))
            rows = splits[separator]
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx.') from None
    except Exception as error:  # A damaged workbook fails in zipfile, zlib, the XML parser or openpyxl.
        raise ValueError(f"Cannot read the table {path} ({error}). Save it again as CSV or .xlsx.") from error
    stripped = ([cell.strip() for cell in row] for row in rows)
    return {number: row for number, row in enumerate(stripped, start=1) if any(row)}, separator


def _regular_cells(rows: list[list[str]]) -> int:
    """How many cells lie in rows of one width: most, under the separator that the table was saved with."""
    return max((width * count for width, count in Counter(map(len, rows)).items() if width > 1), default=0)


def under_header(rows: dict[int, list[str]], start: int, path: Path) -> pd.DataFrame:
    """The cells below the row ``start``, which names them, indexed by row number."""
    header = rows[start]
    body = {number: row for number, row in rows.items() if number > start}
    for number, row in body.items():
        if any(row[len(header) :]):
            raise ValueError(
                f"Row {number} of {path} has more cells than the header. Put quotes around its separators."
            )
    cells = pd.DataFrame(
        [(row + [""] * len(header))[: len(header)] for row in body.values()], index=list(body), dtype=str
    )
    kept = [position for position, name in enumerate(header) if name or any(cells[position])]
    return cells[kept].set_axis([header[position] or f"Unnamed: {position}" for position in kept], axis=1)


def parse_column(cells: pd.Series, separator: str) -> pd.Series:
    """Numbers or booleans where every cell is clearly one, and else the text. ``007`` is text."""
    cells = cells.mask(cells.str.lower().isin(_MISSING))
    present = cells.dropna()
    if len(present) and present.str.lower().isin(["true", "false"]).all():
        return cells.str.lower().map({"true": True, "false": False})
    # With semicolons a comma is the decimal mark and a point may group thousands; with others, the reverse.
    grouping, decimal = ".," if separator == ";" else ",."
    numbers = cells.str.replace(",", ".") if separator in (";", "\t") else cells
    is_number = numbers.dropna().map(_NUMBER.fullmatch).astype(bool)
    is_grouped = present.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{grouping} '{_FIXED_SPACES}]\d{{3}})+([{decimal}]\d+)?")
    is_plainly_decimal = (present.str.contains(grouping, regex=False) & ~is_grouped).any()
    if is_grouped.any() and (is_number | is_grouped).all() and not is_plainly_decimal:
        raise ValueError(
            f"In the column {cells.name!r}, {present[is_grouped].iloc[0]} may have a decimal mark or group thousands. "
            "Save the table as .xlsx, or without thousands separators and with commas between cells."
        )
    return pd.to_numeric(numbers) if is_number.all() else cells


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


def check_writable(path: Path, n_columns: int) -> None:
    """Refuse, before any work, a table that :func:`write_table` could not write."""
    kind = path.suffix.lower()
    if kind not in (".csv", ".xlsx", ".parquet"):
        raise ValueError(f"Cannot write {path.name}: name it .csv, .xlsx or .parquet.")
    if kind == ".parquet" and not importlib.util.find_spec("pyarrow"):
        raise ValueError("Writing Parquet needs pyarrow: pip install pyarrow.")
    if kind == ".xlsx" and n_columns > _XLSX_COLUMNS:
        raise ValueError(f"{n_columns:,} columns do not fit the {_XLSX_COLUMNS:,} of .xlsx. Write .csv or .parquet.")
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: give a file in a folder that exists and that you can write to.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index, whole or not at all. No text becomes a formula."""
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix.lower()}")
    try:
        if partial.suffix == ".parquet":
            table.to_parquet(partial, index=False)
        elif partial.suffix == ".xlsx":
            _write_xlsx(table, partial)
        else:
            text = {name: table[name].map(_defuse) for name in table.select_dtypes(exclude="number")}
            table.assign(**text).rename(columns=_defuse).to_csv(partial, index=False)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _defuse(cell: Any) -> Any:
    """CSV has no types, so text that a spreadsheet would run gets the apostrophe that marks text."""
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_START) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _write_xlsx(table: pd.DataFrame, path: Path) -> None:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        table.replace(ILLEGAL_CHARACTERS_RE, "\N{REPLACEMENT CHARACTER}", regex=True).to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type in ("f", "e"):
                    cell.data_type = "s"
