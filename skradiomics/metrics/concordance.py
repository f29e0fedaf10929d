"""Harrell's C and the AUC at a time: shares of rightly ranked pairs, with patients as the unit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from skradiomics._typing import Array
from skradiomics.metrics.design import Design, PairedTest, paired_test

Pairs = Callable[[Array, Array], Array]
"""For some rows and their fold's rows: the weight of each pair in which the first should score higher."""
_TIED = 1e-8
"""Scores that differ by no more are tied, as in scikit-survival."""
_ROWS_AT_ONCE = 512


class Share(NamedTuple):
    value: float
    errors: Array
    """What each patient adds to its error."""
    n_leading: int
    """The number of patients who should score higher in some pair: those with an event."""


def survival_pairs(y: Array) -> Pairs:
    """An event comes before every later time, and before a censoring at the same time."""
    time, event = y["time"], y["event"]

    def pairs(rows: Array, others: Array) -> Array:
        gaps = time[others] - time[rows, None]
        return event[rows, None] & ((gaps > 0) | ((gaps == 0) & ~event[others]))

    return pairs


def value_pairs(values: Array) -> Pairs:
    return lambda rows, others: values[rows, None] > values[others]


def count_pairs(pairs: Pairs, scores: Array, design: Design) -> tuple[Array, Array, Array]:
    """For each row: the weight of its rightly ranked pairs, of all its pairs, and of those that it leads."""
    right, total, leading = np.zeros((3, len(scores)))
    for fold in design.fold_rows():
        for rows in np.array_split(fold, 1 + len(fold) // _ROWS_AT_ONCE):
            weights, gaps = pairs(rows, fold), scores[rows, None] - scores[fold]
            credit = weights * np.where(np.abs(gaps) <= _TIED, 0.5, gaps > 0)
            for sums, matrix in [(right, credit), (total, weights)]:
                sums[rows] += matrix.sum(axis=1)
                sums[fold] += matrix.sum(axis=0)
            leading[rows] = weights.sum(axis=1)
    return right, total, leading


def concordance(pairs: Pairs, scores: Array, design: Design) -> Share:
    """The share of rightly ranked pairs within folds; NaN if there are none."""
    right, total, leading = count_pairs(pairs, scores, design)
    n_pairs = leading.sum() or np.nan
    value = right.sum() / 2 / n_pairs
    errors = design.by_patient(right - value * total) / n_pairs
    return Share(float(value), errors, int(np.count_nonzero(design.by_patient(leading))))


def compare_shares(first: Share, second: Share, design: Design) -> PairedTest:
    """Test whether two scores of the same rows rank as well."""
    return paired_test(
        first.value - second.value, design.variance_of(first.errors - second.errors), first.n_leading - 1
    )


def share_interval(share: Share, design: Design) -> tuple[float, float, float]:
    """The share, with Wilson's interval for as many independent pairs as would have its variance."""
    value = share.value
    if share.n_leading < 2:
        return value, np.nan, np.nan
    variance = design.variance_of(share.errors)
    worth = value * (1 - value) / variance if variance > 1e-15 else share.n_leading / design.variance_factor
    pull = stats.t.ppf(0.975, share.n_leading - 1) ** 2 / worth
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = np.clip((value + pull / 2 + np.array([-reach, reach])) / (1 + pull), 0, 1).tolist()
    return value, low, high
