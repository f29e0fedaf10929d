"""Finds a table's ready features, and among them the volume and the PET maximum."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from skradiomics._spelling import abridge, suggest
from skradiomics.cohort.pattern import ColumnPattern
from skradiomics.cohort.protocols import modality_in_name
from skradiomics.features.catalogue import CATALOGUE, FAMILIES
from skradiomics.study.radiomics_model import view_name

_KEYS = {key.casefold(): feature for key, feature in CATALOGUE.items()}
# R and some spreadsheets turn hyphens and underscores into points.
_KEY = re.compile(rf"(?<![a-z0-9])({'|'.join(FAMILIES)})[_.]([a-z0-9]+)", re.IGNORECASE)
_VARIANT = re.compile(
    r"(?<![a-z0-9])(original|wavelet|log|lbp|square|squareroot|logarithm|exponential|gradient|bandpass)(?![a-z0-9])",
    re.IGNORECASE,
)
_NO_FEATURES = ("*diagnostics[_.]*", "*general[_.]info[_.]*")
"""PyRadiomics' notes on each file, such as its voxel size, which tell the scanner and not the tumour."""
_NO_VOLUME = {"over", "per", "ratio", "surface", "area", "num", "density", "fraction", "brain", "change", "diagnostics"}
_VOLUME = {"volume", "vol"}
_UNITS = {"ml", "cc", "ccm", "cm", "mm", "in"}
_WHOLE_TUMOR = {"wt", "whole", "total", "tumor", "tumour", "gtv", "lesion", "mass"}


class _Name(NamedTuple):
    """What a column with one of our feature names holds."""

    scan: str
    kind: str
    """As the views of scans: shape, firstorder, texture or filtered."""
    key: str


def _read_name(column: str) -> _Name | None:
    for match in _KEY.finditer(column):
        if feature := _KEYS.get(f"{match[1]}_{match[2]}".casefold()):
            before, after = column[: match.start()], column[match.end() :]
            variant = _VARIANT.search(before)
            scan = f"{before[: variant.start()] if variant else before}{after}".strip("_.- ")
            if feature.family.startswith("shape"):
                kind = "shape"
            elif variant and variant[1].casefold() != "original":
                kind = "filtered"
            else:
                kind = "firstorder" if feature.family in ("firstorder", "histogram", "ivh", "peak") else "texture"
            return _Name(scan, kind, feature.key)
    return None


def find_views(
    columns: Sequence[str], features: Sequence[str] | Mapping[str, str | Sequence[str]]
) -> dict[str, list[str]]:
    """Each view's columns: those that were asked for, or else those whose names are a feature's."""
    views: dict[str, list[str]] = {}
    if not features:
        for column in columns:
            if name := _read_name(column):
                views.setdefault(view_name(f"{name.scan}_{name.kind}".lstrip("_")), []).append(column)
        return views

    wanted = features if isinstance(features, Mapping) else {pattern: pattern for pattern in features}
    taken: set[str] = set()
    for given, patterns in wanted.items():
        matches = [
            m for pattern in ([patterns] if isinstance(patterns, str) else patterns) for m in _match(pattern, columns)
        ]
        own = [column for column in dict.fromkeys(matches) if column not in taken]
        if not own:
            raise ValueError(
                f"All columns of the features {given!r} are in an earlier view. Leave it out, or put it first."
            )
        taken.update(own)
        views.setdefault(view_name(re.sub(r"[*?]", "", given)).strip("_.- ") or "features", []).extend(own)
    return views


def _match(pattern: str, columns: Sequence[str]) -> list[str]:
    matches = ColumnPattern(pattern).among(columns)
    if "*" in pattern:
        matches = [name for name in matches if not any(fnmatchcase(name.casefold(), note) for note in _NO_FEATURES)]
    if not matches:
        start = pattern.split("*")[0]
        nearest = suggest(pattern, [f"{name[: len(start)]}*" for name in columns] if "*" in pattern else columns)
        raise ValueError(
            f"No column matches the features {pattern!r}.{nearest} Beside the outcome, the IDs and the clinical "
            f"columns, there are {abridge(list(columns))}."
        )
    return matches


def _words(column: str) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", column).casefold()))


def find_volume(columns: Iterable[str], features: Collection[str] = ()) -> str | None:
    """A volume under our name for it, or else under one that has the word, of the whole tumour if it says so."""

    def rank(column: str) -> tuple[bool, bool]:
        return _read_name(column) is None, not _words(column) & _WHOLE_TUMOR

    def is_volume(column: str) -> bool:
        if name := _read_name(column):
            return name.key in ("shape_MeshVolume", "shape_VoxelVolume") and not name.scan.endswith("_ring")
        words = _words(column)
        # Outside the features, a volume may be that of an injection or an organ.
        is_of_tumor = not words & _NO_VOLUME if column in features else words <= _VOLUME | _WHOLE_TUMOR | _UNITS
        return bool(words & _VOLUME) and is_of_tumor

    return min(filter(is_volume, columns), key=rank, default=None)


def find_pet_maximum(columns: Iterable[str]) -> str | None:
    for column in columns:
        if name := _read_name(column):
            is_pet = modality_in_name(name.scan) == "PET" and not name.scan.endswith("_ring")
            if is_pet and (name.kind, name.key) == ("firstorder", "firstorder_Maximum"):
                return column
        elif re.fullmatch(r"suv[ _.-]?max(imum)?", column, re.IGNORECASE):
            return column
    return None
