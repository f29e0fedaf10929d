"""What a PyRadiomics parameter file says about regions."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from skradiomics._sklearn import Interval
from skradiomics.boxes import bounding_box
from skradiomics.errors import ScanError
from skradiomics.io.segments import normalize_label
from skradiomics.scan.recipe import Cut, Effect, Operation
from skradiomics.scan.step import ImageStep
from skradiomics.scan.table import Column
from skradiomics.volume import Volume


@dataclass(frozen=True)
class RequireSize(Operation):
    min_voxels: int
    min_axes: int
    effect = Effect.GEOMETRY

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        n_voxels = np.count_nonzero(volume.mask)
        n_axes = sum(len(axis) > 1 for axis in bounding_box(volume.mask))
        if n_voxels < self.min_voxels or n_axes < self.min_axes:
            raise ScanError(
                f"The region has {n_voxels:,} voxels and extends along {n_axes} axes, where the parameters ask for "
                f"{self.min_voxels:,} and {self.min_axes}. Lower minimumROISize or minimumROIDimensions."
            )
        return volume


class RegionRules(ImageStep):
    """Give a label to the scans that name none, and refuse regions that are too small.

    Parameters
    ----------
    label : int, optional
    min_voxels : int, default=1
    min_axes : int, default=0
        The number of axes along which the region must be more than one voxel thick.
    """

    _parameter_constraints = {
        "label": [Integral, None],
        "min_voxels": [Interval(Integral, 1, None, closed="left")],
        "min_axes": [Interval(Integral, 0, 3, closed="both")],
    }

    def __init__(self, label: int | None = None, min_voxels: int = 1, min_axes: int = 0) -> None:
        self.label = label
        self.min_voxels = min_voxels
        self.min_axes = min_axes

    def _fans_out(self, name: str, value: Any) -> bool:
        return False

    def _operation(self, label: int | None, min_voxels: int, min_axes: int) -> RequireSize:
        return RequireSize(min_voxels, min_axes)

    def _tag(self, operation: RequireSize, fanned: Collection[str]) -> str:
        return ""

    def _prepare(self, columns: list[Column]) -> list[Column]:
        label = normalize_label(self.label)
        labeled = []
        for column in columns:
            sources = [replace(source, label=source.label or label) for source in column.sources]
            labeled.append(Column(sources, column.recipe))
        return labeled
