"""Runs torch so that results repeat, whatever the number of cores."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

Map = Callable[..., Iterator[Any]]


def pick_device(device: str) -> str:
    """Resolve ``"auto"`` on the machine that is about to compute."""
    if device != "auto":
        return device
    return "cuda" if torch.cuda.is_available() else "cpu"


def _use_one_thread() -> None:
    torch.get_num_threads()  # A thread's first use of torch takes over the process's setting, so get that done.
    torch.set_num_threads(1)


@contextmanager
def _exact_arithmetic() -> Iterator[None]:
    """Repeatable algorithms in full single precision.

    One setting at a time, since ``cudnn.flags`` raises once a user has touched ``fp32_precision``.
    """
    cudnn: Any = torch.backends.cudnn
    wanted: list[tuple[Any, str, Any]] = [
        (cudnn, "enabled", True),
        (cudnn, "benchmark", False),
        (cudnn, "deterministic", True),
        (cudnn.conv, "fp32_precision", "ieee"),
    ]
    with ExitStack() as restore:
        for owner, name, value in wanted:
            restore.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


class _Reproducible:
    """Holds torch's process-wide settings for as long as any thread is inside."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._restore = ExitStack()
        self._n_users = 0
        self._n_threads = 1
        self._map: Map = map

    @contextmanager
    def __call__(self) -> Iterator[Map]:
        """Make each operation single-threaded and deterministic; yield a ``map`` on the threads that torch had.

        An operation that is split among threads sums in an order that depends on their number.
        Callers spread fixed pieces of work with that ``map`` instead, and all of them share its threads.
        """
        with self._lock:
            if not self._n_users:
                self._n_threads = torch.get_num_threads()
                self._restore.enter_context(_exact_arithmetic())
                self._map = map
                if self._n_threads > 1:
                    pool = ThreadPoolExecutor(self._n_threads, initializer=_use_one_thread)
                    self._map = self._restore.enter_context(pool).map
            self._n_users += 1
            _use_one_thread()
        try:
            yield self._map
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._restore.close()
                torch.set_num_threads(self._n_threads)


reproducible = _Reproducible()
