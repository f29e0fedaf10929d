"""Judges models on held-out patients."""
