"""Reads a table of new patients as a model needs it."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from skradiomics._spelling import abridge
from skradiomics.cohort.loading import Reading, interpret, read_cells, read_cohort
from skradiomics.cohort.pairing import as_list
from skradiomics.cohort.protocols import check_modality
from skradiomics.cohort.table import CohortTable
from skradiomics.io.columns import ColumnNames
from skradiomics.scan.scan import with_label


def read_for_model(
    path: str | os.PathLike[str],
    inputs: dict[str, dict[str, Any]],
    facts: dict[str, Any],
    given: Reading,
    needs_scans: bool,
    say: Callable[[str], object] | None,
) -> CohortTable:
    images = list(dict.fromkeys(scan["image"] for scan in facts.get("scans", {}).values()))
    if needs_scans and not images:  # Any column of images may be the model's.
        return read_cohort(path, given, say)
    cells = read_cells(path, [*images, *inputs])
    names = ColumnNames(cells.frame, cells.path)
    usual = _as_in_study(facts.get("reading", {}), given, images, names)
    chosen = {name: value for name, value in vars(given).items() if value is not getattr(Reading(), name)}
    return interpret(cells, Reading(**usual | chosen), say, with_scans=needs_scans)


def _as_in_study(study: dict[str, Any], given: Reading, images: list[str], names: ColumnNames) -> dict[str, Any]:
    """The study's choices, as far as the user has made no others. Only the IDs may be in another column unasked."""
    usual: dict[str, Any] = study | {"images": images or None}
    if given.label is not None or given.label_column or given.regions:
        usual |= {"label": None, "label_column": None, "regions": None}
    if not names.find(study.get("id_column") or ""):
        usual["id_column"] = None
    masks = usual.get("masks") if given.masks is None else None
    for name in filter(None, masks.values() if isinstance(masks, Mapping) else as_list(masks)):
        if not names.find(name):
            raise ValueError(
                f"The study's masks were in the column {name!r}, which this table lacks. Name its own with --mask."
            )
    return usual


def model_inputs(inputs: dict[str, dict[str, Any]], table: CohortTable) -> pd.DataFrame:
    """The columns that the model needs, under its spelling."""
    if not inputs:  # It was fitted without names.
        return table.scans().set_axis(range(len(table.scan_columns)), axis=1)
    names = ColumnNames(table.X, table.path)
    if len(lacking := [name for name in inputs if not names.find(name)]) > 1:
        raise ValueError(
            f"The model needs columns that {table.path} lacks: {abridge(lacking)}. Add them, or --join a table."
        )
    scans = table.scans([name for name, known in inputs.items() if known["kind"] == "scan"])
    for name in scans:
        scans[name] = [with_label(scan, inputs[name].get("label")) for scan in scans[name]]
    others = [name for name in inputs if name not in scans]
    # Outside a study, a scan may reach its extractor through steps that hide its name.
    hidden = [name for name in others if names.find(name) in table.scan_columns]
    data = table.data([name for name in others if name not in hidden])
    return pd.concat([scans, table.scans(hidden), data], axis=1)[list(inputs)]


def find_problems(
    X: pd.DataFrame, table: CohortTable, inputs: dict[str, dict[str, Any]], facts: dict[str, Any]
) -> dict[int, list[str]]:
    """Those that show without running the model, by position."""
    problems = dict(table.problems)
    for name, rows in table.gaps([name for name, known in inputs.items() if known["kind"] == "scan"] or None).items():
        for row in rows:
            problems.setdefault(row, [f"Patient {table.row_names[row]} has no scan {name!r}."])
    for name, known in facts.get("scans", {}).items():
        for row in (row for row in range(len(X)) if row not in problems):
            try:
                check_modality(X[name].iloc[row], known["modality"])
            except ValueError as error:
                problems[row] = [str(error)]
    if facts.get("features"):
        features = X.drop(columns=[*facts["scans"], *facts["clinical"], facts["site"]], errors="ignore")
        for row in np.flatnonzero(features.isna().all(axis=1)).tolist():
            problems.setdefault(row, [f"All features are empty for patient {table.row_names[row]}."])
    return problems
