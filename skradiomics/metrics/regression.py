"""Measures of predicted numbers, with patients as the unit."""

import numpy as np
from scipy import stats

from skradiomics._typing import Array
from skradiomics.metrics.design import Design, Estimate, PairedTest, paired_test


def r2_interval(true: Array, predicted: Array, design: Design) -> Estimate:
    """R², with an interval that is symmetric in the logarithm of the unexplained share."""
    missed = design.by_patient((true - predicted) ** 2)
    spread = design.by_patient((true - true.mean()) ** 2)
    if not spread.any():
        return Estimate()
    if not missed.any():
        return Estimate(1.0)
    errors = missed / missed.sum() - spread / spread.sum()  # The delta method, for the logarithm of a ratio.
    unexplained = _on_log_scale(missed.sum() / spread.sum(), errors, design)
    return Estimate(1 - unexplained.value, low=1 - unexplained.high, high=1 - unexplained.low)


def mean_interval(losses: Array, design: Design) -> Estimate:
    """The mean of values from 0 up, such as errors, with an interval that is symmetric in its logarithm."""
    is_one_patient = not design.patients.any()
    if is_one_patient or not losses.any():
        return Estimate(float(losses.mean()))
    errors = design.by_patient(losses - losses.mean()) / losses.sum()
    return _on_log_scale(losses.mean(), errors, design)


def _on_log_scale(value: float, errors: Array, design: Design) -> Estimate:
    """A t interval of the value's logarithm, from what each patient adds to that logarithm's error."""
    reach = stats.t.ppf(0.975, len(errors) - 1) * np.sqrt(design.variance_of(errors))
    return Estimate(float(value), float(value * np.exp(-reach)), float(value * np.exp(reach)))


def compare_r2(true: Array, first: Array, second: Array, design: Design) -> PairedTest:
    """Test whether two predictions of the same rows have the same R²."""
    gains = design.by_patient((true - second) ** 2 - (true - first) ** 2)
    spread = design.by_patient((true - true.mean()) ** 2)
    difference = gains.sum() / spread.sum()
    errors = (gains - difference * spread) / spread.sum()  # The delta method, for a ratio.
    return paired_test(difference, design.variance_of(errors), degrees_of_freedom=len(gains) - 1)


def spearman_interval(true: Array, predicted: Array, design: Design) -> Estimate:
    """The mean of the folds' Spearman's ρ, by their sizes, with the interval of Bonett and Wright (2000)."""
    folds = [rows for rows in design.fold_rows() if len(rows) > 2 and np.ptp(true[rows]) > 0]
    if not folds:
        return Estimate()
    values = [_spearman(true[rows], predicted[rows]) for rows in folds]
    rho = float(np.average(values, weights=[len(rows) for rows in folds]))
    n_patients = design.patients.max() + 1
    if n_patients <= 3 or abs(rho) > 1 - 1e-12:
        return Estimate(rho)
    fisher_z = np.arctanh(rho)
    reach = stats.norm.ppf(0.975) * np.sqrt(design.variance_factor * (1 + rho**2 / 2) / (n_patients - 3))
    return Estimate(rho, float(np.tanh(fisher_z - reach)), float(np.tanh(fisher_z + reach)))


def _spearman(true: Array, predicted: Array) -> float:
    if np.ptp(predicted) == 0:  # A constant prediction ranks no one.
        return 0
    return stats.spearmanr(true, predicted).statistic
