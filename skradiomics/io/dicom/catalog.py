"""Which series each DICOM file in a folder belongs to, so that one can be read from among others."""

import threading
from pathlib import Path
from typing import NamedTuple

from skradiomics.errors import ScanError
from skradiomics.io.dicom.headers import is_dicom, read_tags
from skradiomics.io.timestamps import has_settled

_PREFIX = "series="
_MOST_CATALOGS = 64


class _Catalog(NamedTuple):
    """Of a folder and all below it."""

    files: dict[str, list[Path]]
    """By the UID of their series."""
    changed_at: dict[Path, int | None]
    """When each folder had last changed."""
    is_settled: bool
    """Whether those times were old enough for any later change to show."""

    def is_current(self) -> bool:
        return self.is_settled and all(_changed_at(folder) == then for folder, then in self.changed_at.items())


_CATALOGS: dict[Path, _Catalog] = {}
"""From the least to the most recently used."""
_LOCK = threading.Lock()


def series_path(folder: Path, uid: str) -> Path:
    """The path that stands for one series in a folder and below it. No file has it."""
    return folder / f"{_PREFIX}{uid}"


def is_series_path(path: Path) -> bool:
    return path.name.startswith(_PREFIX) and not path.exists() and path.parent.is_dir()


def files_of_series(path: Path) -> list[Path]:
    """List the files that a :func:`series_path` stands for."""
    uid = path.name.removeprefix(_PREFIX)
    files = _current_catalog(path.parent).files.get(uid)
    if not files:
        raise ScanError(f"{path.parent} holds no such series. List the folder again, with `skradiomics table`.")
    return files


def _current_catalog(root: Path) -> _Catalog:
    with _LOCK:  # Threads would otherwise all read every header of one folder.
        catalog = _CATALOGS.pop(root, None)
        if catalog is None or not catalog.is_current():
            catalog = _read_catalog(root)
        _CATALOGS[root] = catalog
        if len(_CATALOGS) > _MOST_CATALOGS:
            least_recent = next(iter(_CATALOGS))
            del _CATALOGS[least_recent]
        return catalog


def _read_catalog(root: Path) -> _Catalog:
    paths = sorted(path for path in root.rglob("*") if not path.name.startswith("."))
    changed_at = {folder: _changed_at(folder) for folder in [root, *paths] if folder.is_dir()}
    # Before the headers are read, since a folder could change unnoticed and then settle meanwhile.
    is_settled = all(has_settled(then or 0) for then in changed_at.values())
    files: dict[str, list[Path]] = {}
    for file in filter(is_dicom, paths):
        uid = read_tags(file, ("SeriesInstanceUID",)).get("SeriesInstanceUID", "")
        files.setdefault(uid, []).append(file)
    return _Catalog(files, changed_at, is_settled)


def _changed_at(folder: Path) -> int | None:
    return folder.stat().st_mtime_ns if folder.is_dir() else None
