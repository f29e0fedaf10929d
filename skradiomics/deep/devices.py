"""Runs torch so that results repeat, whatever the number of cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


def pick_device(device: str) -> str:
    """Resolve ``"auto"`` on the machine that is about to compute."""
    if device != "auto":
        return device
    return "cuda" if torch.cuda.is_available() else "cpu"


class _Reproducible:
    """Holds torch's process-wide settings for as long as any thread is inside."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._restore = ExitStack()
        self._n_users = 0
        self._n_threads = 1

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Make each operation single-threaded and deterministic; yield the threads that torch had.

        An operation that is split among threads sums in an order that depends on their number.
        Callers spread fixed pieces of work over threads of their own instead.
        """
        with self._lock:
            if not self._n_users:
                self._n_threads = torch.get_num_threads()
                flags = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
                self._restore.enter_context(flags)
            self._n_users += 1
            torch.set_num_threads(1)
        try:
            yield self._n_threads
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._restore.close()
                torch.set_num_threads(self._n_threads)


reproducible = _Reproducible()
