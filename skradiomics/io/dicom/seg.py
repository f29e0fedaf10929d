"""DICOM segmentation objects, whose frames are put in place by their positions."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.dicom.frames import Frame, frames_of, shared_orientation
from skradiomics.io.dicom.headers import text_of
from skradiomics.io.dicom.planes import Clues, Patch, Stack, find_stack
from skradiomics.io.raster import Marked, Provenance, Raster, check_size, make_raster, make_unplaced
from skradiomics.io.segments import Segment, Segmentation
from skradiomics.volume import LPS_TO_RAS

if TYPE_CHECKING:
    from pydicom import Dataset

_PARALLEL = np.cos(np.radians(0.5))


class DicomSegmentation(Segmentation):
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
        dataset = self._dataset
        return Provenance(text_of(dataset, "PatientID"), text_of(dataset, "FrameOfReferenceUID"), frozenset())

    def region(self, chosen: list[Segment], image: Raster) -> Marked:
        numbers = [int(segment.value) for segment in chosen]
        frames = [frame for frame in frames_of(self._dataset) if self._is_label_map or self._number(frame) in numbers]
        size = int(self._dataset.Rows), int(self._dataset.Columns)
        check_size((max(len(frames), 1), *size))
        if not frames:
            return Marked.of(make_unplaced(np.zeros((1, 1, 1), dtype=bool)))
        if len(frames) <= len(numbers) and frames[0].get("ImagePositionPatient") is None:  # Drawn on a picture.
            return Marked.of(make_unplaced(np.any(list(self._marked(frames, numbers)), axis=0)[np.newaxis]))

        stack, affine = self._place(frames, numbers, image)
        shape = (int(stack.places.max()) + 1, *size)
        check_size(shape)
        voxels = np.zeros(shape, dtype=bool)
        for place, marked in zip(stack.places, self._marked(frames, numbers), strict=True):
            voxels[place] |= marked
        return Marked.of(make_raster(voxels, affine))._replace(doubt=stack.doubt)

    def _number(self, frame: Frame) -> int:
        number = frame.get("ReferencedSegmentNumber")
        if number is None and len(self.segments) > 1:
            raise ScanError("Its frames do not say which segment they show. Export it again, or as a label map.")
        return int(self.segments[0].value if number is None else number)

    def _marked(self, frames: list[Frame], numbers: list[int]) -> Iterator[Array]:
        levels: set[int] = set()
        for frame in frames:
            pixels = frame.stored_pixels()
            if self._dataset.get("SegmentationType") == "FRACTIONAL":
                levels.update(np.unique(pixels[pixels > 0]).tolist())
            if len(levels) > 1:
                raise ScanError("Its segments hold fractions, as a probability map does. Threshold them first.")
            yield np.isin(pixels, numbers) if self._is_label_map else pixels > 0

    def _place(self, frames: list[Frame], numbers: list[int], image: Raster) -> tuple[Stack, Array]:
        """Each frame's slice, and the affine of those slices."""
        to_ras = LPS_TO_RAS[:3, :3]
        next_row, next_column = (to_ras @ step for step in shared_orientation(frames))
        positions = np.array([frame.position() for frame in frames]) @ to_ras
        normal = np.cross(next_column, next_row)
        normal /= np.linalg.norm(normal) or 1
        cosines = normal @ image.affine[:3, :3] / image.spacing
        axis = int(np.abs(cosines).argmax())
        normal *= np.copysign(1, cosines[axis])  # In the image's direction, so that ties fall as for a label map.

        is_parallel = image.placed and abs(cosines[axis]) > _PARALLEL
        heights = (positions - image.affine[:3, 3]) @ normal
        first = positions[heights.argmin()]
        in_plane = np.array([next_row / (next_row @ next_row), next_column / (next_column @ next_column)])
        if np.abs((positions - first) @ in_plane.T).max() > 0.5:
            raise ScanError("Its frames do not lie on a regular grid. Export it again, or as a label map.")

        clues = Clues(
            frames[0].length("SpacingBetweenSlices"),
            frames[0].length("SliceThickness"),
            image.provenance.is_among(self._source_images(frames)),
            lambda: [list(_patches(heights, self._marked(frames, numbers)))],
        )
        stack = find_stack(heights, image.spacing[axis] if is_parallel else None, clues)
        affine = np.eye(4)
        affine[:3] = np.column_stack([normal * stack.spacing, next_row, next_column, first])
        return stack, affine

    def _source_images(self, frames: list[Frame]) -> set[str]:
        series = self._dataset.get("ReferencedSeriesSequence") or ()
        images = [image for frame in frames for image in frame.get("SourceImageSequence") or ()]
        images = images or [image for one in series for image in one.get("ReferencedInstanceSequence") or ()]
        uids = {text_of(image, "ReferencedSOPInstanceUID") for image in images}
        return uids or {text_of(one, "SeriesInstanceUID") for one in series}


def _patches(heights: Array, planes: Iterator[Array]) -> Iterator[Patch]:
    for height, plane in zip(heights.tolist(), planes, strict=True):
        if len(pixels := np.argwhere(plane)):
            yield Patch(height, pixels.min(axis=0), pixels.max(axis=0))
