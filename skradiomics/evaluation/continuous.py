"""A number as the outcome."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from skradiomics._typing import Array, ArrayLike, Estimator, Splitter, TableLike
from skradiomics.evaluation.outcome import Comparison, Outcome, Training, comparison_table, metric_table, name_of
from skradiomics.metrics.design import Design
from skradiomics.metrics.regression import compare_r2, mean_interval, r2_interval, spearman_interval
from skradiomics.model_selection.final import RegressionModel
from skradiomics.model_selection.folds import Split
from skradiomics.model_selection.searches import fit_by_patient


class Continuous(Outcome):
    headline = "r2"

    def __init__(self, y: ArrayLike, ids: pd.Index) -> None:
        self.name = name_of(y)
        self.y = self.read_external(y, ids)

    def caption(self, value: float) -> str:
        return f"{self.name} {value:.4g}"

    def read_external(self, y: ArrayLike, ids: pd.Index) -> Array:
        cells = column_or_1d(np.asarray(y, dtype=object), warn=True)
        values = pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(dtype=float)
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            raise ValueError(
                f"The outcome of patient {ids[row]} is {cells[row]!r}, and a regressor needs a number. "
                "Fill it in or drop the row; for classes, use a classifier."
            )
        if np.ptp(values) == 0:
            raise ValueError(f"Every patient's outcome is {values[0]:g}, so there is nothing to predict.")
        return values

    def check_splits(self, y: Array, splits: list[Split], patients: Array) -> None:
        """Any will do: predictions are in the outcome's unit, whichever fold made them."""

    def wrap(self, model: Estimator, inner_cv: Splitter) -> RegressionModel:
        return RegressionModel(model)

    def predict(self, fitted: RegressionModel, X: TableLike) -> pd.DataFrame:
        return self.predict_from_scores(fitted.predict(X))

    def predict_from_number(self, values: Array, y: Array, design: Design) -> pd.DataFrame:
        terms = np.column_stack([np.ones(len(values)), values])
        coefficients = np.linalg.lstsq(terms, y)[0]
        return self.predict_from_scores(terms @ coefficients)

    def fit_and_rank(self, model: Estimator, training: Training, X: TableLike, inner_cv: Splitter) -> pd.DataFrame:
        fitted = fit_by_patient(model, training.X, training.y, training.groups)
        return self.predict_from_scores(np.ravel(fitted.predict(X)))

    def typical(self, y: Array) -> float:
        return float(y.mean())

    def headlines(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        return metric_table({self.headline: r2_interval(_true(rows), _predicted(rows), design)})

    def headlines_within(self, rows: pd.DataFrame, design: Design, groups: Array) -> pd.DataFrame:
        # R² ranks no pairs, so each group's own level is taken out of both columns instead.
        values = rows[["true", "prediction"]].astype(float)
        return self.headlines(values - values.groupby(groups).transform("mean"), design)

    def measure(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        true = _true(rows)
        predicted = _predicted(rows)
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

    def compare(self, rows: pd.DataFrame, others: dict[Hashable, pd.DataFrame], design: Design) -> pd.DataFrame:
        true = _true(rows)
        own = _predicted(rows)
        comparisons = {}
        for name, other in others.items():
            theirs = _predicted(other)
            comparisons[name] = Comparison(r2_interval(true, theirs, design), compare_r2(true, own, theirs, design))
        return comparison_table(self.headline, comparisons)

    def side_by_side(self, rows: pd.DataFrame, others: dict[Hashable, pd.DataFrame]) -> dict[str, Array]:
        scores = {f"score_{name}": _predicted(other) for name, other in others.items()}
        return {"predicted": _predicted(rows), **scores}

    def describe(self) -> str:
        return f"{self.name} from {self.y.min():.4g} to {self.y.max():.4g}"


def _true(rows: pd.DataFrame) -> Array:
    return rows["true"].to_numpy(dtype=float)


def _predicted(rows: pd.DataFrame) -> Array:
    return rows["prediction"].to_numpy(dtype=float)
