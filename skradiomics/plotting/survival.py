"""Plots of survival. ``y`` is what :func:`make_survival` gives."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from skradiomics._survival import read_survival
from skradiomics.metrics.survival import kaplan_meier
from skradiomics.plotting.axes import BLUE, plain, prepare
from skradiomics.plotting.predictions import draw_calibration, similar_predictions

_COLORS = ["#c1440e", BLUE, "#2a7f3f", "#7b4b9e", "#8c6d1f"]


def plot_kaplan_meier(y: Any, groups: Any = None, *, ax: Any = None) -> Any:
    """Each group's Kaplan-Meier curve with its 95% band, ticks for censoring, and the numbers at risk below."""
    y = read_survival(y)
    groups = np.full(len(y), "All") if groups is None else np.asarray(groups)
    check_consistent_length(y, groups)
    longest = y["time"].max()
    ax = prepare(ax, xlabel="Time", ylabel="Share event-free", xlim=(0, 1.02 * longest), ylim=(0, 1.02))
    ax.locator_params(axis="x", nbins=6)
    ticks = [tick for tick in ax.get_xticks() if 0 <= tick <= longest]
    ax.set_xticks(ticks)

    def write_below(text: str, time: float, line: int, shift: int = 0, **style: Any) -> None:
        offset = (shift, -44 - 13 * line)
        ax.annotate(text, (time, 0), offset, ax.get_xaxis_transform(), "offset points", fontsize="small", **style)

    write_below("At risk", 0, 0, -16, ha="right", weight="bold")
    for number, name in enumerate(np.unique(groups)):
        own, color = y[groups == name], _COLORS[number % len(_COLORS)]
        curve = pd.concat([pd.DataFrame(1.0, [0.0], ["event_free", "low", "high"]), kaplan_meier(own)])
        ax.step(curve.index, curve["event_free"], where="post", color=color, label=plain(name))
        ax.fill_between(curve.index, curve["low"], curve["high"], step="post", color=color, alpha=0.15, linewidth=0)
        censored = own["time"][~own["event"]]
        ax.plot(censored, curve["event_free"].iloc[curve.index.searchsorted(censored, "right") - 1], "|", color=color)
        write_below(plain(name), 0, number + 1, -16, ha="right", color=color)
        for tick in ticks:
            write_below(str(np.count_nonzero(own["time"] >= tick)), tick, number + 1, ha="center", color=color)
    ax.legend(fontsize="small")
    return ax


def plot_survival_calibration(y: Any, event_free: Any, time: float, *, ax: Any = None) -> Any:
    """The Kaplan-Meier share that is event-free at ``time``, in groups of similar predicted probability."""
    y, event_free = read_survival(y), np.asarray(event_free, dtype=float)
    check_consistent_length(y, event_free)
    predicted, observed = [], []
    for group in similar_predictions(event_free, len(y) // 25):
        curve = kaplan_meier(y[group])
        # Nothing is known of a group whose last patient was censored earlier.
        if curve.index[-1] >= time or curve["event_free"].iloc[-1] == 0:
            predicted.append(event_free[group].mean())
            observed.append(curve.loc[:time].to_numpy()[-1] if curve.index[0] <= time else [1, np.nan, np.nan])
    labels = {"xlabel": f"Predicted to be event-free at {time:g}", "ylabel": "Observed share"}
    return draw_calibration(ax, predicted, observed, labels)
