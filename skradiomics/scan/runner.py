"""The one runner: threads, progress, caching and error reports for every extractor."""

import functools
import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import joblib
from tqdm.auto import tqdm

from skradiomics._compute import lazy, spare_threads
from skradiomics._sklearn import StrOptions
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.io.source import Source
from skradiomics.scan.cache import Results, Store, make_key
from skradiomics.scan.plan import Request, evaluate
from skradiomics.volume import Array

T = TypeVar("T")
RUNNER_CONSTRAINTS = {
    "n_jobs": [Integral, None],
    "cache": ["boolean", str, os.PathLike, None],
    "on_error": [StrOptions({"raise", "nan"})],
}
_PROGRESS_DELAY_SECONDS = 2


class Plan:
    """The requests that an extractor makes of each scan in a column. Each yields a flat array."""

    def __init__(self, requests: Iterable[Request]) -> None:
        self.requests = tuple(requests)

    @lazy
    def keys(self) -> list[str]:
        return [make_key(recipe.key, measure) for recipe, measure in self.requests]

    @lazy
    def group(self) -> str:
        return make_key(sorted({repr(measure) for _, measure in self.requests}))


class Task(NamedTuple):
    source: Source
    plan: Plan


class _Pending(NamedTuple):
    """A task with what the store held of it, and the group to which the rest belongs."""

    task: Task
    group: str | None
    known: Results


def run(
    tasks: Sequence[Task], *, n_jobs: int | None, store: Store | None, on_error: str, description: str
) -> Iterator[tuple[int, list[Array]]]:
    """Yield each task's position and results, in any order.

    With ``on_error="nan"``, failed tasks yield nothing and one warning lists them at the end.
    """
    pending: dict[int, _Pending] = {}
    for index, task in enumerate(tasks):
        group = _group(task) if store else None
        known = store.get(group) if store and group else {}
        if known and all(map(known.__contains__, task.plan.keys)):
            yield index, list(map(known.__getitem__, task.plan.keys))
        else:
            pending[index] = _Pending(task, group, known)
    if not pending:
        return

    if len(pending) > 1 and joblib.effective_n_jobs(n_jobs) > 1:
        # Large scans first, so that no thread starts one when the others are about to finish.
        pending = dict(sorted(pending.items(), key=lambda item: -item[1].task.source.stored_bytes()))
    failures = {}
    for index, outcome in in_parallel(functools.partial(_complete, on_error=on_error), pending, n_jobs, description):
        task, group, known = pending[index]
        if isinstance(outcome, ScanError):
            failures[index] = str(outcome)
            continue
        # A file that changed while it was being read must not be cached under its old content.
        if store and group and group == _group(task):
            results = zip(task.plan.keys, outcome, strict=True)
            store.add(group, {key: values for key, values in results if key not in known})
        yield index, outcome
    if failures:
        warnings.warn(FailedScansWarning([failures[index] for index in sorted(failures)], len(tasks)), stacklevel=3)


def in_parallel(
    function: Callable[[Any], T], scans: Mapping[int, Any], n_jobs: int | None, description: str
) -> Iterable[tuple[int, T]]:
    """Call a function on each scan, on threads unless joblib is told otherwise, and yield as calls end."""
    n_threads = joblib.effective_n_jobs(n_jobs)
    if n_jobs is not None and n_jobs < 0 and multiprocessing.parent_process():
        # In a worker of GridSearchCV(n_jobs=...), "all cores" are the share that joblib gave that worker.
        n_threads = min(n_threads, int(os.environ.get("OMP_NUM_THREADS") or n_threads))
    n_workers = min(n_threads, len(scans))
    if len(scans) == 1:
        return [_numbered(function, index, scan, n_threads) for index, scan in scans.items()]
    parallel = joblib.Parallel(n_workers, prefer="threads", return_as="generator_unordered", batch_size=1)
    calls = (joblib.delayed(_numbered)(function, index, scan, n_threads // n_workers) for index, scan in scans.items())
    return progress(parallel(calls), len(scans), description, "scan")


def _numbered(function: Callable[[Any], T], index: int, scan: Any, n_threads: int) -> tuple[int, T]:
    with spare_threads(n_threads):
        return index, function(scan)


def progress(items: Iterable, total: int, description: str, unit: str) -> Iterable:
    """Show a bar on a terminal or in a notebook, once the work has lasted two seconds."""
    return tqdm(items, description, total, leave=False, unit=unit, disable=None, delay=_PROGRESS_DELAY_SECONDS)


def _group(task: Task) -> str | None:
    try:
        return make_key(task.source.digest(), task.plan.group)
    except ScanError:
        return None  # Reading the scan reports the cause.


def _complete(pending: _Pending, on_error: str) -> list[Array] | ScanError:
    (source, plan), _, known = pending
    try:
        if not known:
            return evaluate(source, plan.requests)
        missing = {key: r for key, r in zip(plan.keys, plan.requests, strict=True) if key not in known}
        results = {**known, **dict(zip(missing, evaluate(source, list(missing.values())), strict=True))}
        return [results[key] for key in plan.keys]
    except ScanError as error:
        if on_error == "raise":
            raise
        return ScanError(str(error))  # Without the traceback, which holds the voxels.
