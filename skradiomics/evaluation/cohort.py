"""The patients of an evaluation, checked for leaks and cut into folds."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype
from sklearn.utils import check_consistent_length

from skradiomics._targets import encode_classes
from skradiomics._typing import Array
from skradiomics.fusion.splits import Split, make_splits


class Cohort(NamedTuple):
    """X under an index without repeats, with its outcomes, its patients, and its folds."""

    X: pd.DataFrame
    y: Array
    ids: pd.Index
    groups: pd.Series | None
    splits: list[Split]
    outcome: str
    positives: list[Any]
    """The classes that get metrics: the positive one, or all if there are more than two."""

    @classmethod
    def read(cls, model: Any, X: Any, y: Any, cv: Any, groups: Any, pos_label: Any, random_state: Any) -> "Cohort":
        if isinstance(y, pd.Series) and y.isna().any():
            raise ValueError(f"The outcome of patient {y.index[y.isna()][0]} is missing. Fill it in, or drop the row.")
        classes, codes = encode_classes(model, y)
        X = _as_frame(X, y=y, groups=groups)
        ids = X.index
        if groups is None and ids.nlevels > 1 and not ids.get_level_values(0).is_unique:
            raise ValueError(
                "X has an index of several levels, so say which rows are one patient's: "
                "groups=X.index.get_level_values(0), for example."
            )
        if not ids.is_unique:
            X, groups = X.reset_index(drop=True), ids if groups is None else groups
        if groups is not None:
            groups = pd.Series(np.asarray(groups), index=X.index)
            if groups.isna().any():
                raise ValueError(f"The group of patient {ids[groups.isna()][0]} is missing.")
        splits = make_splits(cv, X, codes, groups, random_state)
        if np.bincount(np.concatenate([test for _, test in splits])).max() > 1:
            raise ValueError("cv holds some rows out more than once, which would make the intervals too narrow.")
        labels = classes.tolist()
        if pos_label is not None and (pos_label not in labels or len(labels) > 2):
            raise ValueError(f"pos_label must be one of two classes; got {pos_label!r} for {labels}.")
        positives = labels if len(labels) > 2 else [labels[1] if pos_label is None else labels[labels.index(pos_label)]]
        return cls(X, classes[codes], ids, groups, splits, str(getattr(y, "name", None) or "outcome"), positives)

    def read_external(self, X: Any, y: Any) -> tuple[pd.DataFrame, Array]:
        X, y = _as_frame(X, y=y), np.asarray(y)
        if set(y.tolist()) != set(self.y.tolist()) or not set(self.X) <= set(X):
            raise ValueError(
                f"The test cohort needs the classes {np.unique(self.y).tolist()}, and all the columns of X."
            )
        # Integers count as IDs only under one name, as they are mostly row numbers.
        are_ids = not is_integer_dtype(X.index) or (X.index.name is not None and X.index.name == self.ids.name)
        if are_ids and (shared := [patient for patient in X.index if patient in self.ids]):
            raise ValueError(f"Patient {shared[0]} is in both cohorts. Remove them from one, or tell their IDs apart.")
        return X[self.X.columns], y


def _as_frame(X: Any, **per_row: Any) -> pd.DataFrame:
    """X as a table, whose rows are matched by position with those of ``y`` and ``groups``."""
    frame, y = pd.DataFrame(X), per_row["y"]
    check_consistent_length(frame, *per_row.values())
    if isinstance(X, pd.DataFrame | pd.Series):
        for name, values in per_row.items():
            if isinstance(values, pd.DataFrame | pd.Series) and _disagree(X.index, values.index):
                raise ValueError(
                    f"X and {name} list the patients in different orders, or under different IDs. "
                    f"Pass {name}.loc[X.index]."
                )
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series) and y.name in X and X[y.name].equals(y):
        raise ValueError(f"The outcome {y.name!r} is still a column of X. Take it out: y = X.pop({y.name!r}).")
    return frame


def _disagree(first: pd.Index, second: pd.Index) -> bool:
    """Whether two indexes name the same patients but not row by row. Bare row numbers name no one."""
    if first.equals(second):
        return False
    if pd.RangeIndex(len(first)).equals(first) or pd.RangeIndex(len(first)).equals(second):
        return set(first) == set(second)
    return not set(first).isdisjoint(second)
