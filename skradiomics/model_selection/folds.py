"""Folds that keep outcomes in proportion and patients together."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils import check_random_state

from skradiomics._survival import is_survival, read_survival
from skradiomics._typing import Array, ArrayLike, Seed, Splitter, TableLike

_SMALLEST_STRATUM = 5
_MOST_STRATA = 4


class Split(NamedTuple):
    """The positions of the training rows and of the held-out rows."""

    train: Array
    test: Array


def deal_folds(classes: Array, n_folds: int, random_state: Seed = None) -> list[Split]:
    """Deal rows to the folds in turn, class by class. A class's only row is never held out.

    ``StratifiedKFold`` does not serve small cohorts: it warns of a class with fewer rows than there are folds,
    refuses if all classes are so, and holds out a class's only row, which leaves that fold's model without the
    class. It also gives other folds, since it cuts each class into blocks.
    """
    rows = np.arange(len(classes))
    shuffled = rows if random_state is None else check_random_state(random_state).permutation(rows)
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    class_sizes = np.bincount(classes)
    deck = by_class[class_sizes[classes[by_class]] > 1]
    if not len(deck):
        raise ValueError("Cross-validation needs a class with more than one sample.")
    splits = []
    for start in range(min(n_folds, len(deck))):
        test = np.sort(deck[start::n_folds])
        splits.append(Split(np.delete(rows, test), test))
    return splits


def _deal_patients(classes: Array, patients: Array, n_folds: int, random_state: Seed) -> list[Split]:
    """Deal whole patients, who are numbered from 0, to the folds."""
    _, first_rows = np.unique(patients, return_index=True)
    class_of_patient = classes[first_rows]
    if not np.array_equal(class_of_patient[patients], classes):
        # A patient with rows of several classes cannot be dealt by class.
        splitter = StratifiedGroupKFold(
            min(n_folds, len(class_of_patient)), shuffle=random_state is not None, random_state=random_state
        )
        return [Split(train, test) for train, test in splitter.split(classes, classes, patients)]
    splits = []
    for of_patients in deal_folds(class_of_patient, n_folds, random_state):
        is_held_out = np.isin(patients, of_patients.test)
        splits.append(Split(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)))
    return splits


def strata_of(y: Array, are_classes: bool, groups: ArrayLike | None = None) -> Array:
    """Number what folds keep in proportion: the classes, the events, or up to four ranges of a number."""
    if are_classes:
        _, classes = np.unique(y, return_inverse=True)
        return classes
    if groups is None:
        patients = np.arange(len(y))
    else:
        patients, _ = pd.factorize(np.asarray(groups).ravel(), use_na_sentinel=False)
    values = read_survival(y)["event"] if is_survival(y) else y
    means = np.bincount(patients, weights=values.astype(float).ravel()) / np.bincount(patients)
    if is_survival(y):
        strata = (means > 0).astype(int)
    else:
        n_ranges = int(np.clip(len(means) // _SMALLEST_STRATUM, 1, _MOST_STRATA))
        ranks = means.argsort(kind="stable").argsort()
        strata = ranks * n_ranges // len(means)
    if np.bincount(strata).min() < _SMALLEST_STRATUM:
        return np.zeros(len(y), dtype=int)
    return strata[patients]


def groups_from_index(X: TableLike) -> pd.Index | None:
    """X's index if it repeats, since rows with one index are one patient's."""
    if isinstance(X, pd.DataFrame) and not X.index.is_unique:
        return X.index.to_flat_index()
    return None


def split_outcomes(
    cv: "Splitter | PatientFolds",
    X: TableLike,
    y: ArrayLike,
    are_classes: bool,
    groups: ArrayLike | None = None,
    random_state: Seed = None,
) -> list[Split]:
    """The (training, held-out) rows for a number of folds, a splitter or a list of splits, checked for leaks."""
    if isinstance(cv, PatientFolds):
        groups = cv.groups_of(X)
        cv = cv.cv or 5
    strata = strata_of(np.asarray(y), are_classes, groups)
    rows = np.arange(len(strata))
    patients, names = pd.factorize(rows if groups is None else np.asarray(groups).ravel(), use_na_sentinel=False)
    if not isinstance(cv, Integral):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # Leaks are refused below.
            splits = list(check_cv(cv).split(X, strata, groups))
    elif cv < 2:
        raise ValueError(f"cv must be at least 2 folds; got {cv}.")
    else:
        splits = _deal_patients(strata, patients, int(cv), random_state)

    splits = [Split(rows[train], rows[test]) for train, test in splits if len(test)]  # Also turns masks into positions.
    for train, test in splits:
        shared = np.intersect1d(patients[train], patients[test])
        if len(shared):
            raise ValueError(
                f"cv puts {names.tolist()[shared[0]]!r} on both sides of a split, which leaks. Give cv as a number, "
                "or use a splitter that takes groups, such as StratifiedGroupKFold."
            )
        if are_classes and len(np.unique(strata[train])) <= strata.max():
            raise ValueError("A split leaves a class without training rows. Use fewer folds, or merge rare classes.")
    if not splits:
        raise ValueError("cv holds no rows out.")
    return splits


@dataclass(frozen=True, eq=False)
class PatientFolds:
    """Folds of any subset of a cohort's rows that keep patients together, by looking up X's index."""

    cv: Splitter | None
    groups: pd.Series
    are_classes: bool

    def groups_of(self, X: pd.DataFrame) -> pd.Series:
        return self.groups.loc[X.index]

    def split(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Iterator[Split]:
        return iter(split_outcomes(self, X, y, self.are_classes))

    def get_n_splits(
        self, X: pd.DataFrame | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        return len(list(self.split(X, y)))
