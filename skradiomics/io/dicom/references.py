"""What a structure set or a segmentation was drawn on."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skradiomics.io.dicom.headers import nested_items, read_header

if TYPE_CHECKING:
    from pydicom import Dataset


class References(NamedTuple):
    uids: frozenset[str] = frozenset()
    """Of series and of their files."""
    frames_of_reference: frozenset[str] = frozenset()


def read_references(path: Path) -> References:
    """Read what a mask refers to. That is nothing if the file is damaged, which reading it as a mask reports."""
    try:
        dataset = read_header(path)
        return References(_referenced_uids(dataset), _referenced_frames(dataset))
    except Exception:  # pydicom fails in many ways.
        return References()


def series_of_structure_set(dataset: "Dataset") -> list["Dataset"]:
    """List the items in which a structure set names its series."""
    return nested_items(
        [dataset], "ReferencedFrameOfReferenceSequence", "RTReferencedStudySequence", "RTReferencedSeriesSequence"
    )


def _referenced_uids(dataset: "Dataset") -> frozenset[str]:
    series = series_of_structure_set(dataset) + nested_items([dataset], "ReferencedSeriesSequence")
    if series:
        images = nested_items(series, "ContourImageSequence") + nested_items(series, "ReferencedInstanceSequence")
    else:
        images = nested_items([dataset], "ROIContourSequence", "ContourSequence", "ContourImageSequence")
    return _values(series, "SeriesInstanceUID") | _values(images, "ReferencedSOPInstanceUID")


def _referenced_frames(dataset: "Dataset") -> frozenset[str]:
    structures = nested_items([dataset], "StructureSetROISequence")
    if of_structures := _values(structures, "ReferencedFrameOfReferenceUID"):
        return of_structures
    frames = nested_items([dataset], "ReferencedFrameOfReferenceSequence")
    return _values([*frames, dataset], "FrameOfReferenceUID")


def _values(items: list["Dataset"], keyword: str) -> frozenset[str]:
    return frozenset(str(item.get(keyword)) for item in items if item.get(keyword))
