"""The one runner: threads, progress, caching and error reports for every extractor."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import NamedTuple

import joblib

from skradiomics._lazy import lazy
from skradiomics._parallel import in_parallel
from skradiomics._sklearn import StrOptions
from skradiomics._typing import Array
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.io.source import Source
from skradiomics.scan.cache import Results, Store, make_key
from skradiomics.scan.plan import Request, answer

RUNNER_CONSTRAINTS = {
    "n_jobs": [Integral, None],
    "cache": ["boolean", str, os.PathLike, None],
    "on_error": [StrOptions({"raise", "nan"})],
}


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
    ``"skip"`` leaves out the warning.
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
    if failures and on_error == "nan":
        warnings.warn(FailedScansWarning([failures[index] for index in sorted(failures)], len(tasks)), stacklevel=3)


def _group(task: Task) -> str | None:
    digest = task.source.digest()
    return digest and make_key(digest, task.plan.group)


def _complete(pending: _Pending, on_error: str) -> list[Array] | ScanError:
    (source, plan), _, known = pending
    try:
        if not known:
            return answer(source, plan.requests)
        missing = {key: r for key, r in zip(plan.keys, plan.requests, strict=True) if key not in known}
        results = {**known, **dict(zip(missing, answer(source, list(missing.values())), strict=True))}
        return [results[key] for key in plan.keys]
    except ScanError as error:
        if on_error == "raise":
            raise
        return ScanError(str(error))  # Without the traceback, which holds the voxels.
