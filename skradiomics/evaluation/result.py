"""The tables of an evaluation."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.evaluation.calibrated import CalibratedModel
from skradiomics.evaluation.cohort import Cohort
from skradiomics.evaluation.comparison import auc_interval, delong_test
from skradiomics.evaluation.diagnostics import diagnostic_report
from skradiomics.evaluation.probabilities import brier_score, calibration_slope


class HeldOut(NamedTuple):
    """What one fitted model made of rows that it had not seen."""

    y: Array
    probabilities: pd.DataFrame
    predicted: pd.Series
    thresholds: dict[Any, float]
    baselines: dict[Any, Array]
    """Scores of each view alone and of volume, with a column per class."""


class Evaluation:
    """What :func:`evaluate` found.

    With more than two classes, each class stands against the rest: metric tables get the class as
    their first index level, and the names of per-class columns end in ``_<class>``.

    Attributes
    ----------
    predictions : DataFrame
        For each held-out row: ``fold``, ``true``, ``predicted``, the calibrated ``probability`` of
        the positive class, that fold's ``threshold``, and a ``score_<name>`` for each comparison.
    metrics : DataFrame
        :func:`metrics.diagnostic_report` of all held-out rows, then ``brier`` and ``calibration_slope``.
    fold_metrics : DataFrame
        The same values for each fold that holds both outcomes.
    comparisons : DataFrame
        The ``auc`` with its interval (``low``, ``high``) of each view alone and of tumour volume
        alone, the model's lead over it (``difference``), and DeLong's ``pvalue``.
    test_predictions, test_metrics, test_comparisons : DataFrame or None
        The same for the external cohort.
    omega : DataFrame
        ω by fold and view.
    features : DataFrame
        The features that reached the classifier, with their settings and the number of ``folds`` in which they did.
    model : CalibratedModel
        Fitted on all of X, for new patients.
    """

    def __init__(
        self,
        cohort: Cohort,
        folds: list[HeldOut],
        external: HeldOut | None,
        model: CalibratedModel,
        omegas: list[pd.Series],
        features: list[pd.DataFrame],
        log_volumes: Array | None,
    ) -> None:
        self._cohort, self.model, self.positives = cohort, model, cohort.positives
        self._volumes = None if log_volumes is None else np.exp(log_volumes)
        self._baselines = [name for name in folds[0].baselines if all(name in fold.baselines for fold in folds)]

        rows = np.concatenate([held_out for _, held_out in cohort.splits])
        tables = [self._tabulate(fold, self._baselines).assign(fold=number) for number, fold in enumerate(folds, 1)]
        self.predictions = pd.concat(tables).set_axis(cohort.ids[rows]).iloc[rows.argsort()]
        self.predictions.insert(0, "fold", self.predictions.pop("fold"))
        self.metrics = self._per_class(self._measure, self.predictions)
        self.comparisons = self._per_class(self._compare, self.predictions)
        self.fold_metrics = self._per_class(self._measure_folds, self.predictions)

        self.test_predictions = self.test_metrics = self.test_comparisons = None
        if external is not None:
            self.test_predictions = self._tabulate(external, list(external.baselines))
            self.test_metrics = self._per_class(self._measure, self.test_predictions)
            self.test_comparisons = self._per_class(self._compare, self.test_predictions)

        self.omega = pd.DataFrame(omegas, index=pd.RangeIndex(1, len(folds) + 1, name="fold"))
        used = pd.concat(features)
        counted = used.assign(folds=used.index.value_counts())[~used.index.duplicated()]
        self.features = counted.sort_values("folds", ascending=False, kind="stable")

    def to_html(self, path: str | os.PathLike[str], title: str = "Radiomics study") -> Path:
        """Write the report: one page that needs no other file and no network. Returns its path."""
        from skradiomics.evaluation.report import render

        path = Path(path).expanduser()
        path.write_text(render(self, title), encoding="utf-8")
        return path

    def _column(self, name: str, label: Any) -> str:
        """The column of ``predictions`` that holds ``name`` for one of ``positives``."""
        return name if len(self.positives) == 1 else f"{name}_{label}"

    def _tabulate(self, held_out: HeldOut, baselines: list[Any]) -> pd.DataFrame:
        columns = {"true": held_out.y, "predicted": held_out.predicted.to_numpy()}
        for label in self.positives:
            position = self.model.classes_.tolist().index(label)
            columns[self._column("probability", label)] = held_out.probabilities[label].to_numpy()
            columns[self._column("threshold", label)] = np.full(len(held_out.y), held_out.thresholds[label])
            columns |= {
                self._column(f"score_{name}", label): held_out.baselines[name][:, position] for name in baselines
            }
        return pd.DataFrame(columns, index=held_out.probabilities.index)

    def _per_class(self, measure: Any, predictions: pd.DataFrame) -> pd.DataFrame:
        tables = {label: measure(predictions, label) for label in self.positives}
        return pd.concat(tables, names=["class"]) if len(tables) > 1 else tables[self.positives[0]]

    def _measure(self, predictions: pd.DataFrame, label: Any) -> pd.DataFrame:
        outcome = predictions["true"], predictions[self._column("probability", label)]
        report = diagnostic_report(*outcome, predictions[self._column("threshold", label)], label)
        report.loc["brier", "value"] = brier_score(*outcome, label)
        report.loc["calibration_slope", "value"] = calibration_slope(*outcome, label)
        return report.rename_axis("metric")

    def _measure_folds(self, predictions: pd.DataFrame, label: Any) -> pd.DataFrame:
        folds = [(fold, rows) for fold, rows in predictions.groupby("fold") if (rows["true"] == label).nunique() == 2]
        return pd.DataFrame({fold: self._measure(rows, label)["value"] for fold, rows in folds}).T.rename_axis("fold")

    def _compare(self, predictions: pd.DataFrame, label: Any) -> pd.DataFrame:
        positive, own = (predictions["true"] == label).to_numpy(), predictions[self._column("probability", label)]
        rows = {}
        for name in self._baselines:
            if (scores := predictions.get(self._column(f"score_{name}", label))) is not None:
                test = delong_test(positive, own, scores)
                rows[name] = (*auc_interval(positive, scores.to_numpy()), test.difference, test.pvalue)
        columns = ["auc", "low", "high", "difference", "pvalue"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("alone")

    def __repr__(self) -> str:
        tables = [self.metrics, self.comparisons] + ([] if self.test_metrics is None else [self.test_metrics])
        titles = [f"Cross-validation of {len(self.predictions)} rows", "Comparisons", "External cohort"]
        titles[0] += f", positive class {self.positives[0]!r}" if len(self.positives) == 1 else ""
        parts = zip(titles, tables, strict=False)
        return "\n\n".join(f"{title}\n{t.to_string(float_format='%.2f', na_rep='')}" for title, t in parts if len(t))
