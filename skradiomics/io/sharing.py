"""Lets scans that name one file, such as a CT's many structures, read it once."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class _Shared(NamedTuple):
    paths: frozenset[Path]
    results: dict[tuple[Callable[[Path], object], Path], Any]
    """By the function that read a path, and that path."""
    lock: threading.RLock


_SHARED: ContextVar[tuple[_Shared, ...]] = ContextVar("shared", default=())


def sharing(paths: Iterable[object]) -> AbstractContextManager[None]:
    """Within this, :func:`once` keeps what it gets from each path that is listed more than once."""
    files = [path for path in paths if isinstance(path, Path)]
    if len(files) < 2:
        return nullcontext()
    repeated = frozenset(path for path, count in Counter(files).items() if count > 1)
    return _keeping(repeated) if repeated else nullcontext()


@contextmanager
def _keeping(repeated: frozenset[Path]) -> Iterator[None]:
    shared = _Shared(paths=repeated, results={}, lock=threading.RLock())
    token = _SHARED.set((*_SHARED.get(), shared))
    try:
        yield
    finally:
        _SHARED.reset(token)


def once(read: Callable[[Path], T], path: Path) -> T:
    """Return ``read(path)``, from an earlier call if the path is being shared. The caller must not change it."""
    for shared in _SHARED.get():
        if path in shared.paths:
            with shared.lock:
                if (read, path) not in shared.results:
                    shared.results[read, path] = read(path)
                return shared.results[read, path]
    return read(path)
