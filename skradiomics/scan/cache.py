"""Stores of results, in memory and on disk.

A store maps the name of a *group*, such as one scan under one extractor, to that group's
results: flat arrays by key. Results are only ever added, and names follow from content.
"""

import hashlib
import os
import threading
from pathlib import Path
from typing import Protocol

from cachetools import LRUCache

from skradiomics._native.compiler import source_digest
from skradiomics.scan.disk_store import DiskStore, Results

CacheOption = bool | str | os.PathLike[str] | None
"""An estimator's ``cache``: True for memory, a folder for the disk, and False or None for neither."""
_BYTES_PER_ENTRY = 200
"""An allowance for a result's key and for its array's own header."""


class Store(Protocol):
    def get(self, group: str) -> Results:
        """Return all that is stored of a group, which may be nothing."""

    def add(self, group: str, results: Results) -> None:
        """Add results to a group. The store may drop any of them later."""


class MemoryStore:
    """Keeps the most recently used groups, up to a number of bytes."""

    def __init__(self, max_bytes: int) -> None:
        self._groups: LRUCache[str, Results] = LRUCache(max_bytes, getsizeof=_size)
        self._lock = threading.Lock()

    def get(self, group: str) -> Results:
        with self._lock:
            return self._groups.get(group, {})

    def add(self, group: str, results: Results) -> None:
        with self._lock:
            merged = self._groups.pop(group, {}) | results
            if _size(merged) <= self._groups.maxsize:
                self._groups[group] = merged


def _size(results: Results) -> int:
    return sum(values.nbytes + _BYTES_PER_ENTRY for values in results.values())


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
