"""Which rows are one patient's."""

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skradiomics._spelling import word_key
from skradiomics._typing import Array, ArrayLike
from skradiomics.io.columns import find_id_columns, names_patients
from skradiomics.scan.scan import Scan
from skradiomics.scan.table import scan_columns


def patient_names(X: pd.DataFrame) -> list[pd.Series]:
    """All that X says of whose each row is: in its index, in a column, or on its scans from their table."""
    scans = scan_columns(X)
    columns = find_id_columns(X.columns.drop(scans)).patient
    names = [X[column] for column in columns]
    on_scans = _names_on_scans(X[scans[0]]) if scans else []
    names += on_scans
    # Beside a patient's own ID, "id" may number the lesions of each.
    is_superseded = X.index.name == "id" and (bool(on_scans) or any(map(names_patients, columns)))
    if X.index.nlevels == 1 and not is_superseded:
        names.append(X.index.to_series())
    for values in names:
        if values.isna().any():
            raise ValueError(f"The patient of row {X.index[values.isna()][0]} is missing. Fill in the ID.")
    return names


def _names_on_scans(column: pd.Series) -> list[pd.Series]:
    """Each of the IDs that all of a column's scans carry from their table."""
    persons = [scan.source.person if isinstance(scan, Scan) else () for scan in column]
    n_names = min(map(len, persons), default=0)
    return [
        pd.Series([person[position] or None for person in persons], index=column.index) for position in range(n_names)
    ]


def patient_of_rows(X: pd.DataFrame) -> Array:
    """For each row, one name for its patient."""
    names = patient_names(X)
    if not names:
        return np.arange(len(X))
    return _join(names)


def find_patients(X: pd.DataFrame, groups: ArrayLike | None) -> Array:
    """A name for each row, equal for rows that must stay in one fold."""
    names = patient_names(X)
    if groups is None:
        if X.index.nlevels > 1 and not X.index.get_level_values(0).is_unique and not names:
            raise ValueError(
                "X has an index of several levels, so say which rows are one patient's: "
                "groups=X.index.get_level_values(0), for example."
            )
        return patient_of_rows(X)

    given = pd.Series(np.asarray(groups).ravel(), X.index)
    if given.isna().any():
        raise ValueError(f"The group of patient {X.index[given.isna()][0]} is missing.")
    codes = _codes(given)
    for values in filter(_are_ids, names):
        is_split = pd.Series(codes).groupby(_codes(values)).transform("nunique").to_numpy() > 1
        if is_split.any():
            raise ValueError(
                f"The rows of patient {values[is_split].iloc[0]} are in different groups, so they could be in "
                "different folds, which leaks. Give them one group, or different IDs if they are different patients."
            )
    return _join([given])


def _are_ids(values: pd.Series) -> bool:
    """Whether values name patients. Whole numbers without a name are mostly row numbers."""
    return values.name is not None or not is_integer_dtype(values)


def shared_patient(X: pd.DataFrame, other: pd.DataFrame) -> object | None:
    """A patient who is in both cohorts."""
    for own in filter(_are_ids, patient_names(X)):
        known = {_key(name) for name in own}
        for names in filter(_are_ids, patient_names(other)):
            if is_integer_dtype(names) and names.name != own.name:  # Equal numbers of different columns say nothing.
                continue
            for name in names:
                if _key(name) in known:
                    return name
    return None


def _key(name: object) -> object:
    return word_key(str(name))


def _codes(values: pd.Series) -> Array:
    codes, _ = pd.factorize(values.map(_key))
    return codes


def _join(names: list[pd.Series]) -> Array:
    """Give one name, from the first series, to rows that share any of these names, also by way of other rows."""
    n_rows = len(names[0])
    rows = np.tile(np.arange(n_rows), len(names))
    namesakes = np.concatenate([_first_rows(_codes(values)) for values in names])
    links = coo_array((np.ones(len(rows)), (rows, namesakes)), shape=(n_rows, n_rows))
    _, components = connected_components(links, directed=False)
    return names[0].to_numpy()[_first_rows(components)]


def _first_rows(codes: Array) -> Array:
    """For each row, the first that has its code."""
    _, first_rows = np.unique(codes, return_index=True)
    return first_rows[codes]
