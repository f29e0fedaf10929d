"""The outer folds of an evaluation, repeat by repeat."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from skradiomics._typing import Array, Seed, Splitter
from skradiomics.evaluation.outcome import Outcome
from skradiomics.evaluation.sample import Sample
from skradiomics.model_selection.folds import split_outcomes


class Fold(NamedTuple):
    """One split, with its place among the others."""

    repeat: int
    number: int
    """From 1, and running on through the repeats."""
    train: Array
    test: Array


@dataclass
class Splitting:
    """The arguments of :func:`evaluate` that decide the folds."""

    cv: Splitter
    repeats: int
    random_state: Seed

    def __post_init__(self) -> None:
        if self.repeats > 1 and not isinstance(self.cv, Integral):
            raise ValueError(
                "repeats needs cv as a number of folds. A splitter repeats by itself, as RepeatedStratifiedKFold does."
            )
        if isinstance(self.cv, Iterable) and not hasattr(self.cv, "split"):
            self.cv = list(self.cv)  # A generator would serve only once.

    def folds(self, sample: Sample, outcome: Outcome) -> list[Fold]:
        is_shuffled = self.random_state is not None or self.repeats > 1
        # One generator serves all repeats, so that each gets other folds.
        shuffler = check_random_state(self.random_state) if is_shuffled else None
        splits = []
        for _ in range(self.repeats):
            splits += split_outcomes(
                self.cv, sample.X, sample.y, outcome.are_classes, groups=sample.patients, random_state=shuffler
            )
        outcome.check_splits(sample.y, splits, sample.patient_codes)

        folds = []
        repeat = 1
        is_used = np.zeros(len(sample.y), dtype=bool)
        for number, (train, test) in enumerate(splits, start=1):
            if is_used[test].any():  # A row that is held out again starts the next repeat.
                repeat += 1
                is_used[:] = False
            is_used[test] = True
            folds.append(Fold(repeat, number, train, test))
        return folds
