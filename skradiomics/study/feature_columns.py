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
_INTENSITY_FAMILIES = ("firstorder", "histogram", "ivh", "peak")


class _Name(NamedTuple):
    """What a column with one of our feature names holds."""

    scan: str
    kind: str
    """As the views of scans: shape, firstorder, texture or filtered."""
    key: str

    @property
    def is_of_ring(self) -> bool:
        return self.scan.endswith("_ring")


def _read_name(column: str) -> _Name | None:
    """Take apart a name such as ``T1_wavelet-HLL_glcm_Contrast``, if it has a feature's key in it."""
    for match in _KEY.finditer(column):
        feature = _KEYS.get(f"{match[1]}_{match[2]}".casefold())
        if feature is None:
            continue
        before = column[: match.start()]
        after = column[match.end() :]
        variant = _VARIANT.search(before)
        if variant:
            before = before[: variant.start()]
        if feature.family.startswith("shape"):
            kind = "shape"
        elif variant and variant[1].casefold() != "original":
            kind = "filtered"
        elif feature.family in _INTENSITY_FAMILIES:
            kind = "firstorder"
        else:
            kind = "texture"
        return _Name(scan=(before + after).strip("_.- "), kind=kind, key=feature.key)
    return None


def find_views(
    columns: Sequence[str], features: Sequence[str] | Mapping[str, str | Sequence[str]]
) -> dict[str, list[str]]:
    """Find each view's columns: those that were asked for, or else those whose names are a feature's."""
    if not features:
        return _views_by_names(columns)
    wanted = features if isinstance(features, Mapping) else {pattern: pattern for pattern in features}
    views: dict[str, list[str]] = {}
    taken: set[str] = set()
    for given, patterns in wanted.items():
        listed = [patterns] if isinstance(patterns, str) else patterns
        matches = [column for pattern in listed for column in _match(pattern, columns)]
        own = [column for column in dict.fromkeys(matches) if column not in taken]
        if not own:
            raise ValueError(
                f"All columns of the features {given!r} are in an earlier view. Leave it out, or put it first."
            )
        taken.update(own)
        without_wildcards = re.sub(r"[*?]", "", given)
        view = view_name(without_wildcards).strip("_.- ") or "features"
        views.setdefault(view, []).extend(own)
    return views


def _views_by_names(columns: Sequence[str]) -> dict[str, list[str]]:
    views: dict[str, list[str]] = {}
    for column in columns:
        if name := _read_name(column):
            view = view_name(f"{name.scan}_{name.kind}".lstrip("_"))
            views.setdefault(view, []).append(column)
    return views


def _match(pattern: str, columns: Sequence[str]) -> list[str]:
    matches = ColumnPattern(pattern).among(columns)
    if "*" in pattern:
        matches = [name for name in matches if not any(fnmatchcase(name.casefold(), note) for note in _NO_FEATURES)]
    if not matches:
        candidates = columns
        if "*" in pattern:
            candidates = [name[: pattern.index("*")] + "*" for name in columns]
        nearest = suggest(pattern, candidates)
        raise ValueError(
            f"No column matches the features {pattern!r}.{nearest} Beside the outcome, the IDs and the clinical "
            f"columns, there are {abridge(list(columns))}."
        )
    return matches


def _words(column: str) -> set[str]:
    without_camel_case = re.sub("(?<=[a-z])(?=[A-Z])", " ", column)
    return set(re.findall("[a-z]+", without_camel_case.casefold()))


def find_volume(columns: Iterable[str], features: Collection[str] = ()) -> str | None:
    """Find a volume under our name for it, or else under one that has the word, of the whole tumour if it says so."""

    def rank(column: str) -> tuple[bool, bool]:
        has_our_name = _read_name(column) is not None
        is_of_whole_tumor = bool(_words(column) & _WHOLE_TUMOR)
        return has_our_name, is_of_whole_tumor

    def is_volume(column: str) -> bool:
        if name := _read_name(column):
            return name.key in ("shape_MeshVolume", "shape_VoxelVolume") and not name.is_of_ring
        words = _words(column)
        if words.isdisjoint(_VOLUME):
            return False
        if column in features:
            return words.isdisjoint(_NO_VOLUME)
        # Outside the features, a volume may be that of an injection or an organ.
        return words.issubset(_VOLUME | _WHOLE_TUMOR | _UNITS)

    return max(filter(is_volume, columns), key=rank, default=None)


def find_pet_maximum(columns: Iterable[str]) -> str | None:
    """Find the maximum of an unfiltered PET under our name for it, or a column named like SUVmax."""
    for column in columns:
        if name := _read_name(column):
            is_pet = modality_in_name(name.scan) == "PET" and not name.is_of_ring
            if is_pet and name.kind == "firstorder" and name.key == "firstorder_Maximum":
                return column
        elif re.fullmatch(r"suv[ _.-]?max(imum)?", column, re.IGNORECASE):
            return column
    return None
