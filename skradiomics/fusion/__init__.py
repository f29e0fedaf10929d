"""Classifiers that fuse several views of a patient: tables in, predictions out."""
