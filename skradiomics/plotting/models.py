"""Plots of what fitted models have learned."""

from typing import Any

import numpy as np
import pandas as pd

from skradiomics.fusion.heldout import omega_by_view
from skradiomics.plotting.axes import BLUE, plain, prepare


def _bars(ax: Any, values: pd.Series) -> Any:
    ax.barh(range(len(values)), values, color=BLUE, alpha=0.85, tick_label=list(map(plain, values.index)))
    ax.invert_yaxis()
    return ax


def plot_omega(model: Any, *, ax: Any = None) -> Any:
    """The views' weights in a fitted fusion model or search; or in an ``Evaluation``, with a dot per fold."""
    folds = getattr(model, "omega", None)
    folds = folds if isinstance(folds, pd.DataFrame) else pd.DataFrame([omega_by_view(model)])
    if folds.empty:
        raise ValueError("plot_omega needs a fitted model that ends in MultiKernelSVC, or its evaluation.")
    ax = _bars(prepare(ax, xlabel="Weight ω", xlim=(-0.02, 1.02)), folds.mean())
    if len(folds) > 1:
        heights = np.arange(folds.shape[1]) + np.linspace(-0.2, 0.2, len(folds))[:, None]
        ax.plot(folds.to_numpy().ravel(), heights.ravel(), "o", color="black", markersize=4, markerfacecolor="white")
    return ax


def plot_feature_importances(model: Any, *, top: int = 20, ax: Any = None) -> Any:
    """The largest ``feature_importances_`` of a fitted estimator, or ``scores_`` of a selector."""
    values = model.feature_importances_ if hasattr(model, "feature_importances_") else model.scores_
    names = getattr(model, "feature_names_in_", [f"x{column}" for column in range(len(values))])
    return _bars(prepare(ax, xlabel="Importance"), pd.Series(values, names).nlargest(top))


def plot_training_curves(model: Any, *, ax: Any = None) -> Any:
    """The loss by epoch of each of a fitted estimator's networks; dashed on validation patients."""
    ax = prepare(ax, xlabel="Epoch", ylabel="Loss")
    n_networks = len(model.history_)
    names = getattr(model, "feature_names_in_", range(n_networks)) if n_networks > 1 else [""]
    for number, (name, history) in enumerate(zip(names, model.history_, strict=True)):
        for column, word, line in [("train_loss", "training", "o-"), ("valid_loss", "validation", "o--")]:
            if history[column].notna().any():
                ax.plot(history[column], line, color=f"C{number}", markersize=3, label=f"{plain(name)} {word}".strip())
    ax.locator_params(axis="x", integer=True)
    if ax.lines:
        ax.legend(fontsize="small")
    return ax
