"""``study.toml``: the settings as a file, with paths relative to it."""

import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from skradiomics._spelling import suggest
from skradiomics._typing import FilePath
from skradiomics._version import __version__
from skradiomics.cohort.pairing import as_list
from skradiomics.io.writing import whole_or_not_at_all
from skradiomics.study.settings import StudySettings

_PATHS = ("cohort", "test", "join", "params", "output", "cache")
_OF_ONE_RUN = ("output", "jobs", "cache", "overwrite")
"""What changes no number."""
_BY_COLUMN = ("modality", "spacing", "params")
_OUTCOME = ("target", "time", "event", "outcome", "positive", "times")
_RESOLVED_FOR = {
    "target": _OUTCOME,
    "time": _OUTCOME,
    "outcome": ("positive",),
    "regions": ("modality", "spacing", "label"),
    "test": ("hold_out",),
    "hold_out": ("test",),
}
"""For each setting, those of a file that a change of it makes void."""


def load_settings(path: FilePath, **changes: Any) -> StudySettings:
    """Read a ``study.toml``, such as the one that each study writes.

    Parameters
    ----------
    path : path
        Its keys are the parameters of :class:`StudySettings`. Paths in it are relative to its folder.
    **changes
        Settings that replace the file's, such as ``output``.

    Examples
    --------
    >>> run_study(load_settings("results/study.toml", output="again"))  # doctest: +SKIP
    """
    path = Path(path).expanduser()
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(
            f"{path} is not valid TOML in UTF-8: {error}. Write paths with /, and text in quotes."
        ) from None
    _check_keys(content, path)
    if "cohort" not in content | changes:
        raise ValueError(f'{path} names no table. Add a line such as: cohort = "cohort.csv"')
    # Without symbolic links, since ".." would otherwise mean another folder to the system than to us.
    folder = path.resolve().parent
    content = _with_paths(content, lambda file: os.path.normpath(folder / Path(file).expanduser()))
    return StudySettings(**_with_changes(content, changes))


def _check_keys(content: dict[str, Any], path: Path) -> None:
    keys = [field.name for field in fields(StudySettings)]
    for key in content:
        if key not in keys:
            raise ValueError(f"{path} has the unknown key {key!r}.{suggest(key, keys)} The keys are {', '.join(keys)}.")
    views = content.get("features")
    if not isinstance(views, dict):
        return
    # In TOML, a line that is added at the end belongs to the last bracket. Under this one it would become a predictor.
    for key, value in views.items():
        is_view = isinstance(value, list) or "*" in str(value)
        if key in keys and not is_view:
            raise ValueError(
                f"In {path}, {key!r} stands under [features]. Move it above the first bracket; "
                "a view of one column is a list."
            )


def _with_changes(content: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Apply changes to a file's settings. A change also undoes the defaults that were resolved for what it replaces."""
    undone = {key for changed, keys in _RESOLVED_FOR.items() if changes.get(changed) for key in keys}
    kept = {key: value for key, value in content.items() if key not in undone}
    settings = kept | changes
    for key in _BY_COLUMN:
        if isinstance(kept.get(key), dict):
            settings[key] = _changed_by_column(key, kept[key], changes)
    return settings


def _changed_by_column(key: str, earlier: dict[str, Any], changes: dict[str, Any]) -> object:
    """Return a setting that the file has by column, where it keeps its values for the columns that do not change."""
    given = changes.get(key) or {}
    if not isinstance(given, Mapping):  # One value for all.
        return given
    if images := as_list(changes.get("images")):
        earlier = {column: value for column, value in earlier.items() if _is_of(column, images)}
    replaced = list(given)
    files = changes.get("params")
    if key == "spacing" and files:  # A parameter file sets the spacing itself.
        replaced += files if isinstance(files, Mapping) else earlier
    merged = {column: value for column, value in earlier.items() if not _is_of(column, replaced)}
    merged.update(given)
    return merged or None


def _is_of(column: str, images: Iterable[str]) -> bool:
    """Whether a column of scans is one of these, or one of their regions, in any letter case."""
    column = column.casefold()
    return any(column == image or column.startswith(f"{image}_") for image in map(str.casefold, images))


def save_settings(settings: StudySettings, path: Path) -> None:
    """Write the settings that decide a study's results."""
    chosen = {name: value for name, value in vars(settings).items() if name not in _OF_ONE_RUN}
    if isinstance(settings.features, Mapping):
        chosen["features"] = {
            view: [columns] if isinstance(columns, str) else list(columns)
            for view, columns in settings.features.items()
        }
    content = _plain({name: value for name, value in chosen.items() if value is not None})
    content = _with_paths(content, lambda file: _relative(Path(file).expanduser(), path.parent))
    not_set = [name for name, value in chosen.items() if value is None]
    header = (
        f"# Written by skradiomics {__version__}. To repeat the study: skradiomics study {path.name} -o again\n"
        "# The keys are those of StudySettings, and paths are relative to this file.\n"
        f"# Not set: {', '.join(not_set)}.\n\n"
    )
    with whole_or_not_at_all(path) as partial:
        partial.write_text(header + tomli_w.dumps(content, indent=2), encoding="utf-8")


def _relative(file: Path, folder: Path) -> str:
    file = file.parent.resolve() / file.name
    if file.parts[:2] != folder.resolve().parts[:2]:  # So far apart that they would never move together.
        return file.as_posix()
    return Path(os.path.relpath(file, folder.resolve())).as_posix()


def _with_paths(content: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    def changed(value: object) -> object:
        if isinstance(value, dict):
            return {column: changed(file) for column, file in value.items()}
        return change(value) if isinstance(value, str) else value

    return {key: changed(value) if key in _PATHS else value for key, value in content.items()}


def _plain(value: object) -> Any:
    """Convert to TOML's types. It has no None, so an image without a mask gets an empty name."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return "" if value is None else value
