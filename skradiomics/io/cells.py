"""What the text in a table's cells means."""

import re
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from skradiomics._spelling import unify_spelling

_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
_MISSING = {"", "na", "n/a", "nan", "null", *_SPREADSHEET_ERRORS}
_SPACERS = " '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
"""Marks that can only group thousands."""
_MOST_DIGITS = 15
"""A longer whole number is a code: neither a float nor a spreadsheet could hold it."""
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_HARMLESS = re.compile(r"[+/-]+|[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
"""Signs alone, as in a test's result, and numbers."""
_PLAIN_LINES = re.compile(r"(?:(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][+-]?\d+)?|-?[iI]nf)?+\n)*+", re.ASCII)
"""Lines that are each empty or one number, with a decimal point and no grouping."""
_AS_PYTHON_WRITES = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[+-]\d+)?", re.ASCII)
_BESIDE_DECIMAL_COMMAS = (";", "\t")
"""The separators of tables whose numbers may have decimal commas."""


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    """Build the pattern of a number with these marks. A whole number with a leading zero is none."""
    ungrouped = rf"0|[1-9]\d{{0,{_MOST_DIGITS - 1}}}"
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{grouping}{_SPACERS}])\d{{3}}((?P=mark)\d{{3}})*"
    from_whole_part = rf"({ungrouped}|{grouped})([{decimal}]\d*)?"
    with_fraction = rf"(\d*[1-9]\d*)?[{decimal}]\d+"
    finite = rf"({from_whole_part}|{with_fraction})([eE][+-]?\d+)?"
    return re.compile(rf"[+-]?({finite}|[iI]nf)", re.ASCII)


_WITH_POINT = _number_pattern(decimal=".", grouping=",")
_WITH_COMMA = _number_pattern(decimal=",", grouping=".")


@dataclass(frozen=True, eq=False)
class AmbiguousNumber:
    """A cell such as ``1.234``, whose mark may be a decimal one or group thousands.

    It is no ``str``, since pandas and scikit-learn would read that as a number without a word.
    """

    text: str
    column: str

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return self.text == str(other)

    def __hash__(self) -> int:
        return hash(self.text)

    def __float__(self) -> NoReturn:
        self.refuse()

    def refuse(self) -> NoReturn:
        """Raise the error that says why it cannot be used as a number."""
        raise ValueError(
            f"In the column {self.column!r}, {self} may have a decimal mark or group thousands. "
            "Save the table as .xlsx, or without thousands separators and with commas between cells."
        )


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def are_decimals(cells: list[str]) -> bool:
    """Whether the cells are as a program writes measurements. One look at them all suits thousands of columns."""
    text = "\n".join([*cells, ""])
    return "." in text and text.count("\n") == len(cells) and bool(_PLAIN_LINES.fullmatch(text))


def parse_column(cells: pd.Series, separator: str) -> pd.Series:
    """Convert a column to numbers or booleans if every cell is clearly one, and else keep the text. ``007`` is text."""
    texts = cells.tolist()
    if separator != ";" and are_decimals(texts):
        numbers = np.array([text or "nan" for text in texts], dtype=float)
        return pd.Series(numbers, cells.index, name=cells.name)

    cells = cells.mask(cells.map(is_missing).astype(bool))
    distinct = cells.dropna().unique().tolist()
    if distinct and all(cell.lower() in ("true", "false") for cell in distinct):
        return cells.str.lower().map({"true": True, "false": False})

    readings = _readings(distinct, separator)
    has_digits = any(map(str.isdigit, "".join(distinct)))
    if not readings or (distinct and not has_digits):  # "inf" alone may be "inferior".
        return cells.map(unify_spelling(cells.dropna())).astype(cells.dtype)
    if len(readings) == 1:
        return pd.to_numeric(cells.map(readings[0]))

    with_point, with_comma = readings
    doubtful = [cell for cell in distinct if with_point[cell] != with_comma[cell]]
    marked = {cell: AmbiguousNumber(cell, str(cells.name)) for cell in doubtful}
    return pd.Series([marked.get(cell, cell) for cell in cells], cells.index, dtype=object, name=cells.name)


def _readings(cells: list[str], separator: str) -> list[dict[str, str]]:
    """List each way to read all the cells as numbers, as a mapping to their plain spelling."""
    with_point = {cell: _plain(cell, grouping=",") for cell in cells if _WITH_POINT.fullmatch(cell)}
    with_comma = {cell: _plain(cell, grouping=".") for cell in cells if _WITH_COMMA.fullmatch(cell)}
    readings = [reading for reading in (with_point, with_comma) if len(reading) == len(cells)]
    if len(readings) == 2:
        # Semicolons go with decimal commas, and other tables with points. Only the other mark is in doubt.
        if separator == ";":
            usual, other_mark = with_comma, "."
        else:
            usual, other_mark = with_point, ","
        return readings if any(other_mark in cell for cell in cells) else [usual]
    if not readings and separator in _BESIDE_DECIMAL_COMMAS:
        typed_both_ways = with_point | with_comma
        agree = all(with_point[cell] == with_comma[cell] for cell in with_point.keys() & with_comma.keys())
        if agree and len(typed_both_ways) == len(cells):
            return [typed_both_ways]
    return readings


def _plain(number: str, grouping: str) -> str:
    ungrouped = number.translate(str.maketrans("", "", grouping + _SPACERS))
    return ungrouped.replace(",", ".")


def as_written(cells: pd.Series, separator: str) -> pd.Series:
    """Return a column's text for a table with commas between its cells, where a decimal comma has to become a point."""
    if separator not in _BESIDE_DECIMAL_COMMAS:
        return cells
    numbers = [cell for cell in cells.unique() if not is_missing(cell)]
    readings = _readings(numbers, separator)
    if len(readings) != 1:
        return cells
    plain = readings[0]
    # A column with other marks reads the same under any separator, and may be telephone numbers.
    has_only_decimal_marks = all(plain[cell] == cell.replace(",", ".") for cell in numbers)
    return cells.map(lambda cell: plain.get(cell, cell)) if has_only_decimal_marks else cells


def as_typed(cells: pd.Series) -> pd.Series:
    """Convert a column's text for a format with types: to numbers, unless that loses something, as of ``1.10``."""
    cells = cells.mask(cells == "")
    distinct = cells.dropna().unique().tolist()
    if distinct and set(distinct) <= {"True", "False"}:
        return cells.map({"True": True, "False": False}).astype("boolean")
    if not all(map(_AS_PYTHON_WRITES.fullmatch, distinct)):
        return cells
    if all(map(_is_whole, distinct)):
        return cells.map(int, na_action="ignore").astype("Int64")
    is_exact = all(_is_whole(cell) or repr(float(cell)) == cell for cell in distinct)
    return cells.astype(np.float64) if is_exact else cells


def _is_whole(cell: str) -> bool:
    return cell.lstrip("-").isdigit() and len(cell) <= _MOST_DIGITS


def escape(cell: object) -> object:
    """Put the apostrophe that marks text before what a spreadsheet would run as a formula, since CSV has no types."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return f"'{cell}"
    return cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
