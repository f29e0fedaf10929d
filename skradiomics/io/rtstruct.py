"""DICOM RT structure sets: contours, filled on the image's grid."""

from typing import Any

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.raster import LPS_TO_RAS, Raster, check_size
from skradiomics.io.segments import Segment, Segmentation
from skradiomics.volume import moved_affine

_OFF_PLANE = 0.2
"""How far from a slice's centre, in slices, a contour may lie and still count as drawn on it."""


class StructureSet(Segmentation):
    def __init__(self, dataset: Any) -> None:
        self._contours = {
            int(roi.ReferencedROINumber): [
                contour
                for contour in roi.get("ContourSequence") or ()
                if contour.ContourGeometricType.startswith("CLOSED")
            ]
            for roi in dataset.ROIContourSequence
        }
        self.segments = [
            Segment(int(roi.ROINumber), str(roi.get("ROIName") or ""))
            for roi in dataset.StructureSetROISequence
            if self._contours.get(int(roi.ROINumber))
        ]

    def region(self, chosen: list[Segment], image: Raster) -> Raster:
        if not image.placed:
            raise ScanError("The image has no position in the patient to draw contours on. Give it with its header.")
        to_index = (np.linalg.inv(image.affine) @ LPS_TO_RAS)[:3]
        structures = [
            [_points(contour) @ to_index[:, :3].T + to_index[:, 3] for contour in self._contours[int(segment.value)]]
            for segment in chosen
        ]
        # On the image's grid but around the contours, so that aligning reports any part outside the image.
        points = np.concatenate([contour for structure in structures for contour in structure])
        start = np.floor(points.min(axis=0))
        shape = tuple(int(n) for n in np.ceil(points.max(axis=0)) - start + 1)
        check_size(shape)
        voxels = np.zeros(shape, dtype=bool)
        for structure in structures:
            voxels |= _fill([contour - start for contour in structure], shape)
        return Raster(voxels, moved_affine(image.affine, start))


def _points(contour: Any) -> Array:
    points = np.array(contour.ContourData, dtype=float).reshape(-1, 3)
    if len(points) != int(contour.get("NumberOfContourPoints") or len(points)):
        raise ScanError("A contour has fewer points than it declares: the file is truncated. Export it again.")
    return points


def _fill(contours: list[Array], shape: tuple[int, ...]) -> Array:
    """The voxels whose centres lie inside an odd number of their plane's contours."""
    axis = int(np.max([np.ptp(contour, axis=0) for contour in contours], axis=0).argmin())
    planes = [round(contour[:, axis].mean()) for contour in contours]
    off_plane = max(np.abs(contour[:, axis] - plane).max() for contour, plane in zip(contours, planes, strict=True))
    gaps = np.diff(np.unique(planes))
    if off_plane > _OFF_PLANE or (len(gaps) > 1 and gaps.min() > 1):
        raise ScanError(
            "Its contours do not lie on this image's slices, so they were drawn on another series. "
            "Give that series, or export the structure as a label map."
        )
    voxels = np.zeros(shape, dtype=bool)
    stack = np.moveaxis(voxels, axis, 0)
    for contour, plane in zip(contours, planes, strict=True):
        stack[plane] ^= _inside(np.delete(contour, axis, axis=1).round(6), stack.shape[1:])
    return voxels


def _inside(corners: Array, shape: tuple[int, ...]) -> Array:
    """Walk along each row of pixel centres, and switch at every edge that it crosses."""
    (row, column), (next_row, next_column) = corners.T, np.roll(corners, -1, axis=0).T
    rows = np.arange(shape[0])[:, None]
    crossed, edge = np.nonzero((row <= rows) != (next_row <= rows))
    at = column[edge] + (crossed - row[edge]) * (next_column - column)[edge] / (next_row - row)[edge]
    switches = np.zeros((shape[0], shape[1] + 1), dtype=bool)
    np.logical_xor.at(switches, (crossed, np.ceil(at).astype(int)), True)
    return np.logical_xor.accumulate(switches, axis=1)[:, :-1]
