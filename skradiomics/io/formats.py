"""Picks the reader for a file, and fingerprints the file's content."""

import functools
import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skradiomics.errors import ScanError
from skradiomics.io import itk, nifti
from skradiomics.io.raster import Raster

_NIFTI = (".nii", ".nii.gz")
_ITK = (".nrrd", ".nhdr", ".mha", ".mhd")
EXTENSIONS = _NIFTI + _ITK
_COARSEST_TIMESTAMP_NS = 2 * 10**9


def read_raster(path: Path) -> Raster:
    """Read an image or a mask."""
    name = path.name.lower()
    with _reading(path):
        if name.endswith(_NIFTI):
            return nifti.read_nifti(path)
        if name.endswith(_ITK):
            return itk.read_itk(path)
        raise ScanError(f"Its format is not supported. Convert it to one of {', '.join(EXTENSIONS)}.")


def file_digest(path: Path) -> str:
    """A digest of everything that :func:`read_raster` would read."""
    with _reading(path):
        files = [path, *itk.data_files(path)] if path.name.lower().endswith(_ITK) else [path]
        return "+".join(map(_content_digest, files))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Word whatever goes wrong with a file as our own error."""
    if not path.exists():
        raise ScanError(f"{path} does not exist. Correct the path.")
    try:
        yield
    except ScanError as error:
        raise ScanError(f"Cannot use {path.name}. {error}") from None
    except Exception as error:  # Each library has its own family of errors for damaged files.
        reason = (str(error).strip().splitlines() or [type(error).__name__])[-1]
        raise ScanError(
            f"Cannot read {path.name}, which may be truncated or corrupt ({reason}). Copy or export it again."
        ) from error


def _content_digest(path: Path) -> str:
    stat = path.stat()
    # A second write within one tick of the file system's clock would leave the timestamps as they are.
    settled = time.time_ns() - max(stat.st_mtime_ns, stat.st_ctime_ns) > _COARSEST_TIMESTAMP_NS
    digest = _remembered_digest if settled else _remembered_digest.__wrapped__
    return digest(path, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino))


@functools.lru_cache(maxsize=1 << 16)
def _remembered_digest(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
