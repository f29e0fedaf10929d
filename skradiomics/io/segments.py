"""The segments that a mask offers, and the one place that picks among them."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.raster import Raster

Label = tuple[float | str, ...] | None
_MAX_LABELS = 150


class Segment(NamedTuple):
    value: float
    name: str = ""
    layer: int = 0

    def matches(self, item: float | str) -> bool:
        """A number given as text, as on a command line, counts as that number."""
        return item == self.value or item == f"{self.value:g}"

    def __str__(self) -> str:
        return f"{self.name!r} ({self.value:g})" if self.name else f"{self.value:g}"


class Segmentation:
    """A mask in any format."""

    segments: list[Segment]

    def region(self, chosen: list[Segment], image: Raster) -> Raster:
        """The union of some segments, as booleans on a grid of the mask's choosing."""
        raise NotImplementedError


class LabelMap(Segmentation):
    """An image whose values are labels."""

    def __init__(self, raster: Raster) -> None:
        self._raster = raster
        self._foreground = raster.voxels.astype(bool, copy=False)
        is_binary = self._foreground is raster.voxels
        self.segments = [
            Segment(value) for value in ([1] if is_binary else _labels_present(raster.voxels[self._foreground]))
        ]

    def region(self, chosen: list[Segment], image: Raster) -> Raster:
        if len(chosen) == len(self.segments):
            return Raster(self._foreground, self._raster.affine, self._raster.placed)
        return replace(self._raster, voxels=np.isin(self._raster.voxels, [segment.value for segment in chosen]))


def _labels_present(values: Array) -> list[float]:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ScanError("It holds NaN or infinite values. Set its background to 0.")
    present = (np.unique(values) if values.size and values.min() < values.max() else values[:1]).astype(float)
    if len(present) > _MAX_LABELS or (len(present) > 1 and (present % 1).any()):
        raise ScanError(
            f"It holds {len(present):,} different values from {present[0]:g} to {present[-1]:g}, so it looks "
            "like a probability map or an image. Threshold it; or are the image and mask columns swapped?"
        )
    return present.tolist()


def normalize_label(label: Any) -> Label:
    """Give a value, a name or a list of them one hashable form."""
    if label is None:
        return None
    items = list(label) if isinstance(label, Iterable) and not isinstance(label, str) else [label]
    if not items or not all(isinstance(item, Real | str) for item in items):
        raise ValueError(f'label must be a value, the name of a segment, a list of those or "all"; got {label!r}.')
    return tuple(str(item) if isinstance(item, str) else float(item) for item in items)


def select_region(mask: Segmentation, label: Label, image: Raster) -> Raster:
    """The region that ``label`` names, which is not empty."""
    region = mask.region(_choose(mask.segments, label), image) if mask.segments else None
    if region is None or not region.voxels.any():
        raise ScanError("The region is empty: 0 voxels are marked. Check the segmentation and its export.")
    return region


def _choose(segments: list[Segment], label: Label) -> list[Segment]:
    if label == ("all",) or (label is None and len(segments) == 1):
        return segments
    example = repr(segments[0].name) if segments[0].name else f"{segments[0].value:g}"
    advice = (
        f"{', '.join(map(str, segments))}. Choose with Scan(image, mask, label={example}), "
        f'load_cohort(table, label={example}) or --label; a list or "all" joins labels.'
    )
    if label is None:
        raise ScanError(f"It holds several labels: {advice}")
    chosen: dict[Segment, None] = {}
    for item in label:
        found = [s for s in segments if s.name and s.name == item] or [s for s in segments if s.matches(item)]
        if len(found) != 1:
            wanted = repr(item) if isinstance(item, str) else f"{item:g}"
            raise ScanError(f"It has {'more than one' if found else 'no'} label {wanted}; it holds {advice}")
        chosen[found[0]] = None
    return list(chosen)
