"""Plots of held-out predictions. ``pos_label`` is by default the class that sorts last."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix
from sklearn.utils.multiclass import unique_labels

from skradiomics.metrics.auc import auc_value, mean_roc_curve
from skradiomics.metrics.design import Design
from skradiomics.metrics.diagnostics import proportion_interval
from skradiomics.metrics.inputs import read_outcomes, read_probabilities
from skradiomics.metrics.probabilities import net_benefit
from skradiomics.plotting.axes import BLUE, GREY, plain, prepare

_UNIT = (-0.02, 1.02)


def plot_roc(y_true: Any, y_score: Any, pos_label: Any = None, *, folds: Any = None, ax: Any = None) -> Any:
    """The ROC curve of one score, or of a mapping from names to scores, of which the first stands out.

    For cross-validated scores give each row's fold, as in ``folds=result.predictions["fold"]``. The curve is
    then the mean of the folds' curves, and its area is the AUC that :func:`evaluate` reports.
    """
    ax = prepare(ax, xlabel="1 − specificity", ylabel="Sensitivity", xlim=_UNIT, ylim=_UNIT)
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    named = y_score if isinstance(y_score, Mapping | pd.DataFrame) else {"Model": y_score}
    for number, (name, scores) in enumerate(named.items()):
        outcomes = (*read_outcomes(y_true, scores, pos_label), Design.of(len(y_true), folds=folds))
        style = {"linewidth": 1.1, "color": f"C{number}"} if number else {"linewidth": 2.5, "color": BLUE, "zorder": 3}
        ax.plot(*mean_roc_curve(*outcomes), label=f"{plain(name)} ({auc_value(*outcomes):.2f})", **style)
    ax.legend(loc="lower right", title="AUC", fontsize="small", alignment="left")
    return ax


def plot_calibration(y_true: Any, y_prob: Any, pos_label: Any = None, *, patients: Any = None, ax: Any = None) -> Any:
    """The observed share of positives, with its exact 95% interval, in groups of similar predicted probability.

    Where a patient has several predictions, of lesions or from repeats, give each row's patient.
    """
    positive, probabilities = read_probabilities(y_true, y_prob, pos_label)
    design = Design.of(len(positive), patients)
    n_groups = int(np.clip((design.patients.max() + 1) // 12, 3, 10))
    ax = prepare(ax, xlabel="Predicted probability", ylabel="Observed share", xlim=_UNIT, ylim=_UNIT)
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    inner_edges = np.quantile(probabilities, np.linspace(0, 1, n_groups + 1)[1:-1])
    bins = inner_edges.searchsorted(probabilities)
    groups = [bins == number for number in np.unique(bins)]
    shares = [proportion_interval(design.by_patient(positive & group), design.by_patient(group)) for group in groups]
    observed, *intervals = np.transpose(shares)
    predicted = [probabilities[group].mean() for group in groups]
    ax.errorbar(
        predicted, observed, np.abs(np.array(intervals) - observed), fmt="o-", color=BLUE, elinewidth=1, capsize=3
    )
    ax.plot(probabilities, positive, "|", color=GREY, alpha=0.6)
    return ax


def plot_decision_curve(y_true: Any, y_prob: Any, pos_label: Any = None, *, ax: Any = None) -> Any:
    """The net benefit of acting on the model, beside treating all and treating none."""
    curves = net_benefit(y_true, y_prob, pos_label=pos_label)
    top = curves.to_numpy().max()
    ax = prepare(ax, xlabel="Threshold probability", ylabel="Net benefit", xlim=(0, 1), ylim=(-0.25 * top, 1.1 * top))
    ax.plot(curves["model"], color=BLUE, linewidth=2.5, label="Model")
    ax.plot(curves["all"], "--", color=GREY, label="Treat all")
    ax.plot(curves["none"], color="black", linewidth=1, label="Treat none")
    ax.legend(fontsize="small")
    return ax


def plot_confusion_matrix(y_true: Any, y_pred: Any, *, repeats: int = 1, ax: Any = None) -> Any:
    """The number of patients by true and predicted class; of several ``repeats``, their mean."""
    ax = prepare(ax)
    names = [plain(label) for label in unique_labels(y_true, y_pred)]
    counts = confusion_matrix(y_true, y_pred) / repeats
    shades, digits = {"vmin": 0, "vmax": 2 * counts.max()}, {"size": "x-large", "color": "black"}
    display = ConfusionMatrixDisplay(counts, display_labels=names)
    display.plot(
        cmap="Blues",
        values_format=".0f" if repeats == 1 else ".1f",
        ax=ax,
        colorbar=False,
        im_kw=shades,
        text_kw=digits,
    )
    ax.set(xlabel="Predicted", ylabel="True")
    return ax
