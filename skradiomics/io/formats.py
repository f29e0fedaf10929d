"""Picks the reader for a file, and fingerprints the file's content."""

import functools
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skradiomics.errors import ScanError
from skradiomics.io import dicom, itk, nifti
from skradiomics.io.raster import Raster
from skradiomics.io.rtstruct import StructureSet
from skradiomics.io.seg import DicomSegmentation
from skradiomics.io.segments import LabelMap, Segmentation

_NIFTI = (".nii", ".nii.gz")
_ITK = (".nrrd", ".nhdr", ".mha", ".mhd")
EXTENSIONS = (*_NIFTI, *_ITK, ".dcm")
_DICOM_MASKS: dict[str, Callable[[Any], Segmentation]] = {"RTSTRUCT": StructureSet, "SEG": DicomSegmentation}
_COARSEST_TIMESTAMP_NS = 2 * 10**9


def read_image(path: Path) -> Raster:
    """Read an image file or a DICOM series."""
    with reading(path, "the image"):
        return {"nifti": nifti.read_nifti, "itk": itk.read_itk, "dicom": dicom.read_series}[_format(path)](path)


def read_mask(path: Path) -> Segmentation:
    """Read a label map, a Slicer segmentation, or an RTSTRUCT or SEG file, alone or in a folder."""
    match _format(path):
        case "nifti":
            return LabelMap(nifti.read_nifti(path))
        case "itk":
            return itk.read_itk_mask(path)
    headers = [dicom.read_header(file) for file in dicom.dicom_files(path)]
    masks = [header for header in headers if header.get("Modality") in _DICOM_MASKS]
    if len(masks) > 1:
        raise ScanError(f"It holds {len(masks)} RTSTRUCT or SEG files. Give the one that you want.")
    return _DICOM_MASKS[masks[0].Modality](masks[0]) if masks else LabelMap(dicom.read_series(path))


def file_digest(path: Path) -> str:
    """A digest of everything that reading a path would read."""
    with reading(path, "the file"):
        kind = _format(path)
        files = dicom.dicom_files(path) if kind == "dicom" else [path, *(itk.data_files(path) if kind == "itk" else ())]
        return "+".join(map(content_digest, files))


def looks_like_image(path: Path) -> bool:
    """Whether a path is named as an image, or is a DICOM file or series."""
    if path.name.lower().endswith(EXTENSIONS):
        return True
    try:
        return dicom.holds_images(path) if path.is_dir() else dicom.is_dicom(path)
    except Exception:  # A damaged series, which reading will report; or free text that no file system takes.
        return os.path.isdir(path)  # noqa: PTH112 (Path's raises on such text)


def _format(path: Path) -> str:
    name = path.name.lower()
    if not path.exists():
        raise ScanError("It does not exist. Correct the path.")
    if path.is_file() and name.endswith(_NIFTI + _ITK):
        return "nifti" if name.endswith(_NIFTI) else "itk"
    if path.is_dir() or dicom.is_dicom(path):
        return "dicom"
    raise ScanError(f"Its format is not supported. Give a DICOM folder, or one of {', '.join(EXTENSIONS)}.")


@contextmanager
def reading(source: object, role: str) -> Iterator[None]:
    """Word whatever goes wrong with an image or a mask as our own error."""
    try:
        yield
    except ScanError as error:
        raise ScanError(f"Cannot use {role}. {error}") from None
    except Exception as error:  # Each library has its own family of errors for damaged files.
        if not isinstance(source, Path):
            raise
        reason = (str(error).strip().splitlines() or [type(error).__name__])[-1][:200]
        raise ScanError(
            f"Cannot read {role}, which may be truncated or corrupt ({reason}). Copy or export it again."
        ) from error


def content_digest(path: Path) -> str:
    """A digest of one file, remembered for as long as the file stays as it is."""
    stat = path.stat()
    # A second write within one tick of the file system's clock would leave the timestamps as they are.
    settled = time.time_ns() - max(stat.st_mtime_ns, stat.st_ctime_ns) > _COARSEST_TIMESTAMP_NS
    digest = _remembered_digest if settled else _remembered_digest.__wrapped__
    return digest(path, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino))


@functools.lru_cache(maxsize=1 << 16)
def _remembered_digest(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
