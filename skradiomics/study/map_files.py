"""Computes one patient's maps, and writes them to files."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from skradiomics.errors import ScanError
from skradiomics.features.maps import feature_maps
from skradiomics.io.writing import whole_or_not_at_all
from skradiomics.scan.scan import Scan
from skradiomics.study.map_folder import Targets
from skradiomics.study.map_picture import Overlay, write_picture
from skradiomics.study.map_requests import MapRequest
from skradiomics.volume import Volume

_PICTURED_PER_SCAN = 3
_EXTRACTOR_SETTINGS = ("dimension", "aggregation", "energy_shift", "distances", "dependence_tolerance")


def write_maps(request: MapRequest, window: dict[str, Any], targets: Targets, failures: list[str]) -> Iterator[str]:
    """Write a row's maps and its picture. Yield each map's name once it is written, and add to ``failures``."""
    overlays = []
    n_maps_by_column: Counter[str | None] = Counter()
    for name, feature_map in _compute_maps(request, window, failures):
        targets.maps[name].parent.mkdir(parents=True, exist_ok=True)
        with whole_or_not_at_all(targets.maps[name]) as partial:
            feature_map.save(partial)
        yield name
        scan = request.origins[name].scan
        n_maps_by_column[scan.source.column] += 1
        if n_maps_by_column[scan.source.column] <= _PICTURED_PER_SCAN:
            overlays.append(Overlay(name, scan, feature_map))
    if overlays:
        write_picture(request.patient, overlays, targets.picture)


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
