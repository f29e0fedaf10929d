"""Pictures of scans."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from skradiomics._typing import Array, ArrayLike
from skradiomics.boxes import bounding_box, grown_box, slices
from skradiomics.plotting.planes import OUTLINE, PLANES, Plane, choose_window, middle_of, upright
from skradiomics.scan.scan import Scan, load_around
from skradiomics.volume import Volume, anatomical_order


def plot_scan(
    scan: Scan,
    heat_map: Array | Volume | None = None,
    *,
    margin: float = 20,
    window: str | ArrayLike | None = None,
    ax: Sequence[Axes] | Array | None = None,
) -> Array:
    """Show three planes through the region, with its outline, at their true aspect.

    The scan is shown after whatever steps it has been through; once quantized, its levels are.
    Planes follow the image's own axes, named after the nearest anatomical ones, in radiological
    convention. An array is taken to be a stack of axial slices.

    Parameters
    ----------
    scan : Scan
    heat_map : Volume or ndarray, optional
        A volume from :func:`feature_maps` is overlaid in colours that span its 1st to 99th percentile. Of an
        array from ``class_activation_map(scan)`` the positive part is, and the planes go through its peak.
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
    heat = None if heat_map is None or isinstance(heat_map, Volume) else np.asarray(heat_map)
    volume = load_around(scan, margin if heat is None else None)  # An array covers the whole scan.
    shape = volume.mask.shape
    if heat is not None and heat.shape != shape:
        raise ValueError(
            f"heat_map has the shape {heat.shape} and the scan {shape}. Plot the scan that it was made of."
        )
    box = grown_box(bounding_box(volume.shape_mask), np.divide(margin, volume.spacing), shape)
    volume = volume.crop(box)
    image, spacing = anatomical_order(volume.image if volume.levels is None else volume.levels, volume.affine)
    mask = upright(volume.mask, volume)
    overlay = None
    if isinstance(heat_map, Volume):
        overlay = _feature_overlay(heat_map, volume, spacing)
    elif heat is not None:
        overlay = _activation_overlay(upright(heat[slices(box)], volume), mask)
    center = middle_of(mask, spacing) if overlay is None else overlay.center
    black, white = choose_window(volume, window)

    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(1, 3, figsize=(10, 3.8), layout="constrained")
    axes = np.asarray(ax, dtype=object).ravel()
    if len(axes) != len(PLANES):
        raise ValueError(f"ax must be three Axes, one for each plane; got {len(axes)}.")
    for plane, panel in zip(PLANES, axes, strict=True):
        picture = plane.cut(image, center)
        region = plane.cut(mask, center)
        pixel = np.delete(spacing, plane.axis)
        width, height = pixel * picture.shape[::-1]
        placement = {"origin": "lower", "extent": (0, width, 0, height), "interpolation": "nearest"}
        panel.imshow(picture, "gray", vmin=black, vmax=white, **placement)
        if overlay:
            values = plane.cut(overlay.values, center)
            opacity = plane.cut(overlay.opacity, center)
            panel.imshow(values, cmap=overlay.colors.cmap, norm=overlay.colors.norm, alpha=opacity, **placement)
        panel.add_collection(LineCollection(list(_outline(region) * pixel), colors=OUTLINE, linewidths=1.2))
        panel.set(title=plane.name, xlabel="mm", xlim=(0, width), ylim=(0, height))
        _name_sides(panel, plane)
    if overlay:
        axes[-1].figure.colorbar(overlay.colors, ax=list(axes), shrink=0.8)
    return axes


def _name_sides(panel: Axes, plane: Plane) -> None:
    left_right_bottom_top = [(0.04, 0.5), (0.96, 0.5), (0.5, 0.05), (0.5, 0.95)]
    patch = {"facecolor": "black", "alpha": 0.5, "pad": 1.5, "linewidth": 0}
    for side, place in zip(plane.sides, left_right_bottom_top, strict=True):
        panel.text(*place, side, color="white", ha="center", va="center", transform=panel.transAxes, bbox=patch)


class _Overlay(NamedTuple):
    """Colours over a scan, in anatomical order."""

    values: Array
    opacity: Array
    colors: ScalarMappable
    center: Array
    """The voxel that the planes go through."""


def _activation_overlay(heat: Array, mask: Array) -> _Overlay:
    hottest = heat.max() if heat.max() > 0 else 1
    colors = ScalarMappable(Normalize(0, hottest), "autumn")
    peak = np.argwhere(mask)[heat[mask].argmax()]
    return _Overlay(heat, opacity=0.7 * heat.clip(0) / hottest, colors=colors, center=peak)


def _feature_overlay(feature_map: Volume, scan: Volume, spacing: Array) -> _Overlay:
    """Each of the scan's voxels shows the map's nearest, so the map may come from a resampled scan."""
    from scipy import ndimage

    to_map = np.linalg.solve(feature_map.affine, scan.affine)
    inside = np.where(feature_map.mask, feature_map.image, np.nan)
    on_scan = ndimage.affine_transform(
        inside, to_map, output_shape=scan.mask.shape, order=0, mode="grid-constant", cval=np.nan
    )
    values = upright(on_scan, scan)
    is_shown = np.isfinite(values)
    if not is_shown.any():
        raise ValueError("The map does not lie near this scan's region. Plot the scan that it was made of.")
    # A few extreme windows at the region's rim would take up most of the colours.
    colors = ScalarMappable(Normalize(*np.percentile(feature_map.values, [1, 99])), "viridis")
    return _Overlay(values, opacity=is_shown.astype(float), colors=colors, center=middle_of(is_shown, spacing))


def _outline(region: Array) -> Array:
    """The edges between the region's pixels and others, as (x, y) segments."""
    # Each edge starts at the corner of the pixel that differs from the one before it, and is one pixel long.
    segments = []
    for axis, step in [(1, (0, 1)), (0, (1, 0))]:
        changes = np.diff(region, axis=axis, prepend=False, append=False)
        starts = np.argwhere(changes)[:, ::-1]
        segments.append(np.stack([starts, starts + step], axis=1))
    return np.concatenate(segments)
