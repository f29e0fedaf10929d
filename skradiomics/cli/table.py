"""``skradiomics table``."""

from pathlib import Path

import click

from skradiomics._choices import PATIENT_SOURCES
from skradiomics.cli.options import FILE, id_option, overwrite_option, plain_errors, say


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--join", "clinical", type=FILE, help="A table with the outcome, by the patients' IDs.")
@id_option
@click.option(
    "--image",
    "images",
    multiple=True,
    metavar="[COLUMN=]NAME",
    help="Take only these: a name or a pattern with *. With COLUMN, they all go into a column of that name.",
)
@click.option(
    "--mask", "masks", multiple=True, metavar="NAME", help="Only these masks. Each gives every image a column."
)
@click.option("--patients", type=click.Choice(PATIENT_SOURCES), help="What names them; a number is a level of folders.")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A .csv or .xlsx file.")
@overwrite_option
def table(
    folder: Path,
    clinical: Path | None,
    id_column: str | None,
    images: tuple[str, ...],
    masks: tuple[str, ...],
    patients: str | None,
    output: Path,
    overwrite: bool,
) -> None:
    """Find the scans and masks in FOLDER, however they lie, and list them as a cohort table."""
    from skradiomics.cohort.finding import Choices, write_cohort

    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise click.UsageError("The output must be a .csv or .xlsx file.")
    choices = Choices(images, masks, patients, id_column)
    with plain_errors():
        write_cohort(folder, output, clinical, choices, overwrite, say)
