"""Makes ``y`` of a study's outcome columns."""

import re
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype

from skradiomics._spelling import bullets, in_words, word_key
from skradiomics._survival import make_survival
from skradiomics.evaluation.classes import are_measurements
from skradiomics.study.settings import StudySettings

INNER_FOLDS = 3
_ABSENCE = re.compile(r"(-$|no|none|non|not|neg|negative|absent|low|normal|control|healthy)(?![a-z])", re.IGNORECASE)
_EVENTS = {"1", "true", "yes", "y", "dead", "died", "deceased", "death", "event"}
_CENSORINGS = {"0", "false", "no", "n", "alive", "living", "censored"}
_UNKNOWN = {"unknown", "unk", "?", "-", "missing", "not available", "not reported", "nk"}
_MOST_CLASSES = 10


class Target(NamedTuple):
    """What a study predicts."""

    kind: str
    """``"classes"``, ``"continuous"`` or ``"survival"``."""
    columns: list[str]
    positive: Any
    """The positive class, or the value that was said to mean an event."""
    censorings: tuple[Any, ...] = ()
    """Beside such a value, the others that the training cohort has."""

    def __str__(self) -> str:
        if self.kind == "survival":
            time, event = self.columns
            value = "" if self.positive is None else f" is “{self.positive}”"
            value += f"; censored: {in_words(f'“{other}”' for other in self.censorings)}" if self.censorings else ""
            return f"the time to an event (time: {time}; event: {event}{value})"
        if self.kind == "continuous":
            return f"{self.columns[0]}, a number"
        return f"the class of {self.columns[0]}" if self.positive is None else f"{self.columns[0]} “{self.positive}”"

    def read(self, cells: pd.DataFrame) -> Any:
        """``cells`` has the outcome's columns, without gaps."""
        first = _tidy(cells[self.columns[0]])
        if self.kind == "classes":
            return first
        if not is_numeric_dtype(first):
            raise _not_numbers(first)
        if self.kind == "continuous":
            return first
        return make_survival(first, _events(_tidy(cells[self.columns[1]]), self.positive, self.censorings))


def find_target(cells: pd.DataFrame, settings: StudySettings) -> Target:
    """Say what the outcome is, and refuse one that cannot be studied."""
    columns, values = list(cells), _tidy(cells.iloc[:, 0])
    if settings.time:
        others = [
            value for value in _tidy(cells[columns[1]]).unique().tolist() if _key(value) != _key(settings.positive)
        ]
        target = Target("survival", columns, settings.positive, () if settings.positive is None else tuple(others))
        if not target.read(cells)["event"].any():
            raise ValueError(f"No patient has had the event: {columns[1]!r} is never {settings.positive or 1!r}.")
        return target
    if (settings.outcome or _kind_of(values)) == "continuous":
        if settings.positive is not None:
            raise ValueError(
                f"{columns[0]!r} is a number, which has no --positive. For classes, add --outcome classes."
            )
        target = Target("continuous", columns, None)
        target.read(cells)
        return target
    _check_classes(values, max(settings.folds, INNER_FOLDS))
    return Target("classes", columns, _positive_class(values, settings.positive))


def _tidy(values: pd.Series) -> pd.Series:
    """A column that had gaps holds 1.0 for 1, and objects for True and False."""
    values = values.infer_objects()
    return values.astype(int) if values.dtype.kind == "f" and not (values % 1).ne(0).any() else values


def _kind_of(values: pd.Series) -> str:
    if is_numeric_dtype(values):
        return "continuous" if are_measurements(values.to_numpy()) else "classes"
    return "continuous" if values[_look_like_numbers(values)].nunique() > _MOST_CLASSES else "classes"


def _look_like_numbers(values: pd.Series) -> pd.Series:
    return values.astype(str).str.fullmatch(r"-?\d*[.,]?\d+")


def _not_numbers(values: pd.Series) -> ValueError:
    odd = values[~_look_like_numbers(values)]
    lines = [f"Patient {patient} has {cell!r}." for patient, cell in (odd if len(odd) else values[:5]).items()]
    return ValueError(f"{values.name!r} must hold plain numbers. Correct or empty the other cells:{bullets(lines, 20)}")


def _key(value: Any) -> object:
    return word_key(str(value).removesuffix(".0"))


def _events(values: pd.Series, positive: Any, censorings: tuple[Any, ...]) -> pd.Series:
    keys = values.map(_key)
    if positive is not None:
        is_known = keys.isin([*map(_key, (positive, *censorings))])
        # Any of these would silently count as "no event".
        if len(doubtful := values[~is_known | (keys.isin(_UNKNOWN) & (keys != _key(positive)))]):
            raise ValueError(
                f"Patient {doubtful.index[0]} has {doubtful.iloc[0]!r} in {values.name!r}, which is neither the event "
                f"{positive!r} nor clearly its absence. Spell it as the other patients', or empty the cell."
            )
        return keys == _key(positive)
    if not keys.isin(_EVENTS | _CENSORINGS).all():
        found = ", ".join(map(repr, values.unique().tolist()[:_MOST_CLASSES]))
        raise ValueError(f"{values.name!r} holds {found}. Say with --positive which of them means an event.")
    if "censor" in str(values.name).casefold() or "alive" in str(values.name).casefold():
        raise ValueError(
            f"By its name, {values.name!r} may mark those without an event. Say with --positive which value means one."
        )
    return keys.isin(_EVENTS)


def _check_classes(y: pd.Series, least: int) -> None:
    sizes = y.value_counts()
    if len(sizes) < 2 or sizes.min() < least:
        listed = ", ".join(f"{label!r} ({size})" for label, size in sizes[:_MOST_CLASSES].items())
        raise ValueError(
            f"{y.name!r} must hold two or more classes, each with at least {least} patients. It holds {listed}"
            f"{', ...' if len(sizes) > _MOST_CLASSES else ''}; patient {y.index[y == sizes.idxmin()][0]} is of the "
            "rarest. Merge rare "
            f"classes{', or give --outcome continuous' if is_numeric_dtype(y) and len(sizes) > 2 else ''}."
        )


def _positive_class(y: pd.Series, given: Any) -> Any:
    """Of two words, the one that does not say that something is absent, or else the one that sorts last."""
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
