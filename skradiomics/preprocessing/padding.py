"""What a filter sees beyond the image's edge: IBSI's four paddings."""

import numpy as np

from skradiomics._sklearn import StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box

PADDING = [StrOptions({"zero", "nearest", "periodic", "mirror"})]
"""The constraint on a step's ``padding``."""


def look_up(positions: Array, length: int, padding: str) -> tuple[Array, Array]:
    """For positions that may lie beyond an axis: the voxels that they repeat, and which of them are not 0 instead."""
    if padding == "periodic":
        sources = positions % length
    elif padding == "mirror":  # The edge voxel is repeated, as by NumPy's "symmetric".
        folded = positions % (2 * length)
        sources = np.minimum(folded, 2 * length - 1 - folded)
    else:
        sources = np.minimum(np.maximum(positions, 0), length - 1)
    return sources, (sources == positions) | (padding != "zero")


def shortened(weights: Array, length: int, padding: str) -> Array:
    """Centred weights, of which those that reach farther than the axis is long are added to ones that see the same."""
    radius = len(weights) // 2
    if radius <= length:
        return weights
    places = np.arange(-radius, radius + 1) + length
    repeats = padding in ("periodic", "mirror")
    return np.bincount(places % (2 * length) if repeats else places.clip(0, 2 * length), weights, 2 * length + 1)


def sources_of(box: Box, shape: tuple[int, ...], padding: str) -> Box:
    """The part of an image that fills a box, which may reach beyond it."""
    found = (look_up(np.array(axis), length, padding)[0] for axis, length in zip(box, shape, strict=True))
    return tuple(range(sources.min(), sources.max() + 1) for sources in found)


def padded(voxels: Array, have: Box, box: Box, shape: tuple[int, ...], padding: str) -> Array:
    """A box of the padded image, from the voxels that cover ``have``."""
    for axis, (own, wanted, length) in enumerate(zip(have, box, shape, strict=True)):
        if own != wanted:
            sources, is_kept = look_up(np.array(wanted), length, padding)
            voxels = voxels.take(sources - own.start, axis)
            np.moveaxis(voxels, axis, 0)[~is_kept] = 0
    return voxels
