"""How a scan becomes a network's samples, and how maps of those samples go back onto the scan.

Samples hold z-scores of the region's intensities, and 0 outside it. Nothing is random, so a
scan's samples depend on that scan alone.
"""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skradiomics._typing import Array
from skradiomics.boxes import bounding_box, slices
from skradiomics.scan.plan import Measure
from skradiomics.volume import Volume

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
Heat = Callable[[Array], Array]
"""Gives a map of each sample's shape for a stack of samples."""


class Sampler(Measure):
    """Cuts a scan into samples of one shape. As a measure, it gives them as one flat array."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""

    @abstractmethod
    def _sample(self, scores: Array, region: Volume) -> Array:
        """The samples, given the z-scores in the region's box."""

    @abstractmethod
    def _paint(self, scores: Array, region: Volume, heat: Heat) -> Array:
        """The heat of every voxel in the region's box."""

    def __call__(self, volume: Volume) -> Array:
        region = volume.crop(bounding_box(volume.mask))
        samples = self._sample(_z_scores(region), region)
        return samples.astype(np.float32, copy=False).ravel()

    def paint(self, volume: Volume, heat: Heat) -> Array:
        """Make a map on the volume's grid, which is 0 outside the region."""
        box = bounding_box(volume.mask)
        region = volume.crop(box)
        painted = np.zeros(volume.mask.shape)
        painted[slices(box)] = self._paint(_z_scores(region), region, heat)
        return np.where(volume.mask, painted, 0)


def _z_scores(region: Volume) -> Array:
    """Standardise the region's levels or, if it has none, its intensities. A flat region is all 0."""
    voxels = region.image if region.levels is None else region.levels
    values = voxels[region.mask]
    scores = np.zeros(region.mask.shape, dtype=np.float32)
    if values.min() < values.max():
        scores[region.mask] = (values - values.mean()) / values.std()
    return scores


@dataclass(frozen=True)
class Patches(Sampler):
    """Up to ``count`` cubes of ``size``³ voxels, each centred on a voxel of the region."""

    size: int
    count: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,) * 3

    def _pad(self, voxels: Array) -> Array:
        """Add a border, so that a patch's first corner has the index that its centre had."""
        return np.pad(voxels, (self.size // 2, (self.size - 1) // 2))

    def _sample(self, scores: Array, region: Volume) -> Array:
        # One centre from each of equal runs of the region's voxels, at offsets that never line up.
        voxels = np.flatnonzero(region.mask)
        count = min(self.count, len(voxels))
        bounds = np.arange(count + 1) * len(voxels) // count
        fractions = (0.5 + np.arange(count) * _GOLDEN_RATIO) % 1
        ranks = bounds[:-1] + (fractions * np.diff(bounds)).astype(int)
        centers = np.unravel_index(voxels[ranks], scores.shape)
        windows = np.lib.stride_tricks.sliding_window_view(self._pad(scores), self.shape)
        return windows[centers]

    def _paint(self, scores: Array, region: Volume, heat: Heat) -> Array:
        # Each voxel gets the mean over the patches that cover it, which lie a third of their size apart.
        step = max(1, self.size // 3)
        padded = self._pad(scores)
        total, covered = np.zeros((2, *padded.shape))
        for corner in itertools.product(*(range(0, n, step) for n in scores.shape)):
            window = tuple(slice(start, start + self.size) for start in corner)
            total[window] += heat(padded[window][np.newaxis])[0]
            covered[window] += 1
        means = total / np.maximum(covered, 1)
        border = self.size // 2
        return means[tuple(slice(border, border + n) for n in scores.shape)]


@dataclass(frozen=True)
class Resized(Sampler):
    """The region in a square or cube of ``size`` pixels a side, at its true proportions.

    With ``count``, the samples are up to so many of its slices. Without, the one sample is its volume.
    """

    size: int
    count: int | None

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,) * (2 if self.count else 3)

    def _frame(self, region: Volume) -> tuple[slice, ...]:
        """Where the region's box lies in a sample."""
        n_axes = len(self.shape)
        extent = np.multiply(region.mask.shape, region.spacing)[-n_axes:]
        lengths = np.maximum(1, np.rint(extent / extent.max() * self.size)).astype(int)
        return tuple(slice((self.size - n) // 2, (self.size + n) // 2) for n in lengths)

    def _fit_into_frame(self, pieces: Array, region: Volume) -> Array:
        samples = np.zeros((len(pieces), *self.shape), dtype=np.float32)
        for sample, piece in zip(samples, pieces, strict=True):
            frame = sample[self._frame(region)]
            frame[:] = _resize(piece, frame.shape)
        return samples

    def _sample(self, scores: Array, region: Volume) -> Array:
        if not self.count:
            return self._fit_into_frame(scores[np.newaxis], region)
        # Evenly through the region's voxels, so that its thin ends get few slices.
        voxels_so_far = region.mask.sum(axis=(1, 2)).cumsum()
        quantiles = (np.arange(self.count) + 0.5) / self.count
        chosen = np.unique(voxels_so_far.searchsorted(quantiles * voxels_so_far[-1]))
        return self._fit_into_frame(scores[chosen], region)

    def _paint(self, scores: Array, region: Volume, heat: Heat) -> Array:
        pieces = scores if self.count else scores[np.newaxis]
        frame = self._frame(region)
        painted = []
        for piece in pieces:
            (sample_map,) = heat(self._fit_into_frame(piece[np.newaxis], region))
            painted.append(_resize(sample_map[frame], piece.shape))
        return np.reshape(painted, scores.shape)


def _resize(voxels: Array, shape: tuple[int, ...]) -> Array:
    from skimage.transform import resize

    return resize(voxels, shape, order=1, mode="edge", preserve_range=True)
