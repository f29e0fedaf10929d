"""How a set of predictions came about, which decides how uncertain their measures are."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skradiomics._typing import Array


class Design(NamedTuple):
    """For each prediction: whose it is, and which fitted model made it. Both are numbered from 0."""

    patients: Array
    folds: Array

    @classmethod
    def of(cls, n_rows: int, patients: Any = None, folds: Any = None) -> "Design":
        """By default each row is another patient's, and one model scored them all."""
        codes = []
        for names, default in [(patients, np.arange(n_rows)), (folds, np.zeros(n_rows, dtype=int))]:
            if names is not None and len(names) != n_rows:
                raise ValueError(f"patients and folds need one entry for each of the {n_rows} predictions.")
            codes.append(default if names is None else pd.factorize(np.asarray(names), use_na_sentinel=False)[0])
        return cls(*codes)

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

    def fold_rows(self) -> list[Array]:
        order = np.argsort(self.folds, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.folds[order])) + 1)

    def by_patient(self, values: Array) -> Array:
        """The sum of each patient's values."""
        return np.bincount(self.patients, values)
