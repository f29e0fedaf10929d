"""Picks the region out of a mask."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from skradiomics.errors import ScanError
from skradiomics.io.raster import Raster
from skradiomics.volume import Array

Label = tuple[float | str, ...] | None
_MAX_LABELS = 150


def normalize_label(label: Any) -> Label:
    """Give a value, a name or a list of them one hashable form."""
    if label is None:
        return None
    items = list(label) if isinstance(label, Iterable) and not isinstance(label, str) else [label]
    if not items or not all(isinstance(item, Real | str) for item in items):
        raise ValueError(f'label must be a value of the mask, a list of values or "all"; got {label!r}.')
    return tuple(str(item) if isinstance(item, str) else float(item) for item in items)


def select_region(mask: Raster, label: Label) -> Array:
    """The voxels of ``mask`` that carry ``label``."""
    foreground = mask.voxels != 0
    present = _labels_present(mask.voxels[foreground])
    if label == ("all",) or (label is None and len(present) == 1):
        return foreground
    listed = ", ".join(f"{value:g}" for value in present)
    choose = (
        f"Choose with Scan(image, mask, label={present[0]:g}) or load_cohort(table, label={present[0]:g}); "
        'a list or "all" joins labels.'
    )
    if label is None:
        raise ScanError(f"The mask holds several labels: {listed}. {choose}")
    absent = [item for item in label if item not in present]
    if absent:
        wanted = ", ".join(repr(item) if isinstance(item, str) else f"{item:g}" for item in absent)
        raise ScanError(f"The mask has no label {wanted}; it holds {listed}. {choose}")
    return foreground if set(label) == set(present) else np.isin(mask.voxels, label)


def _labels_present(values: Array) -> list[float]:
    if not values.size:
        raise ScanError("The mask is empty: 0 voxels are marked. Check the segmentation's export.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ScanError("The mask holds NaN or infinite values. Set its background to 0.")
    present = (values[:1] if values.min() == values.max() else np.unique(values)).astype(float)
    if len(present) > _MAX_LABELS or (len(present) > 1 and (present % 1).any()):
        raise ScanError(
            f"The mask holds {len(present):,} different values from {present[0]:g} to {present[-1]:g}, so it "
            "looks like a probability map or an image. Threshold it; or are image and mask swapped?"
        )
    return present.tolist()
