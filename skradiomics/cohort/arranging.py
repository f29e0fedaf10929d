"""Gives each patient's images their masks."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from skradiomics._spelling import abridge
from skradiomics.cohort.inventory import Inventory, Item
from skradiomics.cohort.naming import Entry, find_masks, name_items, tell_series_apart
from skradiomics.cohort.owners import Owned
from skradiomics.cohort.words import telling_words


class Pair(NamedTuple):
    image: Item
    mask: Item | None


Row = dict[str, Pair]
"""A patient's scans by column."""


def arrange(owned: list[Owned], inventory: Inventory, images: Sequence[str], masks: Sequence[str]) -> dict[str, Row]:
    """``images`` and ``masks`` are the user's choices."""
    by_patient = name_items(owned)
    are_masks = find_masks([entry for entries in by_patient.values() for entry in entries])
    scans = _chosen(by_patient, lambda entry: entry.item not in are_masks, images, "--image", inventory)
    regions = _chosen(by_patient, lambda entry: entry.item in are_masks, masks, "--mask", inventory)
    scans = tell_series_apart(scans)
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
                f"Nothing matches {option} {choice}. There are: {abridge(sorted({entry.name for entry in every}))}."
            )
    wanted = {entry for entry in every if any(_matches(entry, choice, inventory) for choice in choices)}
    for entry in every:
        if entry not in wanted:
            inventory.leave_out(entry.item, f"not chosen by {option}")
    return {patient: [entry for entry in entries if entry in wanted] for patient, entries in of_kind.items()}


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
        levels = range(min(len(mask.folders), len(other.folders)))
        return sum(mask.folders[: level + 1] == other.folders[: level + 1] for level in levels)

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
                f"The masks of {column!r} have different names: {abridge(sorted(found.values()))}. Choose with --mask, "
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
        listed = abridge(sorted(names) if are_named else [inventory.show(mask.item) for mask in masks])
        how = f"as in --mask {names[0]}" if are_named else "by description or by a pattern with *"
        raise ValueError(
            f"Patient {patient} has several masks for {image.name!r}: {listed}. Choose one or more with --mask, "
            f"or find_cohort(masks=...), {how}."
        )
    return masks[0].item if masks else None
