"""Threads across scans and within one, and progress bars."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

import joblib
from tqdm.auto import tqdm

T = TypeVar("T")
Item = TypeVar("Item")
_N_THREADS = ContextVar("n_threads", default=1)
_SAY_PROGRESS: ContextVar[Callable[[str], object] | None] = ContextVar("say_progress", default=None)
_PROGRESS_DELAY_SECONDS = 2
_SECONDS_BETWEEN_LINES = 10


def in_parallel(
    function: Callable[[Item], T], scans: Mapping[int, Item], n_jobs: int | None, description: str, unit: str = "scan"
) -> Iterable[tuple[int, T]]:
    """Call a function on each scan, on threads unless joblib is told otherwise, and yield as calls end."""
    n_threads = joblib.effective_n_jobs(n_jobs)
    if n_jobs is not None and n_jobs < 0 and multiprocessing.parent_process():
        # In a worker of GridSearchCV(n_jobs=...), "all cores" are the share that joblib gave that worker.
        n_threads = min(n_threads, int(os.environ.get("OMP_NUM_THREADS") or n_threads))
    if len(scans) == 1:
        return [_numbered(function, index, scan, n_threads) for index, scan in scans.items()]
    n_workers = min(n_threads, len(scans))
    return_as = "generator_unordered" if backend_can_yield() else "list"
    parallel = joblib.Parallel(n_workers, prefer="threads", return_as=return_as, batch_size=1)
    calls = (joblib.delayed(_numbered)(function, index, scan, n_threads // n_workers) for index, scan in scans.items())
    return progress(parallel(calls), len(scans), description, unit)


def backend_can_yield() -> bool:
    """Whether joblib can hand over results as they come, which its ``multiprocessing`` backend cannot."""
    backend, _ = joblib.parallel.get_active_backend()
    return bool(backend.supports_return_generator)


def _numbered(function: Callable[[Item], T], index: int, scan: Item, n_threads: int) -> tuple[int, T]:
    return index, _with_threads(function, scan, n_threads)


def _with_threads(function: Callable[[Item], T], item: Item, n_threads: int) -> T:
    """Call the function, and let it :func:`spread` its work over so many threads."""
    token = _N_THREADS.set(n_threads)
    try:
        return function(item)
    finally:
        _N_THREADS.reset(token)


def progress(items: Iterable[T], total: int, description: str, unit: str) -> Iterable[T]:
    """Show a bar on a terminal or in a notebook, once the work has lasted two seconds."""
    bar = tqdm(items, description, total=total, leave=False, unit=unit, disable=None, delay=_PROGRESS_DELAY_SECONDS)
    say = _SAY_PROGRESS.get()
    if bar.disable and say:
        return _as_lines(items, total, description, say)
    return bar


@contextmanager
def saying_progress(say: Callable[[str], object] | None) -> Iterator[None]:
    """Where no bar can be drawn, as in a cluster's log, have long work say now and then how far it is."""
    token = _SAY_PROGRESS.set(say)
    try:
        yield
    finally:
        _SAY_PROGRESS.reset(token)


def _as_lines(items: Iterable[T], total: int, description: str, say: Callable[[str], object]) -> Iterator[T]:
    for n_done, item in enumerate(items, start=1):
        now = time.monotonic()
        if n_done == 1:  # The first includes compiling and starting processes, so its time says nothing.
            first_done = last_line = now
        elif now - last_line >= _SECONDS_BETWEEN_LINES and n_done < total:
            left = tqdm.format_interval((now - first_done) / (n_done - 1) * (total - n_done))
            say(f"{description}: {n_done:,} of {total:,}, about {left} left")
            last_line = now
        yield item


def spread(function: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """Map over items on the threads that :func:`in_parallel` has left over, which have none to spare in turn."""
    n_threads = min(_N_THREADS.get(), len(items))
    if n_threads < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        # Each call sees the caller's context, and with it the files that are shared.
        futures = [pool.submit(copy_context().run, _with_threads, function, item, n_threads=1) for item in items]
        try:
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)
