"""Folds that keep classes in proportion and patients together."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils import check_random_state

from skradiomics._typing import Array

Split = tuple[Array, Array]


def deal_folds(classes: Array, n_folds: int, random_state: Any = None) -> list[Split]:
    """Deal rows to the folds in turn, class by class. A class's only row is never held out."""
    rows = np.arange(len(classes))
    shuffled = rows if random_state is None else check_random_state(random_state).permutation(rows)
    dealt = shuffled[np.argsort(classes[shuffled], kind="stable")]
    dealt = dealt[np.bincount(classes)[classes[dealt]] > 1]
    if not len(dealt):
        raise ValueError("Cross-validation needs a class with more than one sample.")
    tests = (np.sort(dealt[start::n_folds]) for start in range(min(n_folds, len(dealt))))
    return [(np.setdiff1d(rows, test), test) for test in tests]


def make_splits(cv: Any, X: Any, classes: Array, groups: Any = None, random_state: Any = None) -> list[Split]:
    """The (training, held-out) rows for a number of folds, a splitter or a list of splits, checked for leaks."""
    if isinstance(cv, Integral) and cv < 2:
        raise ValueError(f"cv must be at least 2 folds; got {cv}.")
    if not isinstance(cv, Integral):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # Leaks are refused below.
            splits = list(check_cv(cv).split(X, classes, groups))
    elif groups is None:
        splits = deal_folds(classes, int(cv), random_state)
    else:
        splitter = StratifiedGroupKFold(cv, shuffle=random_state is not None, random_state=random_state)
        splits = list(splitter.split(X, classes, groups))

    rows = np.arange(len(classes))
    patients = rows if groups is None else np.asarray(groups)
    splits = [(rows[train], rows[test]) for train, test in splits if len(test)]
    for train, test in splits:
        if shared := set(patients[train].tolist()) & set(patients[test].tolist()):
            raise ValueError(
                f"cv puts {shared.pop()!r} on both sides of a split, which leaks. Give cv as a number, "
                "or use a splitter that takes groups, such as StratifiedGroupKFold."
            )
        if len(np.unique(classes[train])) <= classes.max():
            raise ValueError("A split leaves a class without training rows. Use fewer folds, or merge rare classes.")
    if not splits:
        raise ValueError("cv holds no rows out.")
    return splits
