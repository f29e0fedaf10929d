"""Measures of predicted numbers, with patients as the unit."""

import numpy as np
from scipy import stats

from skradiomics._typing import Array
from skradiomics.metrics.design import Design, PairedTest, paired_test


def r2_interval(true: Array, predicted: Array, design: Design) -> tuple[float, float, float]:
    """R², with an interval that is symmetric in the logarithm of the unexplained share."""
    missed, spread = design.by_patient((true - predicted) ** 2), design.by_patient((true - true.mean()) ** 2)
    if not (missed.any() and spread.any()):
        return (1.0 if spread.any() else np.nan), np.nan, np.nan
    unexplained, low, high = _on_log_scale(
        missed.sum() / spread.sum(), missed / missed.sum() - spread / spread.sum(), design
    )
    return 1 - unexplained, 1 - high, 1 - low


def mean_interval(losses: Array, design: Design) -> tuple[float, float, float]:
    """The mean of values from 0 up, such as errors."""
    if not losses.any() or not design.patients.any():
        return float(losses.mean()), np.nan, np.nan
    return _on_log_scale(losses.mean(), design.by_patient(losses - losses.mean()) / losses.sum(), design)


def _on_log_scale(value: float, errors: Array, design: Design) -> tuple[float, float, float]:
    """``errors`` are what each patient adds to the error of the value's logarithm."""
    reach = stats.t.ppf(0.975, len(errors) - 1) * np.sqrt(design.variance_of(errors))
    return float(value), float(value * np.exp(-reach)), float(value * np.exp(reach))


def compare_r2(true: Array, first: Array, second: Array, design: Design) -> PairedTest:
    gains = design.by_patient((true - second) ** 2 - (true - first) ** 2)
    spread = design.by_patient((true - true.mean()) ** 2)
    difference = gains.sum() / spread.sum()
    return paired_test(difference, design.variance_of((gains - difference * spread) / spread.sum()), len(gains) - 1)


def spearman_interval(true: Array, predicted: Array, design: Design) -> tuple[float, float, float]:
    """The mean of the folds' Spearman's ρ, by their sizes, with the interval of Bonett and Wright (2000)."""
    folds = [rows for rows in design.fold_rows() if len(rows) > 2 and np.ptp(true[rows])]
    if not folds:
        return np.nan, np.nan, np.nan
    # A constant prediction ranks no one.
    values = [
        stats.spearmanr(true[rows], predicted[rows]).statistic if np.ptp(predicted[rows]) else 0 for rows in folds
    ]
    rho = float(np.average(values, weights=[len(rows) for rows in folds]))
    n_free = design.patients.max() + 1 - 3
    if n_free < 1 or abs(rho) > 1 - 1e-12:
        return rho, np.nan, np.nan
    reach = stats.norm.ppf(0.975) * np.sqrt(design.variance_factor * (1 + rho**2 / 2) / n_free)
    return rho, float(np.tanh(np.arctanh(rho) - reach)), float(np.tanh(np.arctanh(rho) + reach))
