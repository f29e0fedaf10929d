"""``skradiomics table``."""

import os
import re
from pathlib import Path

import click
import pandas as pd

from skradiomics.cli.options import FILE, count, id_option, overwrite_option, plain_errors
from skradiomics.io.cells import AmbiguousNumber, as_written, parse_column
from skradiomics.io.columns import ColumnNames, find_id_columns
from skradiomics.io.dicom.files import is_dicom
from skradiomics.io.formats import EXTENSIONS, looks_like_image
from skradiomics.io.nifti import PAIR_EXTENSIONS
from skradiomics.io.pictures import picture_files
from skradiomics.io.sheets import read_sheet
from skradiomics.io.writing import check_replaceable, check_writable, write_table

_MAX_LOOSE_DICOM_FILES = 8
"""Masks and multi-frame images are single files, but so many are a series."""


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--join", "clinical", type=FILE, help="A table with the outcome, whose IDs are the folders' names.")
@id_option
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A .csv or .xlsx file.")
@overwrite_option
def table(folder: Path, clinical: Path | None, id_column: str | None, output: Path, overwrite: bool) -> None:
    """List FOLDER, which has a folder per patient, as a cohort table with a column per file name."""
    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise click.UsageError("The output must be a .csv or .xlsx file.")
    with plain_errors():
        check_replaceable(output, overwrite, [clinical])
        check_writable(output, 0)
        files = {patient.name: _list_images(patient, output.parent) for patient in sorted(folder.iterdir())}
        cohort = pd.DataFrame.from_dict({name: row for name, row in files.items() if row}, orient="index")
        if cohort.empty:
            raise ValueError(f"{folder} needs a folder per patient, with image files or DICOM folders directly in it.")
        columns = cohort.columns
        if clinical:
            cohort = _join(_read_clinical(clinical, id_column), cohort)
        data = [name for name in cohort if name not in (*columns, *find_id_columns(cohort.columns).names)]
        write_table(cohort.rename_axis("id").reset_index(), output, copied=data)
    click.echo(f"Wrote {count(len(cohort), 'patient')} to {output}, with the files {', '.join(columns)}.", err=True)


def _list_images(patient: Path, base: Path) -> dict[str, str]:
    """Paths from ``base``, by file name without the extension and the patient's ID."""
    paths = sorted(patient.iterdir()) if patient.is_dir() else []
    if sum(map(is_dicom, paths)) > _MAX_LOOSE_DICOM_FILES:
        raise ValueError(f"{patient} holds DICOM slices. Put each series into a folder of its own there, such as ct/.")
    paths = [path for path in paths if looks_like_image(path) and not path.name.startswith(".")]
    pictures = [path for path in paths if picture_files(path)]
    if len(pictures) < len(paths):  # Beside scans, they are previews.
        paths = [path for path in paths if path not in pictures or path.is_dir() or _is_named_as_mask(path)]
    found: dict[str, str] = {}
    for path in paths:
        if not _has_own_header(path):
            extension = next(filter(path.name.lower().endswith, EXTENSIONS), "")
            stem = path.name[: len(path.name) - len(extension)]
            name = re.sub(rf"^{re.escape(patient.name)}([ _.-]+|$)|[ _.-]+{re.escape(patient.name)}$", "", stem)
            name = name.lower() or "image"
            if name in found:
                raise ValueError(f"{patient} has two files for the column {name!r}. Move one away.")
            found[name] = Path(os.path.relpath(path, base)).as_posix()
    return found


def _is_named_as_mask(path: Path) -> bool:
    return path.stem.lower().endswith("mask")


def _has_own_header(path: Path) -> bool:
    """Whether a file holds the voxels of a pair, which is listed by its header."""
    name = path.name.lower()
    return name.endswith(PAIR_EXTENSIONS) and ".img" in name[-7:] and not is_dicom(path)


def _read_clinical(path: Path, id_column: str | None) -> pd.DataFrame:
    """Indexed by ID. The header is the first row that names the IDs."""
    sheet = read_sheet(path)
    for number, row in sheet.rows.items():
        if (ids := find_id_columns(row, id_column).row) is None:
            continue
        cells = sheet.under_header(number)
        ColumnNames(cells, path)  # Refuses repeated names.
        if len(unnamed := cells.index[cells[ids] == ""]):
            click.echo(f"Left out, without an ID: row {', '.join(map(str, unnamed))}", err=True)
        cells = cells[cells[ids] != ""].set_index(ids)
        for name in cells.columns.difference(list(find_id_columns(cells.columns).names)):
            if sheet.separator == ";" and any(isinstance(c, AmbiguousNumber) for c in parse_column(cells[name], ";")):
                click.echo(
                    f"The column {name!r} is copied as it is. Check that its points are decimal marks.", err=True
                )
            cells[name] = as_written(cells[name], sheet.separator)
        return cells
    raise ValueError(f"{path} has no column {id_column or 'id'!r}. Name the column of IDs with --id.")


def _join(clinical: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    if not clinical.index.is_unique:
        raise ValueError(f"The ID {clinical.index[clinical.index.duplicated()][0]!r} is repeated. Keep one row.")
    if clinical.index.empty:
        raise ValueError("The table's column of IDs is empty. Name another with --id.")
    joined = clinical.join(files, how="inner")
    if joined.empty:
        raise ValueError(f"No ID, such as {clinical.index[0]!r}, is a folder's name, such as {files.index[0]!r}.")
    for lacking, ids in [("scans", clinical.index), ("a row in the table", files.index)]:
        if len(left_out := ids.difference(joined.index)):
            click.echo(f"Left out, without {lacking}: {', '.join(left_out)}", err=True)
    return joined
