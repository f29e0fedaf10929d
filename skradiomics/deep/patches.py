"""Cubes of normalised intensities, spread over a scan's region."""

import math
from dataclasses import dataclass

import numpy as np

from skradiomics.scan.plan import Measure
from skradiomics.volume import Array, Volume, bounding_box

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class CutPatches(Measure):
    """Gives up to ``count`` patches of ``size``³ voxels, flattened, each centred on a voxel of the region.

    Intensities are z-scores within the region, and 0 outside it. Nothing is random, so a scan's
    patches depend on that scan alone.
    """

    size: int
    count: int

    def __call__(self, volume: Volume) -> Array:
        volume = volume.crop(bounding_box(volume.mask))
        values = (volume.image if volume.levels is None else volume.levels)[volume.mask]
        before = self.size // 2
        padded = np.zeros(np.add(volume.mask.shape, self.size), dtype=np.float32)
        if values.min() < values.max():
            inner = tuple(slice(before, before + length) for length in volume.mask.shape)
            padded[inner][volume.mask] = (values - values.mean()) / values.std()

        # One centre from each of equal runs of the region's voxels, at offsets that never line up.
        count = min(self.count, len(values))
        strata = np.arange(count)
        bounds = np.arange(count + 1) * len(values) // count
        ranks = bounds[:-1] + ((0.5 + strata * _GOLDEN_RATIO) % 1 * np.diff(bounds)).astype(int)
        centres = np.unravel_index(np.flatnonzero(volume.mask)[ranks], volume.mask.shape)
        return np.lib.stride_tricks.sliding_window_view(padded, (self.size,) * 3)[centres].ravel()
