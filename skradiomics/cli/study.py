"""``skradiomics study``."""

from pathlib import Path
from typing import Any

import click

from skradiomics.cli.options import FILE, cache_option, cohort_command, overwrite_option, say
from skradiomics.cohort.loading import Reading
from skradiomics.study.outputs import REPORT
from skradiomics.study.running import run_study
from skradiomics.study.settings import DEEP_VIEWS, StudySettings


@cohort_command
@click.option("--target", required=True, metavar="COLUMN", help="The outcome to predict.")
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new or empty folder."
)
@click.option(
    "--positive",
    metavar="VALUE",
    help="The outcome that sensitivity is about.  [default: not 'none' or the like, else the last]",
)
@click.option(
    "--group", metavar="COLUMN", help="Rows with one value here, such as a patient's lesions, stay in one fold."
)
@click.option("--test", type=FILE, help="The table of an external cohort.")
@click.option("--folds", default=5, show_default=True, type=click.IntRange(min=2))
@click.option("--repeats", default=1, show_default=True, type=click.IntRange(min=1), help="Each has other folds.")
@click.option(
    "--permutations", default=0, show_default=True, type=click.IntRange(min=0), help="For a permutation test."
)
@click.option("--deep", default="cnn", show_default=True, type=click.Choice(list(DEEP_VIEWS)), help="The deep views.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1))
@cache_option
@overwrite_option
def study(reading: Reading, **options: Any) -> None:
    """Cross-validate the fusion model on COHORT, and write a report, its tables and the final model."""
    result = run_study(StudySettings(**options, **vars(reading)), say=say)
    click.echo(f"{result}\n\nThe report is in {options['output'] / REPORT}")
