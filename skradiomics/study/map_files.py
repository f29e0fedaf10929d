"""Computes one patient's maps, and writes them to files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from skradiomics.errors import ScanError
from skradiomics.features.maps import feature_maps
from skradiomics.io.writing import whole_or_not_at_all
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import Scan, make_scan
from skradiomics.study.map_picture import Overlay, write_picture
from skradiomics.study.map_requests import MapRequest
from skradiomics.volume import Volume

INDEX = "maps.csv"
_PICTURED_PER_SCAN = 3
_LONGEST_NAME = 120
_EXTRACTOR_SETTINGS = ("dimension", "aggregation", "energy_shift", "distances", "dependence_tolerance")


def write_maps(
    request: MapRequest, window: dict[str, Any], folder: Path, extension: str, failures: list[str]
) -> dict[str, Path]:
    """Write a patient's maps into a folder, and a picture beside it. Return each map's file; add to ``failures``."""
    stems = dict(zip(request.origins, file_names(request.origins), strict=True))
    files = {}
    overlays = []
    n_maps_by_column: Counter[str | None] = Counter()
    for name, feature_map in _compute_maps(request, window, failures):
        folder.mkdir(parents=True, exist_ok=True)
        files[name] = folder / f"{stems[name]}.{extension}"
        with whole_or_not_at_all(files[name]) as partial:
            feature_map.save(partial)
        source = request.origins[name].scan.source
        n_maps_by_column[source.column] += 1
        if n_maps_by_column[source.column] <= _PICTURED_PER_SCAN:
            overlays.append(Overlay(name, make_scan(source, Recipe()), feature_map))
    if overlays:
        write_picture(request.patient, overlays, folder.with_name(f"{folder.name}.png"))
    return {name: files[name] for name in request.origins if name in files}


def _compute_maps(request: MapRequest, window: dict[str, Any], failures: list[str]) -> Iterator[tuple[str, Volume]]:
    """Yield each map with its name, scan by scan, since the features of one scan share their counting."""
    names_by_scan: dict[Scan, list[str]] = defaultdict(list)
    for name, origin in request.origins.items():
        names_by_scan[origin.scan].append(name)
    for scan, names in names_by_scan.items():
        keys = [request.origins[name].key for name in names]
        extractor = request.origins[names[0]].extractor
        of_extractor = {setting: getattr(extractor, setting) for setting in _EXTRACTOR_SETTINGS}
        of_parameter_file = request.windows.get(names[0], {})
        options = of_extractor | of_parameter_file | window
        try:
            maps = feature_maps(scan, keys, **options)
        except ScanError as error:
            if str(error) not in failures:  # A bad file fails under each of its recipes.
                failures.append(str(error))
            continue
        for name, key in zip(names, keys, strict=True):
            yield name, maps[key]


def file_names(names: Iterable[str]) -> list[str]:
    """Make names safe on any system, and distinct also where letter case does not count."""
    taken = {INDEX}
    stems = []
    for name in names:
        safe = re.sub(r"[^\w.-]", "_", name).strip(".")[:_LONGEST_NAME] or "_"
        stem = safe
        number = 1
        while taken & _names_taken_by(stem):
            number += 1
            stem = f"{safe}_{number}"
        taken |= _names_taken_by(stem)
        stems.append(stem)
    return stems


def _names_taken_by(stem: str) -> set[str]:
    """A patient has both a folder and a picture."""
    return {stem.casefold(), f"{stem.casefold()}.png"}
