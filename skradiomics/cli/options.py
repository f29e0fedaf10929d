"""What the commands that take a cohort table share."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from skradiomics.cli.columns import read_cohort

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
cache_option = click.option(
    "--cache", type=click.Path(file_okay=False), help="A folder that lets a later run skip what is done."
)
id_option = click.option(
    "--id", "id_column", metavar="COLUMN", help='The patients\' IDs.  [default: "id", or one like "Patient ID"]'
)
output_option = click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="A .csv, .xlsx or .parquet file."
)


def refuse_to_overwrite_cohort(output: Path) -> None:
    if output.exists() and output.samefile(click.get_current_context().params["cohort"]):
        raise click.UsageError("The output would overwrite the cohort table. Give it another name.")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report a user's mistake without a traceback."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cohort_command(command: Callable[..., None]) -> click.Command:
    """Make a command that gets the cohort as ``X``."""

    @click.command(command.__name__)
    @click.argument("cohort", type=FILE)
    @click.option(
        "--label", multiple=True, help='A value or a segment of the masks, or "all". Repeat it to join several.'
    )
    @click.option("--label-column", metavar="COLUMN", help="A column that gives each row's label.")
    @id_option
    @click.option("--jobs", default=-1, show_default=True, help="Scans to process at once; -1 is all cores.")
    @functools.wraps(command)
    def run(
        cohort: Path, label: tuple[str, ...], label_column: str | None, id_column: str | None, **options: Any
    ) -> None:
        if options["jobs"] == 0:
            raise click.BadParameter("give a number of scans, or -1 for all cores.", param_hint="--jobs")
        with plain_errors():
            command(read_cohort(cohort), **options)

    return run
