"""Time to an event, as the structured array that scikit-survival uses."""

from typing import Any

import numpy as np
import pandas as pd

from skradiomics._typing import Array, ArrayLike

HOW_TO_CALL = 'evaluate(make_radiomics_model(..., outcome="survival"), X, make_survival(time, event))'


class NamedSurvival(np.ndarray):
    """Remembers whose rows it holds, so that their order can be checked against X's. No slice or copy does."""

    patients: pd.Index | None = None


def make_survival(time: ArrayLike, event: ArrayLike) -> Array:
    """Join times and events into one ``y``, for our survival models and for scikit-survival's.

    Parameters
    ----------
    time : array-like of shape (n_patients,)
        To the event, or else to the last follow-up, in any unit.
    event : array-like of shape (n_patients,)
        1 or True where the event was observed, and 0 or False where the patient was censored.

    Returns
    -------
    structured ndarray with the fields ``event`` and ``time``

    Examples
    --------
    >>> make_survival([310, 1200], [1, 0]).tolist()
    [(True, 310.0), (False, 1200.0)]
    """
    if isinstance(time, pd.Series) and isinstance(event, pd.Series) and not time.index.equals(event.index):
        raise ValueError("time and event list different patients, or list them in different orders.")
    if np.ndim(time) != 1 or np.shape(time) != np.shape(event):
        raise ValueError(f"time and event need one value per patient; got {np.shape(time)} and {np.shape(event)}.")
    if pd.Series(time).dtype.kind in "mM":
        raise ValueError("time holds dates or durations. Give a number, as (end - start).dt.days does.")
    patients = time.index if isinstance(time, pd.Series) else None

    times = pd.Series(np.asarray(time, dtype=object))
    numbers = pd.to_numeric(times, errors="coerce").to_numpy(dtype=float)
    is_time = np.isfinite(numbers) & (numbers >= 0)
    _check_cells("time", times, is_time, "a number from 0 up", patients)

    events = pd.Series(np.asarray(event, dtype=object))
    is_event = np.array([not pd.isna(cell) and cell in (0, 1) for cell in events], dtype=bool)
    _check_cells("event", events, is_event, "1 for an event or 0 for censoring", patients)

    y = join_survival(numbers, events.to_numpy(dtype=bool))
    if patients is None:
        return y
    named = y.view(NamedSurvival)
    named.patients = patients
    return named


def _check_cells(name: str, cells: pd.Series, is_valid: Array, rule: str, patients: pd.Index | None) -> None:
    if is_valid.all():
        return
    row = int(is_valid.argmin())
    patient = f"in row {row}" if patients is None else patients[row]
    raise ValueError(
        f"The {name} of patient {patient} is {cells[row]!r}, and must be {rule}. "
        "The call is make_survival(time, event)."
    )


def join_survival(time: Array, event: Array) -> Array:
    """Join times and events that need no checking."""
    y = np.empty(len(time), dtype=[("event", bool), ("time", float)])
    y["event"] = event
    y["time"] = time
    return y


def is_survival(y: object) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.names is not None and len(y.dtype.names) == 2


def read_survival(y: Any) -> Array:
    """Check ``y``, and give its fields our names. As in scikit-survival, the event comes first."""
    if not is_survival(y):
        got = "is None" if y is None else "holds no events"
        raise ValueError(f"A survival model requires y to be passed, but the target y {got}. Call {HOW_TO_CALL}.")
    event, time = y.dtype.names
    return make_survival(np.asarray(y[time]), np.asarray(y[event]))
