"""Gives each patient's images their columns and their masks."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import NamedTuple

from skradiomics.cohort.inventory import Inventory, Item
from skradiomics.cohort.owners import Owned
from skradiomics.cohort.words import looks_like_mask, says_only_kind, telling_words, words_of

_SAMPLE = 3
_MOST_LISTED = 12
_MODALITIES = {"PT": "pet", "RTDOSE": "dose", "RTSTRUCT": "mask", "SEG": "mask"}


class Entry(NamedTuple):
    item: Item
    name: str
    own_name: str
    """The last part of its name."""


class Pair(NamedTuple):
    image: Item
    mask: Item | None


Row = dict[str, Pair]
"""A patient's scans by column."""


def arrange(owned: list[Owned], inventory: Inventory, images: Sequence[str], masks: Sequence[str]) -> dict[str, Row]:
    """``images`` and ``masks`` are the user's choices."""
    by_patient = _name_items(owned)
    are_masks = _find_masks([entry for entries in by_patient.values() for entry in entries])
    scans = _chosen(by_patient, lambda entry: entry.item not in are_masks, images, "--image", inventory)
    regions = _chosen(by_patient, lambda entry: entry.item in are_masks, masks, "--mask", inventory)
    scans = _tell_series_apart(scans)
    every_image = [entry for entries in by_patient.values() for entry in entries if entry.item not in are_masks]
    pairing = _Pairing(inventory, masks, {word for entry in every_image for word in telling_words(entry.name)})
    rows = {}
    for patient, entries in by_patient.items():
        own_images = [entry.item for entry in entries if entry.item not in are_masks]
        rows[patient] = _pair(patient, scans[patient], regions[patient], own_images, pairing)

    if any(pair.mask for row in rows.values() for pair in row.values()):
        for row in rows.values():
            for name in [name for name, pair in row.items() if pair.mask is None]:
                inventory.leave_out(
                    row.pop(name).image, "without a mask; --mask NAME gives one to all of a patient's images"
                )
        if not masks:
            _ask_about_other_regions(
                rows, {entry.item: entry.name for entries in regions.values() for entry in entries}, pairing
            )
    elif any(rows.values()) and (lone := next((entry for entries in regions.values() for entry in entries), None)):
        raise ValueError(
            f"No mask, such as {inventory.show(lone.item)}, could be paired with an image. Say what names the "
            "patients with --patients, or choose a mask with --mask."
        )
    used = {pair.mask for row in rows.values() for pair in row.values()}
    for entry in (entry for entries in regions.values() for entry in entries if entry.item not in used):
        inventory.leave_out(entry.item, "a mask that no image took")
    return {patient: row for patient, row in rows.items() if row}


def _name_items(owned: list[Owned]) -> dict[str, list[Entry]]:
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


def _find_masks(entries: list[Entry]) -> set[Item]:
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


def _matches(entry: Entry, choice: str, inventory: Inventory) -> bool:
    """A name with or without its folders, or a pattern for the path and the series' description."""
    choice = choice.casefold()
    names = (entry.name, entry.item.header.get("SeriesDescription", ""), entry.item.stem or "", entry.own_name)
    if choice in (name.casefold() for name in names):
        return True
    return "*" in choice and fnmatchcase(inventory.show(entry.item).casefold(), f"*{choice}*")


def _chosen(
    by_patient: dict[str, list[Entry]],
    is_of_kind: Callable[[Entry], bool],
    choices: Sequence[str],
    option: str,
    inventory: Inventory,
) -> dict[str, list[Entry]]:
    of_kind = {patient: list(filter(is_of_kind, entries)) for patient, entries in by_patient.items()}
    every = [entry for entries in of_kind.values() for entry in entries]
    if not choices:
        return of_kind
    for choice in choices:
        if not any(_matches(entry, choice, inventory) for entry in every):
            raise ValueError(
                f"Nothing matches {option} {choice}. There are: {_listed([entry.name for entry in every])}."
            )
    wanted = {entry for entry in every if any(_matches(entry, choice, inventory) for choice in choices)}
    for entry in every:
        if entry not in wanted:
            inventory.leave_out(entry.item, f"not chosen by {option}")
    return {patient: [entry for entry in entries if entry in wanted] for patient, entries in of_kind.items()}


def _listed(names: list[str]) -> str:
    names = sorted(set(names))
    return ", ".join(names[:_MOST_LISTED]) + (
        f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    )


def _tell_series_apart(images: dict[str, list[Entry]]) -> dict[str, list[Entry]]:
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


class _Pairing(NamedTuple):
    inventory: Inventory
    choices: Sequence[str]
    image_words: set[str]
    """Those in the names of any patient's images."""


def _pair(patient: str, images: list[Entry], masks: list[Entry], all_images: list[Item], pairing: _Pairing) -> Row:
    inventory, choices, _ = pairing
    homes = {mask: _homes_of(mask, images, all_images) for mask in masks}
    row: Row = {}
    ranks: dict[str, int] = {}
    for image in images:
        own = [mask for mask in masks if image in homes[mask]]
        offered = own or [mask for mask in masks if _is_shared_with(image, mask, homes[mask], all_images, pairing)]
        by_region = {choice: [mask for mask in offered if _matches(mask, choice, inventory)] for choice in choices}
        for region, candidates in by_region.items() if len(choices) > 1 else [("", offered)]:
            name = "_".join([image.name, *re.findall(r"[^\W_]+", region.lower())])
            pair = Pair(image.item, _one_mask(patient, image, candidates, inventory))
            rank = 0 if pair.mask is None else 2 if own else 1
            if name in row and rank == ranks[name] and (rank or not masks):
                raise ValueError(
                    f"Patient {patient} has several images for the column {name!r}: "
                    f"{inventory.show(row[name].image)} and {inventory.show(image.item)}. Choose with --image, by "
                    "description or by a pattern such as '*baseline*'. If they are of different patients, say what "
                    "names those with --patients."
                )
            if name in row:
                inventory.leave_out(
                    image.item if rank <= ranks[name] else row[name].image, "not the series that was outlined"
                )
            if name not in row or rank > ranks[name]:
                row[name], ranks[name] = pair, rank
    return row


def _is_near(mask: Item, image: Item, all_images: list[Item]) -> bool:
    """Whether none of the patient's other images lies in a folder closer to the mask, as that of another visit may."""

    def closeness(other: Item) -> int:
        return len(list(takewhile(bool, map(operator.eq, mask.folders, other.folders))))

    return closeness(image) == max(map(closeness, all_images))


def _homes_of(mask: Entry, images: list[Entry], all_images: list[Item]) -> list[Entry]:
    """The images that a mask refers to; else those whose name its own holds most of."""
    if drawn_on := [image for image in images if not mask.item.references.uids.isdisjoint(image.item.uids)]:
        return drawn_on
    words = set(telling_words(mask.name))
    near = [image for image in images if _is_near(mask.item, image.item, all_images)]
    fits = {image: len(own) for image in near if (own := set(telling_words(image.name))) and own <= words}
    return [image for image, fit in fits.items() if fit == max(fits.values())]


def _is_shared_with(image: Entry, mask: Entry, homes: list[Entry], all_images: list[Item], pairing: _Pairing) -> bool:
    """A mask serves the images beside it, unless it is named after another. A DICOM mask also serves a PET/CT's PET."""
    if mask.name in map(str.casefold, pairing.choices) and mask.name != "mask":
        return _is_near(mask.item, image.item, all_images)
    references, frame = mask.item.references, image.item.header.get("FrameOfReferenceUID")
    if references.uids and image.item.uids:
        drawn_on = [other for other in all_images if not references.uids.isdisjoint(other.uids)]
        modalities = {image.item.modality, *(other.modality for other in drawn_on)}
        is_companion = len(modalities) == 2 and not modalities.isdisjoint(["PT", "RTDOSE"])
        return frame in references.frames_of_reference and (is_companion or not drawn_on)
    names_another = pairing.image_words.intersection(telling_words(mask.name)) - set(telling_words(image.name))
    return not homes and not names_another and _is_near(mask.item, image.item, all_images)


def _ask_about_other_regions(rows: dict[str, Row], names: dict[Item, str], pairing: _Pairing) -> None:
    """One patient's liver must not stand in for the others' tumours. A DICOM mask's own name says nothing."""
    regions: dict[str, dict[frozenset[str], str]] = {}
    for column, (_, mask) in (scan for row in rows.values() for scan in row.items()):
        if mask and not mask.header:
            regions.setdefault(column, {})[frozenset(telling_words(names[mask])) - pairing.image_words] = names[mask]
    for column, found in regions.items():
        if len(found) > 1:
            raise ValueError(
                f"The masks of {column!r} have different names: {_listed(list(found.values()))}. Choose with --mask, "
                "or give --mask '*' if they are all the same region."
            )


def _one_mask(patient: str, image: Entry, masks: list[Entry], inventory: Inventory) -> Item | None:
    """Of several, the one that is called nothing but the mask."""
    own_words = set(telling_words(image.name))
    plain = [mask for mask in masks if set(telling_words(mask.name)) <= own_words]
    masks = plain if len(plain) == 1 else masks
    if len(masks) > 1:
        names = [mask.name for mask in masks]
        are_named = len(set(names)) == len(names)
        listed = _listed(names if are_named else [inventory.show(mask.item) for mask in masks])
        how = f"as in --mask {names[0]}" if are_named else "by description or by a pattern with *"
        raise ValueError(
            f"Patient {patient} has several masks for {image.name!r}: {listed}. Choose one or more with --mask, "
            f"or find_cohort(masks=...), {how}."
        )
    return masks[0].item if masks else None
