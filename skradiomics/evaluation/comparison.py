"""DeLong's variance of the AUC, from ranks, in O(n log n)."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from skradiomics._typing import Array
from skradiomics.evaluation.outcomes import read_outcomes

_Z = float(ndtri(0.975))


class DeLongResult(NamedTuple):
    statistic: float
    pvalue: float
    difference: float
    low: float
    high: float


def _placements(positive: Array, scores: Array) -> tuple[Array, Array]:
    """For each positive, the share of negatives below it; for each negative, that of positives above it."""
    ranks = rankdata(scores)
    passed = [(ranks[group] - rankdata(scores[group])) / np.count_nonzero(~group) for group in (positive, ~positive)]
    return passed[0], 1 - passed[1]


def _mean_and_error(of_positives: Array, of_negatives: Array) -> tuple[float, float]:
    variance = sum(part.var(ddof=1) / len(part) if len(part) > 1 else np.nan for part in (of_positives, of_negatives))
    return float(of_positives.mean()), float(np.sqrt(variance))


def auc_interval(positive: Array, scores: Array) -> tuple[float, float, float]:
    """The AUC and its 95% interval."""
    auc, error = _mean_and_error(*_placements(positive, scores))
    low, high = np.clip([auc - _Z * error, auc + _Z * error], 0, 1).tolist()
    return auc, low, high


def delong_test(y_true: Any, score_a: Any, score_b: Any, *, pos_label: Any = None) -> DeLongResult:
    """Test whether two scores of the same patients have the same AUC (DeLong et al., 1988).

    Parameters
    ----------
    y_true : array-like of shape (n_patients,)
    score_a, score_b : array-like of shape (n_patients,)
        Higher for the positive class.
    pos_label : optional
        By default the class that sorts last.

    Returns
    -------
    named tuple
        The z ``statistic``, its two-sided ``pvalue``, and the ``difference`` in AUC with its 95%
        interval, ``low`` to ``high``. Positive where ``score_a`` is the better.

    Examples
    --------
    >>> result = delong_test([0, 0, 0, 1, 1, 1], [1, 2, 3, 4, 5, 6], [1, 5, 3, 4, 2, 6])
    >>> round(result.difference, 2), round(result.pvalue, 2)
    (0.33, 0.22)
    """
    a, b = (_placements(*read_outcomes(y_true, scores, pos_label)) for scores in (score_a, score_b))
    difference, error = _mean_and_error(a[0] - b[0], a[1] - b[1])
    statistic = difference / error if error else float(np.copysign(np.inf, difference) if difference else 0)
    pvalue = float(2 * ndtr(-abs(statistic)))
    return DeLongResult(statistic, pvalue, difference, difference - _Z * error, difference + _Z * error)
