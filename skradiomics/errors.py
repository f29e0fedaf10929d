"""What bad input raises."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class ScanError(ValueError):
    """A scan cannot be read or processed.

    The message names the patient, the column, the files, the cause and the fix. These are the
    failures that ``on_error="nan"`` turns into missing values.
    """


class FailedScansWarning(UserWarning):
    """Some scans failed under ``on_error="nan"``. ``errors`` holds one message for each."""

    def __init__(self, errors: list[str], n_scans: int) -> None:
        super().__init__(errors, n_scans)
        self.errors = errors
        self.n_scans = n_scans

    def __str__(self) -> str:
        reasons = "".join(f"\n- {error}" for error in self.errors)
        return f"{len(self.errors)} of {self.n_scans} scans failed and get NaN:{reasons}"


@contextmanager
def collecting_failures(pass_on: Callable[[Warning | str], object]) -> Iterator[list[str]]:
    """Gather why scans failed, a line each, in a list that is filled on leaving. Any other warning is passed on."""
    failures: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FailedScansWarning)
        yield failures
    for warning in caught:
        if isinstance(warning.message, FailedScansWarning):
            failures += warning.message.errors
        else:
            pass_on(warning.message)
