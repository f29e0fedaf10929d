"""The segments that a mask offers, and the one place that picks among them."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.raster import Marked, Provenance, Raster

LabelLike: TypeAlias = float | str | Iterable[float | str] | None
"""A label as a user gives it: a value, the name of a segment, several of those, or "all"."""
Label: TypeAlias = tuple[float | str, ...] | None
MAX_LABELS = 150
"""A mask with more values is taken for an image, unless a label is chosen in it."""
_FEW_LABELS = 10
_SLAB_VOXELS = 2**20
_EMPTY = "The region is empty: 0 voxels are marked. Check the segmentation and its export."


def _show(label: float | str) -> str:
    if isinstance(label, str):
        return repr(label)
    return f"{label:.0f}" if label % 1 == 0 else f"{label:g}"


class Segment(NamedTuple):
    value: float
    name: str = ""
    layer: int = 0

    def matches(self, item: float | str) -> bool:
        """Whether an item of a label is this segment's value, also as text, which is how a command line gives it."""
        return item in (self.value, _show(self.value))

    def __str__(self) -> str:
        return f"{self.name!r} ({_show(self.value)})" if self.name else _show(self.value)


class Segmentation:
    """A mask in any format."""

    segments: list[Segment]

    def region(self, chosen: list[Segment], image: Raster) -> Marked:
        """The union of some segments, on a grid of the mask's choosing."""
        raise NotImplementedError

    def provenance(self, chosen: list[Segment]) -> Provenance:
        """Whose those segments are, as far as the file says."""
        return Provenance()

    def check_usable(self, label: Label) -> None:
        """Refuse what is no mask, before its segments are offered as choices."""


class LabelMap(Segmentation):
    """An image whose values are labels."""

    def __init__(self, raster: Raster) -> None:
        voxels = np.asarray(raster.voxels)
        self._raster = replace(raster, voxels=voxels)
        if voxels.dtype == bool:
            self.segments = [Segment(1)]
            return
        self._thickness = max(1, _SLAB_VOXELS // voxels[0].size)
        self._slabs = self._values_by_slab()
        stored = np.unique(np.concatenate(self._slabs))
        if _stand_for_integers(stored[stored != 0], has_zeros=0 in stored):
            self._raster = replace(raster, voxels=np.rint(voxels))
            self._slabs = self._values_by_slab()
            stored = np.unique(np.rint(stored))
        self.segments = [Segment(value) for value in stored[stored != 0].tolist()]

    def _values_by_slab(self) -> list[Array]:
        """List the values in each slab of slices, so that an atlas's structure is looked for only where it lies."""
        voxels = self._raster.voxels
        return [_distinct(voxels[start : start + self._thickness]) for start in range(0, len(voxels), self._thickness)]

    def provenance(self, chosen: list[Segment]) -> Provenance:
        return self._raster.provenance

    def check_usable(self, label: Label) -> None:
        has_fractions = len(self.segments) > 1 and any(segment.value % 1 for segment in self.segments)
        if has_fractions or (len(self.segments) > MAX_LABELS and label in (None, ("all",))):
            raise self._is_an_image()

    def region(self, chosen: list[Segment], image: Raster) -> Marked:
        if self._raster.voxels.dtype == bool:
            return Marked.of(self._raster)
        values = {segment.value for segment in chosen}
        slabs = [number for number, found in enumerate(self._slabs) if not values.isdisjoint(found.tolist())]
        first = slabs[0] * self._thickness
        stop = (slabs[-1] + 1) * self._thickness
        voxels = self._raster.voxels[first:stop]
        if len(chosen) == len(self.segments):
            return Marked.of(self._raster, voxels != 0, first_slice=first)
        # In the mask's own type, or all its voxels would be converted.
        labels = np.array(list(values), dtype=voxels.dtype)
        marked = voxels == labels[0] if len(labels) == 1 else np.isin(voxels, labels)
        region = Marked.of(self._raster, marked, first_slice=first)
        if len(self.segments) > MAX_LABELS and _is_scattered(region.voxels) and self._resembles_a_scan(image):
            raise self._is_an_image()
        return region

    def _resembles_a_scan(self, image: Raster) -> bool:
        """Whether a few values are very common, as in a scan; or the image has few, as if the two were swapped."""
        voxels = self._raster.voxels
        _, counts = np.unique(voxels[voxels != 0], return_counts=True)
        return counts.max() > 10 * np.median(counts) or len(np.unique(image.voxels)) <= MAX_LABELS

    def _is_an_image(self) -> ScanError:
        low, high = self.segments[0].value, self.segments[-1].value
        return ScanError(
            f"It holds {len(self.segments):,} different values from {_show(low)} to {_show(high)}, so it looks like a "
            "probability map or an image. Threshold it, or choose the label of an atlas; or are the image and mask "
            "columns swapped?"
        )


def is_label_map(voxels: Array) -> bool:
    """Whether an image holds a background of 0 and a few whole numbers."""
    # A sample settles it for a scan, and mostly that of one slice does, which spares decoding the others.
    middle = len(voxels) // 2
    row_step = 1 + voxels.shape[1] // 16
    column_step = 1 + voxels.shape[2] // 16
    for planes in (slice(middle, middle + 1), slice(None)):
        if len(np.unique(voxels[planes, ::row_step, ::column_step])) > _FEW_LABELS:
            return False
    voxels = np.asarray(voxels)
    labels = np.unique(voxels[voxels != 0]).astype(float)
    if not 0 < len(labels) < _FEW_LABELS or voxels.all():
        return False
    return bool(np.allclose(labels, labels.round().clip(min=1)))


def _distinct(voxels: Array) -> Array:
    """Find the distinct values. A label map consists of long runs, so only the first of each is sorted."""
    flat = voxels.ravel()
    starts_run = flat[1:] != flat[:-1]
    values = np.append(flat[1:][starts_run], flat[0])
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ScanError("It holds NaN or infinite values. Set its background to 0.")
    return np.unique(values).astype(float)


def _stand_for_integers(values: Array, has_zeros: bool) -> bool:
    """Whether values are whole numbers that a slope and an intercept have left slightly off."""
    whole = np.rint(values)
    if np.array_equal(whole, values) or not whole.any():
        return False
    # Scaling to 8 bits moves labels much further than arithmetic does, but never splits one label into two values.
    labels = np.append(whole, 0) if has_zeros else whole
    is_one_to_one = len(np.unique(labels)) == len(labels)
    tolerance = 0.25 if is_one_to_one else 1e-4
    return bool(np.abs(values - whole).max() <= tolerance)


def _is_scattered(region: Array) -> bool:
    """Whether most voxels of a region have no neighbour further along their row."""
    n_with_neighbor = np.count_nonzero(region[..., 1:] & region[..., :-1])
    return bool(2 * n_with_neighbor < np.count_nonzero(region) - 1)


def normalize_label(label: LabelLike) -> Label:
    """Give a value, a name or a list of them one hashable form."""
    if label is None:
        return None
    items = list(label) if isinstance(label, Iterable) and not isinstance(label, str) else [label]
    if not items or not all(isinstance(item, Real | str) for item in items):
        raise ValueError(f'label must be a value, the name of a segment, a list of those or "all"; got {label!r}.')
    return tuple(str(item) if isinstance(item, str) else float(item) for item in items)


class Selection(NamedTuple):
    region: Marked
    flags: list[str]
    """What is worth a look, though it need not be wrong."""


def select_region(mask: Segmentation, label: Label, image: Raster) -> Selection:
    """Take the region that ``label`` names out of a mask, and refuse an empty one."""
    mask.check_usable(label)
    if not mask.segments:
        raise ScanError(_EMPTY)
    chosen, absent = _choose(mask.segments, label)
    flags = _compare_provenance(mask.provenance(chosen), image.provenance)
    flags += [f"The mask has no label {_show(item)}, so the region is that of the others." for item in absent]
    region = mask.region(chosen, image)
    if not region.voxels.size:
        raise ScanError(_EMPTY)
    if region.doubt:
        flags.append(region.doubt)
    return Selection(region, flags)


def _compare_provenance(mask: Provenance, image: Provenance) -> list[str]:
    """Flag a mask of another patient or another frame of reference, and refuse one where both differ.

    Either of the two can differ in a right pair, as anonymisers and some writers change them.
    """
    other_frame = _contradict(mask.frame_of_reference, image.frame_of_reference)
    other_patient = _contradict(mask.patient, image.patient)
    if other_frame and other_patient:
        raise ScanError(
            f"It is of another patient ({mask.patient!r}, where the image is of {image.patient!r}) and another "
            "frame of reference. Give the mask that was drawn on this image."
        )
    if other_frame:
        return ["The mask is of another frame of reference than the image. Check that it lies on the lesion."]
    if other_patient:
        return ["The mask names another patient than the image. Check that it belongs to it."]
    return []


def _contradict(first: str, second: str) -> bool:
    return bool(first) and bool(second) and first != second


def _choose(segments: list[Segment], label: Label) -> tuple[list[Segment], list[float | str]]:
    """Find the segments that a label names, and those of its items that the mask lacks."""
    if label == ("all",) or (label is None and len(segments) == 1):
        return segments, []
    if label is None:
        raise ScanError(f"It holds several labels: {_offer(segments)}")
    chosen: list[Segment] = []
    absent = []
    for item in label:
        by_name = [segment for segment in segments if segment.name and segment.name == item]
        found = by_name or [segment for segment in segments if segment.matches(item)]
        if len(found) > 1:
            raise ScanError(f"It has more than one label {_show(item)}; it holds {_offer(segments)}")
        if not found:
            absent.append(item)
        elif found[0] not in chosen:
            chosen.append(found[0])
    if not chosen:
        raise ScanError(f"It has no label {' or '.join(map(_show, absent))}; it holds {_offer(segments)}")
    return chosen, absent


def _offer(segments: list[Segment]) -> str:
    """List a mask's segments for an error, and say how to choose one."""
    listed = ", ".join(map(str, segments[:MAX_LABELS]))
    if len(segments) > MAX_LABELS:
        listed += " and more"
    example = _show(segments[0].name or segments[0].value)
    return (
        f"{listed}. Choose with Scan(image, mask, label={example}), "
        f'load_cohort(table, label={example}) or --label; a list or "all" joins labels.'
    )
