"""DICOM segmentation objects, whose frames are put in place by their positions."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.dicom.frames import Frame, frames_of, shared_orientation, unit_normal
from skradiomics.io.dicom.headers import nested_items, text_of
from skradiomics.io.dicom.planes import Clues, Patch, Slicing, find_slicing
from skradiomics.io.raster import Marked, Provenance, Raster, check_size, make_raster, make_unplaced
from skradiomics.io.segments import Segment, Segmentation
from skradiomics.volume import LPS_TO_RAS

if TYPE_CHECKING:
    from pydicom import Dataset

_PARALLEL = np.cos(np.radians(0.5))
"""The cosine above which the frames count as parallel to the image's slices."""


class DicomSegmentation(Segmentation):
    """A SEG file: binary, a label map, or fractional with one fraction throughout."""

    def __init__(self, dataset: "Dataset") -> None:
        self._dataset = dataset
        # A label map has one frame per plane, whose pixels are the segments' numbers. Others have one per segment.
        self._is_label_map = dataset.get("SegmentationType") == "LABELMAP"
        background = dataset.get("PixelPaddingValue") or 0
        self.segments = [
            Segment(int(segment.SegmentNumber), text_of(segment, "SegmentLabel"))
            for segment in dataset.SegmentSequence
            if segment.SegmentNumber != background
        ]

    def provenance(self, chosen: list[Segment]) -> Provenance:
        return Provenance(text_of(self._dataset, "PatientID"), text_of(self._dataset, "FrameOfReferenceUID"))

    def region(self, chosen: list[Segment], image: Raster) -> Marked:
        numbers = [int(segment.value) for segment in chosen]
        frames = frames_of(self._dataset)
        if not self._is_label_map:
            frames = [frame for frame in frames if self._segment_number(frame) in numbers]
        size = int(self._dataset.Rows), int(self._dataset.Columns)
        check_size((max(len(frames), 1), *size))
        if not frames:
            return Marked.of(make_unplaced(np.zeros((1, 1, 1), dtype=bool)))
        if len(frames) <= len(numbers) and frames[0].get("ImagePositionPatient") is None:  # Drawn on a picture.
            plane = np.any(list(self._marked(frames, numbers)), axis=0)
            return Marked.of(make_unplaced(plane[np.newaxis]))

        slicing, affine = self._place(frames, numbers, image)
        shape = (int(slicing.places.max()) + 1, *size)
        check_size(shape)
        voxels = np.zeros(shape, dtype=bool)
        for place, marked in zip(slicing.places, self._marked(frames, numbers), strict=True):
            voxels[place] |= marked
        return Marked.of(make_raster(voxels, affine))._replace(doubt=slicing.doubt)

    def _segment_number(self, frame: Frame) -> int:
        number = frame.get("ReferencedSegmentNumber")
        if number is None and len(self.segments) > 1:
            raise ScanError("Its frames do not say which segment they show. Export it again, or as a label map.")
        return int(self.segments[0].value if number is None else number)

    def _marked(self, frames: list[Frame], numbers: list[int]) -> Iterator[Array]:
        """Yield each frame's pixels that belong to these segments."""
        fractions: set[int] = set()
        for frame in frames:
            pixels = frame.stored_pixels()
            if self._dataset.get("SegmentationType") == "FRACTIONAL":
                fractions.update(np.unique(pixels[pixels > 0]).tolist())
            if len(fractions) > 1:
                raise ScanError("Its segments hold fractions, as a probability map does. Threshold them first.")
            yield np.isin(pixels, numbers) if self._is_label_map else pixels > 0

    def _place(self, frames: list[Frame], numbers: list[int], image: Raster) -> tuple[Slicing, Array]:
        """Find each frame's slice, and the affine of those slices."""
        to_ras = LPS_TO_RAS[:3, :3]
        next_row, next_column = (to_ras @ step for step in shared_orientation(frames))
        positions = np.array([frame.position() for frame in frames]) @ to_ras
        normal = unit_normal(next_row, next_column)
        cosines = normal @ image.affine[:3, :3] / image.spacing
        axis = int(np.abs(cosines).argmax())
        normal *= np.copysign(1, cosines[axis])  # In the image's direction, so that ties fall as for a label map.

        is_parallel = image.placed and abs(cosines[axis]) > _PARALLEL
        heights = (positions - image.affine[:3, 3]) @ normal
        first = positions[heights.argmin()]
        to_pixels = np.array([next_row / (next_row @ next_row), next_column / (next_column @ next_column)])
        shifts_in_plane = (positions - first) @ to_pixels.T
        if np.abs(shifts_in_plane).max() > 0.5:
            raise ScanError("Its frames do not lie on a regular grid. Export it again, or as a label map.")

        clues = Clues(
            spacing=frames[0].length("SpacingBetweenSlices"),
            thickness=frames[0].length("SliceThickness"),
            drawn_on_image=image.provenance.is_among(self._source_images(frames)),
            structures=lambda: [list(_patches(heights, self._marked(frames, numbers)))],
        )
        slicing = find_slicing(heights, image.spacing[axis] if is_parallel else None, clues)
        affine = np.eye(4)
        affine[:3] = np.column_stack([normal * slicing.spacing, next_row, next_column, first])
        return slicing, affine

    def _source_images(self, frames: list[Frame]) -> set[str]:
        """Collect the UIDs of the files that the frames were drawn on, or else those of their series."""
        series = nested_items([self._dataset], "ReferencedSeriesSequence")
        images = [image for frame in frames for image in frame.get("SourceImageSequence") or ()]
        images = images or nested_items(series, "ReferencedInstanceSequence")
        if images:
            return {text_of(image, "ReferencedSOPInstanceUID") for image in images}
        return {text_of(item, "SeriesInstanceUID") for item in series}


def _patches(heights: Array, planes: Iterator[Array]) -> Iterator[Patch]:
    for height, plane in zip(heights.tolist(), planes, strict=True):
        pixels = np.argwhere(plane)
        if len(pixels):
            yield Patch(height, pixels.min(axis=0), pixels.max(axis=0))
