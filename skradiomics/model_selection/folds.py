"""Folds that keep outcomes in proportion and patients together."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils import check_random_state

from skradiomics._survival import is_survival, read_survival
from skradiomics._typing import Array

Split = tuple[Array, Array]
_SMALLEST_STRATUM = 5
_MOST_STRATA = 4


def deal_folds(classes: Array, n_folds: int, random_state: Any = None) -> list[Split]:
    """Deal rows to the folds in turn, class by class. A class's only row is never held out."""
    rows = np.arange(len(classes))
    shuffled = rows if random_state is None else check_random_state(random_state).permutation(rows)
    dealt = shuffled[np.argsort(classes[shuffled], kind="stable")]
    dealt = dealt[np.bincount(classes)[classes[dealt]] > 1]
    if not len(dealt):
        raise ValueError("Cross-validation needs a class with more than one sample.")
    tests = (np.sort(dealt[start::n_folds]) for start in range(min(n_folds, len(dealt))))
    return [(np.delete(rows, test), test) for test in tests]


def _deal_patients(classes: Array, patients: Array, n_folds: int, random_state: Any) -> list[Split]:
    """``patients`` are numbered from 0."""
    class_of_patient = classes[np.unique(patients, return_index=True)[1]]
    if np.array_equal(class_of_patient[patients], classes):
        held_out = (np.isin(patients, test) for _, test in deal_folds(class_of_patient, n_folds, random_state))
        return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]
    splitter = StratifiedGroupKFold(
        min(n_folds, len(class_of_patient)), shuffle=random_state is not None, random_state=random_state
    )
    return list(splitter.split(classes, classes, patients))


def strata_of(y: Array, are_classes: bool, groups: Any = None) -> Array:
    """What folds keep in proportion: the classes, the events, or up to four ranges of a number."""
    if are_classes:
        return np.unique(y, return_inverse=True)[1]
    patients = np.arange(len(y)) if groups is None else pd.factorize(np.asarray(groups).ravel())[0]
    values = (read_survival(y)["event"] if is_survival(y) else y).astype(float).ravel()
    of_patient = np.bincount(patients, values) / np.bincount(patients)
    if is_survival(y):
        strata = (of_patient > 0).astype(int)
    else:
        n_ranges = int(np.clip(len(of_patient) // _SMALLEST_STRATUM, 1, _MOST_STRATA))
        strata = of_patient.argsort(kind="stable").argsort() * n_ranges // len(of_patient)
    is_useful = np.bincount(strata).min() >= _SMALLEST_STRATUM
    return strata[patients] * is_useful


def groups_from_index(X: Any) -> Any:
    """Rows with one index are one patient's."""
    return X.index.to_flat_index() if isinstance(X, pd.DataFrame) and not X.index.is_unique else None


def split_outcomes(
    cv: Any, X: Any, y: Any, are_classes: bool, groups: Any = None, random_state: Any = None
) -> list[Split]:
    """The (training, held-out) rows for a number of folds, a splitter or a list of splits, checked for leaks."""
    y = np.asarray(y)
    if isinstance(cv, PatientFolds):
        cv, groups = cv.cv or 5, cv.groups.loc[X.index]
    classes = strata_of(y, are_classes, groups)
    rows = np.arange(len(classes))
    patients, names = pd.factorize(rows if groups is None else np.asarray(groups).ravel(), use_na_sentinel=False)
    if not isinstance(cv, Integral):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # Leaks are refused below.
            splits = list(check_cv(cv).split(X, classes, groups))
    elif cv < 2:
        raise ValueError(f"cv must be at least 2 folds; got {cv}.")
    else:
        splits = _deal_patients(classes, patients, int(cv), random_state)

    splits = [(rows[train], rows[test]) for train, test in splits if len(test)]
    for train, test in splits:
        if len(shared := np.intersect1d(patients[train], patients[test])):
            raise ValueError(
                f"cv puts {names.tolist()[shared[0]]!r} on both sides of a split, which leaks. Give cv as a number, "
                "or use a splitter that takes groups, such as StratifiedGroupKFold."
            )
        if are_classes and len(np.unique(classes[train])) <= classes.max():
            raise ValueError("A split leaves a class without training rows. Use fewer folds, or merge rare classes.")
    if not splits:
        raise ValueError("cv holds no rows out.")
    return splits


@dataclass(frozen=True, eq=False)
class PatientFolds:
    """Folds of any subset of a cohort's rows that keep patients together, by looking up X's index."""

    cv: Any
    groups: pd.Series
    are_classes: bool

    def split(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Any:
        return iter(split_outcomes(self, X, y, self.are_classes))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(list(self.split(X, y)))
