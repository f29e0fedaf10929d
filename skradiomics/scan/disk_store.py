"""The cache as a folder, which processes share without locks."""

import os
import re
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy

from skradiomics._typing import Array

Results = dict[str, Array]
LIMIT_VARIABLE = "SKRADIOMICS_CACHE_GB"
_USUAL_LIMIT_GB = 10
_KEPT_SHARE = 0.9
"""Of the limit, after trimming. The folder is measured again once a process has added the rest."""
# The folder may hold a user's own files, which must never be deleted.
_GROUP = re.compile("[0-9a-f]{40}")
_ENTRY = re.compile(r"[0-9a-f]{32}(-[0-9a-f]{8}\.entry|\.npz|\.partial)")
_bytes_until_trimming: dict[Path, float] = {}


class DiskStore:
    """A folder per group. An addition writes all of the group to a new file, and deletes the files that it has read.

    So a hit mostly reads one file, and what another process adds meanwhile is kept.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, group: str) -> Results:
        results: Results = {}
        for path in self._files(group):
            results |= _read(path)
        return results

    def add(self, group: str, results: Results) -> None:
        earlier = self._files(group)
        for path in earlier:
            results = _read(path) | results
        content = _pack(results)
        name = uuid.uuid4().hex
        partial = self._folder / group / f"{name}.partial"
        try:
            self._make_room(len(content))
            partial.parent.mkdir(parents=True, exist_ok=True)
            try:
                # Under another name until it is whole, so that no process reads half of it.
                partial.write_bytes(content)
                partial.replace(partial.with_name(f"{name}-{_checksum(content)}.entry"))
            finally:
                partial.unlink(missing_ok=True)
            for path in earlier:
                path.unlink(missing_ok=True)
        except FileNotFoundError:
            return  # The folder was trimmed or deleted meanwhile, which costs only this entry.
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot write to the cache in {self._folder}: {error.strerror}. "
                "Free some space or choose another folder; what is cached there is kept.",
            ) from error

    def _files(self, group: str) -> list[Path]:
        try:
            return [path for path in (self._folder / group).iterdir() if path.suffix == ".entry"]
        except OSError:
            return []

    def _make_room(self, n_bytes: int) -> None:
        """Delete what has gone unused for longest, if the folder could outgrow its limit."""
        limit = _limit_in_bytes()
        if _bytes_until_trimming.get(self._folder, 0) < n_bytes:
            _trim(self._folder, _KEPT_SHARE * limit - n_bytes)
            _bytes_until_trimming[self._folder] = (1 - _KEPT_SHARE) * limit + n_bytes
        _bytes_until_trimming[self._folder] -= n_bytes


def _pack(results: Results) -> bytes:
    """Store the results end to end in one array, with their keys and the positions at which they stop."""
    return safetensors.numpy.save(
        {
            "keys": np.frombuffer("\n".join(results).encode(), dtype=np.uint8),
            "stops": np.cumsum([len(values) for values in results.values()]),
            "values": np.concatenate(list(results.values())),
        }
    )


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def _read(path: Path) -> Results:
    """Read an entry. One that is damaged, or that another process has just replaced, gives nothing."""
    try:
        content = path.read_bytes()
    except OSError:
        return {}
    if not path.stem.endswith(_checksum(content)):
        return {}
    with suppress(OSError):  # The folder may be read-only.
        os.utime(path)  # Trimming goes by this time.
    stored = safetensors.numpy.load(content)
    keys = stored["keys"].tobytes().decode().split("\n")
    stops = stored["stops"].tolist()
    starts = [0, *stops[:-1]]
    return {key: stored["values"][start:stop] for key, start, stop in zip(keys, starts, stops, strict=True)}


def _limit_in_bytes() -> float:
    text = os.environ.get(LIMIT_VARIABLE) or str(_USUAL_LIMIT_GB)
    if not re.fullmatch(r"\d*\.?\d+", text):
        raise ValueError(f"{LIMIT_VARIABLE} must be a number of gigabytes, such as 50; got {text!r}.")
    return float(text) * 1e9


def _trim(folder: Path, n_bytes: float) -> None:
    """Delete the least recently used entries, until the rest take at most so many bytes."""
    entries = {}
    for path in folder.glob("*/*"):
        if _GROUP.fullmatch(path.parent.name) and _ENTRY.fullmatch(path.name):
            with suppress(FileNotFoundError):
                entries[path] = path.stat()
    excess = sum(stat.st_size for stat in entries.values()) - n_bytes
    for path in sorted(entries, key=lambda path: entries[path].st_mtime_ns):
        if excess <= 0:
            break
        excess -= entries[path].st_size
        path.unlink(missing_ok=True)
        with suppress(OSError):  # It holds more.
            path.parent.rmdir()
