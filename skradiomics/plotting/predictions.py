"""Plots of held-out predictions. ``pos_label`` is by default the class that sorts last."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix
from sklearn.utils.multiclass import unique_labels

from skradiomics._typing import Array, ArrayLike
from skradiomics.metrics.auc import auc_value, mean_roc_curve
from skradiomics.metrics.design import Design, Estimate
from skradiomics.metrics.diagnostics import proportion_interval
from skradiomics.metrics.inputs import read_outcomes, read_probabilities
from skradiomics.metrics.probabilities import net_benefit
from skradiomics.plotting.axes import BLUE, GRAY, prepare, wrapped

_UNIT = (-0.02, 1.02)
_PATIENTS_PER_GROUP = 12


def plot_roc(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike] | pd.DataFrame,
    pos_label: Hashable | None = None,
    *,
    folds: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve of one score, or of a mapping from names to scores, of which the first stands out.

    For cross-validated scores give each row's fold, as in ``folds=result.predictions["fold"]``. The curve is
    then the mean of the folds' curves, and its area is the AUC that :func:`evaluate` reports.
    """
    ax = prepare(ax, xlabel="1 − specificity", ylabel="Sensitivity", xlim=_UNIT, ylim=_UNIT)
    ax.plot([0, 1], [0, 1], ":", color=GRAY, linewidth=1)
    named = y_score if isinstance(y_score, Mapping | pd.DataFrame) else {"Model": y_score}
    for number, (name, scores) in enumerate(named.items()):
        positive, values = read_outcomes(y_true, scores, pos_label)
        design = Design.of(len(positive), folds=folds)
        false_rate, true_rate = mean_roc_curve(positive, values, design)
        label = f"{wrapped(name, width=34, most_lines=1)} ({auc_value(positive, values, design):.2f})"
        if number == 0:
            ax.plot(false_rate, true_rate, label=label, linewidth=2.5, color=BLUE, zorder=3)
        else:
            ax.plot(false_rate, true_rate, label=label, linewidth=1.1, color=f"C{number}")
    ax.legend(loc="lower right", title="AUC", fontsize="x-small" if len(named) > 4 else "small", alignment="left")
    return ax


def plot_calibration(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    pos_label: Hashable | None = None,
    *,
    patients: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The observed share of positives, with its exact 95% interval, in groups of similar predicted probability.

    Where a patient has several predictions, of lesions or from repeats, give each row's patient.
    """
    positive, probabilities = read_probabilities(y_true, y_prob, pos_label)
    design = Design.of(len(positive), patients)
    n_patients = design.patients.max() + 1
    groups = similar_predictions(probabilities, n_patients // _PATIENTS_PER_GROUP)
    shares = [proportion_interval(design.by_patient(positive & group), design.by_patient(group)) for group in groups]
    predicted = [probabilities[group].mean() for group in groups]
    ax = draw_calibration(ax, predicted, shares, xlabel="Predicted probability")
    ax.plot(probabilities, positive, "|", color=GRAY, alpha=0.6)
    return ax


def similar_predictions(probabilities: Array, n_groups: int) -> list[Array]:
    """Masks of groups of equal size, three to ten of them."""
    n_groups = int(np.clip(n_groups, 3, 10))
    inner_edges = np.quantile(probabilities, np.linspace(0, 1, n_groups + 1)[1:-1])
    bins = inner_edges.searchsorted(probabilities)
    return [bins == number for number in np.unique(bins)]


def draw_calibration(ax: Axes | None, predicted: list[float], shares: list[Estimate], xlabel: str) -> Axes:
    """Draw each group's observed share, with its interval, against its mean prediction."""
    ax = prepare(ax, xlim=_UNIT, ylim=_UNIT, xlabel=xlabel, ylabel="Observed share")
    ax.plot([0, 1], [0, 1], ":", color=GRAY, linewidth=1)
    observed = [share.value for share in shares]
    below = [abs(share.value - share.low) for share in shares]
    above = [abs(share.high - share.value) for share in shares]
    ax.errorbar(predicted, observed, yerr=[below, above], fmt="o-", color=BLUE, elinewidth=1, capsize=3)
    return ax


def plot_predicted(y_true: ArrayLike, y_pred: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Predicted against observed numbers, on equal scales."""
    ax = prepare(ax, xlabel="Observed", ylabel="Predicted")
    ends = [min(np.min(y_true), np.min(y_pred)), max(np.max(y_true), np.max(y_pred))]
    ax.plot(ends, ends, ":", color=GRAY, linewidth=1)
    ax.plot(y_true, y_pred, "o", color=BLUE, alpha=0.6, markersize=4)
    return ax


def plot_decision_curve(
    y_true: ArrayLike, y_prob: ArrayLike, pos_label: Hashable | None = None, *, ax: Axes | None = None
) -> Axes:
    """The net benefit of acting on the model, beside treating all and treating none."""
    curves = net_benefit(y_true, y_prob, pos_label=pos_label)
    top = curves.to_numpy().max()
    ax = prepare(ax, xlabel="Threshold probability", ylabel="Net benefit", xlim=(0, 1), ylim=(-0.25 * top, 1.1 * top))
    ax.plot(curves["model"], color=BLUE, linewidth=2.5, label="Model")
    ax.plot(curves["all"], "--", color=GRAY, label="Treat all")
    ax.plot(curves["none"], color="black", linewidth=1, label="Treat none")
    ax.legend(fontsize="small")
    return ax


def plot_confusion_matrix(y_true: ArrayLike, y_pred: ArrayLike, *, repeats: int = 1, ax: Axes | None = None) -> Axes:
    """The number of patients by true and predicted class; of several ``repeats``, their mean."""
    ax = prepare(ax)
    names = [wrapped(label, width=14, most_lines=3) for label in unique_labels(y_true, y_pred)]
    counts = confusion_matrix(y_true, y_pred) / repeats
    display = ConfusionMatrixDisplay(counts, display_labels=names)
    display.plot(
        cmap="Blues",
        values_format=".0f" if repeats == 1 else ".1f",
        ax=ax,
        colorbar=False,
        im_kw={"vmin": 0, "vmax": 2 * counts.max()},  # The light half of the colours, so that black digits show.
        text_kw={"size": "x-large", "color": "black"},
    )
    ax.set(xlabel="Predicted", ylabel="True")
    return ax
