"""Reads a table of patients into a DataFrame of scans."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from skradiomics.io.formats import EXTENSIONS, looks_like_image
from skradiomics.io.source import Source
from skradiomics.io.tables import ColumnNames, parse_column, read_rows, under_header
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import make_scan

_MASK_LIKE = re.compile(r"mask|seg|label|contour|rtstruct|(?<![a-z])([rv]oi|gtv)", re.IGNORECASE)


def load_cohort(
    path: str | os.PathLike[str],
    *,
    label: Any = None,
    label_column: str | None = None,
    images: str | Sequence[str] | None = None,
    masks: str | Sequence[str] | Mapping[str, str | None] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file with one row per patient.

    A column of image paths becomes a column of :class:`Scan`. Its mask is in ``<column>_mask``,
    else in ``mask``; mask columns are consumed. An ``id`` column becomes the index, as text. Other
    columns stay data. Names are matched in any letter case, so PyRadiomics' batch file reads as it
    is. Paths are relative to the table. No image is read.

    Parameters
    ----------
    path : path
        The table; of a workbook, the first sheet.
    label : int, str, list of those or "all", optional
        What makes the region in every mask, as in :class:`Scan`.
    label_column : str, optional
        A column that gives each row's label, and is consumed. Its empty cells get ``label``.
    images : str or list of str, optional
        The image columns. By default, those with image files or DICOM folders.
    masks : str, list of str or dict, optional
        One mask column for all images, one for each, or a mapping from image column to mask
        column, where ``None`` means the whole image.

    Returns
    -------
    DataFrame

    Raises
    ------
    ValueError
        Listing every row with a missing file, an empty cell or a repeated ID.

    Examples
    --------
    >>> X = load_cohort("cohort.csv", label=[1, 4])  # doctest: +SKIP
    >>> y = X.pop("grade")  # doctest: +SKIP
    """
    path = Path(path).expanduser().absolute()
    rows, separator = read_rows(path)
    cells = under_header(rows, _find_header(rows, path, _as_list(images)), path)
    names = ColumnNames(cells.columns, path)
    pairs = _pair_columns(cells, names, path, _as_list(images), masks)
    files = list(dict.fromkeys(name for pair in pairs.items() for name in pair if name))
    id_column, labels = names.find("id"), label_column and names.require(label_column)
    _check_rows(cells, id_column, files, path)

    index = pd.RangeIndex(len(cells)) if id_column is None else pd.Index(cells[id_column], name="id")
    patients = [f"in row {number}" for number in cells.index] if id_column is None else index
    consumed = {id_column, labels, *filter(_is_mask_column, cells), *pairs.values()} - pairs.keys()
    columns: dict[str, Any] = {}
    for name in (name for name in cells if name not in consumed):
        if name not in pairs:
            columns[name] = parse_column(cells[name], separator).array
            continue
        columns[name] = []
        for patient, row in zip(patients, cells.to_dict("records"), strict=True):
            mask = pairs[name] and _resolve(row[pairs[name]], path)
            own_label = _parse_label(row[labels]) if labels and row[labels] else label
            source = Source.of(_resolve(row[name], path), mask, mask and own_label, None)
            columns[name].append(make_scan(replace(source, patient=patient, column=name), Recipe()))
    if (label is not None or labels) and not any(pairs.values()):
        raise ValueError(f"A label picks a region out of a mask, and {path} has no mask column. Name it with masks=.")
    return pd.DataFrame(columns, index=index)


def _as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _resolve(cell: str, table: Path) -> Path:
    return table.parent / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111 (Path's raises on "~5")


def _exists(cell: str, table: Path) -> bool:
    return cell not in ("", ".") and os.path.exists(_resolve(cell, table))  # noqa: PTH110 (Path's raises on long text)


def _is_image(cell: str, table: Path) -> bool:
    return cell not in ("", ".") and looks_like_image(_resolve(cell, table))


def _is_file_name(cell: str, table: Path) -> bool:
    """Also of an unsupported format. Labels such as 0 and 1 are not, even beside folders of those names."""
    return _is_image(cell, table) or (not cell.isdigit() and _exists(cell, table))


def _is_mask_column(name: str) -> bool:
    return name.casefold() == "mask" or name.casefold().endswith("_mask")


def _parse_label(cell: str) -> list[str]:
    """A whole number may have been saved as ``2.0``."""
    return [re.sub(r"^(\d+)[.,]0+$", r"\1", cell)]


def _find_header(rows: dict[int, list[str]], path: Path, images: list[str]) -> int:
    """The number of the fullest row above the first image; titles are narrower."""
    wanted = {name.casefold() for name in images}
    above = []
    for number, row in rows.items():
        if any(_is_image(cell, path) for cell in row):
            break
        above.append(number)
        if wanted and wanted <= {cell.casefold() for cell in row}:
            above = [number]
            break
    if not above or max(above) == max(rows):
        raise ValueError(
            f"{path} needs a row of column names, then a row per patient with the paths of image files "
            f"({', '.join(EXTENSIONS)}) or DICOM folders, relative to the table. `skradiomics table` makes one."
        )
    return max(above, key=lambda number: sum(map(bool, rows[number])))


def _pair_columns(
    cells: pd.DataFrame, names: ColumnNames, path: Path, images: list[str], masks: Any
) -> dict[str, str | None]:
    """Each image column's mask column. A mask that goes unnoticed would give the whole image's features."""
    with_paths = [n for n in cells if n != names.find("id") and any(_is_image(cell, path) for cell in cells[n])]
    listed = [mask for mask in masks.values() if mask] if isinstance(masks, Mapping) else _as_list(masks)
    given = [names.require(mask) for mask in listed]
    columns = [names.require(name) for name in images] or [
        name for name in with_paths if name not in given and not _is_mask_column(name)
    ]
    if not columns:
        raise ValueError(f"{path} has no column of images beside its masks. Add one, or call load_cohort(images=...).")

    chosen: dict[str, str | None] = {}
    if isinstance(masks, Mapping):
        chosen = {names.require(image): mask and names.require(mask) for image, mask in masks.items()}
    elif given:
        if len(given) not in (1, len(columns)):
            raise ValueError(f"Give one mask column, or one for each of the image columns {columns}; got {given}.")
        chosen = dict(zip(columns, given * (len(columns) // len(given)), strict=True))
    pairs = {name: chosen.get(name, names.find(f"{name}_mask") or names.find("mask")) for name in columns}

    bare = [name for name, mask in pairs.items() if mask is None and name not in chosen]
    candidates = [
        name for name in cells if _MASK_LIKE.search(name) and any(_is_file_name(c, path) for c in cells[name])
    ]
    if bare and candidates:
        raise ValueError(
            f"In {path}, the column {bare[0]!r} has no mask, though {candidates} look like masks. Name its mask "
            f"'{bare[0]}_mask' or 'mask', or call load_cohort(table, masks={{{bare[0]!r}: {candidates[0]!r}}}); "
            "None there means the whole image."
        )
    return pairs


def _check_rows(cells: pd.DataFrame, id_column: str | None, files: list[str], path: Path) -> None:
    problems = []
    first_use: dict[str, int] = {}
    for number, row in zip(cells.index, cells.to_dict("records"), strict=True):
        where = f"row {number}"
        if id_column is not None:
            patient = row[id_column]
            where += f", patient {patient}" if patient else ""
            if not patient:
                problems.append(f"{where}: the ID is empty")
            elif first_use.setdefault(patient, number) != number:
                problems.append(f"{where}: the ID is repeated from row {first_use[patient]}")
        for name in files:
            if not row[name]:
                problems.append(f"{where}, column {name!r}: the cell is empty")
            elif not _exists(row[name], path):
                problems.append(f"{where}, column {name!r}: {_resolve(row[name], path)} does not exist")
    if problems:
        raise ValueError(f"Correct or delete these rows of {path}:" + "".join(f"\n- {line}" for line in problems))
