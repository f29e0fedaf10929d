"""Reads a table of patients into a DataFrame of scans."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from skradiomics.io.formats import EXTENSIONS
from skradiomics.io.source import Source
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import make_scan


def load_cohort(path: str | os.PathLike[str], *, label: Any = None) -> pd.DataFrame:
    """Read a CSV file with one row per patient.

    A column of image paths becomes a column of :class:`Scan`. Its mask is in ``<column>_mask``,
    else in ``mask``; mask columns are consumed. An ``id`` column becomes the index, as text. Other
    columns stay data. Paths are relative to the table. No image is read.

    Parameters
    ----------
    path : path
        The table.
    label : int, list of int or "all", optional
        The values of every mask that make the region.

    Returns
    -------
    DataFrame
    """
    path = Path(path).expanduser().absolute()
    table = pd.read_csv(path, dtype={"id": str})
    problems = []
    if "id" in table:
        table = table.set_index("id")
        problems += [f"the ID {name} is repeated" for name in table.index[table.index.duplicated()].unique()]
    files = [column for column in table if _holds_paths(table[column])]
    masks = [column for column in files if column == "mask" or column.endswith("_mask")]
    for column in files:
        table[column] = [None if pd.isna(cell) else path.parent / Path(cell).expanduser() for cell in table[column]]
        for patient, file in table[column].items():
            if file is None or not file.exists():
                problems.append(f"patient {patient}, column {column!r}: {file or 'empty cell'} does not exist")
    if problems:
        raise ValueError(f"Correct these rows of {path}:" + "".join(f"\n- {problem}" for problem in problems))

    for column in (column for column in files if column not in masks):
        mask = next((name for name in (f"{column}_mask", "mask") if name in masks), None)
        sources = (Source.of(row[column], mask and row[mask], label, None) for _, row in table.iterrows())
        table[column] = [
            make_scan(replace(source, patient=str(patient), column=column), Recipe())
            for patient, source in zip(table.index, sources, strict=True)
        ]
    return table.drop(columns=masks)


def _holds_paths(cells: Iterable[Any]) -> bool:
    return any(isinstance(cell, str) and cell.lower().endswith(EXTENSIONS) for cell in cells)
