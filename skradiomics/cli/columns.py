"""Which columns of a user's table are what."""

import re
from collections.abc import Iterable
from pathlib import Path

import click
import pandas as pd

from skradiomics.cohort import load_cohort
from skradiomics.io.tables import ColumnNames
from skradiomics.scan.scan import source_of
from skradiomics.scan.table import scan_columns

_PATIENT_ID = re.compile(r"(patient|subject|participant)([ _.-]?id)?|case[ _.-]?id", re.IGNORECASE)


def patient_column(names: Iterable[str]) -> str | None:
    """The first that is named like ``Patient ID``."""
    return next(filter(_PATIENT_ID.fullmatch, names), None)


def read_cohort(path: Path) -> pd.DataFrame:
    """Load a table under the running command's options. Without IDs, the index has no name and gives rows."""
    options = click.get_current_context().params
    X = load_cohort(path, label=options["label"] or None, label_column=options["label_column"])
    if name := options["id_column"] or (None if X.index.name else patient_column(data_columns(X))):
        ids = take_column(X, name)
        X = X if ids.name == X.index.name else X.reset_index(drop=not X.index.name).drop(columns=ids.name)
        return X.set_axis(pd.Index(ids.astype(str)))
    if X.index.name:
        return X
    click.echo(f"{path.name} has no column 'id', so patients go by their row. Name one with --id.", err=True)
    return X.set_axis([source_of(scan).patient for scan in X[scan_columns(X)[0]]])


def data_columns(X: pd.DataFrame) -> list[str]:
    return X.columns.drop(scan_columns(X)).tolist()


def _ids_and_data(X: pd.DataFrame) -> pd.DataFrame:
    return X[data_columns(X)].reset_index(drop=not X.index.name)


def take_column(X: pd.DataFrame, name: str) -> pd.Series:
    """The IDs or a column of data, which must have no empty cell."""
    data = _ids_and_data(X).set_axis(X.index)
    column = data[ColumnNames(data, "Beside its scans, the table").require(name)]
    if column.isna().any():
        raise ValueError(f"{name!r} is empty for patient {', '.join(map(str, X.index[column.isna()]))}.")
    return column


def take_scans(X: pd.DataFrame, wanted: Iterable[str]) -> pd.DataFrame:
    """The columns of scans that a model needs, under the model's spelling."""
    names = ColumnNames(scan_columns(X), "Among its scans, the table")
    return X[[names.require(name) for name in wanted]].set_axis(list(wanted), axis=1)


def beside_patients(X: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Results after the IDs and the table's other data. Without IDs, the images' paths tell the rows apart."""
    table = _ids_and_data(X)
    if not X.index.name:
        table = X[scan_columns(X)].map(lambda scan: str(source_of(scan).image)).reset_index(drop=True).join(table)
    if clashes := sorted(set(results) & set(table)):
        raise ValueError(f"The table already has results such as {clashes[0]!r}. Delete those columns.")
    return table.join(results.reset_index(drop=True))
