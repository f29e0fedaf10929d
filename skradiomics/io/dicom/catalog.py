"""Which series each DICOM file in a folder belongs to, so that one can be read from among others."""

import functools
import threading
from pathlib import Path

from skradiomics.errors import ScanError
from skradiomics.io.dicom.headers import is_dicom, read_tags
from skradiomics.io.timestamps import has_settled

_PREFIX = "series="
_LOCK = threading.Lock()


def series_path(folder: Path, uid: str) -> Path:
    """The path that stands for one series in a folder and below it. No file has it."""
    return folder / f"{_PREFIX}{uid}"


def is_series_path(path: Path) -> bool:
    return path.name.startswith(_PREFIX) and not path.exists() and path.parent.is_dir()


def files_of_series(path: Path) -> list[Path]:
    with _LOCK:  # Threads would otherwise all read every header of one folder.
        folders, series = _catalog(path.parent)
        if any(_changed_at(folder) != changed for folder, changed in folders.items()):
            _catalog.cache_clear()
            _, series = _catalog(path.parent)
    if not (files := series.get(path.name.removeprefix(_PREFIX))):
        raise ScanError(f"{path.parent} holds no such series. List the folder again, with `skradiomics table`.")
    return files


def _changed_at(folder: Path) -> int | None:
    return folder.stat().st_mtime_ns if folder.is_dir() else None


@functools.lru_cache(maxsize=64)
def _catalog(root: Path) -> tuple[dict[Path, int | None], dict[str, list[Path]]]:
    """When each folder last changed, and the files by series."""
    paths = sorted(path for path in root.rglob("*") if not path.name.startswith("."))
    folders = {folder: _changed_at(folder) for folder in [root, *paths] if folder.is_dir()}
    series: dict[str, list[Path]] = {}
    for file in filter(is_dicom, paths):
        series.setdefault(read_tags(file, ("SeriesInstanceUID",)).get("SeriesInstanceUID", ""), []).append(file)
    is_settled = all(has_settled(changed or 0) for changed in folders.values())
    return folders if is_settled else {root: -1}, series
