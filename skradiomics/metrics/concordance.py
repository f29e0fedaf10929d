"""Harrell's C and the AUC at a time: shares of rightly ranked pairs, with patients as the unit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from skradiomics._typing import Array
from skradiomics.metrics.design import Design, Estimate, PairedTest, paired_test

Pairs = Callable[[Array, Array], Array]
"""For some rows and their fold's rows: the weight of each pair in which the first should score higher."""
_TIED = 1e-8
"""Scores that differ by no more are tied, as in scikit-survival."""
_ROWS_AT_ONCE = 512


class Share(NamedTuple):
    """A share of rightly ranked pairs."""

    value: float
    errors: Array
    """What each patient adds to its error."""
    n_leading: int
    """The number of patients who should score higher in some pair: those with an event."""


def survival_pairs(y: Array) -> Pairs:
    """An event comes before every later time, and before a censoring at the same time."""
    time = y["time"]
    event = y["event"]

    def pairs(rows: Array, others: Array) -> Array:
        gaps = time[others] - time[rows, None]
        is_outlived = (gaps > 0) | ((gaps == 0) & ~event[others])
        return event[rows, None] & is_outlived

    return pairs


def value_pairs(values: Array) -> Pairs:
    """A larger value should score higher than every smaller one."""
    return lambda rows, others: values[rows, None] > values[others]


def concordance(pairs: Pairs, scores: Array, design: Design) -> Share:
    """The share of rightly ranked pairs within folds; NaN if there are none."""
    # For each row: the weight of its rightly ranked pairs, of all its pairs, and of those that it leads.
    right = np.zeros(len(scores))
    total = np.zeros(len(scores))
    leading = np.zeros(len(scores))
    for fold in design.fold_rows():
        for rows in np.array_split(fold, 1 + len(fold) // _ROWS_AT_ONCE):
            weights = pairs(rows, fold)
            gaps = scores[rows, None] - scores[fold]
            credit = weights * np.where(np.abs(gaps) <= _TIED, 0.5, gaps > 0)
            right[rows] += credit.sum(axis=1)
            right[fold] += credit.sum(axis=0)
            total[rows] += weights.sum(axis=1)
            total[fold] += weights.sum(axis=0)
            leading[rows] = weights.sum(axis=1)

    n_pairs = leading.sum()
    if n_pairs == 0:
        n_pairs = np.nan
    value = right.sum() / 2 / n_pairs  # Each pair was credited to both of its rows.
    errors = design.by_patient(right - value * total) / n_pairs
    return Share(float(value), errors, n_leading=int(np.count_nonzero(design.by_patient(leading))))


def compare_shares(first: Share, second: Share, design: Design) -> PairedTest:
    """Test whether two scores of the same rows rank as well."""
    variance = design.variance_of(first.errors - second.errors)
    return paired_test(first.value - second.value, variance, degrees_of_freedom=first.n_leading - 1)


def share_interval(share: Share, design: Design) -> Estimate:
    """The share, with Wilson's interval for as many independent pairs as would have its variance."""
    value = share.value
    if share.n_leading < 2:
        return Estimate(value)
    variance = design.variance_of(share.errors)
    has_variance = variance > 1e-15  # A perfect ranking shows none.
    n_effective = value * (1 - value) / variance if has_variance else share.n_leading / design.variance_factor
    pull = stats.t.ppf(0.975, share.n_leading - 1) ** 2 / n_effective  # Wilson's z² / n.
    center = value + pull / 2
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low = np.clip((center - reach) / (1 + pull), 0, 1)
    high = np.clip((center + reach) / (1 + pull), 0, 1)
    return Estimate(value, float(low), float(high))
