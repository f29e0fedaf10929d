"""DICOM series: a folder of slices, or one multi-frame file."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.raster import LPS_TO_RAS, Raster, check_size, make_raster

_GROUPS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "SpacingBetweenSlices": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
}
"""Where an enhanced multi-frame image keeps what a single slice has at the top level."""
_UNEVENNESS = 0.05
"""How far from its place on the grid rounding may put a slice, as a share of the slice spacing."""


def is_dicom(path: Path) -> bool:
    """Whether a file is named as DICOM or starts as DICOM does."""
    if path.name.startswith("._") or not path.is_file():  # macOS leaves such companions on foreign disks.
        return False
    with path.open("rb") as stream:
        return path.suffix.lower() == ".dcm" or stream.read(132)[128:] == b"DICM"


def dicom_files(path: Path) -> list[Path]:
    """The file itself, or the DICOM files in a folder and below it."""
    return sorted(filter(is_dicom, path.rglob("*"))) if path.is_dir() else [path]


def holds_images(folder: Path) -> bool:
    """Whether DICOM other than masks lies directly in a folder."""
    return any(
        read_header(file).get("Modality") not in ("RTSTRUCT", "SEG") for file in filter(is_dicom, folder.iterdir())
    )


def read_header(path: Path) -> Any:
    """Read a file, leaving its pixels on disk."""
    import pydicom

    try:
        return pydicom.dcmread(path, defer_size="4 KB")
    except pydicom.errors.InvalidDicomError:
        raise ScanError(f"{path.name} is not DICOM, or is truncated or corrupt. Export it again.") from None


class _Frame(NamedTuple):
    dataset: Any
    number: int

    def get(self, keyword: str) -> Any:
        for groups, index in (("PerFrameFunctionalGroupsSequence", self.number), ("SharedFunctionalGroupsSequence", 0)):
            group = self.dataset.get(groups) and self.dataset.get(groups)[index].get(_GROUPS[keyword])
            if group and group[0].get(keyword) is not None:
                return group[0].get(keyword)
        return self.dataset.get(keyword)

    def geometry(self, keyword: str) -> Array:
        if (value := self.get(keyword)) is None:
            raise ScanError(
                f"{Path(self.dataset.filename).name} has no {keyword}, so the size or place of its voxels is "
                "unknown. Export the series with its geometry."
            )
        return np.array(value, dtype=float)

    def pixels(self) -> Array:
        from pydicom.pixels import apply_modality_lut, get_decoder, pixel_array

        syntax = self.dataset.file_meta.TransferSyntaxUID
        if not (decoder := get_decoder(syntax)).is_available:
            raise ScanError(
                f"Its pixels are compressed as {syntax.name}. Install a decoder with pip install "
                f'"pylibjpeg[all]" ({"; ".join(decoder.missing_dependencies)}).'
            )
        stored = pixel_array(self.dataset, index=self.number)
        if self.number + 1 == _n_frames(self.dataset):
            del self.dataset.PixelData
        if "ModalityLUTSequence" in self.dataset:
            return apply_modality_lut(stored, self.dataset)
        return stored * float(self.get("RescaleSlope") or 1) + float(self.get("RescaleIntercept") or 0)


def read_series(path: Path) -> Raster:
    """Stack a series' slices by their positions, in real units."""
    datasets = _one_series([read_header(file) for file in dicom_files(path)])
    shapes = {(int(dataset.Rows), int(dataset.Columns)) for dataset in datasets}
    if len(shapes) > 1:
        raise ScanError(f"Its slices differ in size: {sorted(shapes)}. Keep only the slices of one volume.")
    check_size((sum(map(_n_frames, datasets)), *shapes.pop()))
    frames = [_Frame(dataset, number) for dataset in datasets for number in range(_n_frames(dataset))]
    order, affine = _stack(frames)

    voxels = None
    for frame, place in zip(frames, np.argsort(order), strict=True):
        plane = frame.pixels()
        if voxels is None:
            voxels = np.zeros((len(frames), *plane.shape), dtype=np.float32)
        if not np.array_equal(plane, plane.astype(voxels.dtype)):  # Half the memory, for as long as that is exact.
            voxels = voxels.astype(np.float64)
        voxels[place] = plane
    assert voxels is not None
    return make_raster(voxels, LPS_TO_RAS @ affine)


def _n_frames(dataset: Any) -> int:
    n_frames = int(dataset.get("NumberOfFrames") or 1)
    if n_frames > 1 and n_frames != len(dataset.get("PerFrameFunctionalGroupsSequence", ())):
        raise ScanError(f"It has {n_frames:,} frames without a position each. Convert it to NIfTI.")
    return n_frames


def _one_series(datasets: list[Any]) -> list[Any]:
    """The images among the files, without exact duplicates."""
    images: dict[Any, list[Any]] = {}
    for dataset in datasets:
        if not len(dataset):
            raise ScanError(f"{Path(dataset.filename).name} is truncated. Export it again.")
        kind = dataset.file_meta.MediaStorageSOPClassUID
        if "Image Storage" not in kind.name and not kind.is_private:
            continue
        if "PixelData" not in dataset:
            if kind.is_private:
                continue
            raise ScanError(f"{Path(dataset.filename).name} has no pixels: it is truncated. Export it again.")
        copies = images.setdefault((dataset.SOPInstanceUID, str(dataset.get("ImagePositionPatient"))), [])
        if not any(dataset == copy for copy in copies):
            copies.append(dataset)
    datasets = [dataset for copies in images.values() for dataset in copies]
    if not datasets:
        raise ScanError("It holds no DICOM images. Give the folder of one series; or are image and mask swapped?")

    series = Counter(dataset.SeriesInstanceUID for dataset in datasets)
    if len(series) > 1:
        names = {dataset.SeriesInstanceUID: str(dataset.get("SeriesDescription") or "") for dataset in datasets}
        listed = "; ".join(f"{names[uid]!r} ({count} files, {uid})" for uid, count in series.items())
        raise ScanError(f"It holds {len(series)} series: {listed}. Put each series into its own folder.")
    if "MOSAIC" in datasets[0].get("ImageType", ()):
        raise ScanError("It is a Siemens mosaic, with many slices tiled in each image. Convert it to NIfTI.")
    return datasets


def _stack(frames: list[_Frame]) -> tuple[Array, Array]:
    """The frames' order along their normal, and the affine to LPS+ mm."""
    positions, orientations, spacings = (
        np.array([frame.geometry(keyword) for frame in frames])
        for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    )
    if max(np.ptp(orientations, axis=0).max(), np.ptp(spacings, axis=0).max()) > 1e-3:
        raise ScanError("Its slices differ in orientation or pixel size. Take out any localizer.")
    along_row, along_column = orientations[0].reshape(2, 3)
    normal = np.cross(along_row, along_column)
    order = np.argsort(positions @ normal, kind="stable")
    positions = positions[order]
    if len(frames) > 1:
        step = (positions[-1] - positions[0]) / (len(frames) - 1)
        _check_even(positions, step, normal)
    else:
        step = normal * abs(frames[0].get("SpacingBetweenSlices") or frames[0].geometry("SliceThickness"))

    affine = np.eye(4)
    affine[:3] = np.column_stack([step, along_column * spacings[0, 0], along_row * spacings[0, 1], positions[0]])
    return order, affine


def _check_even(positions: Array, step: Array, normal: Array) -> None:
    heights = positions @ normal
    gaps = np.diff(heights)
    if gaps.min() < 1e-3:
        raise ScanError(
            f"It has several different slices at the position {heights[gaps.argmin()]:.2f} mm, as time points or "
            "echoes would. Keep one volume in the folder."
        )
    errors = positions - positions[0] - np.arange(len(positions))[:, None] * step
    if np.abs(errors).max() > _UNEVENNESS * gaps.mean():
        usual = np.sort(gaps)[(len(gaps) - 1) // 2]
        worst = np.abs(gaps - usual).argmax()
        raise ScanError(
            f"A slice is missing, or the slices are unevenly placed: those at {heights[worst]:.2f} and "
            f"{heights[worst + 1]:.2f} mm are {gaps[worst]:.2f} mm apart, and others {usual:.2f} mm. "
            "Export the whole series again, or resample it onto a regular grid."
        )
