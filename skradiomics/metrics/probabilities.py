"""Measures of predicted probabilities."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

from skradiomics._typing import Array, ArrayLike
from skradiomics.metrics.design import Design
from skradiomics.metrics.inputs import read_probabilities

_LEAST_PROBABILITY = 1e-12
"""Keeps the log-odds of a certain prediction finite."""


def brier_score(y_true: ArrayLike, y_prob: ArrayLike, pos_label: Hashable | None = None) -> float:
    """The mean squared error of the probabilities of ``pos_label``, by default the class that sorts last."""
    positive, probabilities = read_probabilities(y_true, y_prob, pos_label)
    return float(brier_score_loss(positive, probabilities))


def calibration_slope(y_true: ArrayLike, y_prob: ArrayLike, pos_label: Hashable | None = None) -> float:
    """The slope of a logistic regression of the outcome on the predicted log-odds.

    1 is ideal, and less means overconfidence. It is NaN where the classes' probabilities do not
    overlap, since no slope fits best then.
    """
    positive, probabilities = read_probabilities(y_true, y_prob, pos_label)
    return slope_within_folds(positive, probabilities, Design.of(len(positive)))


def slope_within_folds(positive: Array, probabilities: Array, design: Design) -> float:
    """The calibration slope, without the differences between the folds' levels, which each model set on its own."""
    odds = logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    for rows in design.fold_rows():
        odds[rows] -= odds[rows].mean()
    if odds[positive].min() >= odds[~positive].max() or odds[positive].max() <= odds[~positive].min():
        return np.nan
    standardized = (odds - odds.mean()) / odds.std()
    regression = LogisticRegression(C=1e12, tol=1e-8).fit(standardized[:, None], positive)  # Without a penalty.
    return float(regression.coef_.item() / odds.std())


def net_benefit(
    y_true: ArrayLike, y_prob: ArrayLike, thresholds: float | ArrayLike | None = None, pos_label: Hashable | None = None
) -> pd.DataFrame:
    """The decision curve: true positives per patient, less false positives weighted by the threshold's odds.

    Parameters
    ----------
    y_true, y_prob : array-like of shape (n_patients,)
    thresholds : float or array-like, optional
        The risks at which one would treat, from 0 up to 1. By default 0.01 to 0.99.
    pos_label : optional
        By default the class that sorts last.

    Returns
    -------
    DataFrame
        Indexed by threshold, with the net benefit of the ``model``, of treating ``all`` and of treating ``none``.

    Examples
    --------
    >>> net_benefit([0, 0, 1, 1], [0.1, 0.6, 0.7, 0.9], 0.5).iloc[0].tolist()
    [0.25, 0.0, 0.0]
    """
    positive, probabilities = read_probabilities(y_true, y_prob, pos_label)
    risks = np.arange(1, 100) / 100 if thresholds is None else np.atleast_1d(thresholds).astype(float)
    if not ((risks >= 0) & (risks < 1)).all():
        raise ValueError("thresholds must be at least 0 and below 1.")
    # A row per threshold, and a column per patient.
    harms = (risks / (1 - risks))[:, None]
    gains = np.where(positive, 1, -harms)
    is_treated = probabilities >= risks[:, None]
    curves = {"model": (gains * is_treated).mean(axis=1), "all": gains.mean(axis=1), "none": 0.0}
    return pd.DataFrame(curves, index=pd.Index(risks, name="threshold"))
