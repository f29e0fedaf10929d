"""The folder of maps: what its files are called, and which of them a later run may replace."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from skradiomics.study.map_requests import MapRequest

INDEX = "maps.csv"
INDEX_COLUMNS = ["patient", "row", "feature", "file"]
EXTENSIONS = ("nii.gz", "nrrd")
_LONGEST_NAME = 120


class Targets(NamedTuple):
    """The files of one row of the table."""

    maps: dict[str, Path]
    picture: Path


def plan_files(requests: Sequence[MapRequest], folder: Path, extension: str) -> list[Targets]:
    patients = [request.patient for request in requests]
    planned = []
    for request, subfolder in zip(requests, _file_names(patients, "row"), strict=True):
        stems = _file_names(list(request.origins), "map")
        maps = {
            name: folder / subfolder / f"{stem}.{extension}" for name, stem in zip(request.origins, stems, strict=True)
        }
        planned.append(Targets(maps, _picture_of(folder / subfolder)))
    return planned


def make_room(folder: Path, requests: Sequence[MapRequest], planned: Sequence[Targets]) -> None:
    """Delete an earlier run's files, so that none passes for a current one. Refuse to touch any other."""
    inputs = {file for request in requests for origin in request.origins.values() for file in origin.scan.source.files}
    earlier = _earlier_files(folder)
    wanted = [folder / INDEX, *(file for maps, picture in planned for file in [*maps.values(), picture])]
    not_ours = [file for file in wanted if file.exists() and file not in earlier]
    resolved = {file.resolve() for file in inputs if isinstance(file, Path)}
    not_ours += [file for file in earlier if file.resolve() in resolved]
    if not_ours:
        raise ValueError(f"Writing maps to {folder} would replace your file {not_ours[0]}. Give another folder.")
    for file in earlier:
        file.unlink(missing_ok=True)


def _earlier_files(folder: Path) -> set[Path]:
    """Those that the folder's index lists, if it is one that we wrote."""
    index = folder / INDEX
    if not (index.is_file() and index.read_bytes().startswith(",".join(INDEX_COLUMNS).encode())):
        return set()
    listed = set(pd.read_csv(index, dtype=str)["file"].str.removeprefix("'"))
    maps = {
        file
        for extension in EXTENSIONS
        for file in folder.glob(f"*/*.{extension}")
        if file.relative_to(folder).as_posix() in listed
    }
    return {index, *maps, *(_picture_of(file.parent) for file in maps)}


def _picture_of(subfolder: Path) -> Path:
    return subfolder.with_name(f"{subfolder.name}.png")


def _file_names(names: Sequence[str], word: str) -> list[str]:
    """Safe on any system. Those that would clash, also only by letter case, all get their position."""
    safe = [re.sub(r"[^\w.-]", "_", name).strip(".")[:_LONGEST_NAME] or "_" for name in names]
    # A folder can also clash with the index, or with another patient's picture.
    claims = Counter([INDEX, *(stem.casefold() + ending for stem in safe for ending in ("", ".png"))])
    return [
        # No safe name holds a bracket, so this is never another's.
        f"{stem}({word}{position})" if claims[stem.casefold()] > 1 else stem
        for position, stem in enumerate(safe, start=1)
    ]
