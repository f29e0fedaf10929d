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
from skradiomics.scan.recipe import Operation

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
        """What each request's result is stored under, within its group."""
        return [make_key(recipe.key, measure) for recipe, measure in self.requests]

    @property
    def group(self) -> str:
        """The plan's part of a group's name. It leaves out the recipes, so that a scan's variants lie together."""
        if self._foreign_operations:
            return make_key(self._measures_key, [operation.code_version() for operation in self._foreign_operations])
        return self._measures_key

    @lazy
    def _foreign_operations(self) -> list[Operation]:
        return list(dict.fromkeys(operation for recipe, _ in self.requests for operation in recipe.foreign_operations))

    @lazy
    def _measures_key(self) -> str:
        return make_key(sorted({repr(measure) for _, measure in self.requests}))


class Task(NamedTuple):
    """One scan, and all that is asked of it."""

    source: Source
    plan: Plan


class _Pending(NamedTuple):
    """A task with what the store held of it, and the group to which the rest belongs."""

    task: Task
    group: str | None
    known: Results


_Job = dict[int, _Pending]
"""Tasks by their positions."""
_Computed = dict[int, Array]
"""The results that the store lacked of one task, by their requests' positions."""
_Outcomes = dict[int, _Computed | ScanError]
"""For each task of a job: its results, or why there are none."""
_SCANS_AT_ONCE = 16


def run(
    tasks: Sequence[Task], *, n_jobs: int | None, store: Store | None, on_error: str, description: str
) -> Iterator[tuple[int, list[Array]]]:
    """Yield each task's position and results, in any order.

    With ``on_error="nan"``, failed tasks yield nothing and one warning lists them at the end.
    ``"skip"`` leaves out the warning.
    """
    pending: dict[int, _Pending] = {}
    for index, (task, group) in enumerate(zip(tasks, _groups(tasks, store), strict=True)):
        known = store.get(group) if store and group else {}
        # A cached scan costs little more than these look-ups, and map is the fastest way through them.
        if known and all(map(known.__contains__, task.plan.keys)):
            yield index, list(map(known.__getitem__, task.plan.keys))
        else:
            pending[index] = _Pending(task, group, known)

    failures = {}
    for outcomes in _complete_all(_jobs(pending, n_jobs), n_jobs, on_error, description):
        # A file that changed while it was being read must not be cached under its old content.
        groups = _groups([pending[index].task for index in outcomes], store)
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
        errors = [failures[index] for index in sorted(failures)]
        warnings.warn(FailedScansWarning(errors, n_scans=len(tasks)), stacklevel=3)


def _groups(tasks: Sequence[Task], store: Store | None) -> list[str | None]:
    """Name each task's group in the store after its scan's content; None where it cannot be cached."""
    if store is None:
        return [None] * len(tasks)
    with sharing(file for task in tasks for file in task.source.files):
        digests = [task.source.digest() for task in tasks]
    return [make_key(digest, task.plan.group) if digest else None for digest, task in zip(digests, tasks, strict=True)]


def _jobs(pending: _Job, n_jobs: int | None) -> list[_Job]:
    """Gather the tasks of each image into one job, so that it is read once."""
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
    if not jobs:
        return
    complete = functools.partial(_complete, on_error=on_error)
    has_batches = any(own.task.plan.has_batches for job in jobs for own in job.values())
    if not has_batches:
        for _, outcomes in in_parallel(complete, dict(enumerate(jobs)), n_jobs, description):
            yield outcomes
        return
    batches = _in_batches(jobs)
    for batch in progress(batches, len(batches), description, "batch"):
        some = dict(enumerate(batch))
        pending: _Job = {}
        outcomes = {}
        for number, sampled in in_parallel(complete, some, n_jobs, "Sampling"):
            pending |= some[number]
            outcomes |= sampled
        _finish_together(pending, outcomes)
        yield outcomes


def _in_batches(jobs: list[_Job]) -> list[list[_Job]]:
    """Gather jobs until they hold enough scans. Samples wait in memory, and one image may have a hundred regions."""
    batches: list[list[_Job]] = [[]]
    for job in jobs:
        if sum(map(len, batches[-1])) >= _SCANS_AT_ONCE:
            batches.append([])
        batches[-1].append(job)
    return batches


def _complete(job: _Job, on_error: str) -> _Outcomes:
    """Compute what the store lacked of each task in a job."""

    def complete(pending: _Pending) -> _Computed | ScanError:
        source, plan = pending.task
        known = pending.known
        missing = [at for at in range(len(plan.requests)) if not known or plan.keys[at] not in known]
        try:
            results = answer(source, [plan.requests[at] for at in missing])
        except ScanError as error:
            if on_error == "raise":
                raise
            return ScanError(str(error))  # Without the traceback, which holds the voxels.
        return dict(zip(missing, results, strict=True))

    if len(job) == 1:
        return {index: complete(pending) for index, pending in job.items()}
    with sharing(file for pending in job.values() for file in pending.task.source.files):
        return dict(zip(job, spread(complete, list(job.values())), strict=True))


def _finish_together(pending: _Job, outcomes: _Outcomes) -> None:
    """Replace what each :class:`BatchMeasure` has given by its results."""
    waiting: dict[BatchMeasure, list[tuple[_Computed, int]]] = {}
    for index, outcome in outcomes.items():
        if isinstance(outcome, ScanError):
            continue
        requests = pending[index].task.plan.requests
        for position in outcome:
            measure = requests[position].measure
            if isinstance(measure, BatchMeasure):
                waiting.setdefault(measure, []).append((outcome, position))
    for measure, places in waiting.items():
        results = measure.finish([outcome[position] for outcome, position in places])
        for (outcome, position), result in zip(places, results, strict=True):
            outcome[position] = result
