"""The time to an event as the outcome."""

from typing import Any

import numpy as np
import pandas as pd

from skradiomics._survival import join_survival, read_survival
from skradiomics._typing import Array
from skradiomics.evaluation.outcome import Outcome, comparison_table, metric_table
from skradiomics.metrics.concordance import Share, compare_shares, concordance, share_interval, survival_pairs
from skradiomics.metrics.design import Design
from skradiomics.metrics.regression import mean_interval
from skradiomics.metrics.survival import brier_losses, compare_groups, pairs_at
from skradiomics.model_selection.folds import Split
from skradiomics.model_selection.searches import fit_by_patient
from skradiomics.model_selection.survival_model import SurvivalModel, event_free_column, risk_scores

_FEWEST_EVENTS = 3


class Survival(Outcome):
    name = "survival"
    headline = "c_index"

    def __init__(self, y: Any, times: Any) -> None:
        self.y = self.read_external(y, pd.Index([]))
        first, last = self.y["time"][self.y["event"]].min(), self.y["time"].max()
        if times is None:
            median = float(np.median(self.y["time"][self.y["event"]]))
            self.times = [time for time in (float(f"{median:.2g}"), median) if first <= time < last][:1]
            return
        self.times = np.unique(np.asarray(times, dtype=float)).tolist()
        if not all(first <= time < last for time in self.times):
            raise ValueError(
                f"times must lie from the first event, at {first:g}, to before the longest follow-up, {last:g}, "
                f"in the same unit; got {times!r}."
            )

    def truth(self, y: Array) -> dict[str, Array]:
        return {"time": y["time"], "event": y["event"]}

    def caption(self, value: Any) -> str:
        return f"{'event' if value['event'] else 'censored'} at time {value['time']:g}"

    def read_external(self, y: Any, ids: pd.Index) -> Array:
        y = read_survival(y)
        if not y["event"].any():
            raise ValueError("No patient of the cohort has had the event. Give 1 for an event, and 0 for censoring.")
        return y

    def check_splits(self, y: Array, splits: list[Split], patients: Array) -> None:
        if min(len(np.unique(patients[train][y["event"][train]])) for train, _ in splits) < _FEWEST_EVENTS:
            raise ValueError(
                f"A fold leaves fewer than {_FEWEST_EVENTS} training patients with an event, too few to learn from. "
                "Each of the groups counts as one: to hold out whole sites, give cv as a list of splits instead."
            )
        pairs = survival_pairs(y)
        if not any(pairs(test[y["event"][test]][:100], test).any() for _, test in splits):
            raise ValueError(
                "No fold holds out a patient with an event together with one who was followed for longer, so there "
                "is no C. For a small cohort, use cv=5 with repeats=10."
            )

    def wrap(self, model: Any, inner_cv: Any) -> SurvivalModel:
        return SurvivalModel(model, inner_cv, times=self.times)

    def predict(self, fitted: SurvivalModel, X: Any) -> pd.DataFrame:
        table = fitted.predict_table(X).reset_index(drop=True).rename(columns={"risk": "prediction"})
        return table.assign(threshold=fitted.threshold_)

    def predict_from_number(self, values: Array, y: Array, design: Design) -> pd.DataFrame:
        return self.predict_from_scores(
            values if concordance(survival_pairs(y), values, design).value >= 0.5 else -values
        )

    def fit_and_rank(self, model: Any, training: tuple[Any, Array, Any], X: Any, inner_cv: Any) -> pd.DataFrame:
        return self.predict_from_scores(risk_scores(fit_by_patient(model, *training), X))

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
        between_groups = {"hazard_ratio": groups[:3], "logrank_pvalue": (groups.pvalue, np.nan, np.nan)}
        return metric_table(self._measure_scores(rows, design) | between_groups)

    def _measure_scores(self, rows: pd.DataFrame, design: Design) -> dict[str, tuple[float, float, float]]:
        y, risks = outcomes_of(rows), rows["prediction"].to_numpy()
        found = {"c_index": share_interval(_concordance(rows, design), design)}
        for time in self.times:
            found[f"auc_{time:g}"] = share_interval(concordance(pairs_at(y, time), risks, design), design)
            brier = mean_interval(brier_losses(y, rows[event_free_column(time)].to_numpy(), time), design)
            # Where no one was followed that long, those who stayed event-free are missing from the mean.
            found[f"brier_{time:g}"] = brier if (y["time"] > time).any() else (np.nan, np.nan, np.nan)
        return found

    def measure_folds(self, rows: pd.DataFrame) -> pd.DataFrame:
        values = {
            fold: metric_table(self._measure_scores(part, Design.of(len(part))))["value"]
            for fold, part in rows.groupby("fold")
        }
        return pd.DataFrame(values).T.rename_axis("fold")

    def compare(self, rows: pd.DataFrame, others: dict[Any, pd.DataFrame], design: Design) -> pd.DataFrame:
        own = _concordance(rows, design)

        def judge(other: pd.DataFrame) -> Any:
            share = _concordance(other, design)
            return share_interval(share, design), compare_shares(own, share, design)

        return comparison_table(self.headline, others, judge)

    def side_by_side(self, rows: pd.DataFrame, others: dict[Any, pd.DataFrame]) -> dict[str, Array]:
        names = ["predicted", "threshold", *map(event_free_column, self.times)]
        columns = {"risk": rows["prediction"].to_numpy()} | {name: rows[name].to_numpy() for name in names}
        return columns | {f"score_{name}": other["prediction"].to_numpy() for name, other in others.items()}

    def describe(self) -> str:
        return f"{np.count_nonzero(self.y['event'])} with an event"


def outcomes_of(rows: pd.DataFrame) -> Array:
    return join_survival(rows["time"].to_numpy(), rows["event"].to_numpy())


def risk_groups(rows: pd.DataFrame) -> pd.DataFrame:
    """Each case once. It ``is_high`` if its risk lay above its folds' cut-offs on average."""
    margins = (rows["prediction"] - rows["threshold"]).groupby(rows["row"]).mean()
    return rows.groupby("row").first().assign(is_high=margins > 0)


def _concordance(rows: pd.DataFrame, design: Design) -> Share:
    return concordance(survival_pairs(outcomes_of(rows)), rows["prediction"].to_numpy(), design)
