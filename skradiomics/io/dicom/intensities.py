"""From stored pixels to the quantity that they stand for."""

import itertools
from collections.abc import Iterator

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.dicom.frames import PIXEL_ELEMENTS, Frame
from skradiomics.io.dicom.headers import attribute, file_name

_MAPPINGS = "RealWorldValueMappingSequence"
_MAPPING_FIELDS = ("RealWorldValueSlope", "RealWorldValueIntercept", "RealWorldValueLUTData")


def are_mapped(frames: list[Frame]) -> bool:
    """Whether the real values come from a real-world value mapping, as they do only if no frame is rescaled."""
    return any(frame.get(_MAPPINGS) for frame in frames) and not any(map(_is_rescaled, frames))


def real_planes(frames: list[Frame]) -> Iterator[Array]:
    """Yield each frame in real units. A series is either rescaled or mapped throughout, so that its units never mix."""
    is_mapped = are_mapped(frames)
    for frame, following in itertools.zip_longest(frames, frames[1:]):
        is_last_of_file = following is None or following.dataset is not frame.dataset
        stored = take_pixels(frame, is_last=is_last_of_file)
        yield _map_to_real_world(stored, frame) if is_mapped else real_values(stored, frame)


def take_pixels(frame: Frame, is_last: bool) -> Array:
    """Decode a frame's stored grey values. After its file's last frame, the file's bytes are freed."""
    if attribute(frame.dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        raise ScanError("It is a palette colour image, whose values only number its colours. Export it in grey.")
    stored = frame.stored_pixels()
    if is_last:
        for keyword in PIXEL_ELEMENTS:
            frame.dataset.pop(keyword, None)
    return stored


def real_values(stored: Array, frame: Frame) -> Array:
    """Convert pixels of a frame that has no real-world mapping to real units."""
    return _rescale(_as_displayed(stored, frame), frame)


def _as_displayed(stored: Array, frame: Frame) -> Array:
    """Turn MONOCHROME1, which stores white as its lowest value, round within its bits, as ITK does."""
    if attribute(frame.dataset, "PhotometricInterpretation") != "MONOCHROME1":
        return stored
    if stored.dtype.kind == "u":
        return 2 ** int(frame.dataset.BitsStored) - 1.0 - stored
    return -1.0 - stored


def _slope_and_intercept(frame: Frame) -> tuple[float, float]:
    slope = attribute(frame.dataset, "DoseGridScaling") or frame.get("RescaleSlope") or 1
    return float(slope), float(frame.get("RescaleIntercept") or 0)


def _is_rescaled(frame: Frame) -> bool:
    return bool(attribute(frame.dataset, "ModalityLUTSequence")) or _slope_and_intercept(frame) != (1, 0)


def _rescale(stored: Array, frame: Frame) -> Array:
    from pydicom.pixels import apply_modality_lut

    if attribute(frame.dataset, "ModalityLUTSequence"):
        return apply_modality_lut(stored.astype(np.int64), frame.dataset)
    slope, intercept = _slope_and_intercept(frame)
    return stored * np.float64(slope) + intercept


def _map_to_real_world(stored: Array, frame: Frame) -> Array:
    """Apply the frame's one real-world value mapping. What its table does not list becomes NaN."""
    mappings = list(frame.get(_MAPPINGS) or ())
    distinct = {str([mapping.get(field) for field in _MAPPING_FIELDS]) for mapping in mappings}
    if len(distinct) != 1:
        raise ScanError(
            f"{file_name(frame.dataset)} has {len(distinct)} real-world value mappings, where each slice needs one. "
            "Export the series in the units that you want, or convert it to NIfTI."
        )
    mapping = mappings[0]
    if "RealWorldValueLUTData" not in mapping:
        return stored * np.float64(mapping.RealWorldValueSlope) + float(mapping.get("RealWorldValueIntercept") or 0)
    table = np.array(mapping.RealWorldValueLUTData, dtype=float, ndmin=1)
    entries = stored.astype(np.int64) - int(mapping.RealWorldValueFirstValueMapped)
    is_listed = (entries >= 0) & (entries < len(table))
    return np.where(is_listed, table.take(entries, mode="clip"), np.nan)
