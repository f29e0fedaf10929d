"""Folds by patient, calibration, and the one walk over a nested model."""
