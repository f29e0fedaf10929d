"""A number as the outcome."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from skradiomics._typing import Array
from skradiomics.evaluation.outcome import Outcome, comparison_table, metric_table
from skradiomics.metrics.design import Design
from skradiomics.metrics.regression import compare_r2, mean_interval, r2_interval, spearman_interval
from skradiomics.model_selection.final import RegressionModel
from skradiomics.model_selection.folds import Split
from skradiomics.model_selection.searches import fit_by_patient


class Continuous(Outcome):
    headline = "r2"

    def __init__(self, y: Any, ids: pd.Index) -> None:
        self.name = str(getattr(y, "name", None) or "outcome")
        self.y = self.read_external(y, ids)

    def caption(self, value: Any) -> str:
        return f"{self.name} {value:.4g}"

    def read_external(self, y: Any, ids: pd.Index) -> Array:
        cells = column_or_1d(np.asarray(y, dtype=object), warn=True)
        values = pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(dtype=float)
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            raise ValueError(
                f"The outcome of patient {ids[row]} is {cells[row]!r}, and a regressor needs a number. "
                "Fill it in or drop the row; for classes, use a classifier."
            )
        if not np.ptp(values):
            raise ValueError(f"Every patient's outcome is {values[0]:g}, so there is nothing to predict.")
        return values

    def check_splits(self, y: Array, splits: list[Split], patients: Array) -> None:
        """Any will do: predictions are in the outcome's unit, whichever fold made them."""

    def wrap(self, model: Any, inner_cv: Any) -> RegressionModel:
        return RegressionModel(model)

    def predict(self, fitted: RegressionModel, X: Any) -> pd.DataFrame:
        return self.predict_from_scores(fitted.predict(X))

    def predict_from_number(self, values: Array, y: Array, design: Design) -> pd.DataFrame:
        line = np.column_stack([np.ones(len(values)), values])
        return self.predict_from_scores(line @ np.linalg.lstsq(line, y)[0])

    def fit_and_rank(self, model: Any, training: tuple[Any, Array, Any], X: Any, inner_cv: Any) -> pd.DataFrame:
        return self.predict_from_scores(np.ravel(fit_by_patient(model, *training).predict(X)))

    def typical(self, y: Array) -> float:
        return float(y.mean())

    def headlines(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        return metric_table({self.headline: r2_interval(*_pairs(rows), design)})

    def headlines_within(self, rows: pd.DataFrame, design: Design, groups: Array) -> pd.DataFrame:
        values = rows[["true", "prediction"]].astype(float)
        return self.headlines(values - values.groupby(groups).transform("mean"), design)

    def measure(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        true, predicted = _pairs(rows)
        return metric_table(
            {
                "r2": r2_interval(true, predicted, design),
                "mae": mean_interval(np.abs(true - predicted), design),
                "spearman": spearman_interval(true, predicted, design),
            }
        )

    def measure_folds(self, rows: pd.DataFrame) -> pd.DataFrame:
        values = {fold: self.measure(part, Design.of(len(part)))["value"] for fold, part in rows.groupby("fold")}
        return pd.DataFrame(values).T.rename_axis("fold")

    def compare(self, rows: pd.DataFrame, others: dict[Any, pd.DataFrame], design: Design) -> pd.DataFrame:
        true, own = _pairs(rows)

        def judge(other: pd.DataFrame) -> Any:
            _, predicted = _pairs(other)
            return r2_interval(true, predicted, design), compare_r2(true, own, predicted, design)

        return comparison_table(self.headline, others, judge)

    def side_by_side(self, rows: pd.DataFrame, others: dict[Any, pd.DataFrame]) -> dict[str, Array]:
        return {"predicted": _pairs(rows)[1]} | {f"score_{name}": _pairs(other)[1] for name, other in others.items()}

    def describe(self) -> str:
        return f"{self.name} from {self.y.min():.4g} to {self.y.max():.4g}"


def _pairs(rows: pd.DataFrame) -> tuple[Array, Array]:
    return rows["true"].to_numpy(dtype=float), rows["prediction"].to_numpy(dtype=float)
