"""DICOM RT structure sets: contours, filled on the planes that they were drawn on."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.dicom.headers import as_length, nested_items, text_of
from skradiomics.io.dicom.planes import OFF_PLANE, Clues, Patch, find_slicing
from skradiomics.io.dicom.polygons import fill_plane
from skradiomics.io.dicom.references import series_of_structure_set
from skradiomics.io.raster import Marked, Provenance, Raster, check_size
from skradiomics.io.segments import Segment, Segmentation
from skradiomics.volume import LPS_TO_RAS, moved_affine

if TYPE_CHECKING:
    from pydicom import Dataset

_FINER = 9
"""Parts per pixel for contours that miss every centre of a coarser image. Odd, so that centres stay centres."""
_LEAST_ROUNDING = 2e-3
"""In pixels: what the rounding of the image's own header can amount to."""


class _Outline(NamedTuple):
    """One structure's closed contours."""

    contours: list[Array]
    """Each one's corners, in LPS+ mm."""
    is_exclusive: bool


class StructureSet(Segmentation):
    """An RTSTRUCT file. Its segments are the structures that have closed contours."""

    def __init__(self, dataset: "Dataset") -> None:
        self._dataset = dataset
        self._structures = {int(roi.ReferencedROINumber): roi for roi in dataset.get("ROIContourSequence") or ()}
        self._descriptions = {int(roi.ROINumber): roi for roi in dataset.get("StructureSetROISequence") or ()}
        self.segments = [
            Segment(number, text_of(roi, "ROIName"))
            for number, roi in self._descriptions.items()
            if number in self._structures and _closed_contours(self._structures[number])
        ]

    def provenance(self, chosen: list[Segment]) -> Provenance:
        frame = text_of(self._descriptions[int(chosen[0].value)], "ReferencedFrameOfReferenceUID")
        frames = self._dataset.get("ReferencedFrameOfReferenceSequence") or [self._dataset]
        frame = frame or text_of(frames[0], "FrameOfReferenceUID")
        return Provenance(text_of(self._dataset, "PatientID"), frame)

    def region(self, chosen: list[Segment], image: Raster) -> Marked:
        if not image.placed:
            raise ScanError("The image has no position in the patient to draw contours on. Give it with its header.")
        structures = [self._structures[int(segment.value)] for segment in chosen]
        outlines = [_read_outline(structure) for structure in structures]
        contours = [points for outline in outlines for points in outline.contours]
        grid, axis = _drawing_grid(contours, image)
        is_image_grid = grid is image.affine
        spacing = float(np.linalg.norm(grid[:3, axis]))
        heights = np.array([_to_indices(points, grid)[:, axis].mean() for points in contours]) * spacing

        clues = self._clues(structures, image, grid, axis)
        slicing = find_slicing(heights, spacing if is_image_grid else None, clues)
        # The grid's planes move onto the slices that were drawn on.
        start = np.zeros(3)
        start[axis] = heights.min() / spacing
        step = np.ones(3)
        step[axis] = slicing.spacing / spacing
        region = _fill(outlines, slicing.places, moved_affine(grid, start, step), axis)

        is_drawn_on_image_slices = is_image_grid and slicing.spacing == spacing
        if not region.voxels.any() and not is_drawn_on_image_slices:
            step[np.arange(3) != axis] /= _FINER
            region = _fill(outlines, slicing.places, moved_affine(grid, start, step), axis)
        return Marked.of(region)._replace(doubt=slicing.doubt)

    def _clues(self, structures: list["Dataset"], image: Raster, grid: Array, axis: int) -> Clues:
        planes = structures[0].get("SourcePixelPlanesCharacteristicsSequence")
        first_contour = _closed_contours(structures[0])[0]
        return Clues(
            spacing=as_length(planes[0].get("SpacingBetweenSlices")) if planes else None,
            thickness=as_length(first_contour.get("ContourSlabThickness")),
            drawn_on_image=self._is_drawn_on(structures, image, axis),
            structures=lambda: (list(_patches(structure, grid, axis)) for structure in self._structures.values()),
        )

    def _is_drawn_on(self, structures: list["Dataset"], image: Raster, axis: int) -> bool | None:
        """Whether the file refers to this image; None if that cannot be told."""
        contours = [contour for structure in structures for contour in _closed_contours(structure)]
        series = series_of_structure_set(self._dataset)
        uids = _referenced_images(contours)
        if len(series) == 1:
            listed = _referenced_images(series)
            if len(listed) == image.voxels.shape[axis]:  # This also tells for a series that was converted or renamed.
                return True
            uids = uids or listed or {text_of(series[0], "SeriesInstanceUID")}
        return image.provenance.is_among(uids)


def _closed_contours(structure: "Dataset") -> list["Dataset"]:
    contours = structure.get("ContourSequence") or ()
    return [contour for contour in contours if text_of(contour, "ContourGeometricType").startswith("CLOSED")]


def _read_outline(structure: "Dataset") -> _Outline:
    contours = _closed_contours(structure)
    is_exclusive = any(contour.ContourGeometricType == "CLOSEDPLANAR_XOR" for contour in contours)
    return _Outline([_points(contour) for contour in contours], is_exclusive)


def _referenced_images(items: list["Dataset"]) -> set[str]:
    return {text_of(image, "ReferencedSOPInstanceUID") for image in nested_items(items, "ContourImageSequence")}


def _points(contour: "Dataset") -> Array:
    """Read a contour's corners, in LPS+ mm."""
    # From the bytes: that is much faster than pydicom's objects, and a contour above 64 kB comes in no other form.
    element = contour.get_item("ContourData")
    text = bytes(element.value or b"").strip(b" \0") if element is not None else b""
    numbers = np.array(text.split(b"\\") if text else [], dtype=float)
    n_points = int(contour.get("NumberOfContourPoints") or len(numbers) // 3)
    if len(numbers) < 3 * max(n_points, 1) or len(numbers) % 3:
        raise ScanError("A contour has fewer points than it declares: the file is truncated. Export it again.")
    if not (np.abs(numbers) < 1e6).all():
        raise ScanError("A contour has a point that is no place in a patient. Export the file again.")
    return numbers.reshape(-1, 3)


def _to_indices(points: Array, grid: Array) -> Array:
    """Convert points in LPS+ mm to the indices of the grid with this affine."""
    from_origin = points @ LPS_TO_RAS[:3, :3] - grid[:3, 3]
    return np.linalg.solve(grid[:3, :3], from_origin.T).T


def _drawing_grid(contours: list[Array], image: Raster) -> tuple[Array, int]:
    """Choose a grid whose planes are parallel to the contours, which is the image's if it can be.

    Returns its affine, and its axis across those planes.
    """
    extents = np.max([np.ptp(_to_indices(points, image.affine), axis=0) for points in contours], axis=0)
    axis = int(extents.round(2).argmin())
    if extents[axis] <= OFF_PLANE:
        return image.affine, axis

    centered = np.concatenate([points - points.mean(axis=0) for points in contours]) @ LPS_TO_RAS[:3, :3]
    # The contours' principal axes. The first is the one along which they do not extend.
    _, directions = np.linalg.eigh(centered.T @ centered)
    size = min(image.spacing)
    if np.abs(centered @ directions[:, 0]).max() > size / 2:
        raise ScanError("Its contours lie in planes that are not parallel. Export the structure as a label map.")
    grid = np.eye(4)
    grid[:3, :3] = directions * size / 2
    return grid, 0


def _patches(structure: "Dataset", grid: Array, axis: int) -> Iterator[Patch]:
    for contour in _closed_contours(structure):
        indices = _to_indices(_points(contour), grid)
        if np.ptp(indices[:, axis]) <= 1:
            corners = np.delete(indices, axis, axis=1)
            height = indices[:, axis].mean() * np.linalg.norm(grid[:3, axis])
            yield Patch(float(height), corners.min(axis=0), corners.max(axis=0))


def _fill(outlines: list[_Outline], places: Array, grid: Array, axis: int) -> Raster:
    """Fill structures on the part of a grid that lies around them. ``places`` has each contour's plane in turn."""
    corners = [_pixel_corners(outline.contours, grid, axis) for outline in outlines]
    every = np.concatenate([contour for structure in corners for contour in structure])
    start, end = np.floor(every.min(axis=0)), np.ceil(every.max(axis=0))
    n_rows, n_columns = (end - start + 1).astype(int).tolist()
    shape = (int(places.max()) + 1, n_rows, n_columns)
    check_size(shape)

    voxels = np.zeros(shape, dtype=bool)
    remaining_places = iter(places.tolist())
    for structure, outline in zip(corners, outlines, strict=True):
        planes: dict[int, list[Array]] = {}
        for contour in structure:
            planes.setdefault(next(remaining_places), []).append(contour - start)
        for place, contours in planes.items():
            fill_plane(contours, voxels[place], exclusive=outline.is_exclusive)
    return Raster(np.moveaxis(voxels, 0, axis), moved_affine(grid, np.insert(start, axis, 0)))


def _pixel_corners(contours: list[Array], grid: Array, axis: int) -> list[Array]:
    """Convert contours to (row, column) in their planes. What misses a pixel centre only by rounding is put on it."""
    sizes = np.delete(np.linalg.norm(grid[:3, :3], axis=0), axis)
    tolerance = np.clip(_rounding(np.concatenate(contours)) / sizes, _LEAST_ROUNDING, 0.2)
    snapped = []
    for points in contours:
        corners = np.delete(_to_indices(points, grid), axis, axis=1)
        misses = np.abs(corners - corners.round())
        # Of a contour that was drawn freely, some corners come that near by chance. Moving those would enlarge it.
        follows_centers = (misses <= tolerance).all(axis=0)
        snapped.append(np.where(follows_centers | (misses <= _LEAST_ROUNDING), corners.round(), corners))
    return snapped


def _rounding(points: Array) -> float:
    """How far the number of decimals that was written can move a point, in mm."""
    for decimals in (1, 2, 3):
        if np.allclose(points, points.round(decimals), rtol=0, atol=1e-9):
            return 3**0.5 / 2 * 10**-decimals  # Half a unit of the last decimal, along each of three axes.
    return 0
