"""``skradiomics predict``."""

from pathlib import Path

import click
import joblib
import pandas as pd

from skradiomics.cli.columns import beside_patients, take_scans
from skradiomics.cli.options import FILE, cohort_command, count, output_option, refuse_to_overwrite_cohort
from skradiomics.evaluation.calibrated import CalibratedModel
from skradiomics.evaluation.inspection import set_extractors
from skradiomics.io.tables import check_writable, write_table


@cohort_command
@click.option(
    "--model",
    "model_file",
    required=True,
    type=FILE,
    help="A study's model.joblib. Loading runs code: use only your own.",
)
@output_option
def predict(X: pd.DataFrame, jobs: int, model_file: Path, output: Path) -> None:
    """Apply a study's final model to the new patients in COHORT."""
    refuse_to_overwrite_cohort(output)
    check_writable(output, 0)
    try:
        model = joblib.load(model_file)
    except Exception as error:  # Unpickling can fail in any way.
        raise ValueError(f"Cannot load {model_file} ({error!r}). Give the model.joblib of a study.") from error
    if not isinstance(model, CalibratedModel):
        raise ValueError(f"{model_file} is not the model.joblib of a study.")
    set_extractors(model.estimator, n_jobs=jobs)
    probabilities = model.predict_proba(take_scans(X, model.estimator.feature_names_in_))
    table = probabilities.add_prefix("probability_")
    if len(model.thresholds) == 1:
        table = table.assign(**{f"threshold_{label}": value for label, value in model.thresholds.items()})
    write_table(beside_patients(X, table.assign(predicted=model.decide(probabilities))), output)
    click.echo(f"Wrote predictions for {count(len(X), 'patient')} to {output}.", err=True)
