"""Whose each image and mask is: by a level of folders, else by DICOM headers or by the files' names."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence, Set
from itertools import takewhile
from typing import NamedTuple

from skradiomics.cohort.inventory import Item
from skradiomics.cohort.words import (
    WORD,
    is_numbered,
    is_only_roles,
    is_role,
    looks_like_id,
    looks_like_mask,
    without_dates,
    without_id,
    words_of,
)

_MOST_ROLE_FOLDERS = 12
_SAMPLE = 3
_CHANNEL = re.compile(r"(?P<id>.+)_(?P<channel>000\d)")
"""nnU-Net numbers a patient's sequences so."""
_GLUED = re.compile(r"(?<=\d)(?=mask|seg|label|image)|(?:(?<=^image)|(?<=^label)|(?<=^mask))(?=\d)", re.IGNORECASE)
"""Where a separator is lacking between a number and what the file is, as in ``007mask`` and ``image007``."""


class Owned(NamedTuple):
    """An item with its patient, and the rest of its path."""

    item: Item
    patient: str
    above: tuple[str, ...]
    """The folders above the patient's name."""
    below: tuple[str, ...]
    """The names below it, without the ID."""


class _FileName(NamedTuple):
    name: str
    channel: str = ""
    """What nnU-Net's number becomes, if the name had one."""


def find_owners(items: list[Item], source: str | None, root: str) -> list[Owned]:
    """Find each item's patient, and leave out an item whose patient cannot be told.

    ``source`` is what the user says names the patients. A number is a level of folders, and under "paths" the
    folders above a patient are part of the ID. ``root`` is the name of the folder that holds them all.
    """
    if source == "headers":
        return _by_header(items)
    if source == "files":
        return _by_name(items)
    if source and source.isdigit():
        return _by_folder(items, depth=int(source) - 1)
    depth = _depth_of_patients(items)
    owned = _without_folders(items, root) if depth is None else _by_folder(items, depth)
    if source == "paths":
        return [_with_path_as_id(own) for own in owned]
    _ask_about_namesakes(owned)
    return owned


def _sorting_folders(own: Owned) -> tuple[str, ...]:
    """The folders above a patient that sort patients, as benign/ does and images/ does not."""
    return tuple(part for part in own.above if not is_only_roles(part))


def _with_path_as_id(own: Owned) -> Owned:
    patient = "_".join([*_sorting_folders(own), own.patient])
    return own._replace(patient=patient, above=tuple(filter(is_only_roles, own.above)))


def _ask_about_namesakes(owned: list[Owned]) -> None:
    """Refuse an ID under several folders: benign/1 and malignant/1 are two patients, arterial/1 and venous/1 one."""
    places: dict[str, dict[tuple[str, ...], Owned]] = {}
    for own in owned:
        firsts = places.setdefault(own.patient, {})
        firsts.setdefault(_sorting_folders(own), own)
    for patient, firsts in places.items():
        folders = ["/".join(own.above) for parts, own in firsts.items() if parts]
        if len(folders) < 2:
            continue
        n_images = sum(not own.item.is_mask for own in firsts.values())
        if n_images == 1:  # The other folders hold its masks.
            continue
        first = next(iter(firsts.values()))
        level = len(first.above) + 1
        is_folder = any(len(own.item.folders) >= level for own in firsts.values())
        raise ValueError(
            f"The ID {patient!r} is under both {folders[0]} and {folders[1]}. If those are different patients, "
            f"give --patients paths. If they are one, give --patients {level if is_folder else 'files'}."
        )


# By folders


def _by_folder(items: list[Item], depth: int) -> list[Owned]:
    owned = []
    for patient, own_items in _folders_at(items, depth).items():
        for item in own_items:
            below = _each_without_id(item.parts[depth + 1 :], patient)
            owned.append(Owned(item, patient, above=item.parts[:depth], below=below))
    return owned


def _each_without_id(parts: tuple[str, ...], patient: str) -> tuple[str, ...]:
    return tuple(without_id(part, patient) for part in parts)


def _folders_at(items: list[Item], depth: int) -> dict[str, list[Item]]:
    folders: dict[str, list[Item]] = {}
    for item in items:
        if len(item.folders) > depth:
            folders.setdefault(item.folders[depth], []).append(item)
    return folders


def _depth_of_patients(items: list[Item]) -> int | None:
    """Find the first level of folders that holds most of all, and that nothing speaks against."""
    n_series = sum(bool(item.uids) for item in items)
    for depth in range(max(len(item.folders) for item in items)):
        folders = _folders_at(items, depth)
        inside = [item for own in folders.values() for item in own]
        n_series_inside = sum(bool(item.uids) for item in inside)
        holds_most = 2 * len(inside) > len(items) and 2 * n_series_inside >= n_series
        if holds_most and not _are_no_patients(folders, depth):
            return depth
    return None


def _are_no_patients(folders: dict[str, list[Item]], depth: int) -> bool:
    """Whether something speaks against taking each of these folders for one patient's."""
    ids = [{item.patient_id for item in own if item.uids} - {""} for own in folders.values()]
    if any(len(own) > 1 for own in ids) or _part_masks_from_their_series(folders):
        return True
    if len(folders) > 1 and all(map(is_only_roles, folders)):
        return True
    if 1 < len(folders) <= _MOST_ROLE_FOLDERS and _split_images_from_masks(folders):
        return True
    # One ID for all may be an anonymiser's, and so confirms only a folder that is named like an ID.
    everyone = set().union(*ids)
    if all(ids) and (len(everyone) > 1 or all(looks_like_id(name) or name in everyone for name in folders)):
        return False
    return _hold_patients(folders, depth)


def _hold_patients(folders: dict[str, list[Item]], depth: int) -> bool:
    """Whether the names within these folders are IDs, as within train/, fold1/ or a folder around everything."""
    if len(folders) == 1:
        [(folder, items)] = folders.items()
        all_names = {_bare_name(part, folder) for item in items for part in item.parts[depth + 1 :]}
        return len(_numbered_beginnings(all_names)) > 1

    next_level = slice(depth + 1, depth + 2)
    within = {
        folder: {_bare_name(part, folder) for item in items for part in item.parts[next_level]}
        for folder, items in folders.items()
    }
    hold_only_ids = all(looks_like_id(name) for names in within.values() for name in names)
    if hold_only_ids and not any(map(looks_like_id, folders)):
        return True

    numbered = [_numbered_beginnings(names) for names in within.values()]
    subfolders = []
    for folder, items in folders.items():
        names = {name for item in items for name in item.folders[next_level]}
        subfolders.append({name for name in names & within[folder] if not is_only_roles(name)})
    return _never_repeat(numbered) or _never_repeat(subfolders)


def _bare_name(name: str, folder: str) -> str:
    """Strip a name of dates, and of the name of a folder that it lies in."""
    return without_dates(without_id(name, folder))


def _numbered_beginnings(names: set[str]) -> set[tuple[str, ...]]:
    """Collect each name's words up to its last number, which is what could be an ID."""
    return {_up_to_last_number(words_of(name)) for name in names} - {()}


def _up_to_last_number(words: list[str]) -> tuple[str, ...]:
    ends = [position for position, word in enumerate(words, start=1) if is_numbered(word)]
    return tuple(words[: max(ends, default=0)])


def _never_repeat(contents: Sequence[Set[Hashable]]) -> bool:
    """Whether no name is in two folders. What lies in patients' folders has much the same names in each."""
    counts = Counter(name for names in contents for name in names)
    return all(contents) and len(counts) > len(contents) and max(counts.values()) == 1


def _part_masks_from_their_series(folders: dict[str, list[Item]]) -> bool:
    """Whether a DICOM mask lies in another of these folders than the series that it was drawn on."""
    all_uids = {uid for own in folders.values() for item in own for uid in item.uids}
    for own in folders.values():
        own_uids = {uid for item in own for uid in item.uids}
        drawn_on = [item.references.uids for item in own]
        if any(uids.isdisjoint(own_uids) and not uids.isdisjoint(all_uids) for uids in drawn_on):
            return True
    return False


def _split_images_from_masks(folders: dict[str, list[Item]]) -> bool:
    """Whether some folders hold images and others masks, as scans/ and outlines/ do. A patient's folder has both."""
    verdicts = []
    for items in folders.values():
        sample = items[:_SAMPLE] + items[-_SAMPLE:]
        verdicts.append({item.is_mask for item in sample} - {None})
    only_masks, only_images, both = {True}, {False}, {True, False}
    return only_masks in verdicts and only_images in verdicts and both not in verdicts


# By headers and names


def _without_folders(items: list[Item], root: str) -> list[Owned]:
    """Find the patients where no level of folders names them."""
    has_ids = any(item.patient_id for item in items)
    words = (word for item in items for part in item.parts for word in words_of(part))
    if not has_ids and all(map(_says_what, words)):
        return [Owned(item, root, above=(), below=item.parts) for item in items]  # One patient's folder.

    by_header = _by_header(items)
    by_name = _by_name(items)
    without_header = [own for own in by_name if not own.item.patient_id]
    # Files without a header, such as NIfTI masks, may be named after the series' folders or after their IDs.
    wanted = {own.patient for own in without_header}
    met_by_name = wanted & {own.patient for own in by_name if own.item.patient_id}
    met_by_header = wanted & {own.patient for own in by_header}
    if met_by_name and len(met_by_name) >= len(met_by_header):
        return by_name
    return by_header + without_header


def _by_header(items: list[Item]) -> list[Owned]:
    return [
        Owned(item, item.patient_id, above=(), below=_each_without_id(item.parts, item.patient_id))
        for item in items
        if item.patient_id
    ]


def _by_name(items: list[Item]) -> list[Owned]:
    """Take for the ID each name without the words at either end that say what the file is."""
    names = _split_off_channels({item: _GLUED.sub("_", item.parts[-1]) for item in items if item.parts})
    usual_endings = _usual_endings([words_of(own.name) for own in names.values()])
    owned = []
    for item, (name, channel) in names.items():
        words = words_of(name)
        start = _start_of_id(words)
        stop = _end_of_id(words, start, usual_endings)
        id_words = list(WORD.finditer(name))[start:stop]
        if not id_words:
            continue
        patient = name[id_words[0].start() : id_words[-1].end()]  # With its own separators.
        rest = words[:start] + words[stop:]
        if channel:
            rest.append(channel)
        owned.append(Owned(item, patient, above=_each_without_id(item.parts[:-1], patient), below=("_".join(rest),)))
    return owned


def _start_of_id(words: list[str]) -> int:
    """Count the words at the start of a name that say what the file is."""
    if all(map(_says_what, words)):  # A patient may be called T1.
        return len(list(takewhile(lambda word: not re.search(r"\d", word), words)))
    return len(list(takewhile(_says_what, words)))


def _end_of_id(words: list[str], start: int, usual_endings: set[tuple[str, ...]]) -> int:
    """Find where the words that say what the file is resume: after the last number, else after the ID's first word."""
    earliest = len(_up_to_last_number(words)) or start + 1
    for position in range(earliest, len(words)):
        if _says_what(words[position]) or tuple(words[position:]) in usual_endings:
            return position
    return len(words)


def _says_what(word: str) -> bool:
    return is_role(word) or (looks_like_mask(word) and not is_numbered(word))


def _usual_endings(names: list[list[str]]) -> set[tuple[str, ...]]:
    """Find the words after a number with which most patients have a file."""
    ids_by_ending: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
    for words in names:
        if beginning := _up_to_last_number(words):
            for start in range(len(beginning), len(words) + 1):
                ids_by_ending.setdefault(tuple(words[start:]), set()).add(beginning)
    n_patients = len(ids_by_ending.get((), ()))  # Every name has the empty ending.
    least = max(2, 0.6 * n_patients)
    return {ending for ending, ids in ids_by_ending.items() if len(ids) >= least}


def _split_off_channels(names: dict[Item, str]) -> dict[Item, _FileName]:
    """Split nnU-Net's channels off the names, if the numbers are those and not the patients'."""
    matches = {item: match for item, name in names.items() if (match := _CHANNEL.fullmatch(name))}
    with_first_channel = {match["id"] for match in matches.values() if match["channel"] == "0000"}
    all_start_at_0 = all(match["id"] in with_first_channel for match in matches.values())
    has_label_file = not with_first_channel.isdisjoint(names.values())
    split = {item: _FileName(name) for item, name in names.items()}
    if all_start_at_0 and (len(with_first_channel) > 1 or has_label_file):
        split |= {item: _FileName(match["id"], f"image_{match['channel']}") for item, match in matches.items()}
    return split
