"""Makes ``y`` of a study's outcome columns."""

import re
from typing import NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype

from skradiomics._spelling import bullets, in_words, word_key
from skradiomics._survival import make_survival
from skradiomics._typing import Array
from skradiomics.evaluation.classes import are_measurements
from skradiomics.study.settings import StudySettings

INNER_FOLDS = 3
_ABSENCE = re.compile(
    r"(-$|n$|no|none|non|not|neg|negative?|absent|low|normal|control|healthy|benign"
    r"|nein|keine?|nee|nej|nei|nie|ne|não|nao|hayır|нет|否|无)(?![^\W\d_])",
    re.IGNORECASE,
)
_EVENTS = {"1", "true", "yes", "y", "dead", "died", "deceased", "death", "event"}
_CENSORINGS = {"0", "false", "no", "n", "alive", "living", "censored"}
_UNKNOWN = {"unknown", "unk", "?", "-", "missing", "not available", "not reported", "nk"}
_MOST_CLASSES = 10


class Target(NamedTuple):
    """What a study predicts."""

    kind: str
    """``"classes"``, ``"continuous"`` or ``"survival"``."""
    columns: list[str]
    positive: object
    """The positive class, or the value that was said to mean an event."""
    censorings: tuple[object, ...] = ()
    """Beside such a value, the others that the training cohort has."""

    def __str__(self) -> str:
        if self.kind == "survival":
            time, event = self.columns
            if self.positive is not None:
                event += f" is “{self.positive}”"
            if self.censorings:
                event += "; censored: " + in_words(f"“{value}”" for value in self.censorings)
            return f"the time to an event (time: {time}; event: {event})"
        if self.kind == "continuous":
            return f"{self.columns[0]}, a number"
        return f"the class of {self.columns[0]}" if self.positive is None else f"{self.columns[0]} “{self.positive}”"

    def read(self, cells: pd.DataFrame) -> pd.Series | Array:
        """Make ``y`` of the outcome's columns, which have no gaps."""
        first = _tidy(cells[self.columns[0]])
        if self.kind == "classes":
            return first
        if not is_numeric_dtype(first):
            raise _not_numbers(first)
        if self.kind == "continuous":
            return first
        statuses = _tidy(cells[self.columns[1]])
        if self.positive is None:
            return make_survival(first, _events_by_usual_words(statuses))
        return make_survival(first, _events_by_value(statuses, self.positive, self.censorings))


def find_target(cells: pd.DataFrame, settings: StudySettings) -> Target:
    """Say what the outcome is, and refuse one that cannot be studied."""
    if settings.time:
        return _survival_target(cells, settings.positive)
    columns = list(cells)
    values = _tidy(cells.iloc[:, 0])
    if (settings.outcome or _kind_of(values)) == "continuous":
        if settings.positive is not None:
            raise ValueError(
                f"{columns[0]!r} is a number, which has no --positive. For classes, add --outcome classes."
            )
        if not is_numeric_dtype(values):
            raise _not_numbers(values)
        return Target("continuous", columns, positive=None)
    _check_classes(values, least=max(settings.folds, INNER_FOLDS))
    return Target("classes", columns, _positive_class(values, settings.positive))


def _survival_target(cells: pd.DataFrame, positive: object) -> Target:
    time, event = cells.columns
    censorings = []
    if positive is not None:
        censorings = [value for value in _tidy(cells[event]).unique().tolist() if _key(value) != _key(positive)]
    target = Target("survival", [time, event], positive, tuple(censorings))
    if not target.read(cells)["event"].any():
        raise ValueError(f"No patient has had the event: {event!r} is never {positive or 1!r}.")
    return target


def _tidy(values: pd.Series) -> pd.Series:
    """Undo what gaps did to a column's type: they leave 1.0 for 1, and objects for True and False."""
    values = values.infer_objects()
    if values.dtype.kind == "f" and (values % 1 == 0).all():
        return values.astype(int)
    return values


def _kind_of(values: pd.Series) -> str:
    if is_numeric_dtype(values):
        is_continuous = are_measurements(values.to_numpy())
    else:  # One stray word makes text of a whole column of numbers.
        is_continuous = values[_look_like_numbers(values)].nunique() > _MOST_CLASSES
    return "continuous" if is_continuous else "classes"


def _look_like_numbers(values: pd.Series) -> pd.Series:
    return values.astype(str).str.fullmatch(r"-?\d*[.,]?\d+")


def _not_numbers(values: pd.Series) -> ValueError:
    odd = values[~_look_like_numbers(values)]
    shown = odd if len(odd) else values[:5]
    return ValueError(f"{values.name!r} must hold plain numbers. Correct or empty the other cells:{_listed(shown)}")


def _listed(cells: pd.Series) -> str:
    """Each cell with its patient, to end a message with."""
    return bullets([f"Patient {patient} has {cell!r}." for patient, cell in cells.items()], most=20)


def _key(value: object) -> object:
    """Equal for a cell and for what a user types for it, as 1.0 and "1"."""
    return word_key(str(value).removesuffix(".0"))


def _events_by_value(values: pd.Series, positive: object, censorings: tuple[object, ...]) -> pd.Series:
    keys = values.map(_key)
    is_event = keys == _key(positive)
    is_censored = keys.isin([_key(value) for value in censorings]) & ~keys.isin(_UNKNOWN)
    # Any of these would silently count as "no event".
    doubtful = values[~(is_event | is_censored)]
    if len(doubtful):
        raise ValueError(
            f"Patient {doubtful.index[0]} has {doubtful.iloc[0]!r} in {values.name!r}, which is neither the event "
            f"{positive!r} nor clearly its absence. Spell it as the other patients', or empty the cell."
        )
    return is_event


def _events_by_usual_words(values: pd.Series) -> pd.Series:
    keys = values.map(_key)
    if not keys.isin(_EVENTS | _CENSORINGS).all():
        found = ", ".join(map(repr, values.unique().tolist()[:_MOST_CLASSES]))
        raise ValueError(f"{values.name!r} holds {found}. Say with --positive which of them means an event.")
    name = str(values.name).casefold()
    if "censor" in name or "alive" in name:
        raise ValueError(
            f"By its name, {values.name!r} may mark those without an event. Say with --positive which value means one."
        )
    return keys.isin(_EVENTS)


def _check_classes(y: pd.Series, least: int) -> None:
    unknown = y[y.map(_key).isin(_UNKNOWN - {"-"})]  # Among classes, "-" is the opposite of "+".
    if len(unknown):
        raise ValueError(
            f"An outcome that is not known is no class. Empty these cells of {y.name!r}, and go on without those "
            f"patients by --exclude-incomplete:{_listed(unknown)}"
        )
    sizes = y.value_counts()
    if len(sizes) >= 2 and sizes.min() >= least:
        return
    listed = ", ".join(f"{label!r} ({size})" for label, size in sizes[:_MOST_CLASSES].items())
    if len(sizes) > _MOST_CLASSES:
        listed += ", ..."
    patient = y.index[y == sizes.idxmin()][0]
    fix = "Merge rare classes"
    if is_numeric_dtype(y) and len(sizes) > 2:
        fix += ", or give --outcome continuous"
    raise ValueError(
        f"{y.name!r} must hold two or more classes, each with at least {least} patients. "
        f"It holds {listed}; patient {patient} is of the rarest. {fix}."
    )


def _positive_class(y: pd.Series, given: object) -> object:
    """Choose the class that was given; else the one that does not say that something is absent; else the last."""
    labels = sorted(y.unique().tolist())
    if len(labels) > 2:
        if given is not None:
            raise ValueError(
                f"{y.name!r} has {len(labels)} classes, and each stands against the rest. Leave out --positive."
            )
        return None
    if given is None:
        present = [label for label in labels if not _ABSENCE.match(str(label))]
        return (present or labels)[-1]
    for label in labels:
        if _key(label) == _key(given):
            return label
    raise ValueError(f"The positive class (--positive) must be one of {', '.join(map(str, labels))}; got {given}.")
