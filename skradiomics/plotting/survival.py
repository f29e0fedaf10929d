"""Plots of survival. ``y`` is what :func:`make_survival` gives."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.utils import check_consistent_length

from skradiomics._survival import read_survival
from skradiomics._typing import Array, ArrayLike
from skradiomics.metrics.design import Estimate
from skradiomics.metrics.survival import kaplan_meier
from skradiomics.plotting.axes import BLUE, plain, prepare
from skradiomics.plotting.predictions import draw_calibration, similar_predictions

_COLORS = ["#c1440e", BLUE, "#2a7f3f", "#7b4b9e", "#8c6d1f"]
_PATIENTS_PER_GROUP = 25


def plot_kaplan_meier(y: Array, groups: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Each group's Kaplan-Meier curve with its 95% band, ticks for censoring, and the numbers at risk below."""
    y = read_survival(y)
    groups = np.full(len(y), "All") if groups is None else np.asarray(groups)
    check_consistent_length(y, groups)
    longest = y["time"].max()
    ax = prepare(ax, xlabel="Time", ylabel="Share event-free", xlim=(0, 1.02 * longest), ylim=(0, 1.02))
    ax.locator_params(axis="x", nbins=6)
    ticks = [tick for tick in ax.get_xticks() if 0 <= tick <= longest]
    ax.set_xticks(ticks)

    _write_below(ax, "At risk", time=0, line=0, shift=-16, ha="right", weight="bold")
    start = pd.DataFrame(1.0, index=[0.0], columns=["event_free", "low", "high"])
    for number, name in enumerate(np.unique(groups)):
        own = y[groups == name]
        color = _COLORS[number % len(_COLORS)]
        curve = pd.concat([start, kaplan_meier(own)])
        ax.step(curve.index, curve["event_free"], where="post", color=color, label=plain(name))
        ax.fill_between(curve.index, curve["low"], curve["high"], step="post", color=color, alpha=0.15, linewidth=0)
        censored = own["time"][~own["event"]]
        steps = curve.index.searchsorted(censored, "right") - 1
        ax.plot(censored, curve["event_free"].iloc[steps], "|", color=color)
        _write_below(ax, plain(name), time=0, line=number + 1, shift=-16, ha="right", color=color)
        for tick in ticks:
            n_at_risk = np.count_nonzero(own["time"] >= tick)
            _write_below(ax, str(n_at_risk), time=tick, line=number + 1, ha="center", color=color)
    ax.legend(fontsize="small")
    return ax


def _write_below(ax: Axes, text: str, time: float, line: int, shift: int = 0, **style: Any) -> None:
    """Write on a line of the table under the time axis, ``shift`` points to the right."""
    offset = (shift, -44 - 13 * line)
    ax.annotate(
        text,
        xy=(time, 0),
        xycoords=ax.get_xaxis_transform(),
        xytext=offset,
        textcoords="offset points",
        fontsize="small",
        **style,
    )


def plot_survival_calibration(y: Array, event_free: ArrayLike, time: float, *, ax: Axes | None = None) -> Axes:
    """The Kaplan-Meier share that is event-free at ``time``, in groups of similar predicted probability."""
    y = read_survival(y)
    event_free = np.asarray(event_free, dtype=float)
    check_consistent_length(y, event_free)
    predicted = []
    observed = []
    for group in similar_predictions(event_free, len(y) // _PATIENTS_PER_GROUP):
        curve = kaplan_meier(y[group])
        # Nothing is known of a group whose last patient was censored earlier.
        if curve.index[-1] < time and curve["event_free"].iloc[-1] > 0:
            continue
        predicted.append(event_free[group].mean())
        if curve.index[0] <= time:
            latest = curve.loc[:time].iloc[-1]
            observed.append(Estimate(latest["event_free"], latest["low"], latest["high"]))
        else:
            observed.append(Estimate(1.0))
    return draw_calibration(ax, predicted, observed, xlabel=f"Predicted to be event-free at {time:g}")
