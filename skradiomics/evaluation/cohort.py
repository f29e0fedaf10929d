"""The patients of an evaluation, checked for leaks and cut into folds."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from skradiomics._spelling import word_key
from skradiomics._targets import encode_classes, read_classes
from skradiomics._typing import Array
from skradiomics.evaluation.patients import find_patients, shared_patient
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
        X = _as_frame(X, y=y, groups=groups)
        outcome = str(getattr(y, "name", None) or "outcome")
        ids = X.index
        classes, codes = encode_classes(model, read_classes(y, ids))
        patients = find_patients(X, groups)
        X = X if ids.is_unique else X.reset_index(drop=True)
        if groups is not None or len(set(patients)) < len(X):
            groups = pd.Series(patients, index=X.index)
        splits = make_splits(cv, X, codes, groups, random_state)
        if np.bincount(np.concatenate([test for _, test in splits])).max() > 1:
            raise ValueError("cv holds some rows out more than once, which would make the intervals too narrow.")
        labels = classes.tolist()
        named = [label for label in labels if word_key(label) == word_key(pos_label)]
        if pos_label is not None and (not named or len(labels) > 2):
            raise ValueError(f"pos_label must be one of two classes; got {pos_label!r} for {labels}.")
        positives = labels if len(labels) > 2 else named or [labels[1]]
        return cls(X, classes[codes], ids, groups, splits, outcome, positives)

    def read_external(self, X: Any, y: Any) -> tuple[pd.DataFrame, Array]:
        X = _as_frame(X, y=y)
        spelling = {word_key(label): label for label in self.y.tolist()}
        y = np.array([spelling.get(word_key(label), label) for label in read_classes(y, X.index).tolist()])
        if set(y.tolist()) != set(self.y.tolist()) or not set(self.X) <= set(X):
            raise ValueError(
                f"The test cohort needs the classes {np.unique(self.y).tolist()}, and all the columns of X."
            )
        if (shared := shared_patient(self.X.set_axis(self.ids), X)) is not None:
            raise ValueError(f"Patient {shared} is in both cohorts. Remove them from one, or tell their IDs apart.")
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
