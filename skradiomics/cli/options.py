"""What the commands that take a cohort table share."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
import pandas as pd

from skradiomics.cohort import load_cohort
from skradiomics.io.tables import ColumnNames
from skradiomics.scan.table import scan_columns

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
cache_option = click.option(
    "--cache", type=click.Path(file_okay=False), help="A folder that lets a later run skip what is done."
)
output_option = click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="A .csv, .xlsx or .parquet file."
)


def read_cohort(path: Path) -> pd.DataFrame:
    """Load a table under the running command's label options."""
    options = click.get_current_context().params
    return load_cohort(path, label=options["label"] or None, label_column=options["label_column"])


def take_scans(X: pd.DataFrame, wanted: Iterable[str]) -> pd.DataFrame:
    """The columns of scans that a model needs, under the model's spelling."""
    names = ColumnNames(scan_columns(X), "Among its scans, the table")
    return pd.DataFrame({name: X[names.require(name)] for name in wanted})


def refuse_to_overwrite_cohort(output: Path) -> None:
    if output.exists() and output.samefile(click.get_current_context().params["cohort"]):
        raise click.UsageError("The output would overwrite the cohort table. Give it another name.")


def cohort_command(command: Callable[..., None]) -> click.Command:
    """Make a command that gets the cohort as ``X``, and that reports a user's mistake without a traceback."""

    @click.command(command.__name__)
    @click.argument("cohort", type=FILE)
    @click.option(
        "--label", multiple=True, help='A value or a segment of the masks, or "all". Repeat it to join several.'
    )
    @click.option("--label-column", metavar="COLUMN", help="A column that gives each row's label.")
    @click.option("--jobs", default=-1, show_default=True, help="Scans to process at once; -1 is all cores.")
    @functools.wraps(command)
    def run(cohort: Path, label: tuple[str, ...], label_column: str | None, **options: Any) -> None:
        if options["jobs"] == 0:
            raise click.BadParameter("give a number of scans, or -1 for all cores.", param_hint="--jobs")
        try:
            command(read_cohort(cohort), **options)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error

    return run
