"""``study.toml``: the settings as a file, with paths relative to it."""

import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from skradiomics._spelling import suggest
from skradiomics._version import __version__
from skradiomics.cohort.protocols import File
from skradiomics.io.writing import whole_or_not_at_all
from skradiomics.study.settings import StudySettings

_PATHS = ("cohort", "test", "join", "params", "output", "cache")
_OF_ONE_RUN = ("output", "jobs", "cache", "overwrite")
"""What changes no number."""


def load_settings(path: File, **changes: Any) -> StudySettings:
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
    keys = [field.name for field in fields(StudySettings)]
    for key in content:
        if key not in keys:
            raise ValueError(f"{path} has the unknown key {key!r}.{suggest(key, keys)} The keys are {', '.join(keys)}.")
    if "cohort" not in content | changes:
        raise ValueError(f'{path} names no table. Add a line such as: cohort = "cohort.csv"')
    # Without symbolic links, since ".." would otherwise mean another folder to the system than to us.
    folder = path.resolve().parent
    content = _with_paths(content, lambda file: os.path.normpath(folder / Path(file).expanduser()))
    return StudySettings(**content | changes)


def save_settings(settings: StudySettings, path: Path) -> None:
    chosen = {name: value for name, value in vars(settings).items() if name not in _OF_ONE_RUN}
    content = _plain({name: value for name, value in chosen.items() if value is not None})
    content = _with_paths(content, lambda file: _relative(Path(file).expanduser(), path.parent))
    header = (
        f"# Written by skradiomics {__version__}. To repeat the study: skradiomics study {path.name} -o again\n"
        "# The keys are those of StudySettings, and paths are relative to this file.\n"
        f"# Not set: {', '.join(name for name, value in chosen.items() if value is None)}.\n\n"
    )
    with whole_or_not_at_all(path) as partial:
        partial.write_text(header + tomli_w.dumps(content, indent=2), encoding="utf-8")


def _relative(file: Path, folder: Path) -> str:
    file = file.parent.resolve() / file.name
    if file.parts[:2] != folder.resolve().parts[:2]:  # So far apart that they would never move together.
        return file.as_posix()
    return Path(os.path.relpath(file, folder.resolve())).as_posix()


def _with_paths(content: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {column: changed(file) for column, file in value.items()}
        return change(value) if isinstance(value, str) else value

    return {key: changed(value) if key in _PATHS else value for key, value in content.items()}


def _plain(value: Any) -> Any:
    """In TOML's types. It has no None, so an image without a mask gets an empty name."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else "" if value is None else value
