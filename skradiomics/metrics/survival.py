"""Measures of predicted survival. ``y`` is from :func:`make_survival`, and a higher risk means an earlier event."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d

from skradiomics._survival import read_survival
from skradiomics._typing import Array, ArrayLike
from skradiomics.metrics.concordance import Pairs, concordance, survival_pairs
from skradiomics.metrics.design import Design


def _read(y: Array, values: ArrayLike) -> tuple[Array, Array]:
    y = read_survival(y)
    numbers = column_or_1d(values, dtype=np.float64)
    check_consistent_length(y, numbers)
    assert_all_finite(numbers, input_name="predictions")
    return y, numbers


def concordance_index(y: Array, risk: ArrayLike) -> float:
    """Harrell's C: of the pairs in which one patient is known to have had the event first, the share ranked so.

    Examples
    --------
    >>> from skradiomics import make_survival
    >>> concordance_index(make_survival([1, 2, 3], [1, 1, 0]), [9, 2, 5])
    0.6666666666666666
    """
    y, risk = _read(y, risk)
    return concordance(survival_pairs(y), risk, Design.of(len(y))).value


def survival_auc(y: Array, risk: ArrayLike, time: float) -> float:
    """The AUC for an event by ``time`` against none, with the inverse weights of censoring (Uno et al. 2007)."""
    y, risk = _read(y, risk)
    return concordance(pairs_at(y, time), risk, Design.of(len(y))).value


def survival_brier_score(y: Array, event_free: ArrayLike, time: float) -> float:
    """The mean squared error of the chances of being event-free at ``time``, weighted likewise (Graf et al. 1999)."""
    y, event_free = _read(y, event_free)
    return float(brier_losses(y, event_free, time).mean())


def censoring_weights(y: Array, time: float) -> Array:
    """For a patient whose state at ``time`` is known, 1 over the chance of staying uncensored that long; else 0."""
    times, position = np.unique(y["time"], return_inverse=True)
    n_censored = np.bincount(position, weights=~y["event"])
    n_events = np.bincount(position, weights=y["event"])
    n_followed = np.bincount(position)[::-1].cumsum()[::-1]
    # Of an event and a censoring at one time, the event comes first.
    n_at_risk = n_followed - n_events
    # The Kaplan-Meier curve with censoring as the event.
    uncensored = np.append(1, np.cumprod(1 - n_censored / np.maximum(n_at_risk, 1)))
    chances = uncensored[times.searchsorted(np.minimum(y["time"], time), "right")]
    is_known = (y["event"] | (y["time"] > time)) & (chances > 0)
    return is_known / np.where(is_known, chances, 1)


def pairs_at(y: Array, time: float) -> Pairs:
    """Each patient with an event by ``time`` should score higher than each who was followed beyond it."""
    is_later = y["time"] > time
    case_weights = censoring_weights(y, time) * ~is_later
    return lambda rows, others: case_weights[rows, None] * is_later[others]


def brier_losses(y: Array, event_free: Array, time: float) -> Array:
    """Each row's weighted squared error, whose mean is the Brier score."""
    return censoring_weights(y, time) * ((y["time"] > time) - event_free) ** 2


def _censored(y: Array) -> stats.CensoredData:
    return stats.CensoredData.right_censored(y["time"], ~y["event"])


def kaplan_meier(y: Array) -> pd.DataFrame:
    """The share that is ``event_free`` from each time on, with Greenwood's log-log interval, ``low`` to ``high``."""
    curve = stats.ecdf(_censored(y)).sf
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # At 0 and at 1 there is no interval.
        interval = curve.confidence_interval(method="log-log")
    columns = {
        "event_free": curve.probabilities,
        "low": interval.low.probabilities,
        "high": interval.high.probabilities,
    }
    return pd.DataFrame(columns, pd.Index(curve.quantiles, name="time"))


class GroupComparison(NamedTuple):
    """The hazard ratio with its 95% interval, and the log-rank test's p-value."""

    hazard_ratio: float
    low: float
    high: float
    pvalue: float


def compare_risk_groups(y: Array, is_high_risk: ArrayLike) -> GroupComparison:
    """The hazard ratio of the high-risk group with its 95% interval, and the log-rank test's p-value.

    The cut-off must not have been chosen on these patients. Without events in both groups the ratio is NaN.
    """
    y, groups = _read(y, is_high_risk)
    return compare_groups(y, groups > 0, np.arange(len(y)), variance_factor=1)


def compare_groups(y: Array, is_high: Array, patients: Array, variance_factor: float) -> GroupComparison:
    """What :func:`compare_risk_groups` gives, for several rows per patient and for cross-validation."""
    from statsmodels.duration.hazard_regression import PHReg

    if is_high.all() or not is_high.any() or not y["event"].any():
        return GroupComparison(np.nan, np.nan, np.nan, np.nan)
    n_patients = len(np.unique(patients))
    if _each_group_has_an_event_in_time(y, is_high):
        regression = PHReg(y["time"], is_high[:, None].astype(float), y["event"].astype(int), ties="efron")
        fit = regression.fit()
        error = fit.bse[0]
        if n_patients < len(y):  # A patient's lesions are not independent.
            clustered_error = regression.fit(groups=patients).bse[0]
            variance_factor *= max(1, (clustered_error / error) ** 2)
        reach = stats.norm.ppf(0.975) * error * np.sqrt(variance_factor)
        ratio, low, high = np.exp(fit.params[0] + np.array([0, -reach, reach])).tolist()
    else:
        ratio = low = high = np.nan
        variance_factor *= len(y) / n_patients
    with np.errstate(invalid="ignore", divide="ignore"):
        statistic = stats.logrank(_censored(y[is_high]), _censored(y[~is_high])).statistic
    pvalue = float(2 * stats.norm.sf(abs(statistic) / np.sqrt(variance_factor)))
    return GroupComparison(ratio, low, high, pvalue)


def _each_group_has_an_event_in_time(y: Array, is_high: Array) -> bool:
    """Whether each has one while the other still has patients at risk. Otherwise the ratio is 0 or infinite."""
    for is_own in (is_high, ~is_high):
        event_times = y["time"][is_own & y["event"]]
        last_of_others = y["time"][~is_own].max()
        if not (event_times <= last_of_others).any():
            return False
    return True
