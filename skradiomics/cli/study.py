"""``skradiomics study``."""

from pathlib import Path
from typing import Any

import click
import joblib
import pandas as pd

from skradiomics.checks import check_cohort
from skradiomics.cli.options import (
    FILE,
    cache_option,
    cohort_command,
    read_cohort,
    take_scans,
)
from skradiomics.evaluation.inspection import set_extractors
from skradiomics.evaluation.study import evaluate
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.io.tables import ColumnNames, write_table
from skradiomics.recipes import make_fusion_model
from skradiomics.scan.table import scan_columns

_DEEP: dict[str, bool | str] = {"cnn": True, "resnet18": "resnet18", "none": False}
_INNER_FOLDS = 3
_TABLES = ["predictions", "metrics", "fold_metrics", "comparisons", "omega", "features"]
_TABLES += ["test_predictions", "test_metrics", "test_comparisons"]


@cohort_command
@click.option("--target", required=True, metavar="COLUMN", help="The outcome to predict.")
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new or empty folder."
)
@click.option(
    "--positive", metavar="VALUE", help="The outcome that sensitivity is about.  [default: the last in order]"
)
@click.option(
    "--group", metavar="COLUMN", help="Rows with one value here, such as a patient's lesions, stay in one fold."
)
@click.option("--test", type=FILE, help="The table of an external cohort.")
@click.option("--folds", default=5, show_default=True, type=click.IntRange(min=2))
@click.option("--deep", default="cnn", show_default=True, type=click.Choice(list(_DEEP)), help="The deep views.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1))
@cache_option
def study(
    X: pd.DataFrame,
    jobs: int,
    target: str,
    output: Path,
    positive: str | None,
    group: str | None,
    test: Path | None,
    folds: int,
    deep: str,
    seed: int,
    cache: str | None,
) -> None:
    """Cross-validate the fusion model on COHORT, and write a report, its tables and the final model."""
    if output.exists() and any(output.iterdir()):
        raise click.UsageError(f"{output} is not empty. Give a new folder, so that no earlier result is overwritten.")
    scans, y, groups = X[scan_columns(X)], _column(X, target), group and _column(X, group)
    labels = {str(label): label for label in y.unique().tolist()}
    if y.value_counts().min() < max(folds, _INNER_FOLDS) or len(labels) < 2:
        raise ValueError(
            f"{target!r} must hold two or more classes, each with at least {max(folds, _INNER_FOLDS)} patients; "
            f"the rarest of its {len(labels)} values has {y.value_counts().min()}."
        )
    if positive is not None and positive not in labels:
        raise click.UsageError(f"--positive must be one of {', '.join(labels)}.")
    external = None
    if test is not None:
        other = read_cohort(test)
        external = take_scans(other, scans.columns), _column(other, target)
    _stop_at_problems(scans if group is None else scans.set_axis(groups), external, jobs)
    output.mkdir(parents=True, exist_ok=True)

    model = make_fusion_model(scans.columns, deep=_DEEP[deep], n_jobs=jobs, random_state=seed)
    set_extractors(model, cache=cache or True)
    pos_label = None if positive is None else labels[positive]
    result = evaluate(
        OmegaSearchCV(model, _INNER_FOLDS), scans, y, folds, groups, external, pos_label=pos_label, random_state=seed
    )
    for name in _TABLES:
        if (table := getattr(result, name)) is not None:
            write_table(table.reset_index(), output / f"{name}.csv")
    set_extractors(result.model.estimator, cache=True)  # The folder means nothing where the model is used later.
    joblib.dump(result.model, output / "model.joblib")
    click.echo(f"{result}\n\nThe report is in {result.to_html(output / 'report.html')}")


def _column(X: pd.DataFrame, name: str) -> pd.Series:
    column = X[ColumnNames(X.columns.drop(scan_columns(X)), "Beside its scans, the table").require(name)]
    if column.isna().any():
        raise ValueError(f"{name!r} is empty for patient {', '.join(map(str, X.index[column.isna()]))}.")
    return column


def _stop_at_problems(scans: pd.DataFrame, external: tuple[pd.DataFrame, Any] | None, jobs: int) -> None:
    """Both cohorts are checked as one, so that an image in both is found."""
    cohorts = [scans] if external is None else [scans, external[0].rename(index="{} (external)".format)]
    problems = check_cohort(pd.concat(cohorts), n_jobs=jobs)["problem"]
    if (problems != "").any():
        raise ValueError("Correct these first:" + "".join(f"\n- {problem}" for problem in problems if problem))
