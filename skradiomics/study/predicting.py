"""Applies a model to the patients of a table."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from skradiomics._spelling import bullets
from skradiomics._typing import Estimator, FilePath, Say
from skradiomics.cohort.loading import Reading
from skradiomics.cohort.table import CohortTable
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.harmonization import FEWEST_TO_ADOPT
from skradiomics.io.columns import ColumnNames
from skradiomics.io.writing import check_replaceable, check_writable
from skradiomics.model_selection.calibrated import prediction_table
from skradiomics.model_selection.walk import find, set_running
from skradiomics.persistence.manifest import Inputs, describe_inputs, describe_study
from skradiomics.persistence.model_file import load_model
from skradiomics.persistence.trust import Trusted
from skradiomics.scan.base import ScanTransformer
from skradiomics.selection.harmonized_ranks import HarmonizedRanks
from skradiomics.study.model_inputs import find_problems, model_inputs, read_for_model


def predict_cohort(
    model: FilePath | Estimator,
    cohort: FilePath,
    output: FilePath | None = None,
    *,
    jobs: int = -1,
    trusted: Trusted = False,
    overwrite: bool = False,
    say: Say | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Predict for the patients of a table, as ``skradiomics predict`` does and with the same result.

    A patient whose files are missing or bad gets empty cells, and one :class:`FailedScansWarning` lists them.

    Parameters
    ----------
    model : path or fitted estimator
        Such as a study's ``model.skr``.
    cohort : path
        A table with the columns that the model needs, in any letter case.
    output : path, optional
        A ``.csv``, ``.xlsx`` or ``.parquet`` file to write the result to.
    jobs : int, default=-1
        Scans to process at once, for a model from a file.
    trusted : bool or list of str, default=False
        As in :func:`load_model`.
    overwrite : bool, default=False
        Replace ``output`` if it exists.
    say : callable, optional
        Such as ``print``. It is told if the table has no IDs, and who is unusual.
    **reading
        The options of :func:`load_cohort`. By default those of the model's study, and the label that all
        training scans had.

    Returns
    -------
    DataFrame
        The table's IDs and other cells as text, then the columns of the model's ``predict_table``. Of a study's
        model, ``unusual`` names the views in which a patient lies far outside the training cohort.

    Examples
    --------
    >>> predict_cohort("results/model.skr", "new_patients.csv")  # doctest: +SKIP
    """
    file = Path(model).expanduser() if isinstance(model, str | os.PathLike) else None
    output = None if output is None else Path(output).expanduser()
    if output:
        tables = [Path(path).expanduser() for path in (cohort, reading.get("join")) if path]
        check_replaceable(output, overwrite, [file, *tables])
        check_writable(output, n_columns=0)
    if file:
        model = _load(file, trusted, jobs)
    is_classifier = hasattr(model, "predict_proba") and hasattr(model, "classes_")
    is_final_model = hasattr(model, "predict_table") and hasattr(model, "estimator_")
    if not (is_classifier or is_final_model):
        raise ValueError("The model must be an evaluation's, or a fitted classifier that gives probabilities.")

    inputs = describe_inputs(model)
    facts = describe_study(model)
    needs_scans = bool(find(model, ScanTransformer))
    table = read_for_model(cohort, inputs, facts, Reading(**reading), needs_scans=needs_scans, say=say)
    X = model_inputs(inputs, table)
    problems = find_problems(X, table, inputs, facts)
    usable = [row for row in range(len(X)) if row not in problems]
    predictions = _predict_what_can_be(model, X, usable)
    site = facts.get("site")
    if site is not None and not predictions.results.empty:
        predictions = _as_one_batch(model, X, predictions, site)

    results = predictions.results
    failures = [line for lines in problems.values() for line in lines] + predictions.failures
    if results.empty:
        unwritten = f", so {output} was not written" if output else ""
        raise ValueError(f"No patient could be predicted{unwritten}:{bullets(failures)}")
    # With a type that has gaps, so that a class 1 does not become 1.0 beside them.
    results = results.assign(predicted=results["predicted"].convert_dtypes()).reindex(range(len(X)))
    table = _with_room_for(results, table, inputs)
    if output:
        table.write_beside(results, output)
    if say and "unusual" in results:
        _say_who_is_unusual(results["unusual"], table, say)
    if failures:
        warnings.warn(FailedScansWarning(failures, len(X)), stacklevel=2)
    return table.beside(results)


class _Predictions(NamedTuple):
    results: pd.DataFrame
    """By position in X."""
    failures: list[str]
    """Why the other rows have none."""


def _load(file: Path, trusted: Trusted, jobs: int) -> Estimator:
    model = load_model(file, trusted=trusted)
    set_running(model, n_jobs=jobs)
    if record := getattr(model, "study_", None):
        set_running(record.training_range, n_jobs=jobs)
    return model


def _predict_what_can_be(model: Estimator, X: pd.DataFrame, rows: list[int]) -> _Predictions:
    """Predict for these rows. If one fails, each half is tried in turn, which keeps all threads busy."""
    if not rows:
        return _Predictions(pd.DataFrame(), [])
    try:
        return _Predictions(_predict(model, X.iloc[rows]).set_axis(rows), [])
    except ValueError as error:
        if len(rows) == 1:
            names_patient = isinstance(error, ScanError) or str(error).startswith("Patient")
            failure = str(error) if names_patient else f"Patient {X.index[rows[0]]}: {error}"
            return _Predictions(pd.DataFrame(), [failure])
    middle = len(rows) // 2
    first = _predict_what_can_be(model, X, rows[:middle])
    second = _predict_what_can_be(model, X, rows[middle:])
    found = [half.results for half in (first, second) if not half.results.empty]
    return _Predictions(pd.concat(found) if found else pd.DataFrame(), first.failures + second.failures)


def _predict(model: Estimator, X: pd.DataFrame) -> pd.DataFrame:
    return model.predict_table(X) if hasattr(model, "predict_table") else prediction_table(model, X)


def _as_one_batch(model: Estimator, X: pd.DataFrame, earlier: _Predictions, site: str) -> _Predictions:
    """Predict again in one call, since a new site is harmonised by its own rows, of which it needs enough."""
    rows = earlier.results.index
    sites = X[site].iloc[rows]
    is_rare = find(model, HarmonizedRanks)[0].is_too_rare(sites)
    failures = [
        f"Patient {patient} is from the new site {name!r}. "
        f"To harmonise it, list at least {FEWEST_TO_ADOPT} of its patients."
        for patient, name in sites[is_rare].items()
    ]
    together = _predict_what_can_be(model, X, rows[~is_rare].tolist())
    return _Predictions(together.results, earlier.failures + failures)


def _with_room_for(results: pd.DataFrame, table: CohortTable, inputs: Inputs) -> CohortTable:
    """Rename the copy of an input that has a result's name, since the user cannot delete that column."""
    names = ColumnNames(table.text, table.path)
    clashes = [names.find(name) for name in results.columns.intersection(list(inputs))]
    return replace(table, text=table.text.rename(columns={name: f"{name}_input" for name in clashes}))


def _say_who_is_unusual(unusual: pd.Series, table: CohortTable, say: Say) -> None:
    for row, views in unusual.dropna().items():
        if views:
            patient = table.row_names[row]
            say(f"Patient {patient} is unlike the training cohort in {views}. Do not rely on that prediction.")
