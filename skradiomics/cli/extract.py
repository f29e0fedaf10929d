"""``skradiomics extract``."""

from pathlib import Path

import click

from skradiomics.cli.options import (
    FILE,
    cache_option,
    cohort_command,
    listing_failures,
    output_option,
    overwrite_option,
    say,
)
from skradiomics.cohort.extracting import extract_cohort
from skradiomics.cohort.loading import Reading


@cohort_command
@output_option
@overwrite_option
@click.option("--params", type=FILE, help="A PyRadiomics parameter file.")
@click.option("--features", multiple=True, help="Without --params: a set, a family or a feature.  [default: texture]")
@cache_option
def extract(
    cohort: Path,
    reading: Reading,
    jobs: int,
    output: Path,
    overwrite: bool,
    params: Path | None,
    features: tuple[str, ...],
    cache: str | None,
) -> None:
    """Write the features of every patient in COHORT, after the table's other columns.

    A scan that fails gets empty cells and a line on standard error, and the exit status is 1.
    """
    if params and features:
        raise click.UsageError("--params names the features itself. Leave out --features.")
    summary: list[str] = []
    with listing_failures() as errors:
        options = {"jobs": jobs, "cache": cache, "overwrite": overwrite, "say": summary.append, **vars(reading)}
        extract_cohort(cohort, output, params=params, features=features, **options)
    for line in summary:  # After the failures, however many.
        say(line)
    if errors:
        raise SystemExit(1)
