"""Runs a study from its settings."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from skradiomics._spelling import word_key
from skradiomics.cohort.loading import CohortTable, read_cohort
from skradiomics.evaluation.evaluate import evaluate
from skradiomics.evaluation.result import Evaluation
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.io.columns import ColumnNames
from skradiomics.model_selection.walk import set_running
from skradiomics.study.models import make_fusion_model
from skradiomics.study.outputs import check_output, write_output
from skradiomics.study.settings import DEEP_VIEWS, StudySettings

_INNER_FOLDS = 3
_ABSENCE = re.compile(r"(-$|no|none|non|not|neg|negative|absent|low|normal|control|healthy)(?![a-z])", re.IGNORECASE)


def run_study(settings: StudySettings, *, say: Callable[[str], object] | None = None) -> Evaluation:
    """Cross-validate the fusion model on a cohort table, as ``skradiomics study`` does and with the same result.

    Parameters
    ----------
    settings : StudySettings
    say : callable, optional
        Such as ``print``. It is told which columns are used, before the work starts.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = run_study(StudySettings("cohort.csv", "grade", "results", deep="none"))  # doctest: +SKIP
    """
    say = say or (lambda line: None)
    output = None if settings.output is None else Path(settings.output).expanduser()
    if output:
        inputs = [Path(path).expanduser() for path in (settings.cohort, settings.test) if path]
        check_output(output, settings.overwrite, inputs)
    table = read_cohort(settings.cohort, settings.reading, say).complete()
    scans, y = _without_gaps(table), table.column(settings.target)
    _check_classes(y, max(settings.folds, _INNER_FOLDS))
    positive = _positive_class(y, settings.positive)
    groups = table.column(settings.group, as_text=True) if settings.group else None
    external = None
    if settings.test is not None:
        external = _external_cohort(read_cohort(settings.test, settings.reading, say).complete(), scans, y, groups)
    say(_describe_columns(table, y, groups))

    model = make_fusion_model(
        scans.columns, deep=DEEP_VIEWS[settings.deep], n_jobs=settings.jobs, random_state=settings.seed
    )
    set_running(model, cache=settings.cache or True)
    result = evaluate(
        OmegaSearchCV(model, _INNER_FOLDS),
        scans,
        y,
        settings.folds,
        groups,
        external,
        repeats=settings.repeats,
        permutations=settings.permutations,
        pos_label=positive,
        random_state=settings.seed,
    )
    if output:
        write_output(result, output)
    return result


def _without_gaps(table: CohortTable, columns: list[str] | None = None) -> pd.DataFrame:
    for name, rows in table.gaps(columns).items():
        raise ValueError(
            f"In {table.path}, patient {', '.join(map(str, table.row_names[rows]))} has no scan {name!r}, and a "
            "study needs all. Delete those rows, or pick other columns with --image."
        )
    return table.scans(columns)


def _describe_columns(table: CohortTable, y: pd.Series, groups: pd.Series | None) -> str:
    used = [*table.scan_columns, *table.ids.names, y.name, getattr(groups, "name", None)]
    unused = [name for name in table.X if name not in used]
    kept = "" if groups is None else f", with each {groups.name} kept in one fold"
    rest = f" Not used: {', '.join(unused)}." if unused else ""
    return f"Predicting {y.name} from {', '.join(table.scan_columns)}{kept}.{rest}"


def _check_classes(y: pd.Series, least: int) -> None:
    sizes = y.value_counts()
    if sizes.min() < least or len(sizes) < 2:
        listed = ", ".join(f"{label!r} ({size})" for label, size in sizes[:10].items())
        raise ValueError(
            f"{y.name!r} must hold two or more classes, each with at least {least} patients. It holds {listed}"
            f"{', ...' if len(sizes) > 10 else ''}; patient {y.index[y == sizes.idxmin()][0]} is of the rarest."
        )


def _positive_class(y: pd.Series, given: Any) -> Any:
    """Of two words, the one that does not say that something is absent. None is the one that sorts last."""
    labels = {str(label): label for label in y.unique().tolist()}
    if given is None:
        present = [label for word, label in labels.items() if not _ABSENCE.match(word)]
        return present[0] if (len(present), len(labels)) == (1, 2) else None
    for word, label in labels.items():
        if label == given or word_key(word.removesuffix(".0")) == word_key(str(given).removesuffix(".0")):
            return label
    raise ValueError(f"The positive class (--positive) must be one of {', '.join(labels)}; got {given}.")


def _external_cohort(
    table: CohortTable, scans: pd.DataFrame, y: pd.Series, groups: pd.Series | None
) -> tuple[Any, ...]:
    if table.ids.row is None:
        table = replace(table, row_names=table.row_names.map("{} of the external table".format))
    cohort = _without_gaps(table, list(scans)), table.column(str(y.name))
    has_groups = groups is not None and ColumnNames(table.text, table.path).find(str(groups.name))
    return (*cohort, table.column(has_groups, as_text=True)) if has_groups else cohort
