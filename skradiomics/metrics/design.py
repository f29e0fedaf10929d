"""How a set of predictions came about, which decides how uncertain their measures are."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from skradiomics._typing import Array, ArrayLike


class Design(NamedTuple):
    """For each prediction: whose it is, and which fitted model made it. Both are numbered from 0."""

    patients: Array
    folds: Array

    @classmethod
    def of(cls, n_rows: int, patients: ArrayLike | None = None, folds: ArrayLike | None = None) -> "Design":
        """By default each row is another patient's, and one model scored them all."""
        for names in (patients, folds):
            if names is not None and len(names) != n_rows:
                raise ValueError(f"patients and folds need one entry for each of the {n_rows} predictions.")
        return cls(
            patients=np.arange(n_rows) if patients is None else _numbered(patients),
            folds=np.zeros(n_rows, dtype=int) if folds is None else _numbered(folds),
        )

    @property
    def is_cross_validated(self) -> bool:
        return bool(self.folds.any())

    @property
    def variance_factor(self) -> float:
        """How much more a measure varies than it would if its patients were independent, at most.

        In cross-validation two patients meet twice: each helps to train the model that scores the
        other. Where a model fits noise, a likeness between them counts the same way both times.
        """
        return 2.0 if self.is_cross_validated else 1.0

    def variance_of(self, errors: Array) -> float:
        """The variance of a measure, from what each patient adds to its error."""
        return self.variance_factor * float(errors @ errors) * len(errors) / max(len(errors) - 1, 1)

    def fold_rows(self) -> list[Array]:
        """The positions of each fold's predictions."""
        order = np.argsort(self.folds, kind="stable")
        starts = np.flatnonzero(np.diff(self.folds[order])) + 1
        return np.split(order, starts)

    def by_patient(self, values: Array) -> Array:
        """The sum of each patient's values."""
        return np.bincount(self.patients, values)


def _numbered(names: ArrayLike) -> Array:
    codes, _ = pd.factorize(np.asarray(names), use_na_sentinel=False)
    return codes


class Estimate(NamedTuple):
    """A measure with the ends of its 95% interval. Whatever cannot be given is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


class PairedTest(NamedTuple):
    """A test of the ``difference`` between two models, whose 95% interval is ``low`` to ``high``."""

    statistic: float
    pvalue: float
    difference: float
    low: float
    high: float


def paired_test(difference: float, variance: float, degrees_of_freedom: float) -> PairedTest:
    """The two-sided t test of a difference between two models, with its 95% interval."""
    error = float(np.sqrt(variance))
    if error:
        statistic = difference / error
    elif difference:
        statistic = float(np.copysign(np.inf, difference))
    else:
        statistic = 0.0
    null = stats.t(max(degrees_of_freedom, 1))
    pvalue = float(2 * null.sf(abs(statistic)))
    margin = float(null.ppf(0.975)) * error
    return PairedTest(statistic, pvalue, difference, low=difference - margin, high=difference + margin)
