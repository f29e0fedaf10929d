"""What a report says differently for each kind of outcome."""

from abc import ABC, abstractmethod
from typing import ClassVar

import pandas as pd

from skradiomics._spelling import count
from skradiomics._typing import Array
from skradiomics.evaluation.report.document import Block
from skradiomics.evaluation.report.findings import Findings, Scored


class Telling(ABC):
    headline: ClassVar[str]
    """The headline's name."""
    chance: ClassVar[float]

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
        n_rows, n_units = len(cohort.sample.y), cohort.sample.patient_codes.max() + 1
        some = self.some_of(cohort)
        if n_rows == n_units:
            return count(n_rows, "patient") + (f", {some[0]:,} of them {some[1]}" if some else "")
        return f"{n_rows:,} cases{f' ({some[0]:,} {some[1]})' if some else ''} from {count(n_units, cohort.unit)}"

    def some_of(self, cohort: Scored) -> tuple[int, str] | None:
        """How many cases have the outcome, and the words for that."""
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
