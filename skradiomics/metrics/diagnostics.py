"""The metrics of a diagnostic test, with their intervals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv
from sklearn.metrics import get_scorer, make_scorer, roc_curve

from skradiomics._typing import Array
from skradiomics.metrics.auc import auc_interval, auc_value
from skradiomics.metrics.design import Design
from skradiomics.metrics.inputs import read_outcomes

_N_RESAMPLES = 10_000
_FRACTIONS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "accuracy": lambda tn, fp, fn, tp: (tp + tn, tp + tn + fp + fn),
    "sensitivity": lambda tn, fp, fn, tp: (tp, tp + fn),
    "specificity": lambda tn, fp, fn, tp: (tn, tn + fp),
    "ppv": lambda tn, fp, fn, tp: (tp, tp + fp),
    "npv": lambda tn, fp, fn, tp: (tn, tn + fn),
    "f1": lambda tn, fp, fn, tp: (2 * tp, 2 * tp + fp + fn),
    "mcc": lambda tn, fp, fn, tp: (tp * tn - fp * fn, np.sqrt(1.0 * (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
}
_NOT_PROPORTIONS = ("f1", "mcc")


def _confusion(positive: Array, predicted: Array) -> Array:
    return np.bincount(2 * positive + predicted, minlength=4)


def _value(metric: str, counts: Array) -> Array:
    """0 where the denominator is, as in scikit-learn."""
    numerator, denominator = _FRACTIONS[metric](*counts)
    return numerator / np.where(denominator, denominator, np.inf)


def diagnostic_report(y_true: Any, y_score: Any, threshold: Any = None, pos_label: Any = None) -> pd.DataFrame:
    """Measure a diagnostic test, with 95% confidence intervals.

    The AUC's interval is DeLong's, though never surer than a perfect split can be. Proportions have
    exact binomial intervals, and F1 and MCC those of 10,000 seeded bootstrap samples. All take the
    rows to be independent;
    :func:`evaluate` has intervals for cross-validation and for several rows per patient.

    Parameters
    ----------
    y_true : array-like of shape (n_patients,)
    y_score : array-like of shape (n_patients,)
        Higher for the positive class.
    threshold : float or array-like of shape (n_patients,), optional
        Scores at or above it are called positive. By default 0.5 if all scores lie from 0 to 1, and
        else 0. Do not choose it on the same patients.
    pos_label : optional
        By default the class that sorts last. With more than two classes, it stands against the rest.

    Returns
    -------
    DataFrame
        Rows ``auc``, ``accuracy``, ``sensitivity``, ``specificity``, ``ppv``, ``npv``, ``f1`` and
        ``mcc``; columns ``value``, ``low`` and ``high``. A proportion of no patients is NaN.

    Examples
    --------
    >>> y_true, y_score = [1] * 21 + [0] * 26, [1] * 18 + [0] * 27 + [1] * 2
    >>> diagnostic_report(y_true, y_score).loc["sensitivity"].round(2).tolist()
    [0.86, 0.64, 0.97]
    """
    positive, scores = read_outcomes(y_true, y_score, pos_label)
    if threshold is None:
        threshold = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0
    if np.isnan(threshold).any() or np.shape(threshold) not in ((), scores.shape):
        raise ValueError("threshold must be one number, or one for each patient.")
    return measure_test(positive, scores, scores >= np.asarray(threshold), Design.of(len(scores)))


def measure_test(positive: Array, scores: Array, called: Array, design: Design) -> pd.DataFrame:
    """The table of :func:`diagnostic_report`, for any design. ``called`` are the rows at or above their threshold."""
    cells = 2 * positive + called
    by_patient = np.array([design.by_patient(cells == cell) for cell in range(4)])
    resampled = _resample_patients(by_patient)
    rows: dict[str, Any] = {"auc": auc_interval(positive, scores, design)}
    for metric, fraction in _FRACTIONS.items():
        if metric in _NOT_PROPORTIONS:
            value = _value(metric, by_patient.sum(axis=1))
            reach = (np.percentile(_value(metric, resampled), [2.5, 97.5]) - value) * np.sqrt(design.variance_factor)
            rows[metric] = (value, *np.clip(value + reach, -1 if metric == "mcc" else 0, 1))
        else:
            rows[metric] = proportion_interval(*fraction(*by_patient), design.variance_factor)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"], dtype=float)


def values_of_test(positive: Array, scores: Array, called: Array) -> dict[str, float]:
    """The same rows for one model's scores, without intervals."""
    counts = _confusion(positive, called)
    values = {"auc": auc_value(positive, scores, Design.of(len(scores)))}
    for metric, fraction in _FRACTIONS.items():
        is_defined = metric in _NOT_PROPORTIONS or fraction(*counts)[1]
        values[metric] = float(_value(metric, counts)) if is_defined else np.nan
    return values


def _resample_patients(by_patient: Array) -> Array:
    """The four counts in each bootstrap sample. Patients with equal counts are drawn as one kind."""
    kinds, sizes = np.unique(by_patient, axis=1, return_counts=True)
    draws = np.random.default_rng(0).multinomial(sizes.sum(), sizes[::-1] / sizes.sum(), _N_RESAMPLES)
    return kinds[:, ::-1] @ draws.T


def proportion_interval(hits: Array, totals: Array, variance_factor: float = 1) -> tuple[float, float, float]:
    """A proportion of patients' rows, with the exact binomial interval of as many independent rows as they are worth.

    That number comes from the variance between patients (Korn and Graubard 1998), up to one per patient.
    """
    if not totals.any():
        return np.nan, np.nan, np.nan
    share = hits.sum() / totals.sum()
    variance = np.sum((hits - share * totals) ** 2) / totals.sum() ** 2
    worth = min(share * (1 - share) / variance if variance else np.inf, np.count_nonzero(totals)) / variance_factor
    low = betaincinv(share * worth, (1 - share) * worth + 1, 0.025) if share > 0 else 0.0
    high = betaincinv(share * worth + 1, (1 - share) * worth, 0.975) if share < 1 else 1.0
    return float(share), float(low), float(high)


def youden_threshold(y_true: Any, y_score: Any, pos_label: Any = None) -> float:
    """The threshold with the highest sensitivity + specificity, halfway between two neighbouring scores.

    Of equally good ones it takes that with the most even sensitivity and specificity, then that in
    the widest gap, so that the same patients fall on each side whichever class is positive.

    Examples
    --------
    >>> youden_threshold([0, 0, 1, 1], [0.1, 0.2, 0.4, 0.9])
    0.30000000000000004
    """
    false_rate, true_rate, scores = roc_curve(*read_outcomes(y_true, y_score, pos_label), drop_intermediate=False)
    best = 1
    if len(scores) > 2:
        merits = np.diff(scores[1:]), np.abs(true_rate + false_rate - 1)[1:-1], (false_rate - true_rate)[1:-1]
        best += int(np.lexsort(np.round(merits, 12))[0])
    return float(scores[best : best + 2].mean())


def _score(y_true: Any, y_pred: Any, metric: str) -> float:
    classes = np.union1d(y_true, y_pred)
    if len(classes) != 2:
        raise ValueError(f"The {metric} scorer needs two classes; got {classes.tolist()}.")
    return float(_value(metric, _confusion(np.asarray(y_true) == classes[1], np.asarray(y_pred) == classes[1])))


SCORERS = {"auc": get_scorer("roc_auc"), **{metric: make_scorer(_score, metric=metric) for metric in _FRACTIONS}}
"""Each row of :func:`diagnostic_report` as a ``scoring=`` argument. The positive class is ``classes_[1]``."""
