"""What an evaluation asks of a kind of outcome."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import pandas as pd

from skradiomics._typing import Array
from skradiomics.metrics.design import Design
from skradiomics.model_selection.folds import Split


class Scored(NamedTuple):
    """The results on one cohort, as the report shows them."""

    title: str
    predictions: pd.DataFrame
    design: Design
    metrics: pd.DataFrame
    comparisons: pd.DataFrame
    fold_metrics: pd.DataFrame | None


class Outcome(ABC):
    """The training cohort's outcomes, and all that depends on their kind.

    Predictions are tables with a row per held-out row, in columns of the outcome's choosing. For
    measuring, they also have the column ``true``.
    """

    name: str
    y: Array
    headline: str
    """The row of the metrics that stands for them all."""
    template: str
    """The report's page, which fills the blocks of ``report.html``."""

    @abstractmethod
    def strata(self, y: Array) -> Array:
        """Numbers from 0, which folds keep in proportion."""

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

    @abstractmethod
    def predict_from_scores(self, scores: Array) -> pd.DataFrame:
        """The predictions of a single view, from its raw output."""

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
