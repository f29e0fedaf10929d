"""The rows of an evaluation, with their outcomes and their patients."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from skradiomics._survival import is_survival
from skradiomics._typing import Array, ArrayLike, TableLike
from skradiomics.evaluation.outcome import Outcome, Training
from skradiomics.evaluation.patients import find_patients, shared_patient

ExternalCohort: TypeAlias = tuple[TableLike, ArrayLike] | tuple[TableLike, ArrayLike, ArrayLike | None]
"""X and y, and perhaps the groups."""


class Sample(NamedTuple):
    """One cohort's rows."""

    X: pd.DataFrame
    y: Array
    patients: Array
    """Each row's, by name."""
    has_given_groups: bool = False

    @property
    def patient_codes(self) -> Array:
        codes, _ = pd.factorize(self.patients)
        return codes

    @property
    def groups(self) -> Array | None:
        """The patients, if any has several rows."""
        return self.patients if len(set(self.patients.tolist())) < len(self.y) else None

    def training(self, rows: Array) -> Training:
        """The arguments of ``fit`` for some of the rows."""
        # Under row numbers an index can repeat without meaning one patient, which fit would take it to mean.
        needs_groups = self.has_given_groups or self.groups is not None or not self.X.index.is_unique
        return Training(self.X.iloc[rows], self.y[rows], groups=self.patients[rows] if needs_groups else None)


def read_external(test: ExternalCohort, training: Sample, groups: ArrayLike | None, outcome: Outcome) -> Sample:
    """Check ``test=(X, y)`` or ``(X, y, groups)`` against the training cohort."""
    if not isinstance(test, tuple | list) or len(test) not in (2, 3):
        raise ValueError("test must be (X, y), or (X, y, groups).")
    own_groups = test[2] if len(test) == 3 else None
    X = as_frame(test[0], test[1], own_groups)
    y = outcome.read_external(test[1], X.index)
    lacking = [name for name in training.X if name not in X]
    if lacking:
        raise ValueError(f"The test cohort needs all the columns of X, and lacks {lacking[:10]}.")
    if isinstance(training.X.columns, pd.RangeIndex) and X.shape[1] != training.X.shape[1]:
        raise ValueError(
            f"The test cohort has {X.shape[1]} columns and X has {training.X.shape[1]}. Without names, they must match."
        )
    shared = shared_patient(training.X, X)
    unit = "Patient"
    if shared is None and groups is not None and own_groups is not None:
        shared = shared_patient(_named_by(groups), _named_by(own_groups))
        unit = "The patient or group"
    if shared is not None:
        raise ValueError(f"{unit} {shared} is in both cohorts. Remove them from one, or tell their IDs apart.")
    return Sample(X[training.X.columns], y, find_patients(X, own_groups), has_given_groups=own_groups is not None)


def _named_by(groups: ArrayLike) -> pd.DataFrame:
    return pd.DataFrame(index=pd.Index(np.asarray(groups).ravel(), name="group"))


def as_frame(X: TableLike, y: ArrayLike, groups: ArrayLike | None) -> pd.DataFrame:
    """X as a table, whose rows are matched by position with those of ``y`` and ``groups``."""
    frame = pd.DataFrame(X)
    check_consistent_length(frame, y, groups)
    if isinstance(X, pd.DataFrame | pd.Series):
        _check_order(X.index, y, "y")
        _check_order(X.index, groups, "groups")
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series) and y.name in X and X[y.name].equals(y):
        raise ValueError(f"The outcome {y.name!r} is still a column of X. Take it out: y = X.pop({y.name!r}).")
    return frame


def _check_order(index: pd.Index, values: ArrayLike | None, name: str) -> None:
    """Refuse values whose own index shows that they are not in the order of X's."""
    # What make_survival gives remembers its patients.
    own = values.index if isinstance(values, pd.DataFrame | pd.Series) else getattr(values, "patients", None)
    if own is not None and _disagree(index, own):
        fix = "Take time and event from table.loc[X.index]" if is_survival(values) else f"Pass {name}.loc[X.index]"
        raise ValueError(f"X and {name} list the patients in different orders, or under different IDs. {fix}.")


def _disagree(first: pd.Index, second: pd.Index) -> bool:
    """Whether two indexes name the same patients but not row by row. Bare row numbers name no one."""
    if first.equals(second):
        return False
    row_numbers = pd.RangeIndex(len(first))
    if row_numbers.equals(first) or row_numbers.equals(second):
        return set(first) == set(second)
    return not set(first).isdisjoint(second)
