"""The one runner: threads, progress, caching and error reports for every extractor."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import NamedTuple

import joblib

from skradiomics._lazy import lazy
from skradiomics._parallel import in_parallel, progress, spread
from skradiomics._sklearn import StrOptions
from skradiomics._typing import Array
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.io.sharing import sharing
from skradiomics.io.source import Source
from skradiomics.scan.cache import Results, Store, make_key
from skradiomics.scan.plan import BatchMeasure, Request, answer

RUNNER_CONSTRAINTS = {
    "n_jobs": [Integral, None],
    "cache": ["boolean", str, os.PathLike, None],
    "on_error": [StrOptions({"raise", "nan"})],
}


class Plan:
    """The requests that an extractor makes of each scan in a column. Each yields a flat array."""

    def __init__(self, requests: Iterable[Request]) -> None:
        self.requests = tuple(requests)
        self.has_batches = any(isinstance(measure, BatchMeasure) for _, measure in self.requests)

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


_Job = dict[int, _Pending]
_Outcomes = dict[int, dict[int, Array] | ScanError]
"""For each task: the results that the store lacked, by their requests' positions; or why there are none."""
_SCANS_AT_ONCE = 16


def run(
    tasks: Sequence[Task], *, n_jobs: int | None, store: Store | None, on_error: str, description: str
) -> Iterator[tuple[int, list[Array]]]:
    """Yield each task's position and results, in any order.

    With ``on_error="nan"``, failed tasks yield nothing and one warning lists them at the end.
    ``"skip"`` leaves out the warning.
    """
    pending: dict[int, _Pending] = {}
    for index, (task, group) in enumerate(zip(tasks, _groups(tasks) if store else [None] * len(tasks), strict=True)):
        known = store.get(group) if store and group else {}
        if known and all(map(known.__contains__, task.plan.keys)):
            yield index, list(map(known.__getitem__, task.plan.keys))
        else:
            pending[index] = _Pending(task, group, known)

    failures = {}
    for outcomes in _complete_all(_jobs(pending, n_jobs), n_jobs, on_error, description):
        # A file that changed while it was being read must not be cached under its old content.
        groups = _groups([pending[index].task for index in outcomes]) if store else [None] * len(outcomes)
        for (index, outcome), group in zip(outcomes.items(), groups, strict=True):
            if isinstance(outcome, ScanError):
                failures[index] = str(outcome)
                continue
            task, earlier_group, known = pending[index]
            if store and group and group == earlier_group:
                store.add(group, {task.plan.keys[position]: values for position, values in outcome.items()})
            positions = range(len(task.plan.requests))
            yield index, [outcome[at] if at in outcome else known[task.plan.keys[at]] for at in positions]
    if failures and on_error == "nan":
        warnings.warn(FailedScansWarning([failures[index] for index in sorted(failures)], len(tasks)), stacklevel=3)


def _groups(tasks: Sequence[Task]) -> list[str | None]:
    with sharing(file for task in tasks for file in task.source.files):
        digests = [task.source.digest() for task in tasks]
    return [digest and make_key(digest, task.plan.group) for digest, task in zip(digests, tasks, strict=True)]


def _jobs(pending: _Job, n_jobs: int | None) -> list[_Job]:
    """Tasks with one image make one job, so that it is read once."""
    by_image: dict[object, _Job] = {}
    for index, own in pending.items():
        by_image.setdefault(own.task.source.image, {})[index] = own
    jobs = list(by_image.values())
    if len(jobs) > 1 and joblib.effective_n_jobs(n_jobs) > 1:
        # Large scans first, so that no thread starts one when the others are about to finish.
        jobs.sort(key=lambda job: -sum(own.task.source.stored_bytes() for own in job.values()))
    return jobs


def _complete_all(jobs: list[_Job], n_jobs: int | None, on_error: str, description: str) -> Iterator[_Outcomes]:
    """Each job's outcomes as it ends; for a network, those of a few jobs at a time."""
    complete = functools.partial(_complete, on_error=on_error)
    if not any(own.task.plan.has_batches for job in jobs for own in job.values()):
        if jobs:
            yield from (outcomes for _, outcomes in in_parallel(complete, dict(enumerate(jobs)), n_jobs, description))
        return
    starts = range(0, len(jobs), _SCANS_AT_ONCE)
    for start in progress(starts, len(starts), description, "batch"):
        some = dict(enumerate(jobs[start : start + _SCANS_AT_ONCE]))
        outcomes = {
            index: found for _, done in in_parallel(complete, some, n_jobs, "Sampling") for index, found in done.items()
        }
        _finish_together({index: own for job in some.values() for index, own in job.items()}, outcomes)
        yield outcomes


def _complete(job: _Job, on_error: str) -> _Outcomes:
    def complete(pending: _Pending) -> dict[int, Array] | ScanError:
        (source, plan), _, known = pending
        missing = [at for at in range(len(plan.requests)) if not known or plan.keys[at] not in known]
        try:
            return dict(zip(missing, answer(source, [plan.requests[at] for at in missing]), strict=True))
        except ScanError as error:
            if on_error == "raise":
                raise
            return ScanError(str(error))  # Without the traceback, which holds the voxels.

    if len(job) == 1:
        return {index: complete(pending) for index, pending in job.items()}
    with sharing(file for pending in job.values() for file in pending.task.source.files):
        return dict(zip(job, spread(complete, list(job.values())), strict=True))


def _finish_together(pending: _Job, outcomes: _Outcomes) -> None:
    """Replace what each :class:`BatchMeasure` has given by its results."""
    waiting: dict[BatchMeasure, list[tuple[dict[int, Array], int]]] = {}
    for index, outcome in outcomes.items():
        if not isinstance(outcome, ScanError):
            for position in outcome:
                if isinstance(measure := pending[index].task.plan.requests[position].measure, BatchMeasure):
                    waiting.setdefault(measure, []).append((outcome, position))
    for measure, places in waiting.items():
        results = measure.finish([outcome[position] for outcome, position in places])
        for (outcome, position), result in zip(places, results, strict=True):
            outcome[position] = result
