"""Lazy scans, their recipes, and the runner that all extractors share."""
