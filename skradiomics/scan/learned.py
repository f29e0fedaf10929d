"""Numbers that an image step learns from the training scans."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.scan.cache import CacheOption, open_store
from skradiomics.scan.plan import Measure, Request
from skradiomics.scan.runner import Plan, Task, run
from skradiomics.scan.table import Column


class Learned:
    """A tuple of numbers that is worked out on first need, and that prints, compares and pickles as that tuple.

    The extractor at the end of a pipeline is the first to need it. The training scans are thus read
    with the extractor's threads, cache and handling of bad scans, which the step cannot know.
    """

    def __init__(self, column: Column, measure: Measure, summarize: Callable[[Array], Array]) -> None:
        plan = Plan([Request(column.recipe, measure)])
        self._tasks = [Task(source, plan) for source in column.sources]
        self._summarize = summarize
        self._values: tuple[float, ...] | None = None

    def values(
        self, n_jobs: int | None = None, cache: CacheOption = True, on_error: str = "raise"
    ) -> tuple[float, ...]:
        """The summary of the measure's results, of which it gets a row per scan."""
        if self._values is None:
            # The extractor reports the scans that fail when it comes to them itself.
            handling = "raise" if on_error == "raise" else "skip"
            store = open_store(cache)
            found = dict(run(self._tasks, n_jobs=n_jobs, store=store, on_error=handling, description="Learning"))
            if not found:
                problem = "No training scan can be used. Run check_cohort on them."
                raise ScanError(self._tasks[0].source.explain(problem))
            rows = np.concatenate([found[index] for index in sorted(found)])
            self._values = tuple(self._summarize(rows).tolist())
            self._tasks = []
        return self._values

    def __repr__(self) -> str:
        return repr(self.values())

    def __eq__(self, other: object) -> bool:
        if other is self:  # Without reading any scan.
            return True
        if isinstance(other, Learned):
            return self.values() == other.values()
        return self.values() == other

    def __hash__(self) -> int:
        return hash(self.values())

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self.values(),)
