"""Plots. Each function draws on the axes that it is given, or on new ones, and returns them."""

from skradiomics.plotting.models import plot_feature_importances, plot_omega, plot_training_curves
from skradiomics.plotting.predictions import (
    plot_calibration,
    plot_confusion_matrix,
    plot_decision_curve,
    plot_predicted,
    plot_roc,
)
from skradiomics.plotting.scans import plot_scan
from skradiomics.plotting.survival import plot_kaplan_meier, plot_survival_calibration

__all__ = [
    "plot_calibration",
    "plot_confusion_matrix",
    "plot_decision_curve",
    "plot_feature_importances",
    "plot_kaplan_meier",
    "plot_omega",
    "plot_predicted",
    "plot_roc",
    "plot_scan",
    "plot_survival_calibration",
    "plot_training_curves",
]
