"""What a structure set or a segmentation was drawn on."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skradiomics.io.dicom.headers import read_header

if TYPE_CHECKING:
    from pydicom import Dataset


class References(NamedTuple):
    uids: frozenset[str] = frozenset()
    """Of series and of their files."""
    frames_of_reference: frozenset[str] = frozenset()


def read_references(path: Path) -> References:
    """Empty if the file is damaged, which reading it as a mask reports."""
    try:
        dataset = read_header(path)
        frames = _below([dataset], "ReferencedFrameOfReferenceSequence")
        series = _below(frames, "RTReferencedStudySequence", "RTReferencedSeriesSequence")
        series += _below([dataset], "ReferencedSeriesSequence")
        contours = [] if series else _below([dataset], "ROIContourSequence", "ContourSequence")
        images = _below(series + contours, "ContourImageSequence") + _below(series, "ReferencedInstanceSequence")
        uids = _values(series, "SeriesInstanceUID") | _values(images, "ReferencedSOPInstanceUID")
        structures = _below([dataset], "StructureSetROISequence")
        frame_uids = _values(structures, "ReferencedFrameOfReferenceUID") or _values(
            [*frames, dataset], "FrameOfReferenceUID"
        )
    except Exception:  # pydicom fails in many ways.
        return References()
    return References(uids, frame_uids)


def _below(items: list["Dataset"], *sequences: str) -> list["Dataset"]:
    for keyword in sequences:
        items = [inner for item in items for inner in item.get(keyword) or ()]
    return items


def _values(items: list["Dataset"], keyword: str) -> frozenset[str]:
    return frozenset(str(item.get(keyword)) for item in items if item.get(keyword))
