"""What a filter sees beyond the image's edge: IBSI's four paddings."""

import numpy as np

from skradiomics._sklearn import StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box

PADDING = [StrOptions({"zero", "nearest", "periodic", "mirror"})]
"""The constraint on a step's ``padding``."""


def look_up(positions: Array, length: int, padding: str) -> tuple[Array, Array]:
    """Find the voxels that positions beyond an axis repeat, and mark which positions keep a value and are not 0."""
    if padding == "periodic":
        sources = positions % length
    elif padding == "mirror":  # The edge voxel is repeated, as by NumPy's "symmetric".
        folded = positions % (2 * length)
        sources = np.minimum(folded, 2 * length - 1 - folded)
    else:
        sources = np.minimum(np.maximum(positions, 0), length - 1)
    is_kept = sources == positions if padding == "zero" else np.ones(positions.shape, dtype=bool)
    return sources, is_kept


def shortened(weights: Array, length: int, padding: str) -> Array:
    """Fold a centred kernel that is longer than twice the axis: weights that always see the same value are added."""
    radius = len(weights) // 2
    if radius <= length:
        return weights
    places = np.arange(-radius, radius + 1) + length
    if padding in ("periodic", "mirror"):  # Both repeat after two lengths.
        places %= 2 * length
    else:
        places = places.clip(0, 2 * length)
    return np.bincount(places, weights=weights, minlength=2 * length + 1)


def sources_of(box: Box, shape: tuple[int, ...], padding: str) -> Box:
    """The part of an image that fills a box, which may reach beyond it."""
    part = []
    for axis, length in zip(box, shape, strict=True):
        sources, _ = look_up(np.array(axis), length, padding)
        part.append(range(sources.min(), sources.max() + 1))
    return tuple(part)


def padded(voxels: Array, have: Box, box: Box, shape: tuple[int, ...], padding: str) -> Array:
    """A box of the padded image, from the voxels that cover ``have``."""
    for axis, (own, wanted, length) in enumerate(zip(have, box, shape, strict=True)):
        if own != wanted:
            sources, is_kept = look_up(np.array(wanted), length, padding)
            voxels = voxels.take(sources - own.start, axis)
            np.moveaxis(voxels, axis, 0)[~is_kept] = 0
    return voxels
