"""The boundary between the X that users pass and columns of scans."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from skradiomics._typing import Array, Estimator, TableLike
from skradiomics.io.source import Source
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import Scan
from skradiomics.scan.signals import read_signals


class Column(NamedTuple):
    """One source per patient, and the recipe that they all follow."""

    sources: list[Source]
    recipe: Recipe


class Table(NamedTuple):
    """An X that has been checked."""

    columns: list[Column]
    signals: bool
    """Whether X was a plain numeric table, of which each row became a one-dimensional scan."""


def read_table(estimator: Estimator, X: TableLike, reset: bool) -> Table:
    """Validate X for an image estimator, and record or check its number and names of columns."""
    if isinstance(X, pd.Series):
        X = X.to_frame()
    cells = _scan_cells(X)
    if cells is None:
        return Table([Column(read_signals(estimator, X, reset), Recipe())], signals=True)

    if isinstance(X, pd.DataFrame):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        patients, labels = X.index, X.columns
    else:
        # With no names to compare and the right width there is nothing to check, and checking outlasts a small scan.
        if reset or hasattr(estimator, "feature_names_in_") or cells.shape[1] != estimator.n_features_in_:
            validate_data(estimator, cells, reset=reset, skip_check_array=True)
        patients, labels = None, cells[0]
    names = [label if isinstance(label, str) else None for label in labels]
    columns = [read_column(scans, name, patients) for scans, name in zip(cells.T.tolist(), names, strict=True)]
    return Table(columns, signals=False)


def scan_columns(X: pd.DataFrame) -> list[Any]:
    """The names of the columns that hold scans."""
    objects = X.loc[:, X.dtypes == np.dtype(object)]
    return [name for name, cells in objects.items() if any(isinstance(cell, Scan) for cell in cells)]


def holds_scans(X: TableLike) -> bool:
    """Whether :func:`read_table` would find scans in X, and not numbers."""
    return _scan_cells(X.to_frame() if isinstance(X, pd.Series) else X) is not None


def scan_frame(X: TableLike) -> pd.DataFrame:
    """Any X that holds scans, as a DataFrame."""
    return pd.DataFrame(X if isinstance(X, pd.DataFrame | pd.Series) else _scan_cells(X))


def _scan_cells(X: object) -> Array | None:
    """X as a 2D array of objects, or None if it is to be read as numbers."""
    if isinstance(X, Scan):
        raise TypeError("X must hold one scan per patient. For one patient, pass [scan].")
    if isinstance(X, np.ndarray):
        if X.ndim >= 3:  # A stack of images.
            X = [Scan(image) for image in X]
        elif X.dtype.kind not in "OU":
            return None
    elif isinstance(X, list | tuple):
        if all(isinstance(row, np.ndarray) and row.ndim >= 2 for row in X):  # A list of images.
            X = [Scan(image) for image in X]
    elif not isinstance(X, pd.DataFrame):
        return None

    cells = np.asarray(X, dtype=object)
    if any(isinstance(cell, Scan) for cell in cells.flat):
        return cells.reshape(len(cells), -1)
    if cells.size and isinstance(cells.flat[0], str | os.PathLike):
        raise ValueError(
            f"X holds text such as {str(cells.flat[0])!r} where scans belong. Wrap each path as "
            "Scan(image, mask), or read the table with load_cohort."
        )
    return None


def read_column(scans: list[Any], name: str | None, patients: pd.Index | None) -> Column:
    """Check one column of cells, and name its scans."""
    where = "X" if name is None else f"Column {name!r}"
    try:
        sources = [scan.source for scan in scans]
    except AttributeError:
        row = next(row for row, scan in enumerate(scans) if not isinstance(scan, Scan))
        patient = row if patients is None else patients[row]
        raise ValueError(
            f"{where} holds {scans[row]!r} for patient {patient}, where "
            "a Scan belongs. Give image steps only image columns, for example through a ColumnTransformer, "
            "and leave out patients who lack the scan."
        ) from None

    recipe = scans[0].recipe
    for scan in scans:
        if scan.recipe is not recipe and scan.recipe != recipe:
            raise ValueError(
                f"{where} mixes scans that went through different steps ({recipe}; {scan.recipe}), so their "
                "features would not be comparable. Put all of a column through the same steps."
            )
    if not recipe.stages:
        sources = [_named(source, row, name, patients) for row, source in enumerate(sources)]
    return Column(sources, recipe)


def _named(source: Source, row: int, column: str | None, patients: pd.Index | None) -> Source:
    """Note the patient and the column on a scan's way in, since arrays between steps lose them."""
    if patients is None or (isinstance(patients, pd.RangeIndex) and source.patient is not None):
        patient = source.patient or f"in row {row}"  # Its own name says more than a row's number.
    else:
        patient = str(patients[row])
    return source.named(patient, column or source.column)
