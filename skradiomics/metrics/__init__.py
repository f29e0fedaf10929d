"""Diagnostic metrics with confidence intervals, scorers, and comparisons of classifiers."""

from skradiomics.metrics.auc import delong_test
from skradiomics.metrics.diagnostics import SCORERS, diagnostic_report, youden_threshold
from skradiomics.metrics.probabilities import brier_score, calibration_slope, net_benefit

__all__ = [
    "SCORERS",
    "brier_score",
    "calibration_slope",
    "delong_test",
    "diagnostic_report",
    "net_benefit",
    "youden_threshold",
]
