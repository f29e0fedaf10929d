"""What the report shows of classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skradiomics._typing import Array
from skradiomics.evaluation.outcome import Scored
from skradiomics.plotting.axes import as_data_url
from skradiomics.plotting.predictions import plot_calibration, plot_confusion_matrix, plot_decision_curve, plot_roc

_METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "f1": "F1 score",
    "mcc": "Matthews correlation",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
}


def count_classes(y: Array, external: list[Scored], volumes: Array | None) -> list[dict[str, Any]]:
    return [
        {
            "label": label,
            "count": np.count_nonzero(y == label),
            "share": np.mean(y == label),
            "external": (external[0].predictions["true"] == label).sum() if external else None,
            "volumes": None if volumes is None else np.percentile(volumes[y == label] / 1000, [50, 25, 75]),
        }
        for label in np.unique(y).tolist()
    ]


def show_cohort(cohort: Scored, positives: list[Any], column: Callable[[str, Any], str]) -> dict[str, Any]:
    rows = cohort.predictions
    # Of repeats that each hold out every row, the mean counts add up to the cohort.
    n_repeats = rows["repeat"].max()
    return {
        "title": cohort.title,
        "count": round(len(rows) / n_repeats),
        "outcomes": [_show_class(cohort, label, len(positives) > 1, column) for label in positives],
        "confusion": as_data_url(plot_confusion_matrix, rows["true"], rows["predicted"], repeats=n_repeats),
    }


def _show_class(cohort: Scored, label: Any, is_one_of_many: bool, column: Callable[[str, Any], str]) -> dict[str, Any]:
    cohort = cohort.of_class(label) if is_one_of_many else cohort
    rows, others = cohort.predictions, cohort.comparisons.index
    true, probabilities = rows["true"], rows[column("probability", label)]
    own_name = "This model" if "Model" in others else "Model"
    scores = {own_name: probabilities} | {name: rows[column(f"score_{name}", label)] for name in others}
    return {
        **cohort.shown(_METRICS),
        "label": label,
        "roc": as_data_url(plot_roc, true, scores, label, folds=cohort.design.folds),
        "calibration": as_data_url(plot_calibration, true, probabilities, label, patients=cohort.design.patients),
        "decision": as_data_url(plot_decision_curve, true, probabilities, label),
    }
