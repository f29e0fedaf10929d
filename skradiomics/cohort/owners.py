"""Whose each image and mask is: by a level of folders, else by DICOM headers or by the files' names."""

import re
from collections import Counter
from itertools import takewhile
from typing import Any, NamedTuple

from skradiomics.cohort.inventory import Item
from skradiomics.cohort.words import (
    SEPARATORS,
    is_numbered,
    is_only_roles,
    is_role,
    looks_like_id,
    looks_like_mask,
    without_dates,
    without_id,
    words_of,
)

"""A number is a level of folders. Under "paths", the folders above a patient are part of the ID."""
_MOST_ROLE_FOLDERS = 12
_SAMPLE = 3
_CHANNEL = re.compile(r"(.+)_(000\d)")
"""nnU-Net numbers a patient's sequences so."""
_GLUED = re.compile(r"(?<=\d)(?=mask|seg|label|image)|(?:(?<=^image)|(?<=^label)|(?<=^mask))(?=\d)", re.IGNORECASE)


class Owned(NamedTuple):
    item: Item
    patient: str
    above: tuple[str, ...]
    """The folders above the patient's name."""
    below: tuple[str, ...]
    """The names below it, without the ID."""


def find_owners(items: list[Item], source: str | None, root: str) -> list[Owned]:
    """An item whose owner cannot be told is left out. ``root`` is the name of the folder that holds them all."""
    if source == "headers":
        return _by_header(items)
    if source == "files":
        return _by_name(items)
    if source and source.isdigit():
        return _by_folder(items, int(source) - 1)
    owned = (
        _by_folder(items, depth) if (depth := _depth_of_patients(items)) is not None else _without_folders(items, root)
    )
    if source == "paths":
        return [
            own._replace(
                patient="_".join([*_sorting_folders(own), own.patient]), above=tuple(filter(is_only_roles, own.above))
            )
            for own in owned
        ]
    _ask_about_namesakes(owned)
    return owned


def _sorting_folders(own: Owned) -> tuple[str, ...]:
    return tuple(part for part in own.above if not is_only_roles(part))


def _ask_about_namesakes(owned: list[Owned]) -> None:
    """benign/1 and malignant/1 are two patients, and arterial/1 and venous/1 one."""
    places: dict[str, dict[tuple[str, ...], Item]] = {}
    for own in owned:
        places.setdefault(own.patient, {}).setdefault(_sorting_folders(own), own.item)
    for patient, firsts in places.items():
        folders = ["/".join(folders) for folders, item in firsts.items() if folders] if len(firsts) > 1 else []
        if len(folders) > 1 and sum(not item.is_mask for item in firsts.values()) != 1:
            level = len(next(own for own in owned if own.patient == patient).above) + 1
            is_folder = any(len(item.folders) >= level for item in firsts.values())
            raise ValueError(
                f"The ID {patient!r} is under both {folders[0]} and {folders[1]}. If those are different patients, "
                f"give --patients paths. If they are one, give --patients {level if is_folder else 'files'}."
            )


# By folders


def _by_folder(items: list[Item], depth: int) -> list[Owned]:
    return [
        Owned(item, patient, item.parts[:depth], tuple(without_id(part, patient) for part in item.parts[depth + 1 :]))
        for patient, own in _folders_at(items, depth).items()
        for item in own
    ]


def _folders_at(items: list[Item], depth: int) -> dict[str, list[Item]]:
    folders: dict[str, list[Item]] = {}
    for item in items:
        if len(item.folders) > depth:
            folders.setdefault(item.folders[depth], []).append(item)
    return folders


def _depth_of_patients(items: list[Item]) -> int | None:
    """The first level of folders that holds most of all, and that nothing speaks against."""
    n_series = sum(bool(item.uids) for item in items)
    for depth in range(max(len(item.folders) for item in items)):
        folders = _folders_at(items, depth)
        inside = [item for own in folders.values() for item in own]
        holds_most = 2 * len(inside) > len(items) and 2 * sum(bool(item.uids) for item in inside) >= n_series
        if holds_most and not _are_no_patients(folders, depth):
            return depth
    return None


def _are_no_patients(folders: dict[str, list[Item]], depth: int) -> bool:
    ids = [{item.header["PatientID"] for item in own if item.uids} - {""} for own in folders.values()]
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
    n_levels = None if len(folders) == 1 else 1
    within = [
        {without_dates(without_id(part, name)) for item in own for part in item.parts[depth + 1 :][:n_levels]}
        for name, own in folders.items()
    ]
    numbered = [{_up_to_last_number(name) for name in names} - {()} for names in within]
    if len(folders) == 1:
        return len(numbered[0]) > 1
    if not any(map(looks_like_id, folders)) and all(looks_like_id(name) for names in within for name in names):
        return True
    subfolders = [
        {
            name
            for item in own
            for name in item.folders[depth + 1 : depth + 2]
            if name in names and not is_only_roles(name)
        }
        for own, names in zip(folders.values(), within, strict=True)
    ]
    return _never_repeat(numbered) or _never_repeat(subfolders)


def _up_to_last_number(name: str) -> tuple[str, ...]:
    words = words_of(name)
    return tuple(words[: max((at + 1 for at, word in enumerate(words) if is_numbered(word)), default=0)])


def _never_repeat(contents: list[set[Any]]) -> bool:
    """What lies in patients' folders has much the same names in each."""
    counts = Counter(name for names in contents for name in names)
    return all(contents) and len(counts) > len(contents) and max(counts.values()) == 1


def _part_masks_from_their_series(folders: dict[str, list[Item]]) -> bool:
    all_uids = {uid for own in folders.values() for item in own for uid in item.uids}
    for own in folders.values():
        own_uids = {uid for item in own for uid in item.uids}
        drawn_on = [item.references.uids for item in own]
        if any(uids.isdisjoint(own_uids) and not uids.isdisjoint(all_uids) for uids in drawn_on):
            return True
    return False


def _split_images_from_masks(folders: dict[str, list[Item]]) -> bool:
    """As scans/ and outlines/ do, where a patient's folder has both."""
    kinds = [{item.is_mask for item in own[:_SAMPLE] + own[-_SAMPLE:]} - {None} for own in folders.values()]
    return {True} in kinds and {False} in kinds and {True, False} not in kinds


# By headers and names


def _without_folders(items: list[Item], root: str) -> list[Owned]:
    with_ids = [item for item in items if item.header.get("PatientID")]
    if not with_ids and all(_says_what(word) for item in items for part in item.parts for word in words_of(part)):
        return [Owned(item, root, (), item.parts) for item in items]  # One patient's folder.
    by_header, by_name = _by_header(with_ids), _by_name(items)
    rest = [own for own in by_name if not own.item.header.get("PatientID")]
    # Files without a header, such as NIfTI masks, may be named after the series' folders or after their IDs.
    wanted = {own.patient for own in rest}
    named = wanted.intersection(own.patient for own in by_name if own.item.header.get("PatientID"))
    return (
        by_name
        if named and len(named) >= len(wanted.intersection(own.patient for own in by_header))
        else by_header + rest
    )


def _by_header(items: list[Item]) -> list[Owned]:
    return [
        Owned(item, patient, (), tuple(without_id(part, patient) for part in item.parts))
        for item in items
        if (patient := item.header.get("PatientID"))
    ]


def _by_name(items: list[Item]) -> list[Owned]:
    """The ID is a name without the words at either end that say what the file is."""
    names = _without_channels({item: _GLUED.sub("_", item.parts[-1]) for item in items if item.parts})
    usual_endings = _usual_endings([words_of(name) for name, _ in names.values()])
    owned = []
    for item, (name, channel) in names.items():
        words = words_of(name)
        first = list(takewhile(_says_what, words[:-1]))
        if len(first) == len(words) - 1 and _says_what(words[-1]):  # A patient may be called T1.
            first = list(takewhile(lambda word: not re.search(r"\d", word), words))
        after_id = max((at for at, word in enumerate(words) if is_numbered(word)), default=len(first)) + 1
        endings = (words[at:] for at in range(after_id, len(words)))
        last = next((ending for ending in endings if _says_what(ending[0]) or tuple(ending) in usual_endings), [])
        if own := list(re.finditer(rf"[^{SEPARATORS}]+", name))[len(first) : len(words) - len(last)]:
            patient = name[own[0].start() : own[-1].end()]
            above = tuple(without_id(part, patient) for part in item.parts[:-1])
            owned.append(Owned(item, patient, above, ("_".join([*first, *last, *channel]),)))
    return owned


def _says_what(word: str) -> bool:
    return is_role(word) or (looks_like_mask(word) and not is_numbered(word))


def _usual_endings(names: list[list[str]]) -> set[tuple[str, ...]]:
    """The words after a number with which most patients have a file."""
    numbers_by_ending: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
    for words in names:
        if numbered := [at for at, word in enumerate(words) if is_numbered(word)]:
            for start in range(numbered[-1] + 1, len(words) + 1):
                numbers_by_ending.setdefault(tuple(words[start:]), set()).add(tuple(words[: numbered[-1] + 1]))
    least = max(2, 0.6 * len(numbers_by_ending.get((), ())))
    return {ending for ending, numbers in numbers_by_ending.items() if len(numbers) >= least}


def _without_channels(names: dict[Item, str]) -> dict[Item, tuple[str, tuple[str, ...]]]:
    """Each name, and its channel if it has one."""
    matches = {item: _CHANNEL.fullmatch(name) for item, name in names.items()}
    firsts = {match[1] for match in matches.values() if match and match[2] == "0000"}
    all_start_at_0 = all(match[1] in firsts for match in matches.values() if match)
    are_channels = all_start_at_0 and (len(firsts) > 1 or not firsts.isdisjoint(names.values()))
    return {
        item: (match[1], (f"image_{match[2]}",)) if match and are_channels else (names[item], ())
        for item, match in matches.items()
    }
