"""The patients of an evaluation, checked for leaks and cut into folds."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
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
        classes, codes = encode_classes(model, y)
        X = _as_frame(X, y)
        ids = X.index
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
        X, y = _as_frame(X, y), np.asarray(y)
        if set(y.tolist()) != set(self.y.tolist()) or not set(self.X) <= set(X):
            raise ValueError(
                f"The test cohort needs the classes {np.unique(self.y).tolist()}, and all the columns of X."
            )
        if X.index.name and X.index.name == self.ids.name and len(shared := X.index.intersection(self.ids)):
            raise ValueError(f"Patient {shared[0]} is in both cohorts. Remove them from one, or tell their IDs apart.")
        return X[self.X.columns], y


def _as_frame(X: Any, y: Any) -> pd.DataFrame:
    frame = pd.DataFrame(X)
    check_consistent_length(frame, y)
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series):
        if not y.index.equals(X.index) and set(y.index) == set(X.index):
            raise ValueError("X and y list the patients in different orders. Pass y.loc[X.index].")
        if y.name in X and X[y.name].equals(y):
            raise ValueError(f"The outcome {y.name!r} is still a column of X. Take it out: y = X.pop({y.name!r}).")
    return frame
