"""DICOM images: a folder of slices, a multi-frame file, or one picture."""

import itertools
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skradiomics._typing import Array
from skradiomics.acquisition import Acquisition
from skradiomics.errors import ScanError
from skradiomics.io.dicom.files import dicom_files, each_dicom_file
from skradiomics.io.dicom.frames import PIXEL_ELEMENTS, Frame, count_frames, frames_of, shared_orientation, unit_normal
from skradiomics.io.dicom.headers import attribute, file_name, read_header, text_of
from skradiomics.io.dicom.intensities import are_mapped
from skradiomics.io.dicom.scanner import read_acquisition
from skradiomics.io.dicom.stack import read_voxels
from skradiomics.io.dicom.uptake import read_uptake
from skradiomics.io.raster import Provenance, Raster, check_size, make_raster, make_unplaced
from skradiomics.volume import LPS_TO_RAS

if TYPE_CHECKING:
    from pydicom import Dataset

_UNEVENNESS = 0.05
"""How far from its place on the grid rounding may put a slice, as a share of the slice spacing."""
_PICTURES = ("CR", "DX", "MG", "RF", "US", "XA")
_DERIVED = ("RT Dose Storage", "Parametric Map Storage")
"""Grids that exports put beside the scan that they were computed from."""


def read_series(path: Path) -> Raster:
    """Stack a series' slices by their positions, in real units."""
    datasets = _one_series([read_header(file) for file in dicom_files(path)])
    shapes = {(int(attribute(dataset, "Rows")), int(attribute(dataset, "Columns"))) for dataset in datasets}
    if len(shapes) > 1:
        raise ScanError(f"Its slices differ in size: {sorted(shapes)}. Keep only the slices of one volume.")
    check_size((sum(map(count_frames, datasets)), *shapes.pop()))
    frames = [frame for dataset in datasets for frame in frames_of(dataset)]
    if len(frames) == 1 and _is_picture(frames[0]):
        order = np.array([0])
        raster = _read_picture(frames[0])
    else:
        order, affine = _stack(frames)
        raster = make_raster(read_voxels(frames, order), LPS_TO_RAS @ affine)

    acquisition = read_acquisition(datasets[0])
    if acquisition.modality == "PT":
        slices = [frames[index].dataset for index in order]
        acquisition = acquisition._replace(uptake=read_uptake(slices, is_mapped=are_mapped(frames)))
    return replace(raster, provenance=_provenance(datasets), acquisition=acquisition)


def peek_acquisition(path: Path) -> Acquisition:
    """Read the acquisition from the first slice's header alone. A derived grid counts only where there is no scan."""
    images = filter(_is_image, map(read_header, each_dicom_file(path)))
    first = next(images)
    for header in itertools.chain([first], images):
        if _kind(header) not in _DERIVED:
            return read_acquisition(header)
    return read_acquisition(first)


def _provenance(datasets: list["Dataset"]) -> Provenance:
    uids = {text_of(dataset, keyword) for dataset in datasets for keyword in ("SOPInstanceUID", "SeriesInstanceUID")}
    return Provenance(
        patient=text_of(datasets[0], "PatientID"),
        frame_of_reference=text_of(datasets[0], "FrameOfReferenceUID"),
        uids=frozenset(uids - {""}),
    )


def _is_picture(frame: Frame) -> bool:
    has_no_depth = frame.dataset.get("Modality") in _PICTURES and not frame.length("SliceThickness")
    return has_no_depth or frame.get("ImagePositionPatient") is None


def _read_picture(frame: Frame) -> Raster:
    """Read ultrasound, a mammogram or a radiograph, which has no position in the patient."""
    size = frame.pixel_size()
    spacing = None if size is None else (1, *size)
    return make_unplaced(read_voxels([frame], order=np.array([0])), spacing)


def _kind(dataset: "Dataset") -> str:
    """The standard's name for what a file holds; empty if the file does not say, or names a private class."""
    uid = attribute(dataset.file_meta, "MediaStorageSOPClassUID") or attribute(dataset, "SOPClassUID")
    return uid.name if uid and uid.name != uid else ""


def _is_image(dataset: "Dataset") -> bool:
    """Whether a file has pixels and is no segmentation. One that should have them and has none is refused."""
    kind = _kind(dataset)
    if any(keyword in dataset for keyword in PIXEL_ELEMENTS):
        return attribute(dataset, "Modality") != "SEG" and "Segmentation" not in kind
    is_cut_short = not kind and "SeriesInstanceUID" not in dataset  # Which every kind of file has early on.
    if "Image Storage" in kind or is_cut_short:
        raise ScanError(f"{file_name(dataset)} has no pixels: it is truncated. Export it again.")
    return False


def _one_series(files: list["Dataset"]) -> list["Dataset"]:
    """Keep the images among the files, without exact duplicates, and refuse them unless they are one series."""
    images = list(filter(_is_image, files))
    if not images:
        kinds = sorted(set(map(_kind, files)) - {""})
        others = f", only {' and '.join(kinds)}" if kinds else ""
        raise ScanError(
            f"It holds no DICOM images{others}. Give the folder of one series; or are image and mask swapped?"
        )
    scans = [image for image in images if _kind(image) not in _DERIVED]
    datasets = _without_copies(scans or images)

    series = Counter(text_of(dataset, "SeriesInstanceUID") for dataset in datasets)
    if len(series) > 1:
        names = {text_of(dataset, "SeriesInstanceUID"): text_of(dataset, "SeriesDescription") for dataset in datasets}
        listed = "; ".join(f"{names[uid]!r} ({count} files, {uid or 'no UID'})" for uid, count in series.items())
        raise ScanError(
            f"It holds {len(series)} series: {listed}. `skradiomics table` or find_cohort lists each where it lies."
        )
    if "MOSAIC" in (datasets[0].get("ImageType") or ()):
        raise ScanError("It is a Siemens mosaic, with many slices tiled in each image. Convert it to NIfTI.")
    return datasets


def _without_copies(datasets: list["Dataset"]) -> list["Dataset"]:
    alike: dict[tuple[str, str], list[Dataset]] = {}
    for dataset in datasets:
        key = text_of(dataset, "SOPInstanceUID"), text_of(dataset, "ImagePositionPatient")
        kept = alike.setdefault(key, [])
        if not any(dataset == earlier for earlier in kept):
            kept.append(dataset)
    return [dataset for kept in alike.values() for dataset in kept]


def _stack(frames: list[Frame]) -> tuple[Array, Array]:
    """Find the frames' order along their normal, and the affine to LPS+ mm."""
    positions = np.array([frame.position() for frame in frames])
    next_row, next_column = shared_orientation(frames)
    normal = unit_normal(next_row, next_column)
    order = np.argsort(positions @ normal, kind="stable")
    positions = positions[order]
    if len(frames) > 1:
        step = (positions[-1] - positions[0]) / (len(frames) - 1)
        _check_even(positions, step, normal)
    else:
        thickness = frames[0].length("SpacingBetweenSlices") or abs(frames[0].geometry("SliceThickness"))
        step = normal * thickness

    affine = np.eye(4)
    affine[:3] = np.column_stack([step, next_row, next_column, positions[0]])
    return order, affine


def _check_even(positions: Array, step: Array, normal: Array) -> None:
    """Refuse sorted slices that repeat a position, or that stray from a regular grid."""
    heights = positions @ normal
    gaps = np.diff(heights)
    if gaps.min() < 1e-3:
        raise ScanError(
            f"It has several different slices at the position {heights[gaps.argmin()]:.2f} mm, as time points or "
            "echoes would. Keep one volume in the folder."
        )
    errors = positions - positions[0] - np.arange(len(positions))[:, None] * step
    if np.abs(errors).max() > _UNEVENNESS * gaps.mean():
        usual = np.sort(gaps)[(len(gaps) - 1) // 2]  # The lower median, which is a gap that occurs.
        worst = np.abs(gaps - usual).argmax()
        raise ScanError(
            f"A slice is missing, or the slices are unevenly placed: those at {heights[worst]:.2f} and "
            f"{heights[worst + 1]:.2f} mm are {gaps[worst]:.2f} mm apart, and others {usual:.2f} mm. "
            "Export the whole series again, or resample it onto a regular grid."
        )
