"""What an evaluation asks of a kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import pandas as pd

from skradiomics._typing import Array
from skradiomics.metrics.design import Design, PairedTest
from skradiomics.model_selection.folds import Split


def comparison_table(
    headline: str,
    others: dict[Any, pd.DataFrame],
    judge: Callable[[pd.DataFrame], tuple[tuple[float, float, float], PairedTest]],
) -> pd.DataFrame:
    """``judge`` gives another model's headline with its interval, and the test of the first model's lead over it."""
    found = [
        (*interval, test.difference, test.low, test.high, test.pvalue) for interval, test in map(judge, others.values())
    ]
    columns = [headline, "low", "high", "difference", "difference_low", "difference_high", "pvalue"]
    return pd.DataFrame(found, pd.Index(list(others), name="alone", tupleize_cols=False), columns, dtype=float)


def metric_table(intervals: dict[str, tuple[float, float, float]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(intervals, orient="index", columns=["value", "low", "high"]).rename_axis("metric")


class Outcome(ABC):
    """The training cohort's outcomes, and all that depends on their kind.

    Predictions are tables with a row per held-out row, in columns of the outcome's choosing. For
    measuring, they also have the columns of :meth:`truth`.
    """

    name: str
    y: Array
    are_classes = False
    headline: str
    """The row of the metrics that stands for them all."""

    def truth(self, y: Array) -> dict[str, Array]:
        """The outcomes as columns."""
        return {"true": y}

    @abstractmethod
    def caption(self, value: Any) -> str:
        """One patient's outcome in words."""

    @abstractmethod
    def read_external(self, y: Any, ids: pd.Index) -> Array:
        """Check another cohort's outcomes, and spell them as the training cohort's."""

    @abstractmethod
    def check_splits(self, y: Array, splits: list[Split], patients: Array) -> None:
        """Refuse folds that cannot be fitted or measured."""

    @abstractmethod
    def wrap(self, model: Any, inner_cv: Any) -> Any:
        """The estimator that is fitted in each fold and handed to the user. Its ``fit`` takes ``groups``."""

    @abstractmethod
    def predict(self, fitted: Any, X: Any) -> pd.DataFrame:
        """The predictions of what :meth:`wrap` gave."""

    def predict_from_scores(self, scores: Array) -> pd.DataFrame:
        """The predictions of a single view, from its raw output."""
        return pd.DataFrame({"prediction": scores})

    @abstractmethod
    def predict_from_number(self, values: Array, y: Array, design: Design) -> pd.DataFrame:
        """The predictions of a baseline such as volume, in whichever direction serves it best on these very rows."""

    @abstractmethod
    def fit_and_rank(self, model: Any, training: tuple[Any, Array, Any], X: Any, inner_cv: Any) -> pd.DataFrame:
        """Predictions that give the same headline as the wrapped model's, as cheaply as possible."""

    @abstractmethod
    def typical(self, y: Array) -> Array | float:
        """The score that suits a patient like these, in the form that :meth:`predict_from_scores` takes."""

    @abstractmethod
    def headlines(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        """The headline with its interval; of more than two classes, a row for each. NaN where there is none."""

    def headline_value(self, rows: pd.DataFrame, design: Design) -> float:
        """The statistic of the permutation test."""
        return float(self.headlines(rows, design)["value"].mean(skipna=False))

    def headlines_within(self, rows: pd.DataFrame, design: Design, groups: Array) -> pd.DataFrame:
        """The same, where only rows of one group, such as a site, are compared with each other."""
        cells = pd.MultiIndex.from_arrays([design.folds, groups]).factorize()[0]
        return self.headlines(rows, design._replace(folds=cells))

    @abstractmethod
    def measure(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        """The metrics, with the columns ``value``, ``low`` and ``high``."""

    @abstractmethod
    def measure_folds(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The metrics' values, with a row per fold."""

    @abstractmethod
    def compare(self, rows: pd.DataFrame, others: dict[Any, pd.DataFrame], design: Design) -> pd.DataFrame:
        """For each other model: its headline with the interval, the first model's lead, and the paired test."""

    @abstractmethod
    def side_by_side(self, rows: pd.DataFrame, others: dict[Any, pd.DataFrame]) -> dict[str, Array]:
        """The columns of ``Evaluation.predictions`` that hold predictions."""

    @abstractmethod
    def describe(self) -> str:
        """What a reader of the metrics has to know, such as the positive class."""
