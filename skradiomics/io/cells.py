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


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = (
        rf"0|[1-9]\d{{0,{_MOST_DIGITS - 1}}}|[1-9]\d{{0,2}}(?P<mark>[{grouping}{_SPACERS}])\d{{3}}((?P=mark)\d{{3}})*"
    )
    finite = rf"(({whole})([{decimal}]\d*)?|(\d*[1-9]\d*)?[{decimal}]\d+)([eE][+-]?\d+)?"
    return re.compile(rf"[+-]?({finite}|[iI]nf)", re.ASCII)


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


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
    """Numbers or booleans where every cell is clearly one, and else the text. ``007`` is text."""
    if separator != ";" and are_decimals(texts := cells.tolist()):
        return pd.Series(np.array([text or "nan" for text in texts], dtype=float), cells.index, name=cells.name)
    cells = cells.mask(cells.map(is_missing).astype(bool))
    distinct = cells.dropna().unique().tolist()
    if distinct and all(cell.lower() in ("true", "false") for cell in distinct):
        return cells.str.lower().map({"true": True, "false": False})
    readings = _readings(distinct, separator)
    if not readings or (distinct and not any(map(str.isdigit, "".join(distinct)))):  # "inf" alone may be "inferior".
        return cells.map(unify_spelling(cells.dropna())).astype(cells.dtype)
    if len(readings) == 1:
        return pd.to_numeric(cells.map(readings[0]))
    doubtful = [cell for cell in distinct if readings[0][cell] != readings[1][cell]]
    marked = {cell: AmbiguousNumber(cell, str(cells.name)) for cell in doubtful}
    return pd.Series([marked.get(cell, cell) for cell in cells], cells.index, dtype=object, name=cells.name)


def _readings(cells: list[str], separator: str) -> list[dict[str, str]]:
    """Each way to read all the cells as numbers, as a mapping to their plain spelling."""
    with_point = {cell: _plain(cell, grouping=",") for cell in cells if _WITH_POINT.fullmatch(cell)}
    with_comma = {cell: _plain(cell, grouping=".") for cell in cells if _WITH_COMMA.fullmatch(cell)}
    readings = [reading for reading in (with_point, with_comma) if len(reading) == len(cells)]
    if len(readings) == 2:
        # Semicolons go with decimal commas, and other tables with points. Only the other mark is in doubt.
        usual, other = (with_comma, ".") if separator == ";" else (with_point, ",")
        return readings if any(other in cell for cell in cells) else [usual]
    typed_both_ways = with_point | with_comma
    agree = all(with_point[cell] == with_comma[cell] for cell in with_point.keys() & with_comma.keys())
    if not readings and separator in (";", "\t") and len(typed_both_ways) == len(cells) and agree:
        return [typed_both_ways]
    return readings


def _plain(number: str, grouping: str) -> str:
    return number.translate(dict.fromkeys(map(ord, grouping + _SPACERS))).replace(",", ".")


def as_written(cells: pd.Series, separator: str) -> pd.Series:
    """A column's text for a table with commas between its cells, where a decimal comma has to become a point."""
    if separator not in (";", "\t"):
        return cells
    numbers = [cell for cell in cells.unique() if not is_missing(cell)]
    readings = _readings(numbers, separator)
    # A column with other marks reads the same under any separator, and may be telephone numbers.
    has_only_decimal_marks = len(readings) == 1 and all(readings[0][cell] == cell.replace(",", ".") for cell in numbers)
    return cells.map(lambda cell: readings[0].get(cell, cell)) if has_only_decimal_marks else cells


def as_typed(cells: pd.Series) -> pd.Series:
    """A column's text for a format that has types: numbers if that loses nothing, as it would of ``1.10``."""
    cells = cells.mask(cells == "")
    distinct = cells.dropna().unique().tolist()
    if distinct and set(distinct) <= {"True", "False"}:
        return cells.map({"True": True, "False": False}).astype("boolean")
    if not all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e[+-]\d+)?", cell, re.ASCII) for cell in distinct):
        return cells
    is_whole = [cell.lstrip("-").isdigit() and len(cell) <= _MOST_DIGITS for cell in distinct]
    if all(is_whole):
        return cells.map(int, na_action="ignore").astype("Int64")
    is_exact = all(whole or repr(float(cell)) == cell for cell, whole in zip(distinct, is_whole, strict=True))
    return cells.astype(np.float64) if is_exact else cells


def escape(cell: object) -> object:
    """CSV has no types, so text that a spreadsheet would run gets the apostrophe that marks text."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
