"""DICOM segmentation objects, whose frames highdicom puts in place by their positions."""

from typing import Any

import numpy as np

from skradiomics.errors import ScanError
from skradiomics.io.raster import LPS_TO_RAS, Raster, check_size, make_raster
from skradiomics.io.segments import Segment, Segmentation


class DicomSegmentation(Segmentation):
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        background = dataset.get("PixelPaddingValue", 0)
        self.segments = [
            Segment(int(segment.SegmentNumber), str(segment.SegmentLabel))
            for segment in dataset.SegmentSequence
            if segment.SegmentNumber != background
        ]

    def region(self, chosen: list[Segment], image: Raster) -> Raster:
        import highdicom

        self._state_slice_spacing(image)
        segmentation = highdicom.seg.Segmentation.from_dataset(self._dataset, copy=False)
        geometry = segmentation.get_volume_geometry()
        if geometry is None:
            raise ScanError("Its frames do not lie on a regular grid. Export it again, or as a label map.")
        check_size((*geometry.spatial_shape, len(chosen)))
        volume = segmentation.get_volume(segment_numbers=[int(s.value) for s in chosen], rescale_fractional=False)
        values = volume.array[volume.array > 0]
        if values.size and values.min() < values.max():
            raise ScanError("Its segments hold fractions, as a probability map does. Threshold them first.")
        return make_raster(np.asarray(volume.array.any(axis=3)), LPS_TO_RAS @ volume.affine)

    def _state_slice_spacing(self, image: Raster) -> None:
        """Frames without a stated spacing are the image's slices. Their gaps would mislead where some are omitted."""
        groups = [*self._dataset.SharedFunctionalGroupsSequence, *self._dataset.PerFrameFunctionalGroupsSequence]
        orientation = next(g.PlaneOrientationSequence[0] for g in groups if "PlaneOrientationSequence" in g)
        normal = np.cross(*np.array(orientation.ImageOrientationPatient, dtype=float).reshape(2, 3))
        spacing = np.abs(normal @ (LPS_TO_RAS @ image.affine)[:3, :3]).max()
        for measures in (g.PixelMeasuresSequence[0] for g in groups if "PixelMeasuresSequence" in g):
            if not measures.get("SpacingBetweenSlices"):
                measures.SpacingBetweenSlices = f"{spacing:.8g}"
