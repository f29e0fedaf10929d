"""``skradiomics predict``."""

from pathlib import Path

import click
import joblib
import pandas as pd

from skradiomics.cli.options import FILE, cohort_command, count, output_option, overwrite_option, read_table
from skradiomics.cohort.table import Reading
from skradiomics.errors import ScanError
from skradiomics.evaluation.calibrated import CalibratedModel
from skradiomics.evaluation.inspection import set_extractors
from skradiomics.io.tables import check_replaceable, check_writable


@cohort_command
@click.option(
    "--model",
    "model_file",
    required=True,
    type=FILE,
    help="A study's model.joblib. Loading runs code: use only your own.",
)
@output_option
@overwrite_option
def predict(cohort: Path, reading: Reading, jobs: int, model_file: Path, output: Path, overwrite: bool) -> None:
    """Apply a study's final model to the new patients in COHORT."""
    check_replaceable(output, overwrite, [cohort, model_file])
    check_writable(output, 0)
    try:
        model = joblib.load(model_file)
    except Exception as error:  # Unpickling can fail in any way.
        raise ValueError(f"Cannot load {model_file} ({error!r}). Give the model.joblib of a study.") from error
    if not isinstance(model, CalibratedModel):
        raise ValueError(f"{model_file} is not the model.joblib of a study.")
    set_extractors(model.estimator, n_jobs=jobs)
    table = read_table(cohort, reading)
    X = table.scans(model.estimator.feature_names_in_)
    problems = [line for lines in table.problems.values() for line in lines]
    found = {}
    for row in (row for row in range(len(X)) if row not in table.problems):
        try:
            found[row] = model.predict_proba(X.iloc[[row]]).iloc[0]
        except ScanError as error:
            problems.append(str(error))
    for problem in problems:
        click.echo(problem, err=True)
    if not found:
        raise ValueError(f"No patient could be predicted, so {output} was not written.")
    probabilities = pd.DataFrame(found).T
    results = probabilities.add_prefix("probability_")
    if len(model.thresholds) == 1:
        results = results.assign(**{f"threshold_{label}": value for label, value in model.thresholds.items()})
    results = results.assign(predicted=model.decide(probabilities).convert_dtypes())
    table.write_beside(results.reindex(range(len(X))), output)
    click.echo(f"Wrote predictions for {count(len(found), 'patient')} to {output}.", err=True)
    if problems:
        raise SystemExit(1)
