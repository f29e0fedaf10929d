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
    results: dict[tuple[Any, Path], Any]
    lock: threading.RLock


_SHARED: ContextVar[tuple[_Shared, ...]] = ContextVar("shared", default=())


def sharing(paths: Iterable[object]) -> AbstractContextManager[None]:
    """Within this, :func:`once` keeps what it gets from each path that is listed more than once."""
    files = [path for path in paths if isinstance(path, Path)]
    repeated = len(files) > 1 and frozenset(path for path, n in Counter(files).items() if n > 1)
    return _keeping(repeated) if repeated else nullcontext()


@contextmanager
def _keeping(repeated: frozenset[Path]) -> Iterator[None]:
    token = _SHARED.set((*_SHARED.get(), _Shared(repeated, {}, threading.RLock())))
    try:
        yield
    finally:
        _SHARED.reset(token)


def once(read: Callable[[Path], T], path: Path) -> T:
    """``read(path)``, which the caller must not change."""
    for shared in _SHARED.get():
        if path in shared.paths:
            with shared.lock:
                if (read, path) not in shared.results:
                    shared.results[read, path] = read(path)
                return shared.results[read, path]
    return read(path)
