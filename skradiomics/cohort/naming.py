"""Names each patient's images and masks, and tells which are the masks."""

import re
from collections import Counter
from typing import NamedTuple

from skradiomics.cohort.inventory import Item
from skradiomics.cohort.owners import Owned
from skradiomics.cohort.words import looks_like_mask, says_only_kind, words_of

_SAMPLE = 3
_MODALITIES = {"PT": "pet", "RTDOSE": "dose", "RTSTRUCT": "mask", "SEG": "mask"}


class Entry(NamedTuple):
    item: Item
    name: str
    own_name: str
    """The last part of its name."""


def name_items(owned: list[Owned]) -> dict[str, list[Entry]]:
    """An item is named by what its path says beside the ID, less what differs from patient to patient."""
    n_patients = len({own.patient for own in owned})
    patients_with = Counter(
        part.lower() for _, part in {(own.patient, part) for own in owned for part in (*own.above, *own.below)}
    )
    folders_of: dict[tuple[str, int], set[str]] = {}
    for own in owned:
        for level, part in enumerate(own.above):
            folders_of.setdefault((own.patient, level), set()).update(
                [part] if part and not says_only_kind(part) else []
            )
    # Folders such as train/ and test/ sort patients, and never tell two of one patient's files apart.
    telling_levels = {level for (_, level), names in folders_of.items() if len(names) > 1}

    def is_telling(part: str, item: Item, is_own_name: bool) -> bool:
        is_shared = patients_with[part.lower()] > 1
        if re.search(r"\d{4}", part):  # A date or a UID.
            return is_shared and not item.header
        return is_shared or n_patients <= 2 or (is_own_name and not item.header)

    by_patient: dict[str, list[Entry]] = {}
    for item, patient, above, below in owned:
        parts = [part for level, part in enumerate(above) if part and level in telling_levels]
        parts += [part for at, part in enumerate(below, 1) if part and is_telling(part, item, at == len(below))]
        if item.modality in ("RTSTRUCT", "SEG") and parts and not words_of(re.sub(r"\d", "", parts[-1])):
            parts.pop()
        parts = [part for part in parts if not says_only_kind(part)] or parts[-1:]
        modality = _MODALITIES.get(item.modality, item.modality.lower())
        if item.modality == "RTDOSE" and item.path.is_file():  # It lies in a folder that is named for another.
            parts = []
        by_patient.setdefault(patient, []).append(
            Entry(item, "_".join(parts).lower() or modality or "image", "".join(parts[-1:]))
        )
    return by_patient


def find_masks(entries: list[Entry]) -> set[Item]:
    """Reading every file would take long, so a few speak for all that have their name and their kind of file."""
    alike: dict[tuple[str, str, bool], list[Item]] = {}
    for item, name, _ in entries:
        alike.setdefault((name, item.modality, looks_like_mask("/".join(item.parts[-2:]))), []).append(item)
    masks = set()
    for (name, _, _), items in alike.items():
        sample = items[:: max(1, len(items) // _SAMPLE)][:_SAMPLE]
        votes = {item.is_mask for item in sample} - {None}
        if name == "image" or len(votes) > 1:  # The name says nothing.
            masks |= {
                item
                for item in items
                if item.is_mask or (item.is_mask is None and looks_like_mask("/".join(item.parts)))
            }
        elif votes == {True} or (not votes and looks_like_mask(name)):
            masks |= set(items)
    return masks


def tell_series_apart(images: dict[str, list[Entry]]) -> dict[str, list[Entry]]:
    """Where a name covers several modalities they go by those, and then several MR series by their descriptions."""
    modalities: dict[str, set[str]] = {}
    for item, name, _ in (entry for entries in images.values() for entry in entries):
        modalities.setdefault(name, set()).update([item.modality] if item.modality else [])

    def by_modality(entry: Entry) -> Entry:
        modality = _MODALITIES.get(entry.item.modality, entry.item.modality.lower())
        return entry._replace(name=modality) if modality and len(modalities[entry.name]) > 1 else entry

    images = {patient: list(map(by_modality, entries)) for patient, entries in images.items()}
    repeated = {
        name for entries in images.values() for name, n in Counter(entry.name for entry in entries).items() if n > 1
    }

    def by_description(entry: Entry) -> Entry:
        words = re.findall(r"[^\W_]+", entry.item.header.get("SeriesDescription", "").lower())
        return (
            entry._replace(name="_".join([entry.name, *words]))
            if entry.name in repeated and entry.item.modality == "MR"
            else entry
        )

    return {patient: list(map(by_description, entries)) for patient, entries in images.items()}
