"""Reads a table of new patients as a model needs it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from skradiomics._spelling import abridge
from skradiomics._typing import FilePath, Say
from skradiomics.cohort.loading import Reading, interpret, read_cells, read_cohort
from skradiomics.cohort.pairing import Masks, as_list
from skradiomics.cohort.protocols import check_modality
from skradiomics.cohort.table import CohortTable
from skradiomics.io.columns import ColumnNames
from skradiomics.persistence.manifest import Inputs, scans_among
from skradiomics.persistence.record import StudyFacts
from skradiomics.scan.scan import with_label


def read_for_model(
    path: FilePath, inputs: Inputs, facts: StudyFacts, given: Reading, *, needs_scans: bool, say: Say | None
) -> CohortTable:
    """Read a table as the model's study read its own, but for the options that the user has ``given``."""
    images = list(dict.fromkeys(scan["image"] for scan in facts.get("scans", {}).values()))
    if needs_scans and not images:  # Any column of images may be the model's.
        return read_cohort(path, given, say)
    cells = read_cells(path, [*images, *inputs])
    names = ColumnNames(cells.frame, cells.path)
    lacking = [repr(name) for name in images if not names.find(name)]
    if lacking and needs_scans and given.images is None:
        raise ValueError(
            f"The model needs columns that {cells.path} lacks: {abridge(lacking)}. It has "
            f"{abridge(list(cells.frame))}. Rename those of the scans and their masks, or have `skradiomics table` "
            "name them: --image NEW=OLD."
        )
    usual = _as_in_study(facts.get("reading", {}), given, images, names)
    defaults = vars(Reading())
    chosen = {name: value for name, value in vars(given).items() if value is not defaults[name]}
    return interpret(cells, Reading(**(usual | chosen)), say, with_scans=needs_scans)


def _as_in_study(study: dict[str, Any], given: Reading, images: list[str], names: ColumnNames) -> dict[str, Any]:
    """The study's choices, as far as the user has made no others. Only the IDs may be in another column unasked."""
    usual: dict[str, Any] = study | {"images": images or None}
    if given.label is not None or given.label_column or given.regions:
        usual |= {"label": None, "regions": None}
        if usual.get("label_column"):  # False stays: it says that the column Label is the outcome.
            usual["label_column"] = None
    if not names.find(study.get("id_column") or ""):
        usual["id_column"] = None
    if given.masks is None:
        for name in mask_columns(study.get("masks")):
            if not names.find(name):
                raise ValueError(
                    f"The study's masks were in the column {name!r}, which this table lacks. Name its own with --mask."
                )
    return usual


def mask_columns(masks: Masks) -> list[str]:
    """List the columns that the option ``masks`` names."""
    columns = masks.values() if isinstance(masks, Mapping) else as_list(masks)
    return [column for column in columns if column]


def model_inputs(inputs: Inputs, table: CohortTable) -> pd.DataFrame:
    """Take the columns that the model needs, under its spelling."""
    if not inputs:  # It was fitted without names.
        return table.scans().set_axis(range(len(table.scan_columns)), axis=1)
    names = ColumnNames(table.X, table.path)
    lacking = [name for name in inputs if not names.find(name)]
    if len(lacking) > 1:  # A single one is refused below, with the nearest spelling.
        raise ValueError(
            f"The model needs columns that {table.path} lacks: {abridge(lacking)}. Add them, or --join a table."
        )
    scans = table.scans(list(scans_among(inputs)))
    for name in scans:
        scans[name] = [with_label(scan, inputs[name].get("label")) for scan in scans[name]]
    others = [name for name in inputs if name not in scans]
    # Outside a study, a scan may reach its extractor through steps that hide its name.
    hidden = [name for name in others if names.find(name) in table.scan_columns]
    data = table.data([name for name in others if name not in hidden])
    return pd.concat([scans, table.scans(hidden), data], axis=1)[list(inputs)]


def find_problems(X: pd.DataFrame, table: CohortTable, inputs: Inputs, facts: StudyFacts) -> dict[int, list[str]]:
    """Say, by position, why rows cannot be predicted, as far as that shows without running the model."""
    problems = find_scan_problems(X, table, inputs, facts)
    if facts.get("features"):
        features = X.drop(columns=[*facts["scans"], *facts["clinical"], facts["site"]], errors="ignore")
        for row in np.flatnonzero(features.isna().all(axis=1)).tolist():
            problems.setdefault(row, [f"All features are empty for patient {table.row_names[row]}."])
    return problems


def find_scan_problems(X: pd.DataFrame, table: CohortTable, inputs: Inputs, facts: StudyFacts) -> dict[int, list[str]]:
    """Add to a table's own problems the rows that lack a scan, or whose scan is of another modality."""
    problems = dict(table.problems)
    needed = list(scans_among(inputs)) or None  # A model that names none may need all.
    for name, rows in table.gaps(needed).items():
        for row in rows:
            problems.setdefault(row, [f"Patient {table.row_names[row]} has no scan {name!r}."])
    for name, known in facts.get("scans", {}).items():
        for row in range(len(X)):
            if row in problems:
                continue
            try:
                check_modality(X[name].iloc[row], known["modality"])
            except ValueError as error:
                problems[row] = [str(error)]
    return problems
