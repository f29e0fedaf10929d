"""Gives each patient's images their masks."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from skradiomics._spelling import abridge
from skradiomics.cohort.inventory import Inventory, Item
from skradiomics.cohort.mask_names import MaskNames
from skradiomics.cohort.naming import Entry, all_entries, find_masks, name_items, tell_series_apart
from skradiomics.cohort.owners import Owned
from skradiomics.cohort.rows import Pair, Row
from skradiomics.cohort.words import plain_words, telling_words

_NOT_OUTLINED = "not the series that was outlined"
_NAMED_CHOICE = re.compile(r"(?P<column>[^=*]+)=(?P<choice>.+)")


class _Pairing(NamedTuple):
    """What the pairing of every patient's images needs."""

    inventory: Inventory
    mask_choices: Sequence[str]
    image_words: set[str]
    """Those in the names of any patient's images."""


class _Claim(IntEnum):
    """How well an image is entitled to a column that another of the patient's images would get too."""

    NO_MASK = 0
    SHARED_MASK = 1
    OWN_MASK = 2


def arrange(owned: list[Owned], inventory: Inventory, images: Sequence[str], masks: Sequence[str]) -> dict[str, Row]:
    """Make a row of images with their masks for each patient. ``images`` and ``masks`` are the user's choices."""
    by_patient = name_items(owned)
    mask_items = find_masks(all_entries(by_patient))
    all_images = _filtered(by_patient, lambda entry: entry.item not in mask_items)
    all_masks = _filtered(by_patient, lambda entry: entry.item in mask_items)
    chosen_images = tell_series_apart(_chosen_images(all_images, images, inventory))
    chosen_masks = _chosen(all_masks, masks, "--mask", inventory)

    image_words = {word for entry in all_entries(all_images) for word in telling_words(entry.name)}
    pairing = _Pairing(inventory, masks, image_words)
    rows = {}
    for patient in by_patient:
        own_images = [entry.item for entry in all_images[patient]]
        rows[patient] = _pair(patient, chosen_images[patient], chosen_masks[patient], own_images, pairing)

    offered = all_entries(chosen_masks)
    regions = MaskNames(offered, image_words)
    regions.withdraw_borrowed(rows)
    used = {pair.mask for row in rows.values() for pair in row.values() if pair.mask}
    if used:
        _drop_images_without_masks(rows, inventory)
        if not masks:
            regions.ask_about_odd_ones(rows)
    elif offered and any(rows.values()):
        raise ValueError(
            f"No mask, such as {inventory.show(offered[0].item)}, could be paired with an image. Say what names the "
            "patients with --patients, or choose a mask with --mask."
        )
    for entry in offered:
        if entry.item not in used:
            inventory.leave_out(entry.item, "a mask that no image took")
    return {patient: row for patient, row in rows.items() if row}


def _filtered(by_patient: dict[str, list[Entry]], keep: Callable[[Entry], bool]) -> dict[str, list[Entry]]:
    return {patient: list(filter(keep, entries)) for patient, entries in by_patient.items()}


def _drop_images_without_masks(rows: dict[str, Row], inventory: Inventory) -> None:
    for row in rows.values():
        # With several regions an image has several pairs. It is named once, and only if none of them has a mask.
        accounted_for = {pair.image for pair in row.values() if pair.mask}
        for name, pair in list(row.items()):
            if pair.mask is None:
                del row[name]
            if pair.image not in accounted_for:
                inventory.leave_out(pair.image, "without a mask; --mask NAME gives one to all of a patient's images")
                accounted_for.add(pair.image)


def _matches(entry: Entry, choice: str, inventory: Inventory) -> bool:
    """Whether a choice is the entry's name, with or without its folders, or a pattern for its path and description."""
    choice = choice.casefold()
    names = (entry.name, entry.item.header.get("SeriesDescription", ""), entry.item.stem or "", entry.own_name)
    if choice in (name.casefold() for name in names):
        return True
    return "*" in choice and fnmatchcase(inventory.show(entry.item).casefold(), f"*{choice}*")


def _chosen(
    by_patient: dict[str, list[Entry]], choices: Sequence[str], option: str, inventory: Inventory
) -> dict[str, list[Entry]]:
    """Keep the entries that match one of the choices, if there are any."""
    if not choices:
        return by_patient
    every = all_entries(by_patient)
    wanted: set[Entry] = set()
    for choice in choices:
        matching = [entry for entry in every if _matches(entry, choice, inventory)]
        if not matching:
            names = sorted({entry.name for entry in every})
            raise ValueError(f"Nothing matches {option} {choice}. There are: {abridge(names)}.")
        wanted.update(matching)
    for entry in every:
        if entry not in wanted:
            inventory.leave_out(entry.item, f"not chosen by {option}")
    return _filtered(by_patient, lambda entry: entry in wanted)


def _chosen_images(
    by_patient: dict[str, list[Entry]], choices: Sequence[str], inventory: Inventory
) -> dict[str, list[Entry]]:
    """Keep the chosen images. A choice such as ``t1=*t1_tse*`` also puts its images into one column of that name."""
    columns = {}
    for choice in choices:
        named = _NAMED_CHOICE.fullmatch(choice)
        # An image's own name may have an equals sign too, as b=800 has.
        if named and not any(_matches(entry, choice, inventory) for entry in all_entries(by_patient)):
            columns[named["choice"]] = named["column"]
        else:
            columns[choice] = ""

    def with_column(entry: Entry) -> Entry:
        column = next((column for choice, column in columns.items() if _matches(entry, choice, inventory)), "")
        return entry._replace(column=column)

    chosen = _chosen(by_patient, list(columns), "--image", inventory)
    return {patient: list(map(with_column, entries)) for patient, entries in chosen.items()}


def _pair(patient: str, images: list[Entry], masks: list[Entry], all_images: list[Item], pairing: _Pairing) -> Row:
    """Give one patient's images their masks. ``all_images`` includes those that the user has not chosen."""
    inventory = pairing.inventory
    homes = {mask: _homes_of(mask, images, all_images) for mask in masks}
    row: Row = {}
    claims: dict[str, _Claim] = {}
    for image in images:
        own = [mask for mask in masks if image in homes[mask]]
        offered = own or [mask for mask in masks if _is_shared_with(image, mask, homes[mask], all_images, pairing)]
        claim_with_mask = _Claim.OWN_MASK if own else _Claim.SHARED_MASK
        for region, candidates in _by_region(offered, pairing).items():
            name = "_".join([image.column or image.name, *plain_words(region)])
            pair = Pair(image.item, _one_mask(patient, image, candidates, inventory))
            claim = claim_with_mask if pair.mask else _Claim.NO_MASK
            if name in row:
                # Two images without a mask need no choice if the patient has masks, since both are left out.
                if claim == claims[name] and (pair.mask or not masks):
                    raise ValueError(
                        f"Patient {patient} has several images for the column {name!r}: "
                        f"{inventory.show(row[name].image)} and {inventory.show(image.item)}. Choose with --image, by "
                        "description or by a pattern such as '*baseline*'. If they are of different patients, say what "
                        "names those with --patients."
                    )
                if claim <= claims[name]:
                    inventory.leave_out(image.item, _NOT_OUTLINED)
                    continue
                inventory.leave_out(row[name].image, _NOT_OUTLINED)
            row[name] = pair
            claims[name] = claim
    return row


def _by_region(masks: list[Entry], pairing: _Pairing) -> dict[str, list[Entry]]:
    """Sort masks by the user's choices, each of which is a region. A single region has no name."""
    if len(pairing.mask_choices) < 2:
        return {"": masks}
    return {
        choice: [mask for mask in masks if _matches(mask, choice, pairing.inventory)] for choice in pairing.mask_choices
    }


def _is_near(mask: Item, image: Item, all_images: list[Item]) -> bool:
    """Whether none of the patient's other images lies in a folder closer to the mask, as that of another visit may."""

    def n_common_folders(other: Item) -> int:
        n_common = 0
        for own, others in zip(mask.folders, other.folders, strict=False):
            if own != others:
                break
            n_common += 1
        return n_common

    return n_common_folders(image) == max(map(n_common_folders, all_images))


def _homes_of(mask: Entry, images: list[Entry], all_images: list[Item]) -> list[Entry]:
    """Find the images that a mask refers to; else those whose name its own holds most of."""
    if drawn_on := [image for image in images if mask.item.refers_to(image.item)]:
        return drawn_on
    mask_words = set(telling_words(mask.name))
    n_shared = {}
    for image in images:
        image_words = set(telling_words(image.name))
        if image_words and image_words <= mask_words and _is_near(mask.item, image.item, all_images):
            n_shared[image] = len(image_words)
    most = max(n_shared.values(), default=0)
    return [image for image, n_words in n_shared.items() if n_words == most]


def _is_shared_with(image: Entry, mask: Entry, homes: list[Entry], all_images: list[Item], pairing: _Pairing) -> bool:
    """Whether a mask serves an image that is not its own.

    It serves the images beside it, unless it is named after another. A DICOM mask also serves a PET/CT's PET.
    """
    is_chosen_by_name = mask.name != "mask" and mask.name in map(str.casefold, pairing.mask_choices)
    if is_chosen_by_name:
        return _is_near(mask.item, image.item, all_images)

    references = mask.item.references
    if references.uids and image.item.uids:
        drawn_on = [other for other in all_images if mask.item.refers_to(other)]
        modalities = {image.item.modality} | {other.modality for other in drawn_on}
        is_companion = len(modalities) == 2 and not modalities.isdisjoint(["PT", "RTDOSE"])
        is_in_same_frame = image.item.header.get("FrameOfReferenceUID") in references.frames_of_reference
        return is_in_same_frame and (is_companion or not drawn_on)

    words_of_other_images = pairing.image_words - set(telling_words(image.name))
    names_another = not words_of_other_images.isdisjoint(telling_words(mask.name))
    return not homes and not names_another and _is_near(mask.item, image.item, all_images)


def _one_mask(patient: str, image: Entry, masks: list[Entry], inventory: Inventory) -> Item | None:
    """Pick an image's mask. Of several, that is the one that is called nothing but the mask."""
    if not masks:
        return None
    if len(masks) == 1:
        return masks[0].item
    own_words = set(telling_words(image.name))
    plain = [mask for mask in masks if set(telling_words(mask.name)) <= own_words]
    if len(plain) == 1:
        return plain[0].item

    names = [mask.name for mask in masks]
    if len(set(names)) == len(names):
        listed = abridge(sorted(names))
        how = f"as in --mask {names[0]}"
    else:
        listed = abridge([inventory.show(mask.item) for mask in masks])
        how = "by description or by a pattern with *"
    raise ValueError(
        f"Patient {patient} has several masks for {image.name!r}: {listed}. Choose one or more with --mask, "
        f"or find_cohort(masks=...), {how}."
    )
