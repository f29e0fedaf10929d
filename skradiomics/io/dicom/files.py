"""Finds the DICOM files that a path stands for."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from skradiomics.io.dicom.catalog import files_of_series, is_series_path
from skradiomics.io.dicom.headers import MASK_MODALITIES, START_BYTES, is_dicom, read_header


class _NamePattern(NamedTuple):
    """What the slices of one series have in common."""

    folder: Path
    without_numbers: str

    @classmethod
    def of(cls, file: Path) -> "_NamePattern":
        return cls(file.parent, re.sub(r"\d[\d.]*", "#", file.name))


def dicom_files(path: Path) -> list[Path]:
    """List the file itself, or the DICOM files in a folder and below it, with those that a failed copy has left."""
    if not path.is_dir():
        return files_of_series(path) if is_series_path(path) else [path]
    files = [file for file in path.rglob("*") if file.is_file() and not file.name.startswith(".")]
    found = {file for file in files if is_dicom(file)}
    siblings = {_NamePattern.of(file) for file in found}
    return sorted(file for file in files if file in found or _is_lost_slice(file, siblings))


def each_dicom_file(path: Path) -> Iterable[Path]:
    """Go through the DICOM files of a path, for a look at the first few without opening all."""
    if not path.is_dir():
        return dicom_files(path)
    return (file for file in sorted(path.rglob("*")) if not file.name.startswith(".") and is_dicom(file))


def _is_lost_slice(file: Path, siblings: set[_NamePattern]) -> bool:
    """Whether a file is what a failed copy has left of a slice.

    A lost slice at either end of a series leaves no gap, so only its name or its emptiness gives it away.
    """
    is_named_alike = _NamePattern.of(file) in siblings
    is_numbered_without_suffix = not file.suffix and re.search(r"\d", file.name) is not None
    if not (is_named_alike or (siblings and is_numbered_without_suffix)):
        return False
    with file.open("rb") as stream:
        start = stream.read(START_BYTES)
    is_cut_within_preamble = is_named_alike and not start.strip(b"\0")
    return not start or is_cut_within_preamble


def holds_images(folder: Path) -> bool:
    """Whether DICOM other than masks lies directly in a folder."""
    return any(read_header(file).get("Modality") not in MASK_MODALITIES for file in filter(is_dicom, folder.iterdir()))
