"""``skradiomics predict``."""

from pathlib import Path
from typing import Any

import click

from skradiomics._spelling import count
from skradiomics.cli.options import (
    FILE,
    cohort_command,
    listing_failures,
    output_option,
    overwrite_option,
    say,
    trust_option,
)


@cohort_command
@click.option("--model", required=True, type=FILE, help="A study's model.skr, or a model.joblib of release 0.1.0.")
@trust_option
@output_option
@overwrite_option
def predict(
    cohort: Path, reading: dict[str, Any], jobs: int, model: Path, trust: bool, output: Path, overwrite: bool
) -> None:
    """Apply a study's final model to the new patients in COHORT.

    A patient whose files are missing or bad gets empty cells and a line on standard error, and the exit status is 1.
    """
    from skradiomics.study.predicting import predict_cohort

    with listing_failures() as failures:
        table = predict_cohort(model, cohort, output, **reading, jobs=jobs, trusted=trust, overwrite=overwrite, say=say)
    say(f"Wrote predictions for {count(table['predicted'].count(), 'patient')} to {output}.")
    if failures:
        raise SystemExit(1)
