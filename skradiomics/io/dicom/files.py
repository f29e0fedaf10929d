"""Finds the DICOM files that a path stands for."""

import re
from collections.abc import Iterable
from pathlib import Path

from skradiomics.io.dicom.catalog import files_of_series, is_series_path
from skradiomics.io.dicom.headers import MASK_MODALITIES, is_dicom, read_header


def dicom_files(path: Path) -> list[Path]:
    """The file itself, or the DICOM files in a folder and below it, with those that a failed copy has left."""
    if not path.is_dir():
        return files_of_series(path) if is_series_path(path) else [path]
    files = {file: is_dicom(file) for file in path.rglob("*") if file.is_file() and not file.name.startswith(".")}
    siblings = {_name_pattern(file) for file, found in files.items() if found}
    return sorted(file for file, found in files.items() if found or _is_lost_slice(file, siblings))


def each_dicom_file(path: Path) -> Iterable[Path]:
    """For a look at the first few, without opening all."""
    if not path.is_dir():
        return dicom_files(path)
    return (file for file in sorted(path.rglob("*")) if not file.name.startswith(".") and is_dicom(file))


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
