"""``skradiomics study``."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import joblib
import pandas as pd

from skradiomics._spelling import word_key
from skradiomics.cli.options import FILE, cache_option, cohort_command, overwrite_option, read_table
from skradiomics.cohort.table import CohortTable, Reading
from skradiomics.evaluation.inspection import set_extractors
from skradiomics.evaluation.study import evaluate
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.io.columns import ColumnNames
from skradiomics.io.tables import check_replaceable, write_table
from skradiomics.recipes import make_fusion_model

_DEEP: dict[str, bool | str] = {"cnn": True, "resnet18": "resnet18", "none": False}
_INNER_FOLDS = 3
_ABSENCE = re.compile(r"(-$|no|none|non|not|neg|negative|absent|low|normal|control|healthy)(?![a-z])", re.IGNORECASE)
_TABLES = ["predictions", "metrics", "fold_metrics", "comparisons", "omega", "features"]
_TABLES += ["test_predictions", "test_metrics", "test_comparisons"]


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
@click.option("--deep", default="cnn", show_default=True, type=click.Choice(list(_DEEP)), help="The deep views.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1))
@cache_option
@overwrite_option
def study(
    cohort: Path,
    reading: Reading,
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
    overwrite: bool,
) -> None:
    """Cross-validate the fusion model on COHORT, and write a report, its tables and the final model."""
    if not overwrite and output.exists() and any(output.iterdir()):
        raise click.UsageError(f"{output} is not empty. Give a new folder, or replace its results with --overwrite.")
    for name in ["report.html", "model.joblib", *(f"{name}.csv" for name in _TABLES)]:
        check_replaceable(output / name, overwrite, [cohort, test])
    if target.casefold() == "label" and reading.label_column is None:
        reading = replace(reading, label_column=False)
    table = read_table(cohort, reading).complete()
    scans, y = table.scans(), table.column(target)
    _check_classes(y, max(folds, _INNER_FOLDS))
    pos_label = _positive_class(y, positive)
    groups = table.column(group, as_text=True) if group else None
    external = None if test is None else _read_external(read_table(test, reading).complete(), scans, y, groups)
    unused = [name for name in table.X if name not in (*scans, *table.ids.names, y.name, getattr(groups, "name", None))]
    click.echo(
        f"Predicting {y.name} from {', '.join(scans)}"
        + ("" if groups is None else f", with each {groups.name} kept in one fold")
        + (f". Not used: {', '.join(unused)}." if unused else "."),
        err=True,
    )

    model = make_fusion_model(scans.columns, deep=_DEEP[deep], n_jobs=jobs, random_state=seed)
    set_extractors(model, cache=cache or True)
    result = evaluate(
        OmegaSearchCV(model, _INNER_FOLDS), scans, y, folds, groups, external, pos_label=pos_label, random_state=seed
    )
    output.mkdir(parents=True, exist_ok=True)
    for name in _TABLES:
        (output / f"{name}.csv").unlink(missing_ok=True)
        if (found := getattr(result, name)) is not None:
            write_table(found.reset_index(), output / f"{name}.csv")
    set_extractors(result.model.estimator, cache=True)  # The folder means nothing where the model is used later.
    joblib.dump(result.model, output / "model.joblib")
    click.echo(f"{result}\n\nThe report is in {result.to_html(output / 'report.html')}")


def _check_classes(y: pd.Series, least: int) -> None:
    sizes = y.value_counts()
    if sizes.min() < least or len(sizes) < 2:
        listed = ", ".join(f"{label!r} ({size})" for label, size in sizes[:10].items())
        raise ValueError(
            f"{y.name!r} must hold two or more classes, each with at least {least} patients. It holds {listed}"
            f"{', ...' if len(sizes) > 10 else ''}; patient {y.index[y == sizes.idxmin()][0]} is of the rarest."
        )


def _positive_class(y: pd.Series, given: str | None) -> Any:
    """Of two words, the one that does not say that something is absent. None is the one that sorts last."""
    labels = {str(label): label for label in y.unique().tolist()}
    if given is None:
        present = [label for word, label in labels.items() if not _ABSENCE.match(word)]
        return present[0] if (len(present), len(labels)) == (1, 2) else None
    for word, label in labels.items():
        if word_key(word) == word_key(given):
            return label
    raise click.UsageError(f"--positive must be one of {', '.join(labels)}.")


def _read_external(
    table: CohortTable, scans: pd.DataFrame, y: pd.Series, groups: pd.Series | None
) -> tuple[pd.DataFrame, pd.Series]:
    if table.ids.row is None:
        table = replace(table, row_names=table.row_names.map("{} of the external table".format))
    if groups is not None and ColumnNames(table.text, table.path).find(str(groups.name)):
        shared = set(groups) & set(table.column(str(groups.name), as_text=True))
        if shared:
            raise ValueError(f"The {groups.name} {min(shared)} is in both cohorts. Remove it from one.")
    return table.scans(list(scans)), table.column(str(y.name))
