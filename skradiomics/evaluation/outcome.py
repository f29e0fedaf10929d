"""What an evaluation asks of a kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skradiomics._typing import Array, ArrayLike, Estimator, Splitter, TableLike
from skradiomics.metrics.design import Design, Estimate, PairedTest
from skradiomics.model_selection.folds import Split


class Training(NamedTuple):
    """The arguments of ``fit``."""

    X: pd.DataFrame
    y: Array
    groups: Array | None


class Comparison(NamedTuple):
    """Another model's headline, and the test of the first model's lead over it."""

    headline: Estimate
    lead: PairedTest


def comparison_table(headline: str, comparisons: Mapping[Hashable, Comparison]) -> pd.DataFrame:
    """A row for each other model. ``headline`` names the first column."""
    rows = [
        (own.value, own.low, own.high, lead.difference, lead.low, lead.high, lead.pvalue)
        for own, lead in comparisons.values()
    ]
    names = pd.Index(list(comparisons), name="alone", tupleize_cols=False)
    columns = [headline, "low", "high", "difference", "difference_low", "difference_high", "pvalue"]
    return pd.DataFrame(rows, index=names, columns=columns, dtype=float)


def metric_table(estimates: Mapping[Hashable, Estimate] | Mapping[str, Estimate]) -> pd.DataFrame:
    """A row for each metric, or for each class."""
    return pd.DataFrame.from_dict(estimates, orient="index", columns=["value", "low", "high"]).rename_axis("metric")


def fewest_in_training(is_counted: Array, splits: list[Split], patients: Array) -> int:
    """The smallest number of patients with a counted row that any fold trains on."""
    return min(len(np.unique(patients[train][is_counted[train]])) for train, _ in splits)


def name_of(y: ArrayLike) -> str:
    """What a report calls the outcome."""
    name = getattr(y, "name", None)
    return str(name) if name else "outcome"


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
    def read_external(self, y: ArrayLike, ids: pd.Index) -> Array:
        """Check another cohort's outcomes, and spell them as the training cohort's."""

    @abstractmethod
    def check_splits(self, y: Array, splits: list[Split], patients: Array) -> None:
        """Refuse folds that cannot be fitted or measured."""

    @abstractmethod
    def wrap(self, model: Estimator, inner_cv: Splitter) -> Estimator:
        """The estimator that is fitted in each fold and handed to the user. Its ``fit`` takes ``groups``."""

    @abstractmethod
    def predict(self, fitted: Estimator, X: TableLike) -> pd.DataFrame:
        """The predictions of what :meth:`wrap` gave."""

    def predict_from_scores(self, scores: Array) -> pd.DataFrame:
        """The predictions of a single view, from its raw output."""
        return pd.DataFrame({"prediction": scores})

    @abstractmethod
    def predict_from_number(self, values: Array, y: Array, design: Design) -> pd.DataFrame:
        """The predictions of a baseline such as volume, in whichever direction serves it best on these very rows."""

    @abstractmethod
    def fit_and_rank(self, model: Estimator, training: Training, X: TableLike, inner_cv: Splitter) -> pd.DataFrame:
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
        cells, _ = pd.MultiIndex.from_arrays([design.folds, groups]).factorize()
        return self.headlines(rows, design._replace(folds=cells))

    @abstractmethod
    def measure(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        """The metrics, with the columns ``value``, ``low`` and ``high``."""

    @abstractmethod
    def measure_folds(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The metrics' values, with a row per fold."""

    @abstractmethod
    def compare(self, rows: pd.DataFrame, others: dict[Hashable, pd.DataFrame], design: Design) -> pd.DataFrame:
        """For each other model: its headline with the interval, the first model's lead, and the paired test."""

    @abstractmethod
    def side_by_side(self, rows: pd.DataFrame, others: dict[Hashable, pd.DataFrame]) -> dict[str, Array]:
        """The columns of ``Evaluation.predictions`` that hold predictions."""

    @abstractmethod
    def describe(self) -> str:
        """What a reader of the metrics has to know, such as the positive class."""
