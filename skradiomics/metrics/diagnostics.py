"""The metrics of a diagnostic test, with their intervals."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.special import betaincinv
from sklearn.metrics import get_scorer, make_scorer, roc_curve

from skradiomics._typing import Array, ArrayLike
from skradiomics.metrics.auc import auc_interval, auc_value
from skradiomics.metrics.design import Design, Estimate
from skradiomics.metrics.inputs import read_outcomes

_N_RESAMPLES = 10_000
_PROPORTIONS = ("accuracy", "sensitivity", "specificity", "ppv", "npv")
_METRICS = (*_PROPORTIONS, "f1", "mcc")


def _confusion(positive: Array, called: Array) -> Array:
    """The numbers of true negatives, false positives, false negatives and true positives."""
    return np.bincount(2 * positive + called, minlength=4)


def _fraction(metric: str, counts: Array) -> tuple[Array, Array]:
    """A metric's numerator and denominator. The first axis of ``counts`` is that of :func:`_confusion`."""
    tn, fp, fn, tp = counts
    match metric:
        case "accuracy":
            return tp + tn, tp + tn + fp + fn
        case "sensitivity":
            return tp, tp + fn
        case "specificity":
            return tn, tn + fp
        case "ppv":
            return tp, tp + fp
        case "npv":
            return tn, tn + fn
        case "f1":
            return 2 * tp, 2 * tp + fp + fn
        case "mcc":  # In floats, since a product of four counts can overflow.
            return tp * tn - fp * fn, np.sqrt(1.0 * (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    raise KeyError(metric)


def _value(metric: str, counts: Array) -> Array:
    """A metric's value, which is 0 where its denominator is, as in scikit-learn."""
    numerator, denominator = _fraction(metric, counts)
    return numerator / np.where(denominator, denominator, np.inf)


def diagnostic_report(
    y_true: ArrayLike, y_score: ArrayLike, threshold: float | ArrayLike | None = None, pos_label: Hashable | None = None
) -> pd.DataFrame:
    """Measure a diagnostic test, with 95% confidence intervals.

    The AUC's interval is DeLong's, though never surer than a perfect split can be. Proportions have
    exact binomial intervals, and F1 and MCC those of 10,000 seeded bootstrap samples. All take the
    rows to be independent; :func:`evaluate` has intervals for cross-validation and for several rows
    per patient.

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
    called = scores >= np.asarray(threshold)
    return measure_test(positive, scores, called, Design.of(len(scores)))


def measure_test(positive: Array, scores: Array, called: Array, design: Design) -> pd.DataFrame:
    """The table of :func:`diagnostic_report`, for any design. ``called`` are the rows at or above their threshold."""
    cells = 2 * positive + called
    by_patient = np.array([design.by_patient(cells == cell) for cell in range(4)])
    resampled = _resample_patients(by_patient)
    rows = {"auc": auc_interval(positive, scores, design)}
    for metric in _METRICS:
        if metric in _PROPORTIONS:
            hits, totals = _fraction(metric, by_patient)
            rows[metric] = proportion_interval(hits, totals, design.variance_factor)
        else:
            value = float(_value(metric, by_patient.sum(axis=1)))
            percentiles = np.percentile(_value(metric, resampled), [2.5, 97.5])
            # The bootstrap takes patients to be independent, so its interval is stretched for the design.
            ends = value + (percentiles - value) * np.sqrt(design.variance_factor)
            least = -1 if metric == "mcc" else 0
            low, high = np.clip(ends, least, 1)
            rows[metric] = Estimate(value, low, high)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"], dtype=float)


def values_of_test(positive: Array, scores: Array, called: Array) -> dict[str, float]:
    """The same rows for one model's scores, without intervals."""
    counts = _confusion(positive, called)
    values = {"auc": auc_value(positive, scores, Design.of(len(scores)))}
    for metric in _METRICS:
        _, denominator = _fraction(metric, counts)
        is_defined = metric not in _PROPORTIONS or denominator > 0
        values[metric] = float(_value(metric, counts)) if is_defined else np.nan
    return values


def _resample_patients(by_patient: Array) -> Array:
    """The four counts in each bootstrap sample. Patients with equal counts are drawn as one kind."""
    kinds, sizes = np.unique(by_patient, axis=1, return_counts=True)
    draws = np.random.default_rng(0).multinomial(sizes.sum(), sizes[::-1] / sizes.sum(), _N_RESAMPLES)
    return kinds[:, ::-1] @ draws.T


def proportion_interval(hits: Array, totals: Array, variance_factor: float = 1) -> Estimate:
    """A proportion of patients' rows, with the exact binomial interval of as many independent rows as they are worth.

    That number comes from the variance between patients (Korn and Graubard 1998), up to one per patient.
    """
    if not totals.any():
        return Estimate()
    share = hits.sum() / totals.sum()
    variance = np.sum((hits - share * totals) ** 2) / totals.sum() ** 2
    n_by_variance = share * (1 - share) / variance if variance else np.inf
    n_effective = min(n_by_variance, np.count_nonzero(totals)) / variance_factor
    n_hits = share * n_effective
    n_misses = (1 - share) * n_effective
    # Clopper and Pearson's ends as quantiles of beta distributions, which need no whole numbers.
    low = betaincinv(n_hits, n_misses + 1, 0.025) if share > 0 else 0.0
    high = betaincinv(n_hits + 1, n_misses, 0.975) if share < 1 else 1.0
    return Estimate(float(share), float(low), float(high))


def youden_threshold(y_true: ArrayLike, y_score: ArrayLike, pos_label: Hashable | None = None) -> float:
    """The threshold with the highest sensitivity + specificity, halfway between two neighbouring scores.

    Of equally good ones it takes that with the most even sensitivity and specificity, then that in
    the widest gap, so that the same patients fall on each side whichever class is positive.

    Examples
    --------
    >>> youden_threshold([0, 0, 1, 1], [0.1, 0.2, 0.4, 0.9])
    0.30000000000000004
    """
    positive, scores = read_outcomes(y_true, y_score, pos_label)
    false_rate, true_rate, cuts = roc_curve(positive, scores, drop_intermediate=False)
    distinct = cuts[1:]  # In descending order. The curve's first point calls no one, and its last calls everyone.
    if len(distinct) == 1:
        return float(distinct[0])
    sensitivity = true_rate[1:-1]
    false_rate = false_rate[1:-1]

    youden = sensitivity - false_rate
    unevenness = np.abs(sensitivity + false_rate - 1)
    gap = -np.diff(distinct)
    # The last key sorts first. Rounding lets fractions tie that are equal but for their last bits.
    best = np.lexsort(np.round([-gap, unevenness, -youden], 12))[0]
    return float(distinct[best : best + 2].mean())


def _score(y_true: ArrayLike, y_pred: ArrayLike, metric: str) -> float:
    classes = np.union1d(y_true, y_pred)
    if len(classes) != 2:
        raise ValueError(f"The {metric} scorer needs two classes; got {classes.tolist()}.")
    positive = np.asarray(y_true) == classes[1]
    called = np.asarray(y_pred) == classes[1]
    return float(_value(metric, _confusion(positive, called)))


SCORERS = {"auc": get_scorer("roc_auc"), **{metric: make_scorer(_score, metric=metric) for metric in _METRICS}}
"""Each row of :func:`diagnostic_report` as a ``scoring=`` argument. The positive class is ``classes_[1]``."""
