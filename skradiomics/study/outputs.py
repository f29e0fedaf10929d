"""The folder that a study writes."""

import os
import shutil
from pathlib import Path

import pandas as pd

from skradiomics._choices import MODELS
from skradiomics.evaluation.result import Evaluation
from skradiomics.io.writing import check_replaceable, write_table
from skradiomics.persistence.model_file import save_model
from skradiomics.study.preparing import Study
from skradiomics.study.report.assembly import study_report
from skradiomics.study.report.signature import equation_of, signature_of, signature_values
from skradiomics.study.settings import StudySettings
from skradiomics.study.settings_file import save_settings

REPORT = "report.html"
MODEL = "model.skr"
SETTINGS = "study.toml"
WORKBOOK = "tables.xlsx"
FIGURES = "figures"
UNFINISHED = "unfinished-study-cache"
_RESULTS = [
    "predictions",
    "metrics",
    "fold_metrics",
    "comparisons",
    "omega",
    "features",
    "explanation",
    "test_predictions",
    "test_metrics",
    "test_comparisons",
]
"""The attributes of an evaluation that become CSV files."""
_TABLES = [*_RESULTS, "signature", "signature_values", "excluded"]
_OTHER_MODELS = {kind: f"model_{kind}.skr" for kind in MODELS}
_FILES = [REPORT, MODEL, SETTINGS, WORKBOOK, *_OTHER_MODELS.values(), *(f"{name}.csv" for name in _TABLES)]


def check_output(folder: Path, settings: StudySettings) -> None:
    """Refuse, before any work, a folder that holds earlier results or that could not be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"Cannot write to {folder}, since {nearest} is no folder that you can write to.")
    # What an interrupted study left is its own. It writes its report last.
    is_unfinished = (folder / UNFINISHED).is_dir() and not (folder / REPORT).exists()
    ours = {UNFINISHED, FIGURES, *_FILES} if is_unfinished else set()
    if not settings.overwrite and folder.exists() and any(path.name not in ours for path in folder.iterdir()):
        raise ValueError(f"{folder} is not empty. Give a new folder, or replace its results with --overwrite.")
    inputs = [Path(file).expanduser() for file in settings.files]
    for name in _FILES:
        check_replaceable(folder / name, overwrite=True, inputs=inputs)


def write_output(study: Study, result: Evaluation, folder: Path) -> None:
    """Write the settings, the models, the tables and the report, in place of an earlier study's."""
    report = study_report(study, result)
    tables = _tables(study, result)

    folder.mkdir(parents=True, exist_ok=True)
    _remove_earlier_results(folder)
    save_settings(study.settings, folder / SETTINGS)
    first, *others = study.lineup.kinds
    save_model(result[first].model, folder / MODEL)
    for name in others:
        save_model(result[name].model, folder / _OTHER_MODELS[study.lineup.kinds[name]])
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    report.write_tables(folder / WORKBOOK)
    report.write_figures(folder / FIGURES)
    report.write_page(folder / REPORT)
    shutil.rmtree(folder / UNFINISHED, ignore_errors=True)


def _tables(study: Study, result: Evaluation) -> dict[str, pd.DataFrame]:
    tables = {}
    for name in _RESULTS:
        table = getattr(result, name)
        if table is not None:
            tables[name] = table.reset_index()
    if linear := signature_of(study, result):
        tables["signature"] = equation_of(study, linear).reset_index()
        tables["signature_values"] = signature_values(study, linear).reset_index()
    excluded = []
    for roster in study.listed:
        for patient, reasons in roster.excluded():
            excluded += [(patient, reason.kind, reason.message) for reason in reasons]
    if excluded:
        tables["excluded"] = pd.DataFrame(excluded, columns=["patient", "reason", "detail"])
    return tables


def _remove_earlier_results(folder: Path) -> None:
    """Delete an earlier study's files, which would pass for this one's."""
    files = [folder / name for name in _FILES if name != SETTINGS]
    files += (folder / FIGURES).glob("figure_[0-9][0-9]*_*.[sp][vn]g")  # SVG and PNG.
    for file in files:
        file.unlink(missing_ok=True)
