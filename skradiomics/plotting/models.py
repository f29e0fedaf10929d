"""Plots of what fitted models have learned."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from skradiomics._typing import Array, Estimator
from skradiomics.fusion.heldout import omega_by_view
from skradiomics.model_selection.walk import final_input_names, last_estimator
from skradiomics.plotting.axes import BLUE, plain, prepare, wrapped


def _bars(ax: Axes, values: pd.Series) -> Axes:
    names = [wrapped(name, width=60, most_lines=1) for name in values.index]
    ax.barh(range(len(values)), values, color=BLUE, alpha=0.85, tick_label=names)
    ax.invert_yaxis()
    return ax


def plot_omega(model: object, *, ax: Axes | None = None) -> Axes:
    """The views' weights in a fitted fusion model or search; or in an ``Evaluation``, with a dot per fold."""
    folds = getattr(model, "omega", None)
    if not isinstance(folds, pd.DataFrame):
        folds = pd.DataFrame([omega_by_view(model)])
    if folds.empty:
        raise ValueError("plot_omega needs a fitted model that ends in a multi-kernel estimator, or its evaluation.")
    ax = _bars(prepare(ax, xlabel="Weight ω", xlim=(-0.02, 1.02)), folds.mean())
    if len(folds) > 1:
        # Each fold's dots lie a little apart, so that equal weights do not hide each other.
        heights = np.arange(folds.shape[1]) + np.linspace(-0.2, 0.2, len(folds))[:, None]
        ax.plot(folds.to_numpy().ravel(), heights.ravel(), "o", color="black", markersize=4, markerfacecolor="white")
    return ax


def plot_feature_importances(model: Estimator, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The largest importances, selection scores or linear coefficients of a fitted estimator or pipeline.

    Those of our LASSOs are per standard deviation. Other models' are as they are, so put a scaler before them.
    """
    last = last_estimator(model)
    if hasattr(last, "coef_"):
        slopes = np.atleast_2d(last.coef_) * getattr(last, "scale_", 1)
        largest_class = np.abs(slopes).argmax(axis=0)
        coefficients = _by_feature(model, slopes[largest_class, np.arange(slopes.shape[1])])
        largest = coefficients[coefficients != 0].sort_values(ascending=False, key=abs)
        return _bars(prepare(ax, xlabel="Coefficient"), largest[:top])
    for attribute in ("feature_importances_", "scores_"):
        if hasattr(last, attribute):
            importances = _by_feature(model, getattr(last, attribute))
            return _bars(prepare(ax, xlabel="Importance"), importances.nlargest(top))
    raise ValueError(f"{type(last).__name__} is not fitted, or weighs no single features. Use evaluate(explain=True).")


def _by_feature(model: Estimator, values: Array) -> pd.Series:
    """The values under the names of the features that reach the model's last estimator, or else under numbers."""
    numbered = [f"x{column}" for column in range(len(values))]
    names = final_input_names(model, numbered)
    return pd.Series(values, index=numbered if names is None else names)


def plot_training_curves(model: Estimator, *, ax: Axes | None = None) -> Axes:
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
