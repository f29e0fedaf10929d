"""The folder that a study writes."""

import os
import shutil
from functools import partial
from pathlib import Path

import pandas as pd

from skradiomics._choices import MODELS
from skradiomics.evaluation.result import Evaluation
from skradiomics.io.writing import check_replaceable, write_table
from skradiomics.persistence.model_file import save_model
from skradiomics.study.preparing import Study
from skradiomics.study.report.assembly import study_report
from skradiomics.study.report.signature import as_in_table, signature_of, signature_values
from skradiomics.study.settings import StudySettings
from skradiomics.study.settings_file import save_settings

REPORT, MODEL, SETTINGS, WORKBOOK, FIGURES = "report.html", "model.skr", "study.toml", "tables.xlsx", "figures"
UNFINISHED = "unfinished-study-cache"
_RESULTS = ["predictions", "metrics", "fold_metrics", "comparisons", "omega", "features", "explanation"]
_RESULTS += ["test_predictions", "test_metrics", "test_comparisons"]
_TABLES = [*_RESULTS, "signature", "signature_values", "excluded"]
_FILES = [REPORT, MODEL, SETTINGS, WORKBOOK, *(f"model_{kind}.skr" for kind in MODELS), *(f"{t}.csv" for t in _TABLES)]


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
    for name in _FILES:
        check_replaceable(folder / name, overwrite=True, inputs=[Path(file).expanduser() for file in settings.files])


def write_output(study: Study, result: Evaluation, folder: Path) -> None:
    report = study_report(study, result)
    tables = {name: table.reset_index() for name in _RESULTS if (table := getattr(result, name)) is not None}
    if linear := signature_of(study, result):
        assert linear.coefficients is not None
        tables["signature"] = linear.coefficients.rename(index=partial(as_in_table, study)).reset_index()
        tables["signature_values"] = signature_values(study, linear).reset_index()
    if excluded := _list_excluded(study):
        tables["excluded"] = pd.DataFrame(excluded, columns=["patient", "reason", "detail"])

    folder.mkdir(parents=True, exist_ok=True)
    # An earlier study's files would pass for this one's.
    for earlier in [*(folder / name for name in _FILES), *(folder / FIGURES).glob("figure_[0-9][0-9]*_*.[sp][vn]g")]:
        if earlier.name != SETTINGS:
            earlier.unlink(missing_ok=True)
    save_settings(study.settings, folder / SETTINGS)
    for number, (name, kind) in enumerate(study.lineup.kinds.items()):
        save_model(result[name].model, folder / (f"model_{kind}.skr" if number else MODEL))
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    report.write_tables(folder / WORKBOOK)
    report.write_figures(folder / FIGURES)
    report.write_page(folder / REPORT)
    shutil.rmtree(folder / UNFINISHED, ignore_errors=True)


def _list_excluded(study: Study) -> list[tuple[object, str, str]]:
    return [
        (patient, *reason)
        for roster in study.listed
        for patient, reasons in zip(roster.X.index, roster.reasons, strict=True)
        for reason in reasons
    ]
