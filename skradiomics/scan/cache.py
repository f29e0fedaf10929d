"""Stores of results, in memory and on disk.

A store maps the name of a *group*, such as one scan under one extractor, to that group's
results: flat arrays by key. Results are only ever added, and names follow from content.
"""

import hashlib
import os
import threading
import uuid
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Protocol

import numpy as np

from skradiomics._native.compiler import source_digest
from skradiomics._typing import Array

Results = dict[str, Array]
CacheOption = bool | str | os.PathLike[str] | None
_BYTES_PER_ENTRY = 200


class Store(Protocol):
    def get(self, group: str) -> Results: ...

    def add(self, group: str, results: Results) -> None: ...


class MemoryStore:
    """Keeps the most recently used groups, up to a number of bytes."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._n_bytes = 0
        self._groups: OrderedDict[str, Results] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, group: str) -> Results:
        with self._lock:
            if group not in self._groups:
                return {}
            self._groups.move_to_end(group)
            return self._groups[group]

    def add(self, group: str, results: Results) -> None:
        with self._lock:
            earlier = self._groups.pop(group, {})
            self._groups[group] = {**earlier, **results}
            self._n_bytes += _size(self._groups[group]) - _size(earlier)
            while self._n_bytes > self._max_bytes:
                self._n_bytes -= _size(self._groups.popitem(last=False)[1])


def _size(results: Results) -> int:
    return sum(values.nbytes + _BYTES_PER_ENTRY for values in results.values())


class DiskStore:
    """A folder per group, and a new file per addition, so that processes need no locks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, group: str) -> Results:
        results: Results = {}
        for path in (self._folder / group).glob("*.npz"):
            try:
                with path.open("rb") as stream, np.load(stream) as stored:
                    arrays = np.split(stored["values"], stored["stops"][:-1])
                    results.update(zip(stored["keys"].astype(str).tolist(), arrays, strict=True))
            except (zipfile.BadZipFile, EOFError, KeyError, NotImplementedError, OSError, ValueError):
                path.unlink(missing_ok=True)  # Damaged, as the archive's checksums tell: compute it again.
        return results

    def add(self, group: str, results: Results) -> None:
        partial = self._folder / group / f"{uuid.uuid4().hex}.partial"
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as stream:
                    np.savez(
                        stream,
                        keys=np.array(list(results), dtype="S"),
                        stops=np.cumsum([len(values) for values in results.values()]),
                        values=np.concatenate(list(results.values())),
                    )
                partial.replace(partial.with_suffix(".npz"))
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot write to the cache in {self._folder}: {error.strerror}. "
                "Free some space or choose another folder; what is cached there is kept.",
            ) from error


# Apart, so that what is large and cheap never pushes out what is small and costly.
MEMORY = {
    "features": MemoryStore(512 * 2**20),
    "networks": MemoryStore(256 * 2**20),
    "samples": MemoryStore(256 * 2**20),
}


def open_store(cache: CacheOption, kind: str = "features") -> Store | None:
    """The store that an estimator's ``cache`` parameter asks for."""
    if isinstance(cache, str | os.PathLike):
        return DiskStore(Path(cache).expanduser())
    return MEMORY[kind] if cache else None


def make_key(*parts: object) -> str:
    """A digest of the parts' ``repr`` and of the library's version."""
    return hashlib.sha256(repr((source_digest(), parts)).encode()).hexdigest()[:40]
