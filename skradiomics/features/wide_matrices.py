"""Pairs and neighbourhoods at any distance, in plain NumPy. The compiled loops know only a distance of 1."""

from collections.abc import Iterator

import numpy as np

from skradiomics._lazy import lazy
from skradiomics._typing import Array
from skradiomics.features import counting
from skradiomics.features.matrices import Matrices, Neighborhoods
from skradiomics.volume import Volume


class WideMatrices(Matrices):
    """As in PyRadiomics, the distances act on the GLCM, the GLDM and the NGTDM. Runs and zones keep theirs of 1.

    Neighbours count as dependent if their levels differ by ``tolerance`` at most.
    """

    def __init__(self, volume: Volume, dimension: str, merge: bool, distances: tuple[int, ...], tolerance: int) -> None:
        super().__init__(volume, dimension, merge)
        self._steps = counting.directions_at(distances, dimension)
        self._tolerance = tolerance
        if dimension == "2d":
            self._boxes = [plane[np.newaxis] for plane in self._box if plane.any()]
        else:
            self._boxes = [self._box]

    def _count_pairs(self) -> Array:
        width = self.n_levels + 1  # A pair's code is its index in a square table of this width.
        matrices: list[Array] = []
        for box in self._boxes:
            by_direction = []
            for neighbors in _shifted(box, self._steps):
                lower, higher = np.minimum(box, neighbors), np.maximum(box, neighbors)
                are_inside = lower > 0
                by_direction.append(lower[are_inside].astype(np.int32) * width + higher[are_inside])
            by_matrix = [np.concatenate(by_direction)] if self._merge else by_direction
            for codes in by_matrix:
                distinct, counts = np.unique(codes, return_counts=True)
                levels, columns = divmod(distinct, width)
                numbers = np.full_like(counts, len(matrices))
                matrices.append(np.column_stack([numbers, levels, columns, counts]))
        return np.concatenate(matrices)

    @lazy
    def neighborhoods(self) -> Neighborhoods:
        shape = len(self._boxes), self.n_levels + 1, 2 * len(self._steps) + 1
        tables = Neighborhoods(np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int64))
        for box, dependences, differences in zip(self._boxes, tables.dependences, tables.differences, strict=True):
            inside = box > 0
            levels = box[inside].astype(np.int64)
            n_neighbors, n_dependent, total = np.zeros((3, len(levels)), dtype=np.int64)
            for shifted in _shifted(box, np.concatenate([self._steps, -self._steps])):
                neighbors = shifted[inside]
                n_neighbors += neighbors > 0
                n_dependent += (neighbors > 0) & (np.abs(neighbors - levels) <= self._tolerance)
                total += neighbors
            np.add.at(dependences, (levels, n_dependent), 1)
            np.add.at(differences, (levels, n_neighbors), np.abs(n_neighbors * levels - total))
        return tables


def _shifted(box: Array, steps: Array) -> Iterator[Array]:
    """For each step, the level that lies so far from each voxel; 0 beyond the box."""
    margins = np.abs(steps).max(axis=0)
    padded = np.pad(box, np.column_stack([margins, margins]))
    for start in margins + steps:
        window = tuple(slice(first, first + length) for first, length in zip(start, box.shape, strict=True))
        yield padded[window]
