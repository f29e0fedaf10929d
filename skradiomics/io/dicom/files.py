"""Finds DICOM files, and reads their headers."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from skradiomics.errors import ScanError

if TYPE_CHECKING:
    from pydicom import Dataset

MASK_MODALITIES = ("RTSTRUCT", "SEG")
_FIRST_TAG = re.compile(rb"[\x02\x08]\x00[\x00-\x18]\x00(?:[A-Z]{2}|.\x00\x00\x00)", re.DOTALL)
"""How a file without a preamble starts: an early element of group 2 or 8, then its type or its length."""


def is_dicom(path: Path) -> bool:
    """Whether a file is named as DICOM or starts as DICOM does."""
    if path.name.startswith("._") or not path.is_file():  # macOS leaves such companions on foreign disks.
        return False
    return path.suffix.lower() == ".dcm" or _starts_as_dicom(path)


def _starts_as_dicom(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(132)
    return start[128:] == b"DICM" or bool(_FIRST_TAG.match(start))


def dicom_files(path: Path) -> list[Path]:
    """The file itself, or the DICOM files in a folder and below it, with those that a failed copy has left."""
    if not path.is_dir():
        return [path]
    files = {file: is_dicom(file) for file in path.rglob("*") if file.is_file() and not file.name.startswith(".")}
    siblings = {_name_pattern(file) for file, found in files.items() if found}
    return sorted(file for file, found in files.items() if found or _is_lost_slice(file, siblings))


def _name_pattern(file: Path) -> tuple[Path, str]:
    return file.parent, re.sub(r"\d[\d.]*", "#", file.name)


def _is_lost_slice(file: Path, siblings: set[tuple[Path, str]]) -> bool:
    """A lost slice at either end of a series leaves no gap, so only its name or its emptiness gives it away."""
    is_named_alike = _name_pattern(file) in siblings
    if not (is_named_alike or (siblings and not file.suffix and re.search(r"\d", file.name))):
        return False
    with file.open("rb") as stream:
        start = stream.read(132)
    return not start or (is_named_alike and not start.strip(b"\0"))  # Or cut off within the preamble of zeros.


def holds_images(folder: Path) -> bool:
    """Whether DICOM other than masks lies directly in a folder."""
    return any(read_header(file).get("Modality") not in MASK_MODALITIES for file in filter(is_dicom, folder.iterdir()))


def read_header(path: Path) -> "Dataset":
    """Read a file, leaving its pixels on disk."""
    import pydicom
    from pydicom import uid

    if not _starts_as_dicom(path):
        cause = "is truncated, or is not DICOM" if path.stat().st_size else "is empty, as a truncated copy can be"
        raise ScanError(f"{path.name} {cause}. Export it again, or remove it if it is no slice.")
    dataset = pydicom.dcmread(path, defer_size="4 KB", force=True)
    if not len(dataset):
        raise ScanError(f"{path.name} is truncated. Export it again.")
    if "TransferSyntaxUID" not in dataset.file_meta:  # A bare data set, whose encoding pydicom has worked out.
        is_implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
    return dataset


def file_name(dataset: "Dataset") -> str:
    return Path(str(dataset.filename)).name


def text_of(dataset: "Dataset", keyword: str) -> str:
    """An attribute that may be absent or empty."""
    return str(dataset.get(keyword) or "").strip()
