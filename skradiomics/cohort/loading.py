"""Reads a table of patients into a DataFrame of scans."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from skradiomics.cohort.joining import Say, look_up
from skradiomics.cohort.pairing import (
    Masks,
    as_list,
    exists,
    find_header,
    find_header_by_names,
    holds_images,
    is_mask_column,
    pair_columns,
    resolve,
)
from skradiomics.cohort.table import CohortTable
from skradiomics.io.cells import as_written, is_missing, parse_column
from skradiomics.io.columns import ColumnNames, IdColumns, find_id_columns
from skradiomics.io.sheets import read_sheet
from skradiomics.io.source import Source, VoxelSize
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import Scan, make_scan

_NO_ID = re.compile(r"(#.*[!?]|#N/A)?", re.IGNORECASE)
"""An empty cell or a spreadsheet's error. ``NA`` could be someone's initials."""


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
    join: str | os.PathLike[str] | None = None,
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
    join : path, optional
        A second table, such as of clinical data, whose columns are added by ID.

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
    reading = Reading(label, label_column, images, masks, id_column, regions, stored_units, join)
    return read_cohort(path, reading).complete().X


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
    join: str | os.PathLike[str] | None = None


class Cells(NamedTuple):
    """A table's text under its header, before anything is made of it."""

    path: Path
    frame: pd.DataFrame
    separator: str

    @property
    def has_images(self) -> bool:
        ids = find_id_columns(self.frame.columns).names
        return any(name not in ids and holds_images(cells, self.path) for name, cells in self.frame.items())


def read_cells(path: str | os.PathLike[str], some_names: Sequence[str]) -> Cells:
    """Read a table that need have no images. Its header is found by the names that it should have."""
    sheet = read_sheet(Path(path).expanduser().absolute())
    return Cells(sheet.path, sheet.under_header(find_header_by_names(sheet, some_names)), sheet.separator)


def read_cohort(path: str | os.PathLike[str], reading: Reading, say: Say | None = None) -> CohortTable:
    """Read a table of scans, and note the rows that cannot be used."""
    sheet = read_sheet(Path(path).expanduser().absolute())
    frame = sheet.under_header(find_header(sheet, as_list(reading.images)))
    return interpret(Cells(sheet.path, frame, sheet.separator), reading, say)


def interpret(table: Cells, reading: Reading, say: Say | None = None, with_scans: bool = True) -> CohortTable:
    """Make scans of the paths, and numbers of the numbers."""
    path, cells = table.path, table.frame
    say = say or (lambda line: None)
    names = ColumnNames(cells.columns, path)
    ids = find_id_columns(cells.columns, reading.id_column and names.require(reading.id_column))
    pairs = pair_columns(cells, path, as_list(reading.images), reading.masks, ids.names) if with_scans else {}
    if ids.row is None and not reading.join:
        say(f"{path.name} has no column 'id', so patients go by their row. Name one with --id.")
    problems = _find_problems(cells, ids.row, pairs, path)

    separators = dict.fromkeys(cells, table.separator)
    unjoined: frozenset[int] = frozenset()
    if reading.join:
        joined = look_up(cells, ids.row, Path(reading.join).expanduser(), say)
        cells = cells.join(joined.cells)
        separators |= dict.fromkeys(joined.cells, joined.separator)
        unjoined = frozenset(joined.problems.keys() - problems.keys())
        problems |= {position: [joined.problems[position]] for position in unjoined}
        names, ids = (
            ColumnNames(cells.columns, path),
            find_id_columns(cells.columns, reading.id_column)._replace(row=ids.row),
        )

    labels = _find_label_column(cells, names, pairs, reading, path)
    if reading.regions and (reading.label is not None or labels):
        raise ValueError("regions gives each region its labels. Leave out the label, and any column of labels.")
    if (reading.label is not None or labels or reading.regions) and not any(pairs.values()):
        raise ValueError(f"A label picks a region out of a mask, and {path} has no mask column. Name it with masks=.")

    plain_id = ids.row if ids.row and ids.row.casefold() == "id" else None
    if ids.row:
        row_names = pd.Index(cells[ids.row], name="id" if plain_id else ids.row)
    else:
        row_names = pd.Index([f"in row {number}" for number in cells.index])
    maker = _ScanMaker(path, cells, separators, ids, row_names, labels, reading)

    masks = [*pairs.values(), *(name for name in cells if is_mask_column(name) and holds_images(cells[name], path))]
    others = dict.fromkeys(name for name in cells if name not in (plain_id, *masks))
    columns: dict[str, Any] = {}
    scan_columns: dict[str, str] = {}
    for name in (name for name in cells if name in pairs or (name in others and name != labels)):
        if name in pairs:
            for own, label in _regions_of(name, pairs[name], reading, names).items():
                scans = maker.scans(name, pairs[name], own, label)
                columns[own] = [None if position in problems else scan for position, scan in enumerate(scans)]
                scan_columns[own] = name
        elif name in ids.names:
            columns[name] = cells[name].mask(cells[name] == "").array
        else:
            columns[name] = parse_column(cells[name], separators[name]).array
    X = pd.DataFrame(columns, index=row_names.rename("id") if ids.row else None)

    text = {row_names.name: cells[ids.row]} if ids.row else {name: cells[name] for name in pairs}
    for name in (name for name in others if name not in pairs):
        text[name] = cells[name] if name in ids.names else as_written(cells[name], separators[name])
    in_order = {own: image for image in pairs for own in scan_columns if scan_columns[own] == image}
    text_table = pd.DataFrame(text).reset_index(drop=True)
    return CohortTable(path, X, in_order, text_table, ids, row_names, dict(sorted(problems.items())), unjoined)


@dataclass(frozen=True)
class _ScanMaker:
    """Gathers what a row says of its scans: paths, label, voxel size, weight and patient."""

    path: Path
    cells: pd.DataFrame
    separators: dict[str, str]
    ids: IdColumns
    row_names: pd.Index
    label_column: str | None
    reading: Reading

    def scans(self, image: str, mask: str | None, name: str, label: Any) -> Iterator[Scan | None]:
        names = ColumnNames(self.cells.columns, self.path)
        sizes, weight = names.find(f"{image}_spacing") or names.find("spacing"), names.find(f"{image}_weight")
        weights = _parse_weights(self.cells[weight], self.separators[weight]) if weight else [None] * len(self.cells)
        persons = () if self.ids.patient == (self.ids.row,) else self.ids.patient
        used = list(dict.fromkeys(filter(None, [image, mask, sizes, self.label_column, *persons])))
        for row, patient, kilograms in zip(self.cells[used].to_dict("records"), self.row_names, weights, strict=True):
            if not row[image] or (mask and not row[mask]):
                yield None
                continue
            cell = row[self.label_column] if self.label_column else ""
            own_label = label if is_missing(cell) else _parse_label(cell)
            source = Source.of(
                resolve(row[image], self.path), mask and resolve(row[mask], self.path), mask and own_label, None
            )
            source = replace(
                source,
                patient=patient,
                column=name,
                keeps_units=self.reading.stored_units,
                weight=kilograms,
                voxel_size=_parse_voxel_size(row[sizes]) if sizes else None,
                person=tuple(row[column] for column in persons),
                is_presumed_image=not self.reading.images,
            )
            yield make_scan(source, Recipe())


def _regions_of(image: str, mask: str | None, reading: Reading, names: ColumnNames) -> dict[str, Any]:
    """The columns of scans that a column of images gives, each with its label."""
    if not (reading.regions and mask):
        return {image: reading.label}
    regions = {f"{image}_{region}": label for region, label in reading.regions.items()}
    if taken := [name for name in regions if names.find(name)]:
        raise ValueError(f"The table has a column {taken[0]!r} already. Give that region another name.")
    return regions


def _parse_weights(cells: pd.Series, separator: str) -> list[float | None]:
    """What is no weight in kg is mere data, and a PET that needs one says so."""
    weights = parse_column(cells, separator).tolist()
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
    cells: pd.DataFrame, id_column: str | None, pairs: dict[str, str | None], path: Path
) -> dict[int, list[str]]:
    used = list(dict.fromkeys(filter(None, [id_column, *pairs, *pairs.values()])))
    rows = cells[used].to_dict("index").items()
    found = (_problems_of_row(row, number, id_column, pairs, path) for number, row in rows)
    return {position: lines for position, lines in enumerate(found) if lines}


def _problems_of_row(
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
