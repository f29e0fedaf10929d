"""What a report says differently for each kind of outcome."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import pandas as pd

from skradiomics._spelling import count
from skradiomics._typing import Array
from skradiomics.evaluation.report.document import Block
from skradiomics.evaluation.report.findings import Findings, Scored


class Affected(NamedTuple):
    """How many cases have the outcome, and the words for that."""

    number: int
    words: str


class Telling(ABC):
    """The words and figures for one kind of outcome."""

    headline: ClassVar[str]
    """The headline's name."""
    chance: ClassVar[float]
    """The headline of a model that knows nothing."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    def parts(self, cohort: Scored) -> list[Scored]:
        """Each set of metrics that the cohort has."""
        return [cohort]

    def subject(self, part: Scored) -> str:
        """What tells one of several parts from the others."""
        return ""

    def size(self, cohort: Scored) -> str:
        """How many patients the result rests on."""
        n_rows = len(cohort.sample.y)
        n_units = cohort.sample.patient_codes.max() + 1
        some = self.some_of(cohort)
        if n_rows == n_units:
            of_them = "" if some is None else f", {some.number:,} of them {some.words}"
            return count(n_rows, "patient") + of_them
        of_them = "" if some is None else f" ({some.number:,} {some.words})"
        return f"{n_rows:,} cases{of_them} from {count(n_units, cohort.unit)}"

    def some_of(self, cohort: Scored) -> Affected | None:
        """The cases that have the outcome, if it is one that a case can have."""
        return None

    @abstractmethod
    def metric_names(self) -> dict[str, str]:
        """The rows of the metrics that are shown, spelt out."""

    @abstractmethod
    def meaning(self, part: Scored) -> str:
        """How good the model is, for a reader who knows no statistics."""

    @abstractmethod
    def variables(self, y: Array) -> pd.DataFrame:
        """The outcome as variables of the table of patients."""

    @abstractmethod
    def strata(self, y: Array) -> dict[str, Array]:
        """The columns of that table: a title and a mask each."""

    @abstractmethod
    def tally(self, y: Array) -> dict[str, str]:
        """Some patients' outcomes, as a few cells of one row."""

    @abstractmethod
    def curves(self, cohort: Scored) -> list[Block]:
        """The figures of one cohort."""

    @abstractmethod
    def equation_gives(self) -> str:
        """What a linear model's sum is, and how a prediction follows from it."""

    @abstractmethod
    def statistics(self) -> list[str]:
        """The sentences of the methods on measures, intervals and tests."""
