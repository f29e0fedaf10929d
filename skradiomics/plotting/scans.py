"""Pictures of scans."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from skradiomics._typing import Array
from skradiomics.boxes import bounding_box, grown_box, slices
from skradiomics.plotting.planes import OUTLINE, PLANES, choose_window, middle_of, upright
from skradiomics.scan.scan import Scan
from skradiomics.volume import anatomical_order


def plot_scan(
    scan: Scan,
    heat_map: Array | None = None,
    *,
    margin: float = 20,
    window: Any = None,
    ax: Sequence[Any] | None = None,
) -> Array:
    """Show three planes through the region, with its outline, at their true aspect.

    The scan is shown after whatever steps it has been through; once quantized, its levels are.
    Planes follow the image's own axes, named after the nearest anatomical ones, in radiological
    convention. An array is taken to be a stack of axial slices.

    Parameters
    ----------
    scan : Scan
    heat_map : ndarray, optional
        From ``class_activation_map(scan)``. Its positive part is overlaid with a colour bar,
        and the planes go through its peak.
    margin : float, default=20
        How much to show around the region, in mm.
    window : (low, high), "soft", "lung" or "bone", optional
        The intensities that are black and white. By default, for CT the named window that suits the
        region's own values; otherwise wide enough for the region and most of its surroundings.
    ax : sequence of three matplotlib Axes, optional

    Returns
    -------
    ndarray of three Axes

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(2, random_state=0)
    >>> [axes.get_title() for axes in plot_scan(X["t1ce"].iloc[0])]
    ['Axial', 'Coronal', 'Sagittal']
    """
    if not isinstance(scan, Scan):
        raise TypeError(f"plot_scan takes one Scan, such as X['t1'].iloc[0]; got a {type(scan).__name__}.")
    volume = scan.load()
    shape = volume.mask.shape
    if heat_map is not None and np.shape(heat_map) != shape:
        raise ValueError(
            f"heat_map has the shape {np.shape(heat_map)} and the scan {shape}. Plot the scan that it was made of."
        )
    box = grown_box(bounding_box(volume.shape_mask), np.divide(margin, volume.spacing), shape)
    volume = volume.crop(box)
    image, spacing = anatomical_order(volume.image if volume.levels is None else volume.levels, volume.affine)
    mask = upright(volume.mask, volume)
    centre = middle_of(mask, spacing)
    if heat_map is not None:
        heat = upright(heat_map[slices(box)], volume)
        centre, hottest = np.argwhere(mask)[heat[mask].argmax()], heat.max() if heat.max() > 0 else 1
        heat = heat.clip(0) / hottest
    black, white = choose_window(volume, window)

    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(1, 3, figsize=(10, 3.8), layout="constrained")
    axes = np.ravel(ax)
    if len(axes) != len(PLANES):
        raise ValueError(f"ax must be three Axes, one for each plane; got {len(axes)}.")
    for plane, panel in zip(PLANES, axes, strict=True):
        picture, region = plane.cut(image, centre), plane.cut(mask, centre)
        pixel = np.delete(spacing, plane.axis)
        width, height = pixel * picture.shape[::-1]
        placement = {"origin": "lower", "extent": (0, width, 0, height), "interpolation": "nearest"}
        panel.imshow(picture, "gray", vmin=black, vmax=white, **placement)
        if heat_map is not None:
            overlay = plane.cut(heat, centre)
            panel.imshow(overlay, "autumn", alpha=0.7 * overlay, vmin=0, vmax=1, **placement)
        panel.add_collection(LineCollection(list(_outline(region) * pixel), colors=OUTLINE, linewidths=1.2))
        panel.set(title=plane.name, xlabel="mm", xlim=(0, width), ylim=(0, height))
        for side, place in zip(plane.sides, [(0.04, 0.5), (0.96, 0.5), (0.5, 0.05), (0.5, 0.95)], strict=True):
            patch = {"facecolor": "black", "alpha": 0.5, "pad": 1.5, "linewidth": 0}
            panel.text(*place, side, color="white", ha="center", va="center", transform=panel.transAxes, bbox=patch)
    if heat_map is not None:
        axes[-1].figure.colorbar(ScalarMappable(Normalize(0, hottest), "autumn"), ax=list(axes), shrink=0.8)
    return axes


def _outline(region: Array) -> Array:
    """The edges between the region's pixels and others, as (x, y) segments."""
    upright = np.argwhere(np.diff(region, axis=1, prepend=False, append=False))[:, None, ::-1] + [(0, 0), (0, 1)]
    level = np.argwhere(np.diff(region, axis=0, prepend=False, append=False))[:, None, ::-1] + [(0, 0), (1, 0)]
    return np.concatenate([upright, level])
