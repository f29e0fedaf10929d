"""Diagnostic metrics with confidence intervals, scorers, and comparisons of classifiers."""

from skradiomics.metrics.auc import delong_test
from skradiomics.metrics.diagnostics import SCORERS, diagnostic_report, youden_threshold
from skradiomics.metrics.probabilities import brier_score, calibration_slope, net_benefit
from skradiomics.metrics.survival import compare_risk_groups, concordance_index, survival_auc, survival_brier_score

__all__ = [
    "SCORERS",
    "brier_score",
    "calibration_slope",
    "compare_risk_groups",
    "concordance_index",
    "delong_test",
    "diagnostic_report",
    "net_benefit",
    "survival_auc",
    "survival_brier_score",
    "youden_threshold",
]
