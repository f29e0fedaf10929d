"""Renders an evaluation as one self-contained page."""

import base64
import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skradiomics.errors import ScanError
from skradiomics.evaluation.methods import describe_model, describe_versions
from skradiomics.evaluation.model_plots import plot_omega
from skradiomics.evaluation.result_plots import plot_calibration, plot_confusion_matrix, plot_decision_curve, plot_roc
from skradiomics.evaluation.scan_plots import plot_scan
from skradiomics.scan.scan import Scan
from skradiomics.scan.table import scan_columns

if TYPE_CHECKING:
    from skradiomics.evaluation.result import Evaluation

_MAX_FEATURES = 500
_MAX_SCANS = 6
_SETTINGS = {
    "ibsi_id": "IBSI",
    "ratio": "Band-pass ratio",
    "spacing": "Voxels, mm",
    "method": "Method",
    "n_levels": "Levels",
}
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


def render(result: "Evaluation", title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skradiomics.evaluation", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["number"] = lambda value: "–" if pd.isna(value) else f"{value:z.2f}".replace("-", "−")
    cohorts = [_cohort(result, "Cross-validation", result.predictions, result.metrics, result.comparisons)]
    if result.test_predictions is not None:
        cohorts.append(
            _cohort(result, "External cohort", result.test_predictions, result.test_metrics, result.test_comparisons)
        )
    groups = result._cohort.groups
    return environment.get_template("report.html").render(
        title=title,
        outcome_name=result._cohort.outcome,
        cohorts=cohorts,
        n_rows=len(result._cohort.y),
        n_patients=None if groups is None else groups.nunique(),
        n_folds=len(result.omega),
        classes=_classes(result),
        is_binary=len(result.positives) == 1,
        thresholds=result.model.thresholds,
        omega=_picture(plot_omega, result, size=(6, 1 + 0.45 * result.omega.shape[1]))
        if result.omega.shape[1] > 1
        else None,
        features=_features(result.features),
        n_features=len(result.features),
        scans=_scans(result),
        model=describe_model(result.model.estimator),
        versions=describe_versions(),
    )


def _picture(plot: Callable[..., Any], *arguments: Any, size: tuple[float, float] = (4.8, 4), panels: int = 1) -> str:
    figure = Figure(figsize=size, layout="constrained")
    plot(*arguments, ax=figure.subplots(1, panels))
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def _classes(result: "Evaluation") -> list[dict[str, Any]]:
    rows = []
    for label in result.model.classes_.tolist():
        members = result._cohort.y == label
        external = None if result.test_predictions is None else (result.test_predictions["true"] == label).sum()
        volumes = None if result._volumes is None else np.percentile(result._volumes[members] / 1000, [50, 25, 75])
        rows.append(
            {"label": label, "count": members.sum(), "share": members.mean(), "external": external, "volumes": volumes}
        )
    return rows


def _cohort(
    result: "Evaluation", title: str, predictions: pd.DataFrame, metrics: Any, comparisons: Any
) -> dict[str, Any]:
    outcomes = []
    for label in result.positives:

        def of_class(table: pd.DataFrame, label: Any = label) -> pd.DataFrame:
            return table if len(result.positives) == 1 else table[table.index.get_level_values(0) == label].droplevel(0)

        outcome = predictions["true"], predictions[result._column("probability", label)], label
        others = of_class(comparisons)
        scores = {"Model": outcome[1]} | {
            name: predictions[result._column(f"score_{name}", label)] for name in others.index
        }
        by_fold = of_class(result.fold_metrics) if "fold" in predictions and len(result.omega) > 1 else pd.DataFrame()
        outcomes.append(
            {
                "label": label,
                "metrics": of_class(metrics)
                .assign(least=by_fold.min(), most=by_fold.max())
                .rename(_METRICS)
                .to_dict("index"),
                "has_folds": not by_fold.empty,
                "comparisons": others.to_dict("index"),
                "roc": _picture(plot_roc, outcome[0], scores, label),
                "calibration": _picture(plot_calibration, *outcome),
                "decision": _picture(plot_decision_curve, *outcome),
            }
        )
    confusion = _picture(plot_confusion_matrix, predictions["true"], predictions["predicted"])
    return {"title": title, "count": len(predictions), "outcomes": outcomes, "confusion": confusion}


def _features(features: pd.DataFrame) -> dict[str, Any]:
    def show(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    shown = features[:_MAX_FEATURES]
    names = shown.index.to_series().map(str)
    if "feature" in shown:  # The settings have columns of their own.
        views = names.str.extract(r"^(.*__)", expand=False).fillna("").str.replace("__", ": ")
        names = (views + shown["family"].str.upper() + " " + shown["feature"]).fillna(names.str.replace("__", ": "))
    settings = shown.drop(columns=["column", "family", "feature", "folds"], errors="ignore").dropna(axis=1, how="all")
    cells = settings.map(show, na_action="ignore").fillna("").to_numpy().tolist()
    return {
        "settings": [_SETTINGS.get(name, name) for name in settings],
        "rows": list(zip(names, shown["folds"], cells, strict=True)),
    }


def _scans(result: "Evaluation") -> list[dict[str, Any]]:
    """The first patient of each class."""
    X, y, ids = result._cohort.X, result._cohort.y, result._cohort.ids
    rows = np.unique(y, return_index=True)[1]
    pictures = []
    for row, column in [(row, column) for column in scan_columns(X) for row in rows][:_MAX_SCANS]:
        if isinstance(scan := X[column].iloc[row], Scan):
            try:
                picture = _picture(plot_scan, scan, size=(9, 3.3), panels=3)
            except ScanError:
                continue  # The model gets by without it, or labels it in a step of its own.
            pictures.append({"patient": ids[row], "column": column, "label": y[row], "picture": picture})
    return pictures
