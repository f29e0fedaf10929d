"""Reads a table of patients into a DataFrame of scans."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from skradiomics._typing import ArrayLike, FilePath, Say, say_nothing
from skradiomics.cohort.joining import look_up
from skradiomics.cohort.pairing import (
    Masks,
    Pairs,
    as_list,
    exists,
    find_header,
    find_header_by_names,
    holds_images,
    is_mask_column,
    pair_columns,
    resolve,
)
from skradiomics.cohort.scan_cells import ScanMaker, parse_label
from skradiomics.cohort.table import CohortTable
from skradiomics.io.cells import as_written, is_missing, parse_column
from skradiomics.io.columns import ColumnNames, IdColumns, find_id_columns
from skradiomics.io.segments import LabelLike
from skradiomics.io.sheets import read_sheet

_NO_ID = re.compile(r"(#.*[!?]|#N/A)?", re.IGNORECASE)
"""An empty cell or a spreadsheet's error. ``NA`` could be someone's initials."""


def load_cohort(
    path: FilePath,
    *,
    label: LabelLike = None,
    label_column: str | Literal[False] | None = None,
    images: str | Sequence[str] | None = None,
    masks: Masks = None,
    id_column: str | None = None,
    regions: Mapping[str, LabelLike] | None = None,
    stored_units: bool = False,
    join: FilePath | None = None,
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

    label: LabelLike = None
    label_column: str | Literal[False] | None = None
    images: str | Sequence[str] | None = None
    masks: Masks = None
    id_column: str | None = None
    regions: Mapping[str, LabelLike] | None = None
    stored_units: bool = False
    join: FilePath | None = None


class Cells(NamedTuple):
    """A table's text under its header, before anything is made of it."""

    path: Path
    frame: pd.DataFrame
    separator: str

    @property
    def has_images(self) -> bool:
        ids = find_id_columns(self.frame.columns).names
        return any(name not in ids and holds_images(cells, self.path) for name, cells in self.frame.items())


def read_cells(path: FilePath, some_names: Sequence[str]) -> Cells:
    """Read a table that need have no images. Its header is found by the names that it should have."""
    sheet = read_sheet(Path(path).expanduser().absolute())
    return Cells(sheet.path, sheet.under_header(find_header_by_names(sheet, some_names)), sheet.separator)


def read_cohort(path: FilePath, reading: Reading, say: Say | None = None) -> CohortTable:
    """Read a table of scans, and note the rows that cannot be used."""
    sheet = read_sheet(Path(path).expanduser().absolute())
    frame = sheet.under_header(find_header(sheet, as_list(reading.images)))
    return interpret(Cells(sheet.path, frame, sheet.separator), reading, say)


def interpret(table: Cells, reading: Reading, say: Say | None = None, with_scans: bool = True) -> CohortTable:
    """Make scans of the paths, and numbers of the numbers."""
    path, cells = table.path, table.frame
    say = say or say_nothing
    names = ColumnNames(cells.columns, path)
    ids = find_id_columns(cells.columns, names.require(reading.id_column) if reading.id_column else None)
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
        names = ColumnNames(cells.columns, path)
        # The joined table may say whose the rows are, but does not rename them.
        ids = find_id_columns(cells.columns, reading.id_column)._replace(row=ids.row)

    label_column = _find_label_column(cells, names, pairs, reading, path, say)
    _check_labels(reading, label_column, pairs, path)
    row_names = _name_rows(cells, ids.row)
    maker = ScanMaker(
        path,
        cells,
        separators,
        ids,
        row_names,
        label_column,
        keeps_units=reading.stored_units,
        are_presumed_images=not reading.images,
    )

    data = _data_columns(cells, ids, pairs, path)
    columns: dict[str, ArrayLike] = {}
    regions: dict[str, dict[str, LabelLike]] = {}
    for name in cells:
        if name in pairs:
            regions[name] = _regions_of(name, pairs[name], reading, names)
            for region, label in regions[name].items():
                scans = maker.scans(name, pairs[name], region, label)
                columns[region] = [None if position in problems else scan for position, scan in enumerate(scans)]
        elif name not in data or name == label_column:
            continue
        elif name in ids.names:
            columns[name] = cells[name].mask(cells[name] == "").array
        else:
            columns[name] = parse_column(cells[name], separators[name]).array

    text = {row_names.name: cells[ids.row]} if ids.row else {name: cells[name] for name in pairs}
    for name in data:
        text[name] = cells[name] if name in ids.names else as_written(cells[name], separators[name])
    return CohortTable(
        path=path,
        X=pd.DataFrame(columns, index=row_names.rename("id") if ids.row else None),
        scan_columns={region: image for image in pairs for region in regions[image]},
        text=pd.DataFrame(text).reset_index(drop=True),
        ids=ids,
        row_names=row_names,
        problems=dict(sorted(problems.items())),
        unjoined=unjoined,
    )


def _name_rows(cells: pd.DataFrame, id_column: str | None) -> pd.Index:
    if id_column is None:
        return pd.Index([f"in row {number}" for number in cells.index])
    return pd.Index(cells[id_column], name="id" if id_column.casefold() == "id" else id_column)


def _data_columns(cells: pd.DataFrame, ids: IdColumns, pairs: Pairs, path: Path) -> dict[str, None]:
    """Find, in their order, the columns that hold neither images nor masks. IDs are data too, unless called ``id``."""
    consumed = {*pairs, *pairs.values()}
    consumed.update(name for name in cells if is_mask_column(name) and holds_images(cells[name], path))
    if ids.row and ids.row.casefold() == "id":
        consumed.add(ids.row)
    return dict.fromkeys(name for name in cells if name not in consumed)


def _regions_of(image: str, mask: str | None, reading: Reading, names: ColumnNames) -> dict[str, LabelLike]:
    """Name the columns of scans that a column of images gives, each with its label."""
    if not (reading.regions and mask):
        return {image: reading.label}
    regions = {f"{image}_{region}": label for region, label in reading.regions.items()}
    if taken := [name for name in regions if names.find(name)]:
        raise ValueError(f"The table has a column {taken[0]!r} already. Give that region another name.")
    return regions


def _find_label_column(
    cells: pd.DataFrame, names: ColumnNames, pairs: Pairs, reading: Reading, path: Path, say: Say
) -> str | None:
    """Find the column of labels that was asked for, or else that of a PyRadiomics batch file."""
    image, mask = names.find("image"), names.find("mask")
    is_batch = image is not None and mask is not None and pairs.get(image) == mask
    channels = names.find("label_channel")
    if is_batch and channels and not cells[channels].isin(["", "0"]).all():
        raise ValueError(f"{channels} in {path} is not supported. Name each segment in the column Label.")
    if reading.label_column is not None:
        return names.require(reading.label_column) if reading.label_column else None
    # Only in PyRadiomics' spelling. A column "label" is often the outcome, which must never pick the region.
    if not is_batch or "Label" not in cells:
        return None
    labels = cells["Label"]
    if any(parse_label(cell) == "0" for cell in labels):
        doubt = "0 is the background"
    elif reading.label is not None and not labels.map(is_missing).any():
        doubt = "you have given a label too"
    else:
        say("The column Label picks each row's region, as in PyRadiomics.")
        return "Label"
    raise ValueError(
        f"Beside {image} and {mask}, the column 'Label' of {path} picks each row's region, as in "
        f"PyRadiomics, but {doubt}. If it is the outcome, rename it, or call load_cohort(label_column=False)."
    )


def _check_labels(reading: Reading, label_column: str | None, pairs: Pairs, path: Path) -> None:
    has_labels = reading.label is not None or label_column is not None
    if reading.regions and has_labels:
        raise ValueError("regions gives each region its labels. Leave out the label, and any column of labels.")
    if (has_labels or reading.regions) and not any(pairs.values()):
        raise ValueError(f"A label picks a region out of a mask, and {path} has no mask column. Name it with masks=.")


def _find_problems(cells: pd.DataFrame, id_column: str | None, pairs: Pairs, path: Path) -> dict[int, list[str]]:
    """Find the rows that lack an ID or a file, by position."""
    used = [name for name in (id_column, *pairs, *pairs.values()) if name]
    rows = cells[list(dict.fromkeys(used))].to_dict("index")
    problems = {}
    for position, (number, row) in enumerate(rows.items()):
        if lines := _problems_of_row(row, number, id_column, pairs, path):
            problems[position] = lines
    return problems


def _problems_of_row(row: dict[str, str], number: int, id_column: str | None, pairs: Pairs, path: Path) -> list[str]:
    where = f"row {number}"
    problems = []
    if id_column and _NO_ID.fullmatch(row[id_column]):
        problems.append(f"{where}: the ID is empty")
    elif id_column:
        where += f", patient {row[id_column]}"
    # A patient may lack some scans, but not all of them.
    present = {image: mask for image, mask in pairs.items() if row[image]} or pairs
    needed = [name for image, mask in present.items() for name in (image, mask) if name]
    for name in dict.fromkeys(needed):
        if not row[name]:
            problems.append(f"{where}, column {name!r}: the cell is empty")
        elif not exists(row[name], path):
            problems.append(f"{where}, column {name!r}: {resolve(row[name], path)} does not exist")
    return problems
