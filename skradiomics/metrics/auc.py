"""The AUC, its interval and the paired test, with patients as the unit.

Only rows that one model scored are compared. The variance is DeLong's (1988), with each patient's
rows added up first (Obuchowski 1997), which for one row per patient changes nothing.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

from skradiomics._typing import Array, ArrayLike
from skradiomics.metrics.design import Design, Estimate, PairedTest, paired_test
from skradiomics.metrics.inputs import read_outcomes

_Z = float(stats.norm.ppf(0.975))
_PRIOR_PATIENTS = 5
"""How many patients' worth of trust the model of the variance gets, beside the variance that was observed."""


class _Auc(NamedTuple):
    """An AUC, or a difference of two, with what each patient adds to its error."""

    value: float
    from_positives: Array
    from_negatives: Array
    n_positive: int
    n_negative: int
    """The numbers of patients with such a row."""

    def minus(self, other: "_Auc") -> "_Auc":
        return self._replace(
            value=self.value - other.value,
            from_positives=self.from_positives - other.from_positives,
            from_negatives=self.from_negatives - other.from_negatives,
        )

    @property
    def n_rarer(self) -> int:
        return min(self.n_positive, self.n_negative)

    @property
    def variance(self) -> float:
        if self.n_rarer < 2:
            return np.nan
        # Each class's errors are measured from their own mean, which costs a degree of freedom.
        errors = self.from_positives * np.sqrt(self.n_positive / (self.n_positive - 1))
        errors += self.from_negatives * np.sqrt(self.n_negative / (self.n_negative - 1))
        return float(errors @ errors)


def _count_pairs(positive: Array, scores: Array, design: Design) -> tuple[Array, Array]:
    """For each row: how many of its fold's rows of the other class it is rightly ranked against, and of how many."""
    right = np.zeros(len(scores))
    pairs = np.zeros(len(scores))
    for rows in design.fold_rows():
        positives = rows[positive[rows]]
        negatives = rows[~positive[rows]]
        for own, others, sign in [(positives, negatives, 1), (negatives, positives, -1)]:
            ranked = np.sort(sign * scores[others])
            values = sign * scores[own]
            # A tie counts as half a pair, as in the Mann-Whitney statistic.
            right[own] = (ranked.searchsorted(values, "left") + ranked.searchsorted(values, "right")) / 2
            pairs[own] = len(others)
    return right, pairs


def _measure(positive: Array, scores: Array, design: Design) -> _Auc:
    right, pairs = _count_pairs(positive, scores, design)
    n_pairs = pairs[positive].sum()
    if n_pairs == 0:
        n_pairs = np.nan
    value = right[positive].sum() / n_pairs
    errors = (right - value * pairs) / n_pairs
    return _Auc(
        value=float(value),
        from_positives=design.by_patient(errors * positive),
        from_negatives=design.by_patient(errors * ~positive),
        n_positive=int(np.count_nonzero(design.by_patient(pairs * positive))),
        n_negative=int(np.count_nonzero(design.by_patient(pairs * ~positive))),
    )


def auc_value(positive: Array, scores: Array, design: Design) -> float:
    """The share of rightly ranked pairs, among those of a positive and a negative row of one fold."""
    return _measure(positive, scores, design).value


def auc_interval(positive: Array, scores: Array, design: Design) -> Estimate:
    """The AUC and its 95% interval."""
    auc = _measure(positive, scores, design)
    if auc.n_rarer < 2:
        return Estimate(auc.value)
    if design.is_cross_validated:
        return _score_interval(auc, design)
    # DeLong's interval shrinks to nothing as a split nears perfection. No split can prove more than a perfect one.
    surest = _score_interval(auc._replace(value=1.0), design).low
    margin = _Z * np.sqrt(auc.variance)
    low = min(auc.value - margin, surest)
    high = max(auc.value + margin, 1 - surest)
    return Estimate(auc.value, max(float(low), 0.0), min(float(high), 1.0))


def _score_interval(auc: _Auc, design: Design) -> Estimate:
    """The true AUCs from which the estimate lies within 1.96 of their own standard errors (Newcombe 2006, method 5).

    Hanley and McNeil's formula gives the variance at each AUC, and is scaled to the variance that was observed.
    """

    def modeled_variance(true: float) -> float:
        others = (auc.n_positive + auc.n_negative) / 2 - 1
        spread = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
        return true * (1 - true) * spread / (auc.n_positive * auc.n_negative)

    # The nearer a split is to perfect, the fewer patients are out of place to show the variance.
    evidence = (auc.n_rarer - 1) * _nearness_to_chance(auc.value)
    observed = auc.variance / modeled_variance(auc.value) if evidence else 0
    scale = (evidence * observed + _PRIOR_PATIENTS) / (evidence + _PRIOR_PATIENTS)

    def excess(true: float) -> float:
        # A model that has found a strong signal hardly changes with its training patients.
        factor = 1 + (design.variance_factor - 1) * _nearness_to_chance(true)
        return (auc.value - true) ** 2 - _Z**2 * factor * scale * modeled_variance(true)

    inside = float(np.clip(auc.value, 1e-9, 1 - 1e-9))
    low = brentq(excess, 0, inside) if auc.value > 0 else 0.0
    high = brentq(excess, inside, 1) if auc.value < 1 else 1.0
    return Estimate(auc.value, low, high)


def _nearness_to_chance(auc: float) -> float:
    """1 at an AUC of 0.5, and 0 at either end."""
    return 4 * auc * (1 - auc)


def compare_aucs(positive: Array, first: Array, second: Array, design: Design) -> PairedTest:
    """Test whether two scores of the same rows have the same AUC."""
    difference = _measure(positive, first, design).minus(_measure(positive, second, design))
    degrees_of_freedom = difference.n_rarer - 1 if design.is_cross_validated else np.inf
    return paired_test(difference.value, design.variance_factor * difference.variance, degrees_of_freedom)


def delong_test(
    y_true: ArrayLike, score_a: ArrayLike, score_b: ArrayLike, *, pos_label: Hashable | None = None
) -> PairedTest:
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
    positive, first = read_outcomes(y_true, score_a, pos_label)
    _, second = read_outcomes(y_true, score_b, pos_label)
    return compare_aucs(positive, first, second, Design.of(len(positive)))


def mean_roc_curve(positive: Array, scores: Array, design: Design) -> tuple[Array, Array]:
    """The folds' ROC curves, averaged at each false positive rate. The area under it is :func:`auc_value`."""
    curves = []
    weights = []
    for rows in design.fold_rows():
        n_pairs = positive[rows].sum() * (~positive[rows]).sum()
        if n_pairs:
            false_rate, true_rate, _ = roc_curve(positive[rows], scores[rows])
            curves.append((false_rate, true_rate))
            weights.append(n_pairs)
    if not curves:
        raise ValueError("No fold holds both classes, so there is no ROC curve.")
    rates = np.unique(np.concatenate([false_rate for false_rate, _ in curves]))
    # A curve may rise straight up, so each is read just before and just after every rate.
    sides = np.column_stack([rates - 1e-12, rates + 1e-12]).ravel()
    heights = [np.interp(sides, false_rate, true_rate) for false_rate, true_rate in curves]
    return rates.repeat(2), np.average(heights, axis=0, weights=weights)
