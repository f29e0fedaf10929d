"""``skradiomics table``."""

import os
import re
from pathlib import Path

import click
import pandas as pd

from skradiomics.cli.columns import patient_column
from skradiomics.cli.options import FILE, count, id_option, plain_errors
from skradiomics.io.dicom import is_dicom
from skradiomics.io.formats import EXTENSIONS, looks_like_image
from skradiomics.io.tables import ColumnNames, check_writable, parse_column, read_rows, under_header, write_table

_MAX_LOOSE_DICOM_FILES = 8
"""Masks and multi-frame images are single files, but so many are a series."""


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--join", "clinical", type=FILE, help="A table with the outcome, whose IDs are the folders' names.")
@id_option
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A new .csv or .xlsx file.")
def table(folder: Path, clinical: Path | None, id_column: str | None, output: Path) -> None:
    """List FOLDER, which has a folder per patient, as a cohort table with a column per file name."""
    if output.exists() or output.suffix.lower() not in (".csv", ".xlsx"):
        raise click.UsageError("The output must be a .csv or .xlsx file that does not exist yet.")
    with plain_errors():
        check_writable(output, 0)
        files = {patient.name: _list_images(patient, output.parent) for patient in sorted(folder.iterdir())}
        cohort = pd.DataFrame.from_dict({name: row for name, row in files.items() if row}, orient="index")
        if cohort.empty:
            raise ValueError(f"{folder} needs a folder per patient, with image files or DICOM folders directly in it.")
        columns = ", ".join(cohort)
        if clinical:
            cohort = _join(_read_clinical(clinical, id_column), cohort)
        write_table(cohort.rename_axis("id").reset_index(), output)
    click.echo(f"Wrote {count(len(cohort), 'patient')} to {output}, with the files {columns}.", err=True)


def _list_images(patient: Path, base: Path) -> dict[str, str]:
    """Paths from ``base``, by file name without the extension and the patient's ID."""
    paths = sorted(patient.iterdir()) if patient.is_dir() else []
    if sum(map(is_dicom, paths)) > _MAX_LOOSE_DICOM_FILES:
        raise ValueError(f"{patient} holds DICOM slices. Put each series into a folder of its own there, such as ct/.")
    found: dict[str, str] = {}
    for path in paths:
        if looks_like_image(path) and not path.name.startswith("."):
            extension = next(filter(path.name.lower().endswith, EXTENSIONS), "")
            stem = path.name[: len(path.name) - len(extension)]
            name = re.sub(rf"^{re.escape(patient.name)}([ _.-]+|$)|[ _.-]+{re.escape(patient.name)}$", "", stem)
            name = name.lower() or "image"
            if name in found:
                raise ValueError(f"{patient} has two files for the column {name!r}. Move one away.")
            found[name] = Path(os.path.relpath(path, base)).as_posix()
    return found


def _read_clinical(path: Path, id_column: str | None) -> pd.DataFrame:
    """Indexed by ID. The header is the first row that names the IDs."""
    rows, separator = read_rows(path)
    for number, row in rows.items():
        ids = next((name for name in row if name.casefold() == (id_column or "id").casefold()), None)
        if ids := ids or (None if id_column else patient_column(row)):
            cells = under_header(rows, number, path)
            ColumnNames(cells, path)  # Refuses repeated names.
            return cells.set_index(ids).apply(parse_column, separator=separator)
    raise ValueError(f"{path} has no column {id_column or 'id'!r}. Name the column of IDs with --id.")


def _join(clinical: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    if not clinical.index.is_unique:
        raise ValueError(f"The ID {clinical.index[clinical.index.duplicated()][0]!r} is repeated. Keep one row.")
    joined = clinical.join(files, how="inner")
    if joined.empty:
        raise ValueError(f"No ID, such as {clinical.index[0]!r}, is a folder's name, such as {files.index[0]!r}.")
    for lacking, ids in [("scans", clinical.index), ("a row in the table", files.index)]:
        if len(left_out := ids.difference(joined.index)):
            click.echo(f"Left out, without {lacking}: {', '.join(left_out)}", err=True)
    return joined
