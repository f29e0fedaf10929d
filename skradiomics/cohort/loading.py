"""Reads a table of patients into a DataFrame of scans."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from skradiomics.cohort.pairing import (
    Masks,
    as_list,
    exists,
    find_header,
    holds_images,
    is_mask_column,
    pair_columns,
    resolve,
)
from skradiomics.io.cells import AmbiguousNumber, as_written, is_missing, parse_column
from skradiomics.io.columns import ColumnNames, IdColumns, find_id_columns
from skradiomics.io.sheets import Sheet, read_sheet
from skradiomics.io.source import Source, VoxelSize
from skradiomics.io.writing import write_table
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import Scan, make_scan

_NO_ID = re.compile(r"(#.*[!?]|#N/A)?", re.IGNORECASE)
"""An empty cell or a spreadsheet's error. ``NA`` could be someone's initials."""
_MAX_LISTED = 200


def load_cohort(
    path: str | os.PathLike[str],
    *,
    label: Any = None,
    label_column: str | Literal[False] | None = None,
    images: str | Sequence[str] | None = None,
    masks: Masks = None,
    id_column: str | None = None,
    regions: Mapping[str, Any] | None = None,
    stored_units: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file with one row per patient or per lesion.

    A column of image paths becomes a column of :class:`Scan`. Its mask is in ``<column>_mask``,
    else in ``mask``; mask columns are consumed. The IDs become the index, as text, and
    :func:`evaluate` keeps a patient's rows in one fold. Other columns stay data. Names are matched in
    any letter case, so PyRadiomics' batch file reads as it is. Paths are relative to the table. No image is read.
    Where a patient lacks one of several scans, the cell is empty in the table, and None in X.

    Parameters
    ----------
    path : path
        The table; of a workbook, the first visible sheet.
    label : int, str, list of those or "all", optional
        What makes the region in every mask, as in :class:`Scan`.
    label_column : str or False, optional
        A column that gives each row's label, and is consumed. Its empty cells get ``label``. By
        default ``Label`` if it stands beside ``Image`` and ``Mask``; ``False`` keeps that as data.
    images : str or list of str, optional
        The image columns. By default, those with image files or folders of slices.
    masks : str, list of str, dict or False, optional
        One mask column for all images, one for each, or a mapping from image column to mask
        column, where ``None`` means the whole image. ``False`` means that for all.
    id_column : str, optional
        The column of IDs. By default ``id``, else one named like ``Patient ID``.
    regions : dict, optional
        Several regions of each mask, as ``{"core": [1, 4], "edema": 2}``. Each image then gives a
        column of scans per region, named ``<column>_<region>``.
    stored_units : bool, default=False
        Leave DICOM PET in its stored units. A model that is fitted on such scans does so for new ones too.

    Returns
    -------
    DataFrame

    Raises
    ------
    ValueError
        Listing every row that lacks a file, a scan's mask or all scans; or for an image column without masks.

    Examples
    --------
    >>> X = load_cohort("cohort.csv", label=[1, 4])  # doctest: +SKIP
    >>> y = X.pop("grade")  # doctest: +SKIP
    """
    return read_cohort(path, Reading(label, label_column, images, masks, id_column, regions, stored_units)).complete().X


@dataclass(frozen=True)
class Reading:
    """The options of :func:`load_cohort`."""

    label: Any = None
    label_column: str | Literal[False] | None = None
    images: str | Sequence[str] | None = None
    masks: Masks = None
    id_column: str | None = None
    regions: Mapping[str, Any] | None = None
    stored_units: bool = False


@dataclass(frozen=True)
class CohortTable:
    """A user's table: as X, and as the text that it holds."""

    path: Path
    X: pd.DataFrame
    scan_columns: list[str]
    text: pd.DataFrame
    """What outputs copy: the IDs, or without those the images' paths, and then the data."""
    ids: IdColumns
    row_names: pd.Index
    """What messages call each row: its ID, or else its number in the spreadsheet."""
    problems: dict[int, list[str]]
    """Of rows that cannot be used, by position. Their scans are None."""

    def complete(self) -> "CohortTable":
        """This table, unless a row has a problem."""
        if lines := [line for problems in self.problems.values() for line in problems]:
            more = [f"and {len(lines) - _MAX_LISTED:,} more"] if len(lines) > _MAX_LISTED else []
            listed = "".join(f"\n- {line}" for line in lines[:_MAX_LISTED] + more)
            raise ValueError(f"Correct or delete these rows of {self.path}:{listed}")
        return self

    def scans(self, wanted: Sequence[str] | None = None) -> pd.DataFrame:
        """The columns of scans, or those that a model needs under the model's spelling, by ``row_names``."""
        wanted = self.scan_columns if wanted is None else list(wanted)
        names = ColumnNames(self.scan_columns, f"Among its scans, {self.path}")
        return self.X[[names.require(name) for name in wanted]].set_axis(wanted, axis=1).set_axis(self.row_names)

    def gaps(self, columns: Sequence[str] | None = None) -> dict[str, list[int]]:
        """For each column of scans that some patients lack, their positions."""
        lacking = {name: np.flatnonzero(cells.isna()).tolist() for name, cells in self.scans(columns).items()}
        return {str(name): rows for name, rows in lacking.items() if rows}

    def column(self, name: str, as_text: bool = False) -> pd.Series:
        """A column that a job uses, by ``row_names``. It must have no empty cell."""
        name = ColumnNames(self.text, f"Beside its scans, {self.path}").require(name)
        text = self.text[name].set_axis(self.row_names)
        if len(empty := text.index[text.map(is_missing).astype(bool)]):
            raise ValueError(f"{name!r} is empty for patient {', '.join(map(str, empty))}.")
        if as_text or name not in self.X:
            return text
        for cell in self.X[name]:
            if isinstance(cell, AmbiguousNumber):
                float(cell)  # Says what is wrong with it.
        return self.X[name].set_axis(self.row_names)

    def beside(self, results: pd.DataFrame) -> pd.DataFrame:
        """The table's own cells, as they went in, and then a row of results for each."""
        if clashes := sorted(set(results) & set(self.text)):
            raise ValueError(f"The table already has results such as {clashes[0]!r}. Delete those columns.")
        return self.text.join(results.reset_index(drop=True))

    def write_beside(self, results: pd.DataFrame, path: Path) -> None:
        data = [name for name in self.text if name not in ("id", *self.ids.names)]
        write_table(self.beside(results), path, copied=data)


def read_cohort(
    path: str | os.PathLike[str],
    reading: Reading,
    say: Callable[[str], object] | None = None,
    only_data: Sequence[str] = (),
) -> CohortTable:
    """Read a table, and note the rows that cannot be used. With ``only_data``, it needs those columns and no scans."""
    path = Path(path).expanduser().absolute()
    sheet = read_sheet(path)
    cells = sheet.under_header(
        _header_with(sheet, only_data) if only_data else find_header(sheet, as_list(reading.images))
    )
    names = ColumnNames(cells.columns, path)
    ids = find_id_columns(cells.columns, reading.id_column and names.require(reading.id_column))
    pairs = {} if only_data else pair_columns(cells, path, as_list(reading.images), reading.masks, ids.names)
    labels = _find_label_column(cells, names, pairs, reading, path)
    if reading.regions and (reading.label is not None or labels):
        raise ValueError("regions gives each region its labels. Leave out the label, and any column of labels.")
    if (reading.label is not None or labels or reading.regions) and not any(pairs.values()):
        raise ValueError(f"A label picks a region out of a mask, and {path} has no mask column. Name it with masks=.")

    if say and ids.row is None:
        say(f"{path.name} has no column 'id', so patients go by their row. Name one with --id.")

    rows = cells.to_dict("records")
    plain_id = ids.row if ids.row and ids.row.casefold() == "id" else None
    if ids.row:
        row_names = pd.Index(cells[ids.row], name="id" if plain_id else ids.row)
    else:
        row_names = pd.Index([f"in row {number}" for number in cells.index])
    found = (_find_problems(row, number, ids.row, pairs, path) for number, row in zip(cells.index, rows, strict=True))
    problems = {position: lines for position, lines in enumerate(found) if lines}

    weights = {name: _parse_weights(cells, names.find(f"{name}_weight"), sheet.separator) for name in pairs}

    def scan(position: int, column: str, name: str, label: Any) -> Scan | None:
        row, mask = rows[position], pairs[column]
        if position in problems or not row[column]:
            return None
        label = _parse_label(row[labels]) if labels and not is_missing(row[labels]) else label
        source = Source.of(resolve(row[column], path), mask and resolve(row[mask], path), mask and label, None)
        sizes = names.find(f"{column}_spacing") or names.find("spacing")
        source = replace(
            source,
            patient=row_names[position],
            column=name,
            keeps_units=reading.stored_units,
            weight=weights[column][position],
            voxel_size=_parse_voxel_size(row[sizes]) if sizes else None,
            person=() if ids.patient == (ids.row,) else tuple(row[name] for name in ids.patient),
            is_presumed_image=not reading.images,
        )
        return make_scan(source, Recipe())

    masks = [*pairs.values(), *(name for name in cells if is_mask_column(name) and holds_images(cells[name], path))]
    others = [name for name in cells if name not in (plain_id, *masks)]
    columns: dict[str, Any] = {}
    regions = {image: _regions_of(image, mask, reading, names) for image, mask in pairs.items()}
    scan_columns = [name for own in regions.values() for name in own]
    for name in (name for name in cells if name in pairs or (name in others and name != labels)):
        if name in pairs:
            for own, label in regions[name].items():
                columns[own] = [scan(position, name, own, label) for position in range(len(rows))]
        elif name in ids.names:
            columns[name] = cells[name].mask(cells[name] == "").array
        else:
            columns[name] = parse_column(cells[name], sheet.separator).array
    X = pd.DataFrame(columns, index=row_names.rename("id") if ids.row else None)

    text = {row_names.name: cells[ids.row]} if ids.row else {name: cells[name] for name in pairs}
    for name in (name for name in others if name not in pairs):
        text[name] = cells[name] if name in ids.names else as_written(cells[name], sheet.separator)
    return CohortTable(path, X, scan_columns, pd.DataFrame(text).reset_index(drop=True), ids, row_names, problems)


def _header_with(sheet: Sheet, columns: Sequence[str]) -> int:
    """The first of the rows that have most of these names."""
    wanted = {str(name).casefold() for name in columns}
    return max(sheet.rows, key=lambda number: len(wanted.intersection(map(str.casefold, sheet.rows[number]))))


def _regions_of(image: str, mask: str | None, reading: Reading, names: ColumnNames) -> dict[str, Any]:
    """The columns of scans that a column of images gives, each with its label."""
    if not (reading.regions and mask):
        return {image: reading.label}
    regions = {f"{image}_{region}": label for region, label in reading.regions.items()}
    if taken := [name for name in regions if names.find(name)]:
        raise ValueError(f"The table has a column {taken[0]!r} already. Give that region another name.")
    return regions


def _parse_weights(cells: pd.DataFrame, column: str | None, separator: str) -> list[float | None]:
    """What is no weight in kg is mere data, and a PET that needs one says so."""
    if column is None:
        return [None] * len(cells)
    weights = parse_column(cells[column], separator).tolist()
    return [float(weight) if isinstance(weight, int | float) and 0 < weight < 1000 else None for weight in weights]


def _find_label_column(
    cells: pd.DataFrame, names: ColumnNames, pairs: dict[str, str | None], reading: Reading, path: Path
) -> str | None:
    """The one that was asked for, or else that of a PyRadiomics batch file."""
    image, mask = names.find("image"), names.find("mask")
    is_batch = image is not None and mask is not None and pairs.get(image) == mask
    channels = names.find("label_channel")
    if is_batch and channels and not cells[channels].isin(["", "0"]).all():
        raise ValueError(f"{channels} in {path} is not supported. Name each segment in the column Label.")
    if reading.label_column is not None:
        return names.require(reading.label_column) if reading.label_column else None
    found = names.find("label") if is_batch else None
    if found and ["0"] in map(_parse_label, cells[found]):
        raise ValueError(
            f"Beside {image} and {mask}, the column {found!r} of {path} picks each row's region, as in PyRadiomics, "
            "but 0 is the background. If it is the outcome, rename it, or call load_cohort(label_column=False)."
        )
    return found


def _parse_label(cell: str) -> list[str]:
    """A whole number may have been saved as ``2.0``."""
    return [re.sub(r"^(\d+)[.,]0+$", r"\1", cell)]


def _parse_voxel_size(cell: str) -> VoxelSize | None:
    """``0.5``, ``0,5`` or ``3 x 0.5 x 0.5``. Other text is mere data, and ``check`` tells of a size that is lacking."""
    text = cell.lower().replace("mm", "")
    is_list = re.fullmatch(r"\W*[\d.]+(, ?[\d.]+){1,2}\W*", text) and ("." in text or text.count(",") > 1)
    if not is_list:
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    parts = re.findall(r"[^x×*,;\\\s()\[\]]+", text)
    if not 0 < len(parts) <= 3 or not all(re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", part) for part in parts):
        return None
    sizes = tuple(map(float, parts))
    return VoxelSize(sizes if len(sizes) > 1 else sizes[0], is_fallback=True)


def _find_problems(
    row: dict[str, str], number: int, id_column: str | None, pairs: dict[str, str | None], path: Path
) -> list[str]:
    where, problems = f"row {number}", []
    if id_column and _NO_ID.fullmatch(row[id_column]):
        problems.append(f"{where}: the ID is empty")
    elif id_column:
        where += f", patient {row[id_column]}"
    present = {image: mask for image, mask in pairs.items() if row[image]} or pairs
    for name in dict.fromkeys(name for pair in present.items() for name in pair if name):
        if not row[name]:
            problems.append(f"{where}, column {name!r}: the cell is empty")
        elif not exists(row[name], path):
            problems.append(f"{where}, column {name!r}: {resolve(row[name], path)} does not exist")
    return problems
