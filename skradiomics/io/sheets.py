"""Reads a CSV file or a workbook into rows of text."""

import csv
import datetime
import gzip
import io
import itertools
import re
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from skradiomics.io.cells import unescape

if TYPE_CHECKING:
    from openpyxl.cell.read_only import ReadOnlyCell

_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_LINES = 40
_MAX_BYTES = 10**9
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".sav", ".dta")


class Sheet(NamedTuple):
    path: Path
    rows: dict[int, list[str]]
    """Those that are not empty, by their number in a spreadsheet."""
    separator: str
    """Empty for a workbook."""

    def under_header(self, start: int) -> pd.DataFrame:
        """Return the cells below the row ``start``, which names them, indexed by row number."""
        header = dict(enumerate(self.rows[start]))
        body = {number: row for number, row in self.rows.items() if number > start}
        if not body:
            raise ValueError(f"{self.path} has column names in row {start}, and no patient below them.")
        used = {position for position, name in header.items() if name}
        for number, row in body.items():
            if self.separator and any(row[len(header) :]):
                raise ValueError(
                    f"Row {number} of {self.path} has more cells than the header. Put quotes around its separators."
                )
            used.update(itertools.compress(range(len(row)), row))  # The positions of its filled cells.
        positions = sorted(used)
        cells = [[row[position] if position < len(row) else "" for position in positions] for row in body.values()]
        names = [header.get(position) or f"Unnamed: {position}" for position in positions]
        return pd.DataFrame(cells, index=list(body), columns=names, dtype=str)


def read_sheet(path: Path) -> Sheet:
    """Read text with separators, which may be gzipped, or the first visible sheet of a workbook."""
    if not path.is_file():
        raise FileNotFoundError(f"The table {path} does not exist.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{path} is a {path.suffix} file, which is not supported. Save it as .xlsx or CSV.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return Sheet(path, _filled(_workbook_rows(path)), separator="")

    lines = io.StringIO(_read_text(path) + "\n", newline=None).readlines()
    separator = _find_separator(lines)
    rows = _filled([unescape(cell.strip()) for cell in row] for row in _records(lines, separator, path))
    if len(rows) > 1 and all(len(row) == 1 and " " in row[0] for row in rows.values()):
        raise ValueError(
            f"{path} has only spaces as separators. Save it with commas, semicolons or tabs between cells."
        )
    return Sheet(path, rows, separator)


def _read_text(path: Path) -> str:
    try:
        text = _read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx.') from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f'Line {line} of {path} has a null character: it is damaged, or not UTF-8. Save it as "CSV UTF-8".'
        )
    return text


def _read_bytes(path: Path) -> bytes:
    is_packed = path.suffix.lower() == ".gz"
    try:
        with gzip.open(path) if is_packed else path.open("rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"Cannot unpack the table {path} ({error}). Copy it again.") from error
    if len(content) > _MAX_BYTES:
        raise ValueError(f"The table {path} is above the limit of {_MAX_BYTES / 1e9:.0f} GB. Leave out some columns.")
    return content


def _filled(rows: Iterator[list[str]]) -> dict[int, list[str]]:
    return {number: row for number, row in enumerate(rows, start=1) if any(row)}


def _find_separator(lines: list[str]) -> str:
    import clevercsv

    sample = "".join(itertools.islice(filter(str.strip, lines), _SAMPLE_LINES))
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=_SEPARATORS)
    if dialect is None or not dialect.delimiter:  # One column has none.
        return ","
    return dialect.delimiter


def _records(lines: list[str], separator: str, path: Path) -> Iterator[list[str]]:
    """Split lines into rows of cells, and refuse a stray quote."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    width = 0
    try:
        for row in reader:
            if any("\n" in cell for cell in row):
                _check_quotes(lines[start : reader.line_num], separator, width)
            yield row
            start = reader.line_num
            width = max(width, len(row))
    except csv.Error as error:
        raise ValueError(
            f"Line {start + 1} of {path} opens a quote that is not closed where it should be ({error}), "
            'which would hide the rows after it. Close it, or delete the ".'
        ) from None


def _check_quotes(lines: list[str], separator: str, width: int) -> None:
    """Tell a cell with line breaks from rows that a stray quote has run together, which raise ``csv.Error``."""
    # The strict reader refuses a quote that ends within a cell, or never.
    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    # In prose a space follows each comma, and between cells mostly none does.
    n_separators = sum(line.count(separator) - line.count(separator + " ") for line in lines)
    if width > 1 and n_separators >= 2 * (width - 1):
        raise csv.Error(f"it runs over {len(lines)} whole rows")


def _workbook_rows(path: Path) -> Iterator[list[str]]:
    import openpyxl

    try:
        with path.open("rb") as stream, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which hold no data.
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheet = next(sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()  # Or one stray cell would have every row padded out to it.
            for row in sheet.iter_rows():
                yield [_as_text(cell) for cell in row]
    except Exception as error:  # A damaged workbook fails in zipfile, zlib, the XML parser or openpyxl.
        raise ValueError(f"Cannot read the table {path} ({error}). Save it again as CSV or .xlsx.") from error


def _as_text(cell: "ReadOnlyCell") -> str:
    value = cell.value
    # The format 000 shows 7 as 007, which is how IDs keep their zeros.
    if type(value) is int and re.fullmatch("000+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}d}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return f"{value:.0f}"
    return "" if value is None else str(value).strip()
