"""Joins a table of outcomes to the scans that were found."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from skradiomics._spelling import abridge
from skradiomics._typing import Say
from skradiomics.cohort.words import without_dates
from skradiomics.io.cells import AmbiguousNumber, as_written, parse_column
from skradiomics.io.columns import ColumnNames, find_id_columns
from skradiomics.io.sheets import Sheet, read_sheet


def _by_id(sheet: Sheet, id_column: str | None, say: Say) -> pd.DataFrame:
    """Index a sheet's cells by ID. The header is the first row that names the IDs."""
    for number, row in sheet.rows.items():
        ids = find_id_columns(row, id_column).row
        if ids is None:
            continue
        cells = sheet.under_header(number)
        ColumnNames(cells, sheet.path)  # Refuses repeated names.
        has_id = cells[ids] != ""
        if not has_id.all():
            say(f"Left out, without an ID: row {', '.join(map(str, cells.index[~has_id]))}")
        return cells[has_id].set_index(ids)
    if not sheet.rows:
        raise ValueError(f"The table {sheet.path} is empty.")
    header = max(sheet.rows.values(), key=lambda row: sum(map(bool, row)))
    raise ValueError(
        f"{sheet.path} has no column {id_column or 'id'!r}. Name the column of IDs with --id. "
        f"It has {abridge([name for name in header if name])}."
    )


def read_clinical(path: Path, id_column: str | None, say: Say) -> pd.DataFrame:
    """Read a table's text, indexed by ID, and fit for a table with commas between its cells."""
    sheet = read_sheet(path)
    cells = _by_id(sheet, id_column, say)
    id_columns = find_id_columns(cells.columns).names
    for name in cells.columns.difference(list(id_columns)):
        if sheet.separator == ";":
            parsed = parse_column(cells[name], sheet.separator)
            if any(isinstance(cell, AmbiguousNumber) for cell in parsed):
                say(f"The column {name!r} is copied as it is. Check that its points are decimal marks.")
        cells[name] = as_written(cells[name], sheet.separator)
    return cells


class NoneInCommon(ValueError):
    """The second table is of other patients."""


class Joined(NamedTuple):
    cells: pd.DataFrame
    """The further columns, with a row for each of the cohort table's."""
    separator: str
    problems: dict[int, str]
    """Of rows that found no partner, by position."""


def look_up(cohort: pd.DataFrame, id_column: str | None, path: Path, say: Say) -> Joined:
    """Look up what a second table says of a cohort table's rows. A patient's row serves each of their lesions."""
    if id_column is None:
        raise ValueError(f"To join {path.name}, the cohort table needs IDs. Name their column with --id.")
    sheet = read_sheet(path)
    has_same_name = any(find_id_columns(row, id_column).row for row in sheet.rows.values())
    other = _by_id(sheet, id_column if has_same_name else None, say)
    _check_ids(other)
    # The second table may go by another of the cohort table's columns, such as that of patients beside lesions.
    shared_column = ColumnNames(cohort, "The cohort table").find(str(other.index.name))
    ids = cohort[shared_column or id_column]
    unmatched = pd.Index(ids).difference(other.index)
    if len(unmatched) == ids.nunique():
        advice = _near_misses(other.index, unmatched)
        raise NoneInCommon(
            f"No ID of {path}, such as {other.index[0]!r}, is a patient's, such as {ids.iloc[0]!r}. {advice}"
        )
    if advice := _near_misses(other.index.difference(ids), unmatched):
        say(advice)
    problems = {
        position: f"Patient {patient} has no row in {path.name}."
        for position, patient in enumerate(ids)
        if patient in unmatched
    }
    cells = _without_clashes(other, cohort, say).reindex(ids, fill_value="").set_axis(cohort.index)
    return Joined(cells, sheet.separator, problems)


def _check_ids(clinical: pd.DataFrame) -> None:
    if not clinical.index.is_unique:
        repeated = clinical.index[clinical.index.duplicated()]
        raise ValueError(f"The ID {repeated[0]!r} is repeated. Keep one row.")
    if clinical.index.empty:
        raise ValueError("The table's column of IDs is empty. Name another with --id.")


def join_tables(clinical: pd.DataFrame, files: pd.DataFrame, say: Say) -> pd.DataFrame:
    """Join the patients who are in both tables.

    IDs must match exactly: to take 7 for 007 could give a patient another's outcome.
    """
    _check_ids(clinical)
    clinical = _under_dated_ids(clinical, files.index, say)
    joined = _without_clashes(clinical, files, say).join(files, how="inner")
    without_scans = clinical.index.difference(joined.index)
    without_row = files.index.difference(joined.index)
    advice = _near_misses(without_scans, without_row)
    if joined.empty:
        raise ValueError(
            f"No ID, such as {clinical.index[0]!r}, is that of a scan, such as {files.index[0]!r}. {advice}".strip()
        )
    for lacking, ids in [("scans", without_scans), ("a row in the table", without_row)]:
        if len(ids):
            say(f"Left out, without {lacking}: {', '.join(ids)}")
    if advice:
        say(advice)
    return joined


def _under_dated_ids(clinical: pd.DataFrame, scans: pd.Index, say: Say) -> pd.DataFrame:
    """Give a patient's row to each scan whose name is their ID with a date."""
    dated = {name: without_dates(name) for name in scans.difference(clinical.index)}
    dated = {name: patient for name, patient in dated.items() if patient in clinical.index}
    if not dated:
        return clinical
    name, patient = next(iter(dated.items()))
    say(f"Dates are no part of an ID, so {name} has the table's row {patient}.")
    copies = clinical.loc[list(dated.values())].set_axis(list(dated))
    is_replaced = clinical.index.isin(dated.values()) & ~clinical.index.isin(scans)
    return pd.concat([clinical[~is_replaced], copies]).rename_axis(clinical.index.name)


def _without_clashes(clinical: pd.DataFrame, files: pd.DataFrame, say: Say) -> pd.DataFrame:
    """Rename the clinical columns whose names are taken, or that would be taken for a scan's mask."""
    taken = {name.casefold() for column in files for name in (column, f"{column}_mask")} | {"id", "mask"}
    used = taken | {name.casefold() for name in clinical}
    new_names = {}
    for name in clinical:
        if name.casefold() not in taken:
            continue
        new_name = f"{name}_clinical"
        while new_name.casefold() in used:
            new_name += "_"
        new_names[name] = new_name
        say(f"The table's column {name!r} is now {new_name!r}, since that name is taken.")
    return clinical.rename(columns=new_names)


def _near_misses(in_table: pd.Index, of_scans: pd.Index) -> str:
    """Ask about IDs that differ only in their spelling, such as ``7`` and ``P-007``; empty if there are none."""

    def letters_and_numbers(name: str) -> tuple[str, ...]:
        name = name.removesuffix(".0")  # A whole number may have been saved as a float.
        runs = re.findall(r"[^\W\d_]+|\d+", name.casefold())
        return tuple(run.lstrip("0") for run in runs)

    def numbers(name: str) -> tuple[str, ...]:
        return tuple(part for part in letters_and_numbers(name) if not part.isalpha())

    pairs: dict[str, str] = {}
    for key in (numbers, letters_and_numbers):  # The closer match has the last word.
        by_key = {key(name): name for name in of_scans if key(name)}
        pairs |= {name: by_key[key(name)] for name in in_table if key(name) in by_key}
    listed = ", ".join(f"{name!r} and {other!r}" for name, other in list(pairs.items())[:10])
    return f"Are these the same: {listed}? If so, spell the table's IDs as the scans'." if pairs else ""
