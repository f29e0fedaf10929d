"""The time to an event as the outcome."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from skradiomics._survival import join_survival, read_survival
from skradiomics._typing import Array, ArrayLike, Estimator, Splitter, TableLike
from skradiomics.evaluation.outcome import (
    Comparison,
    Outcome,
    Training,
    comparison_table,
    fewest_in_training,
    metric_table,
)
from skradiomics.metrics.concordance import Share, compare_shares, concordance, share_interval, survival_pairs
from skradiomics.metrics.design import Design, Estimate
from skradiomics.metrics.regression import mean_interval
from skradiomics.metrics.survival import brier_losses, compare_groups, pairs_at
from skradiomics.model_selection.folds import Split
from skradiomics.model_selection.searches import fit_by_patient
from skradiomics.model_selection.survival_model import SurvivalModel, event_free_column, risk_scores

_FEWEST_EVENTS = 3


class Survival(Outcome):
    name = "survival"
    headline = "c_index"

    def __init__(self, y: ArrayLike, times: float | ArrayLike | None) -> None:
        self.y = self.read_external(y, pd.Index([]))
        event_times = self.y["time"][self.y["event"]]
        first = event_times.min()
        last = self.y["time"].max()
        self.times: list[float] = []
        if times is None:
            median = float(np.median(event_times))
            rounded = float(f"{median:.2g}")
            if first <= rounded < last:
                self.times = [rounded]
            elif median < last:
                self.times = [median]
            return
        self.times = np.unique(np.asarray(times, dtype=float)).tolist()
        if not all(first <= time < last for time in self.times):
            raise ValueError(
                f"times must lie from the first event, at {first:g}, to before the longest follow-up, {last:g}, "
                f"in the same unit; got {times!r}."
            )

    def truth(self, y: Array) -> dict[str, Array]:
        return {"time": y["time"], "event": y["event"]}

    def caption(self, value: np.void) -> str:
        return f"{'event' if value['event'] else 'censored'} at time {value['time']:g}"

    def read_external(self, y: ArrayLike, ids: pd.Index) -> Array:
        y = read_survival(y)
        if not y["event"].any():
            raise ValueError("No patient of the cohort has had the event. Give 1 for an event, and 0 for censoring.")
        return y

    def check_splits(self, y: Array, splits: list[Split], patients: Array) -> None:
        if fewest_in_training(y["event"], splits, patients) < _FEWEST_EVENTS:
            raise ValueError(
                f"A fold leaves fewer than {_FEWEST_EVENTS} training patients with an event, too few to learn from. "
                "Each of the groups counts as one: to hold out whole sites, give cv as a list of splits instead."
            )
        if not any(_has_a_pair(y, split.test) for split in splits):
            raise ValueError(
                "No fold holds out a patient with an event together with one who was followed for longer, so there "
                "is no C. For a small cohort, use cv=5 with repeats=10."
            )

    def wrap(self, model: Estimator, inner_cv: Splitter) -> SurvivalModel:
        return SurvivalModel(model, inner_cv, times=self.times)

    def predict(self, fitted: SurvivalModel, X: TableLike) -> pd.DataFrame:
        table = fitted.predict_table(X).reset_index(drop=True).rename(columns={"risk": "prediction"})
        return table.assign(threshold=fitted.threshold_)

    def predict_from_number(self, values: Array, y: Array, design: Design) -> pd.DataFrame:
        c_index = concordance(survival_pairs(y), values, design).value
        return self.predict_from_scores(values if c_index >= 0.5 else -values)

    def fit_and_rank(self, model: Estimator, training: Training, X: TableLike, inner_cv: Splitter) -> pd.DataFrame:
        fitted = fit_by_patient(model, training.X, training.y, training.groups)
        return self.predict_from_scores(risk_scores(fitted, X))

    def typical(self, y: Array) -> float:
        """Events per unit of follow-up, in mean follow-ups of the cohort."""
        return float(y["event"].sum() * self.y["time"].mean() / max(y["time"].sum(), 1e-300))

    def headlines(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        return metric_table({self.headline: share_interval(_concordance(rows, design), design)})

    def measure(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        cases = risk_groups(rows.assign(patient=design.patients))
        groups = compare_groups(
            outcomes_of(cases), cases["is_high"].to_numpy(), cases["patient"].to_numpy(), design.variance_factor
        )
        estimates = self._measure_scores(rows, design)
        estimates["hazard_ratio"] = Estimate(groups.hazard_ratio, groups.low, groups.high)
        estimates["logrank_pvalue"] = Estimate(groups.pvalue)
        return metric_table(estimates)

    def _measure_scores(self, rows: pd.DataFrame, design: Design) -> dict[str, Estimate]:
        y = outcomes_of(rows)
        risks = rows["prediction"].to_numpy()
        estimates = {"c_index": share_interval(_concordance(rows, design), design)}
        for time in self.times:
            estimates[f"auc_{time:g}"] = share_interval(concordance(pairs_at(y, time), risks, design), design)
            losses = brier_losses(y, rows[event_free_column(time)].to_numpy(), time)
            # Where no one was followed that long, those who stayed event-free are missing from the mean.
            is_followed = (y["time"] > time).any()
            estimates[f"brier_{time:g}"] = mean_interval(losses, design) if is_followed else Estimate()
        return estimates

    def measure_folds(self, rows: pd.DataFrame) -> pd.DataFrame:
        values = {
            fold: metric_table(self._measure_scores(part, Design.of(len(part))))["value"]
            for fold, part in rows.groupby("fold")
        }
        return pd.DataFrame(values).T.rename_axis("fold")

    def compare(self, rows: pd.DataFrame, others: dict[Hashable, pd.DataFrame], design: Design) -> pd.DataFrame:
        own = _concordance(rows, design)
        comparisons = {}
        for name, other in others.items():
            theirs = _concordance(other, design)
            comparisons[name] = Comparison(share_interval(theirs, design), compare_shares(own, theirs, design))
        return comparison_table(self.headline, comparisons)

    def side_by_side(self, rows: pd.DataFrame, others: dict[Hashable, pd.DataFrame]) -> dict[str, Array]:
        columns = {"risk": rows["prediction"].to_numpy()}
        for column in ["predicted", "threshold", *map(event_free_column, self.times)]:
            columns[column] = rows[column].to_numpy()
        for name, other in others.items():
            columns[f"score_{name}"] = other["prediction"].to_numpy()
        return columns

    def describe(self) -> str:
        return f"{np.count_nonzero(self.y['event'])} with an event"


def _has_a_pair(y: Array, rows: Array) -> bool:
    """Whether any two of the rows can be ranked. Only the first events are tried, to keep the table of pairs small."""
    with_event = rows[y["event"][rows]]
    pairs = survival_pairs(y)
    return bool(pairs(with_event[:100], rows).any())


def outcomes_of(rows: pd.DataFrame) -> Array:
    """The ``y`` of some rows of the long table."""
    return join_survival(rows["time"].to_numpy(), rows["event"].to_numpy())


def risk_groups(rows: pd.DataFrame) -> pd.DataFrame:
    """Each case once. It ``is_high`` if its risk lay above its folds' cut-offs on average."""
    margins = (rows["prediction"] - rows["threshold"]).groupby(rows["row"]).mean()
    return rows.groupby("row").first().assign(is_high=margins > 0)


def _concordance(rows: pd.DataFrame, design: Design) -> Share:
    return concordance(survival_pairs(outcomes_of(rows)), rows["prediction"].to_numpy(), design)
