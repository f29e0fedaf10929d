"""The folder that a study writes."""

import os
from pathlib import Path

from skradiomics.evaluation.result import Evaluation
from skradiomics.io.writing import check_replaceable, write_table
from skradiomics.persistence.model_file import save_model

REPORT, MODEL = "report.html", "model.skr"
_TABLES = ["predictions", "metrics", "fold_metrics", "comparisons", "omega", "features"]
_TABLES += ["test_predictions", "test_metrics", "test_comparisons"]


def check_output(folder: Path, overwrite: bool, inputs: list[Path]) -> None:
    """Refuse, before any work, a folder that holds earlier results or that could not be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"Cannot write to {folder}, since {nearest} is no folder that you can write to.")
    if not overwrite and folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty. Give a new folder, or replace its results with --overwrite.")
    for name in (REPORT, MODEL, *(f"{table}.csv" for table in _TABLES)):
        check_replaceable(folder / name, overwrite, inputs)


def write_output(result: Evaluation, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_model(result.model, folder / MODEL)
    for name in _TABLES:
        if (table := getattr(result, name)) is None:
            (folder / f"{name}.csv").unlink(missing_ok=True)  # An earlier study's would pass for this one's.
        else:
            write_table(table.reset_index(), folder / f"{name}.csv")
    result.to_html(folder / REPORT)
