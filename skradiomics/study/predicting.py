"""Applies a model to the patients of a table."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from skradiomics._spelling import bullets
from skradiomics.cohort.loading import Reading
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.harmonization import FEWEST_TO_ADOPT
from skradiomics.io.columns import ColumnNames
from skradiomics.io.writing import check_replaceable, check_writable
from skradiomics.model_selection.calibrated import prediction_table
from skradiomics.model_selection.walk import find, set_running
from skradiomics.persistence.manifest import describe_inputs, describe_study
from skradiomics.persistence.model_file import load_model
from skradiomics.persistence.trust import Trusted
from skradiomics.scan.base import ScanTransformer
from skradiomics.selection.harmonized_ranks import HarmonizedRanks
from skradiomics.study.model_inputs import find_problems, model_inputs, read_for_model


def predict_cohort(
    model: Any,
    cohort: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    jobs: int = -1,
    trusted: Trusted = False,
    overwrite: bool = False,
    say: Callable[[str], object] | None = None,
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
        check_replaceable(
            output, overwrite, [file, *(Path(path).expanduser() for path in (cohort, reading.get("join")) if path)]
        )
        check_writable(output, 0)
    if file:
        model = load_model(file, trusted=trusted)
        record = getattr(model, "study_", None)
        set_running(model, n_jobs=jobs)
        set_running(record and record.training_range, n_jobs=jobs)
    is_classifier = hasattr(model, "predict_proba") and hasattr(model, "classes_")
    if not (is_classifier or (hasattr(model, "predict_table") and hasattr(model, "estimator_"))):
        raise ValueError("The model must be an evaluation's, or a fitted classifier that gives probabilities.")

    inputs, facts = describe_inputs(model), describe_study(model)
    table = read_for_model(cohort, inputs, facts, Reading(**reading), bool(find(model, ScanTransformer)), say)
    X = model_inputs(inputs, table)
    problems = find_problems(X, table, inputs, facts)
    usable = [row for row in range(len(X)) if row not in problems]
    failures = [line for lines in problems.values() for line in lines]
    results, more_failures = _predict_what_can_be(model, X, usable)
    results, rare_sites = _as_one_batch(model, X, results, facts.get("site"))
    failures += more_failures + rare_sites
    if results.empty:
        raise ValueError(
            f"No patient could be predicted{f', so {output} was not written' if output else ''}:{bullets(failures)}"
        )
    # With a type that has gaps, so that a class 1 does not become 1.0 beside them.
    results = results.assign(predicted=results["predicted"].convert_dtypes()).reindex(range(len(X)))
    # An input that has a result's name cannot be deleted, so its copy gives way.
    spelled = map(ColumnNames(table.text, table.path).find, results.columns.intersection(list(inputs)))
    table = replace(table, text=table.text.rename(columns={name: f"{name}_input" for name in spelled}))
    if output:
        table.write_beside(results, output)
    if say and "unusual" in results:
        for row, views in results["unusual"].dropna().items():
            if views:
                say(
                    f"Patient {table.row_names[row]} is unlike the training cohort in {views}. "
                    "Do not rely on that prediction."
                )
    if failures:
        warnings.warn(FailedScansWarning(failures, len(X)), stacklevel=2)
    return table.beside(results)


def _as_one_batch(
    model: Any, X: pd.DataFrame, results: pd.DataFrame, site: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """A new site is harmonised by its own rows, so it needs enough of them, and all in one call."""
    if site is None or results.empty:
        return results, []
    sites = X[site].iloc[results.index]
    is_rare = find(model, HarmonizedRanks)[0].is_too_rare(sites)
    failures = [
        f"Patient {patient} is from the new site {name!r}. "
        f"To harmonise it, list at least {FEWEST_TO_ADOPT} of its patients."
        for patient, name in sites[is_rare].items()
    ]
    return _predict_what_can_be(model, X, results.index[~is_rare].tolist())[0], failures


def _predict_what_can_be(model: Any, X: pd.DataFrame, rows: list[int]) -> tuple[pd.DataFrame, list[str]]:
    """Predictions by position, and why the others have none. Halves are tried in turn, to keep all threads busy."""
    if not rows:
        return pd.DataFrame(), []
    try:
        predict = model.predict_table if hasattr(model, "predict_table") else partial(prediction_table, model)
        return predict(X.iloc[rows]).set_axis(rows), []
    except ValueError as error:
        if len(rows) == 1:
            named = isinstance(error, ScanError) or str(error).startswith("Patient")
            return pd.DataFrame(), [str(error) if named else f"Patient {X.index[rows[0]]}: {error}"]
    middle = len(rows) // 2
    (first, early), (second, late) = (_predict_what_can_be(model, X, half) for half in (rows[:middle], rows[middle:]))
    return (second if first.empty else first if second.empty else pd.concat([first, second])), early + late
