"""Names each patient's images and masks, and tells which are the masks."""

import re
from collections import Counter
from typing import NamedTuple

from skradiomics.cohort.inventory import Item
from skradiomics.cohort.owners import Owned
from skradiomics.cohort.words import looks_like_mask, plain_words, says_only_kind, without_dates, words_of
from skradiomics.io.dicom.headers import MASK_MODALITIES

_SAMPLE = 3
_SERIES_NUMBER = re.compile(r"^\d+[ :_-]+(?=[^\W\d_])")
"""As 3D Slicer puts it before a series' description."""
_MODALITIES = {"PT": "pet", "RTDOSE": "dose", "RTSTRUCT": "mask", "SEG": "mask"}


class Entry(NamedTuple):
    """An item with the name that it has among its patient's."""

    item: Item
    name: str
    own_name: str
    """The last part of its name."""
    column: str = ""
    """What the user wants its column called, in place of its name."""


class _Kind(NamedTuple):
    """Items that agree in this are taken to be all masks, or all images."""

    name: str
    modality: str
    looks_like_mask: bool


def all_entries(by_patient: dict[str, list[Entry]]) -> list[Entry]:
    return [entry for entries in by_patient.values() for entry in entries]


def name_items(owned: list[Owned]) -> dict[str, list[Entry]]:
    """Name each item by what its path says beside the ID, less what differs from patient to patient."""
    n_patients = len({own.patient for own in owned})
    owned = _without_series_numbers(_without_own_dates(owned, n_patients))
    n_patients_with = _count_patients(owned)
    telling_depths = _telling_depths(owned)

    def is_telling(part: str, item: Item, is_own_name: bool) -> bool:
        is_shared = n_patients_with[part.lower()] > 1
        if re.search(r"\d{4}", part):  # A date or a UID.
            return is_shared and not item.header
        return is_shared or n_patients <= 2 or (is_own_name and not item.header)

    by_patient: dict[str, list[Entry]] = {}
    for own in owned:
        parts = [part for depth, part in enumerate(own.above) if part and depth in telling_depths]
        for number, part in enumerate(own.below, start=1):
            if part and is_telling(part, own.item, is_own_name=number == len(own.below)):
                parts.append(part)
        by_patient.setdefault(own.patient, []).append(_make_entry(own.item, parts))
    return by_patient


def _count_patients(owned: list[Owned]) -> Counter[str]:
    """Count how many patients have each name of a file or folder."""
    occurrences = {(own.patient, part.lower()) for own in owned for part in (*own.above, *own.below)}
    return Counter(part for _, part in occurrences)


def _without_own_dates(owned: list[Owned], n_patients: int) -> list[Owned]:
    """Take dates out of names, but for those that most patients have. A few share a date by chance."""
    n_patients_with = _count_patients(owned)

    def undated(part: str) -> str:
        is_usual = n_patients_with[part.lower()] > max(1, n_patients / 2)
        return part if is_usual else without_dates(part)

    # DICOM is named by its headers where its path holds a date.
    return [own if own.item.header else own._replace(below=tuple(map(undated, own.below))) for own in owned]


def _without_series_numbers(owned: list[Owned]) -> list[Owned]:
    """Make "t1" of "4 t1" and "601 t1".

    If a number is all that tells two of one patient's files apart, all numbers stay: masks go by them too.
    """

    def n_names(items: list[Owned]) -> int:
        return len({(own.patient, own.below) for own in items})

    unnumbered = [own._replace(below=tuple(_SERIES_NUMBER.sub("", part) for part in own.below)) for own in owned]
    return unnumbered if n_names(unnumbered) == n_names(owned) else owned


def _telling_depths(owned: list[Owned]) -> set[int]:
    """Find the depths above the ID at which folders tell two of one patient's files apart.

    Folders such as train/ and test/ sort patients, and never do.
    """
    folders: dict[tuple[str, int], set[str]] = {}
    for own in owned:
        for depth, part in enumerate(own.above):
            if part and not says_only_kind(part):
                folders.setdefault((own.patient, depth), set()).add(part)
    return {depth for (_, depth), names in folders.items() if len(names) > 1}


def _make_entry(item: Item, parts: list[str]) -> Entry:
    """Join the telling parts of an item's path to its name."""
    ends_in_mere_numbers = bool(parts) and not words_of(re.sub(r"\d", "", parts[-1]))
    if item.modality in MASK_MODALITIES and ends_in_mere_numbers:
        parts = parts[:-1]
    parts = [part for part in parts if not says_only_kind(part)] or parts[-1:]
    if item.modality == "RTDOSE" and item.path.is_file():  # It lies in a folder that is named for another.
        parts = []
    if not parts:
        return Entry(item, name=_modality_word(item) or "image", own_name="")
    return Entry(item, name="_".join(parts).lower(), own_name=parts[-1])


def _modality_word(item: Item) -> str:
    return _MODALITIES.get(item.modality, item.modality.lower())


def find_masks(entries: list[Entry]) -> set[Item]:
    """Find the items that are masks. Reading every file would take long, so a few speak for all of their kind."""
    alike: dict[_Kind, list[Item]] = {}
    for entry in entries:
        item = entry.item
        kind = _Kind(entry.name, item.modality, looks_like_mask("/".join(item.parts[-2:])))
        alike.setdefault(kind, []).append(item)
    masks: set[Item] = set()
    for kind, items in alike.items():
        stride = max(1, len(items) // _SAMPLE)
        sample = items[::stride][:_SAMPLE]
        votes = {item.is_mask for item in sample} - {None}
        if kind.name == "image" or len(votes) > 1:  # The name says nothing.
            masks.update(filter(_is_mask_by_itself, items))
        elif votes == {True} or (not votes and looks_like_mask(kind.name)):
            masks.update(items)
    return masks


def _is_mask_by_itself(item: Item) -> bool:
    if item.is_mask is None:
        return looks_like_mask("/".join(item.parts))
    return item.is_mask


def tell_series_apart(images: dict[str, list[Entry]]) -> dict[str, list[Entry]]:
    """Rename images by modality where a name covers several, and then several MR series by their descriptions."""
    modalities: dict[str, set[str]] = {}
    for entry in all_entries(images):
        if entry.item.modality:
            modalities.setdefault(entry.name, set()).add(entry.item.modality)

    def by_modality(entry: Entry) -> Entry:
        if entry.item.modality and len(modalities[entry.name]) > 1:
            return entry._replace(name=_modality_word(entry.item))
        return entry

    images = {patient: list(map(by_modality, entries)) for patient, entries in images.items()}
    repeated: set[str] = set()
    for entries in images.values():
        counts = Counter(entry.name for entry in entries)
        repeated.update(name for name, count in counts.items() if count > 1)

    def by_description(entry: Entry) -> Entry:
        if entry.name not in repeated or entry.item.modality != "MR":
            return entry
        words = plain_words(entry.item.header.get("SeriesDescription", ""))
        return entry._replace(name="_".join([entry.name, *words]))

    return {patient: list(map(by_description, entries)) for patient, entries in images.items()}
