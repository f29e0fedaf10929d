"""Settles each column's modality and voxel size: from the headers and the user's choices, never from the outcome."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from skradiomics._spelling import bullets, suggest
from skradiomics._typing import FilePath
from skradiomics.cohort.views import check_length, spell_modality
from skradiomics.features.pyradiomics import from_pyradiomics
from skradiomics.io.source import Source
from skradiomics.model_selection.walk import find
from skradiomics.preprocessing.rules import RegionRules
from skradiomics.scan.cache import CacheOption, open_store
from skradiomics.scan.kinds import kind_of, other_kind
from skradiomics.scan.scan import Scan, with_label
from skradiomics.scan.survey import Finding, survey

T = TypeVar("T")
AUTO = "auto"
_IN_HEADERS = {"CT": "CT", "PT": "PET", "MR": "MR"}
_IN_NAMES = {
    "CT": {"ct", "cect", "ncct", "nect"},
    "PET": {"pet", "suv", "fdg"},
    "MR": {"mr", "mri", "t1", "t1w", "t1c", "t1ce", "t1gd", "t1fs", "t2", "t2w", "t2fs", "flair", "stir", "dwi"},
    "map": {"adc"},
}
_ROUND_SIZES = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
_HIGHEST_SUV = 500
_LEAST_SPAN_IN_HU = 10


class Protocol(NamedTuple):
    """How one column of scans is processed."""

    modality: str | None
    """As in :func:`make_radiomics_model`."""
    reason: str
    """How the modality is known, or why it is not."""
    spacing: float | None
    """None beside ``params``."""
    params: Path | None = None

    def own_steps(self, ring: float | None) -> Pipeline:
        """Build the steps of the parameter file."""
        assert self.params is not None
        if ring is not None:
            raise ValueError(f"{self.params.name} sets all steps of its scans, so there can be no ring. Leave one out.")
        return from_pyradiomics(self.params)

    def __str__(self) -> str:
        steps = f"as {self.params.name} says" if self.params else f"at {self.spacing:g} mm"
        return f"{self.modality or 'unknown modality'} ({self.reason}), {steps}"


@dataclass(frozen=True)
class ScanChoices:
    """What a user has said of the scans: one value for all columns, or a mapping by column."""

    modality: str | Mapping[str, str] | None = None
    spacing: float | Mapping[str, float] | None = None
    params: FilePath | Mapping[str, FilePath] | None = None


def _by_column(option: str, given: T | Mapping[str, T] | None, images: Mapping[str, str]) -> dict[str, T | None]:
    """Spread an option over the columns of scans.

    ``images`` has each of those with its column of images, whose name stands for all its regions.
    """
    if not isinstance(given, Mapping):
        return dict.fromkeys(images, given)
    values = {str(name).casefold(): value for name, value in given.items()}
    known = list(dict.fromkeys([*images.values(), *images]))
    for name in given:
        if str(name).casefold() not in map(str.casefold, known):
            raise ValueError(
                f"{option} names {name!r}, which is no column of scans.{suggest(name, known)} There are {known}."
            )
    return {name: values.get(name.casefold(), values.get(image.casefold())) for name, image in images.items()}


def settle(
    scans: pd.DataFrame, images: Mapping[str, str], choices: ScanChoices, n_jobs: int, cache: CacheOption
) -> dict[str, Protocol]:
    """Look at every scan, and choose each column's protocol. Scans that cannot be read have no say."""
    modalities: dict[str, str | None] = _by_column("modality", choices.modality, images)
    spacings: dict[str, float | None] = _by_column("spacing", choices.spacing, images)
    files: dict[str, FilePath | None] = _by_column("params", choices.params, images)
    for name in scans:
        if modalities[name] not in (None, AUTO):
            spell_modality(name, modalities[name])
        if spacings[name] is not None:
            check_length("spacing", spacings[name])
            if files[name] and isinstance(choices.spacing, Mapping):
                raise ValueError(f"The parameter file of {name!r} sets its voxel size. Leave it out of spacing.")
    paths = {name: Path(file).expanduser() for name, file in files.items() if file}
    scans = with_labels_of(scans, {name: from_pyradiomics(path) for name, path in paths.items()})

    sources = {name: [scan.source for scan in scans[name].dropna()] for name in scans}
    all_sources = [source for own in sources.values() for source in own]
    all_findings = iter(survey(all_sources, n_jobs, open_store(cache)))
    protocols = {}
    for name, own in sources.items():
        findings = [next(all_findings) for _ in own]
        readable = [finding for finding in findings if not finding.problem]
        if not readable:
            problems = [finding.problem for finding in findings]
            raise ValueError(
                f"No scan of {name!r} can be used. Correct them, or pick others with --image.{bullets(problems)}"
            )
        modality, reason = _find_modality(name, images[name], own, readable, modalities[name])
        spacing = None if name in paths else float(spacings[name] or _typical_spacing(readable))
        protocols[name] = Protocol(modality, reason, spacing, paths.get(name))
    return protocols


def with_labels_of(scans: pd.DataFrame, pipelines: Mapping[str, Pipeline]) -> pd.DataFrame:
    """Give the label of a column's parameter file to its scans that name none, so that all steps see one region."""
    labeled = scans.copy()
    for name, pipeline in pipelines.items():
        for rules in find(pipeline, RegionRules):
            labeled[name] = [with_label(scan, rules.label) for scan in scans[name]]
    return labeled


def _typical_spacing(findings: list[Finding]) -> float:
    """Find the edge of a cube as large as the median voxel, rounded up so that resampling invents little detail."""
    sizes = [finding.spacing[1:] if finding.is_one_slice else finding.spacing for finding in findings]
    edge = float(np.median([math.prod(size) ** (1 / len(size)) for size in sizes]))
    edge *= 0.95  # So that 1.02 mm gives 1 mm.
    unit = 10.0 ** math.floor(math.log10(edge))
    rounded_up = next(size * unit for size in _ROUND_SIZES if size * unit >= edge)
    return float(f"{rounded_up:.2g}")  # Or 3 × 0.1 would be 0.30000000000000004.


def _modality_in_header(source: Source) -> str | None:
    return _IN_HEADERS.get(source.acquisition().modality)


def check_modality(scan: Scan, modality: str | None) -> None:
    """Refuse a scan whose header contradicts what its column was taken for, also if that was by its name alone."""
    source = scan.source
    header = source.acquisition()
    if modality not in _IN_HEADERS.values() or not kind_of(header, is_converted=True):
        return
    if _IN_HEADERS.get(header.modality) != modality:
        raise ValueError(source.explain(other_kind(header.modality, str(modality), "the study's scans")))
    if modality == "PET" and source.keeps_units:
        raise ValueError(source.explain("The study's PET scans are in SUV. Leave out --stored-units."))


def modality_in_name(name: str) -> str | None:
    """Tell a modality from a column's name.

    None if the name has words of several, as ``pet_ct`` has, or speaks of a map of unknown units.
    """
    words = set(re.split(r"[\W_]+", name.casefold()))
    found = [modality for modality, known in _IN_NAMES.items() if words & known]
    if "map" in found:
        return "map"
    return found[0] if len(found) == 1 and "map" not in words else None


def _find_modality(
    column: str, image: str, sources: list[Source], findings: list[Finding], given: str | None
) -> tuple[str | None, str]:
    """Decide a column's modality, and say how it is known. Headers count for more than its name."""
    headers = Counter(filter(None, map(_modality_in_header, sources)))
    in_header = headers.most_common(1)[0][0] if headers else None
    is_given = given not in (None, AUTO)
    claimed = spell_modality(column, given) if is_given else modality_in_name(image)
    if is_given and claimed in ("map", None):  # No header says that an MR series is an ADC map, for example.
        return claimed, "as given"
    if in_header:
        if is_given and claimed != in_header:
            raise ValueError(f"The headers of {column!r} say {in_header}, not {claimed}. Leave out its modality.")
        if in_header == "PET" and sources[0].keeps_units:
            return "map", "PET in its stored units"
        if in_header == "MR" and claimed == "map":
            return "map", "by its name"
        return in_header, "by its headers"

    doubt = _doubt_about_units(claimed, findings)
    if is_given:
        if doubt:
            raise ValueError(
                f"{column!r} is said to be {claimed}, but {doubt}. Convert it, or give it the modality map."
            )
        return claimed, "as given"
    if doubt:
        return None, f"its name says {claimed}, but {doubt}"
    if claimed:
        return claimed, "by its name"
    return None, "neither its headers nor its name say"


def _doubt_about_units(modality: str | None, findings: list[Finding]) -> str:
    """Say why the intensities cannot be in the modality's units; empty if they can.

    The bins of CT and PET have fixed widths, which in other units would erase the texture or drown it in noise.
    """
    highest = np.median([finding.maximum for finding in findings])
    span = np.median([finding.maximum - finding.minimum for finding in findings])
    if modality == "PET" and highest > _HIGHEST_SUV:
        return f"a typical region reaches {highest:.0f}, which is no SUV"
    if modality == "CT" and span < _LEAST_SPAN_IN_HU:
        return f"a typical region spans only {span:.2g}, so it is not in Hounsfield units"
    return ""
