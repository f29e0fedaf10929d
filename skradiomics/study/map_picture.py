"""Draws a patient's maps over the scans."""

from pathlib import Path
from typing import NamedTuple

from skradiomics.io.writing import whole_or_not_at_all
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import Scan, make_scan
from skradiomics.volume import Volume


class Overlay(NamedTuple):
    feature: str
    scan: Scan
    """With the steps that the map was made after."""
    feature_map: Volume


def write_picture(patient: str, overlays: list[Overlay], path: Path) -> None:
    """Draw a row of three planes for each map."""
    from matplotlib.figure import Figure

    from skradiomics.plotting.scans import plot_scan

    figure = Figure(figsize=(10, 3.6 * len(overlays)), layout="constrained")  # Without pyplot, so no window.
    rows = figure.subfigures(nrows=len(overlays), squeeze=False)
    for row, overlay in zip(rows.flat, overlays, strict=True):
        panels = row.subplots(ncols=3)
        try:
            plot_scan(make_scan(overlay.scan.source, Recipe()), overlay.feature_map, ax=panels)
        except ValueError:  # A thin ring of fine voxels can pass between the centres of the scan's own.
            plot_scan(overlay.scan, overlay.feature_map, ax=panels)
        row.suptitle(f"{patient}: {overlay.feature}", parse_math=False)  # An ID may hold dollar signs.
    with whole_or_not_at_all(path) as partial:
        figure.savefig(partial, dpi=100)
