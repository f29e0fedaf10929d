"""Picks the reader for a file, and fingerprints the file's content."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from skradiomics.acquisition import UNKNOWN, Acquisition
from skradiomics.errors import ScanError
from skradiomics.io import itk, nifti, pictures
from skradiomics.io.dicom.catalog import is_series_path
from skradiomics.io.dicom.files import dicom_files, holds_images
from skradiomics.io.dicom.headers import MASK_MODALITIES, is_dicom, read_header
from skradiomics.io.dicom.rtstruct import StructureSet
from skradiomics.io.dicom.seg import DicomSegmentation
from skradiomics.io.dicom.series import peek_acquisition, read_series
from skradiomics.io.itk_headers import Header
from skradiomics.io.raster import Raster
from skradiomics.io.segments import LabelMap, Segmentation
from skradiomics.io.timestamps import has_settled


class _Format(NamedTuple):
    extensions: tuple[str, ...]
    read_image: Callable[[Path], Raster]
    read_mask: Callable[[Path], Segmentation]
    files: Callable[[Path], list[Path]]
    """All that reading a path would read."""


def _read_dicom_mask(path: Path) -> Segmentation:
    masks = [header for header in map(read_header, dicom_files(path)) if header.get("Modality") in MASK_MODALITIES]
    if len(masks) > 1:
        raise ScanError(f"It holds {len(masks)} RTSTRUCT or SEG files. Give the one that you want.")
    if not masks:
        return LabelMap(read_series(path))
    return DicomSegmentation(masks[0]) if masks[0].Modality == "SEG" else StructureSet(masks[0])


def _itk_files(path: Path) -> list[Path]:
    data_file = Header.read(path).data_file
    return [path] if data_file == path else [path, data_file]


_NIFTI = _Format(
    extensions=nifti.SINGLE_EXTENSIONS + nifti.PAIR_EXTENSIONS,
    read_image=nifti.read_nifti,
    read_mask=lambda path: LabelMap(nifti.read_nifti(path)),
    files=nifti.nifti_files,
)
_ITK = _Format(
    extensions=(".nrrd", ".nhdr", ".mha", ".mhd"),
    read_image=itk.read_itk,
    read_mask=itk.read_itk_mask,
    files=_itk_files,
)
_PICTURES = _Format(
    extensions=pictures.EXTENSIONS,
    read_image=pictures.read_pictures,
    read_mask=lambda path: LabelMap(pictures.read_pictures(path, as_mask=True)),
    files=pictures.picture_files,
)
_DICOM = _Format(extensions=(".dcm",), read_image=read_series, read_mask=_read_dicom_mask, files=dicom_files)
EXTENSIONS = _NIFTI.extensions + _ITK.extensions + _DICOM.extensions + _PICTURES.extensions


def read_image(path: Path) -> Raster:
    """Read an image file, or a folder of slices."""
    with reading(path, "the image"):
        return _format(path).read_image(path)


def read_mask(path: Path) -> Segmentation:
    """Read a label map, a Slicer segmentation, or an RTSTRUCT or SEG file, alone or in a folder."""
    return _format(path).read_mask(path)


def acquisition_of(path: Path) -> Acquisition:
    """Read what a header says of the acquisition, without the voxels. A fault shows when the image is read."""
    if path.name.lower().endswith(nifti.SINGLE_EXTENSIONS + _ITK.extensions):
        return UNKNOWN
    try:
        with reading(path, "the image"):
            return peek_acquisition(path) if _format(path) is _DICOM else UNKNOWN
    except ScanError:
        return UNKNOWN


def files_of(path: Path) -> list[Path]:
    """List every file that reading a path would read."""
    with reading(path, "the file"):
        return _format(path).files(path)


def file_digest(path: Path) -> str:
    """A digest of everything that reading a path would read."""
    with reading(path, "the file"):
        form = _format(path)
        files = form.files(path)
        # The names of pictures set their order.
        names = [file.name for file in files] if form is _PICTURES and path.is_dir() else []
        return "+".join([*map(content_digest, files), *names])


def looks_like_image(path: Path) -> bool:
    """Whether a path is named as an image, or is a DICOM file or a folder of slices."""
    if path.name.lower().endswith(EXTENSIONS):
        return True
    try:
        if is_series_path(path):
            return True
        if path.is_dir():
            return holds_images(path) or bool(pictures.picture_files(path))
        return is_dicom(path)
    except Exception:  # A damaged series, which reading will report; or free text that no file system takes.
        return os.path.isdir(path)  # noqa: PTH112 (Path's raises on such text)


def _format(path: Path) -> _Format:
    if not path.exists():
        if is_series_path(path):
            return _DICOM
        raise ScanError("It does not exist. Correct the path.")
    if path.is_dir():  # Exports put previews beside DICOM files.
        return _PICTURES if pictures.picture_files(path) and not dicom_files(path) else _DICOM
    name = path.name.lower()
    if name.endswith(".img") and is_dicom(path):  # Some scanners name their slices so.
        return _DICOM
    for form in (_NIFTI, _ITK, _PICTURES):
        if name.endswith(form.extensions):
            return form
    if is_dicom(path):
        return _DICOM
    raise ScanError(f"Its format is not supported. Give a folder of slices, or one of {', '.join(EXTENSIONS)}.")


@contextmanager
def reading(source: Path | Raster, role: str) -> Iterator[None]:
    """Word whatever goes wrong with an image or a mask as our own error."""
    try:
        yield
    except ScanError as error:
        raise ScanError(f"Cannot use {role}. {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # Each library has its own family of errors for damaged files.
        if not isinstance(source, Path):
            raise
        if isinstance(error, OSError) and error.filename:  # The system's refusal, which says nothing of the content.
            raise ScanError(f"Cannot open {error.filename}: {error.strerror}. Check your access to it.") from error
        lines = str(error).strip().splitlines()
        reason = lines[-1][:200] if lines else type(error).__name__
        raise ScanError(
            f"Cannot read {role}, which may be truncated or corrupt ({reason}). Copy or export it again."
        ) from error


def content_digest(path: Path) -> str:
    """Hash one file. The digest is remembered for as long as the file stays as it is."""
    stat = path.stat()
    if not has_settled(max(stat.st_mtime_ns, stat.st_ctime_ns)):
        return _sha256(path)
    return _remembered_digest(path, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino))


@functools.lru_cache(maxsize=1 << 16)
def _remembered_digest(path: Path, version: tuple[int, ...]) -> str:
    """Hash a file once for each ``version``, which serves only as a part of the cache's key."""
    return _sha256(path)


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
