"""Applies a model to the patients of a table."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from skradiomics.cohort.loading import CohortTable, Reading, read_cohort
from skradiomics.cohort.pairing import Masks
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.io.columns import ColumnNames
from skradiomics.io.writing import check_replaceable, check_writable
from skradiomics.model_selection.calibrated import prediction_table
from skradiomics.model_selection.walk import find, set_running
from skradiomics.persistence.manifest import describe_inputs
from skradiomics.persistence.model_file import load_model
from skradiomics.persistence.trust import Trusted
from skradiomics.scan.base import ScanTransformer
from skradiomics.scan.scan import Scan, make_scan, recipe_of, source_of


def predict_cohort(
    model: Any,
    cohort: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    label: Any = None,
    label_column: str | Literal[False] | None = None,
    images: str | Sequence[str] | None = None,
    masks: Masks = None,
    id_column: str | None = None,
    regions: Mapping[str, Any] | None = None,
    stored_units: bool = False,
    jobs: int = -1,
    trusted: Trusted = False,
    overwrite: bool = False,
    say: Callable[[str], object] | None = None,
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
    label, label_column, images, masks, id_column, regions, stored_units
        As in :func:`load_cohort`. Without a label, scans get the one that all training scans had.
    jobs : int, default=-1
        Scans to process at once, for a model from a file.
    trusted : bool or list of str, default=False
        As in :func:`load_model`.
    overwrite : bool, default=False
        Replace ``output`` if it exists.
    say : callable, optional
        Such as ``print``. It is told if the table has no IDs.

    Returns
    -------
    DataFrame
        The table's IDs and other cells as text, then the columns of the model's ``predict_table``.

    Examples
    --------
    >>> predict_cohort("results/model.skr", "new_patients.csv")  # doctest: +SKIP
    """
    file = Path(model).expanduser() if isinstance(model, str | os.PathLike) else None
    output = None if output is None else Path(output).expanduser()
    if output:
        check_replaceable(output, overwrite, [Path(cohort).expanduser(), file])
        check_writable(output, 0)
    if file:
        model = load_model(file, trusted=trusted)
        set_running(model, n_jobs=jobs)
    is_classifier = hasattr(model, "predict_proba") and hasattr(model, "classes_")
    if not (is_classifier or (hasattr(model, "predict_table") and hasattr(model, "estimator_"))):
        raise ValueError("The model must be an evaluation's, or a fitted classifier that gives probabilities.")

    inputs = describe_inputs(model)
    only_data = () if find(model, ScanTransformer) else list(inputs)
    table = read_cohort(
        cohort, Reading(label, label_column, images, masks, id_column, regions, stored_units), say, only_data
    )
    X = _model_inputs(inputs, table)
    problems = dict(table.problems)
    for name, rows in table.gaps([name for name, known in inputs.items() if known["kind"] == "scan"] or None).items():
        for row in rows:
            problems.setdefault(row, [f"Patient {table.row_names[row]} has no scan {name!r}."])
    results, failures = _predict_what_can_be(model, X, [row for row in range(len(X)) if row not in problems])
    failures = [line for lines in problems.values() for line in lines] + failures
    if results.empty:
        listed = "".join(f"\n- {failure}" for failure in failures)
        raise ValueError(f"No patient could be predicted{f', so {output} was not written' if output else ''}:{listed}")
    # With a type that has gaps, so that a class 1 does not become 1.0 beside them.
    results = results.assign(predicted=results["predicted"].convert_dtypes()).reindex(range(len(X)))
    if output:
        table.write_beside(results, output)
    if failures:
        warnings.warn(FailedScansWarning(failures, len(X)), stacklevel=2)
    return table.beside(results)


def _model_inputs(inputs: dict[str, dict[str, Any]], table: CohortTable) -> pd.DataFrame:
    """The columns that the model needs, under its spelling."""
    if not inputs:  # It was fitted without names.
        return table.scans().set_axis(range(len(table.scan_columns)), axis=1)
    names = ColumnNames(table.X, table.path)
    X = table.X[[names.require(name) for name in inputs]].set_axis(list(inputs), axis=1).set_axis(table.row_names)
    for name, known in inputs.items():
        if known.get("label"):
            X[name] = [_with_label(scan, known["label"]) for scan in X[name]]
    return X


def _with_label(scan: Any, label: Any) -> Any:
    if not isinstance(scan, Scan) or source_of(scan).label:
        return scan
    return make_scan(replace(source_of(scan), label=label), recipe_of(scan))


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
