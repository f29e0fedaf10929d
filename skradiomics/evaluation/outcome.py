"""What an evaluation asks of a kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from skradiomics._typing import Array
from skradiomics.metrics.design import Design, PairedTest
from skradiomics.model_selection.folds import Split


class Scored(NamedTuple):
    """The results on one cohort, as the report shows them."""

    title: str
    rows: pd.DataFrame
    """The model's part of the long table."""
    predictions: pd.DataFrame
    design: Design
    metrics: pd.DataFrame
    comparisons: pd.DataFrame
    fold_metrics: pd.DataFrame | None

    def of_class(self, label: Any) -> "Scored":
        """Of several classes, one's part of the tables."""

        def part(table: pd.DataFrame) -> pd.DataFrame:
            return table[table.index.get_level_values(0) == label].droplevel(0)

        by_fold = None if self.fold_metrics is None else part(self.fold_metrics)
        return self._replace(metrics=part(self.metrics), comparisons=part(self.comparisons), fold_metrics=by_fold)

    def shown(self, names: dict[str, str]) -> dict[str, Any]:
        """The variables of the macros for metrics and comparisons. ``names`` picks the metrics, and spells them out."""
        has_folds = self.fold_metrics is not None and self.design.is_cross_validated
        by_fold = self.fold_metrics if self.fold_metrics is not None and has_folds else pd.DataFrame()
        metrics = self.metrics.assign(least=by_fold.min(), most=by_fold.max()).loc[list(names)]
        return {
            "title": self.title,
            "count": self.rows["row"].nunique(),
            "headline": metrics.iloc[0].to_dict(),
            "metrics": metrics.rename(names).to_dict("index"),
            "has_folds": has_folds,
            "comparisons": self.comparisons.to_dict("index"),
            "baselines": self.comparisons[self.comparisons["kind"] == "baseline"].to_dict("records"),
        }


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
    template: str
    """The report's page, which fills the blocks of ``report.html``."""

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
    def headline_value(self, rows: pd.DataFrame, design: Design) -> float:
        """The statistic of the permutation test."""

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

    @abstractmethod
    def report_context(self, cohorts: list[Scored], model: Any, volumes: Array | None) -> dict[str, Any]:
        """The variables of ``template``."""
