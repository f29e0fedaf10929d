"""Plots. Each function draws on the axes that it is given, or on new ones."""

from skradiomics.plotting.scans import plot_scan

__all__ = ["plot_scan"]
