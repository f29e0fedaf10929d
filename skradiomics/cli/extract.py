"""``skradiomics extract``."""

from pathlib import Path
from typing import Any

import click

from skradiomics.cli.options import (
    cache_option,
    cohort_command,
    listing_failures,
    output_option,
    overwrite_option,
    say,
    scan_options,
)


@cohort_command
@output_option
@overwrite_option
@scan_options
@click.option("--features", multiple=True, help="Without --params: a set, a family or a feature.  [default: texture]")
@cache_option
def extract(cohort: Path, reading: dict[str, Any], output: Path, **options: Any) -> None:
    """Write the features of every patient in COHORT, after the table's other columns.

    With --modality, --spacing or --ring, each column gets the steps and the features that a study would give it.
    A scan that fails gets empty cells and a line on standard error, and the exit status is 1.
    """
    from skradiomics.cohort.extracting import extract_cohort

    if isinstance(options["params"], Path) and options["features"]:
        raise click.UsageError("--params names the features itself. Leave out --features.")
    summary: list[str] = []
    with listing_failures() as failures:
        extract_cohort(cohort, output, say=summary.append, **options, **reading)
    for line in summary:  # After the failures, however many.
        say(line)
    if failures:
        raise SystemExit(1)
