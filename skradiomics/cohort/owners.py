"""Whose each image and mask is: by a level of folders, else by DICOM headers, else by the files' names."""

import re
from collections import Counter
from itertools import dropwhile, takewhile
from typing import NamedTuple

from skradiomics.cohort.inventory import Item
from skradiomics.cohort.words import SEPARATORS, is_numbered, is_role, looks_like_id, without_id, words_of

SOURCES = ("folders", "files", "headers")
_MOST_ROLE_FOLDERS = 12
_SAMPLE = 3
_CHANNEL = re.compile(r"(.+)_(000\d)")
"""nnU-Net numbers a patient's sequences so."""


class Owned(NamedTuple):
    item: Item
    patient: str
    above: tuple[str, ...]
    """The folders above the patient's name."""
    below: tuple[str, ...]
    """The names below it, without the ID."""


def find_owners(items: list[Item], source: str | None) -> list[Owned]:
    """An item whose owner cannot be told is left out."""
    depth = None if source in ("files", "headers") else _depth_of_patients(items, is_told=source == "folders")
    if depth is not None:
        return [_by_folder(item, depth) for item in items if len(item.parts) > depth + (item.stem is not None)]
    has_ids = source != "files" and any(item.header.get("PatientID") for item in items)
    owned = [
        Owned(
            item, item.header["PatientID"], (), tuple(without_id(part, item.header["PatientID"]) for part in item.parts)
        )
        for item in items
        if has_ids and item.header.get("PatientID")
    ]
    named = [item for item in items if item.parts and not (has_ids and item.header.get("PatientID"))]
    return owned + _by_name(named)


def _by_folder(item: Item, depth: int) -> Owned:
    patient = item.parts[depth]
    return Owned(
        item, patient, item.parts[:depth], tuple(without_id(part, patient) for part in item.parts[depth + 1 :])
    )


def _by_folder_at(items: list[Item], depth: int) -> dict[str, list[Item]]:
    folders: dict[str, list[Item]] = {}
    for item in items:
        if len(item.folders) > depth:
            folders.setdefault(item.folders[depth], []).append(item)
    return folders


def _depth_of_patients(items: list[Item], is_told: bool) -> int | None:
    """The first level of folders that nothing speaks against."""
    n_series = sum(bool(item.uids) for item in items)
    for depth in range(max(len(item.folders) for item in items)):
        folders = _by_folder_at(items, depth)
        inside = [item for own in folders.values() for item in own]
        holds_most = 2 * len(inside) > len(items) and 2 * sum(bool(item.uids) for item in inside) >= n_series
        if is_told or (holds_most and not _are_no_patients(folders, depth)):
            return depth
    return None


def _are_no_patients(folders: dict[str, list[Item]], depth: int) -> bool:
    next_names = {item.parts[depth + 1] for own in folders.values() for item in own if len(item.parts) > depth + 1}
    if _headers_object(folders):
        return True
    if len(folders) == 1:  # One patient, or a folder around them all.
        ((name, own),) = folders.items()
        has_one_id = all(item.header.get("PatientID") for item in own)
        below = (part for item in own for part in item.parts[depth + 1 :] if looks_like_id(without_id(part, name)))
        return not has_one_id and not looks_like_id(name) and len(set(below)) > 1
    if len(folders) <= _MOST_ROLE_FOLDERS and _split_images_from_masks(folders):
        return True
    are_numbered_below = bool(next_names) and all(map(looks_like_id, next_names))
    has_headers = all(item.header.get("PatientID") for own in folders.values() for item in own)
    return not any(map(looks_like_id, folders)) and are_numbered_below and not has_headers


def _headers_object(folders: dict[str, list[Item]]) -> bool:
    """A patient's folder holds one patient, with the series that its masks were drawn on."""
    # Some programs write another ID into a mask, so only images count.
    if any(len({item.header.get("PatientID") for item in own if item.uids} - {""}) > 1 for own in folders.values()):
        return True
    everyone = {item.header.get("PatientID") for own in folders.values() for item in own} - {None, ""}
    if len(folders) > 1 and len(everyone) == 1 and all(all(map(is_role, words_of(name))) for name in folders):
        return True
    all_uids = {uid for own in folders.values() for item in own for uid in item.uids}
    for own in folders.values():
        own_uids = {uid for item in own for uid in item.uids}
        if any(
            item.references.uids.isdisjoint(own_uids) and not item.references.uids.isdisjoint(all_uids) for item in own
        ):
            return True
    return False


def _split_images_from_masks(folders: dict[str, list[Item]]) -> bool:
    """As images/ and masks/ do, where a patient's folder has both."""
    kinds = [{item.is_mask for item in own[:_SAMPLE] + own[-_SAMPLE:]} - {None} for own in folders.values()]
    return {True} in kinds and {False} in kinds and {True, False} not in kinds


def _by_name(items: list[Item]) -> list[Owned]:
    """The ID is the numbered part of a name, with the words around it that are not what several patients share."""
    names = _without_channels({item: item.parts[-1] for item in items})
    cut = {item: _cut(name) for item, (name, _) in names.items()}
    n_with_start = Counter(start for start, _ in {(start, number) for start, number, _ in cut.values()})
    n_with_ending = Counter(ending for ending, _ in {(ending, number) for _, number, ending in cut.values()})
    # ct_01 beside mask_01 is one patient, and LUNG_01 beside BRAIN_01 two.
    starts_are_roles = len(n_with_start) > 1 and any(
        is_role(word) for start in n_with_start for word in words_of(start)[:1]
    )
    owned = []
    for item, (start, _, ending) in cut.items():
        first, last = words_of(start), words_of(ending)
        if not starts_are_roles:
            first = []
        elif n_with_start[start] == 1:
            first = list(takewhile(is_role, first))
        if n_with_ending[ending] == 1:
            last = list(dropwhile(lambda word: not is_role(word), last))
        name, channel = names[item]
        own = list(re.finditer(rf"[^{SEPARATORS}]+", name))[len(first) : -len(last) or None]
        if own:
            owned.append(
                Owned(
                    item, name[own[0].start() : own[-1].end()], item.parts[:-1], ("_".join([*first, *last, *channel]),)
                )
            )
    return owned


def _without_channels(names: dict[Item, str]) -> dict[Item, tuple[str, tuple[str, ...]]]:
    """Each name, and its channel if it has one."""
    matches = {item: _CHANNEL.fullmatch(name) for item, name in names.items()}
    firsts = {match[1] for match in matches.values() if match and match[2] == "0000"}
    are_channels = all(match[1] in firsts for match in matches.values() if match) and (
        len(firsts) > 1 or not firsts.isdisjoint(names.values())
    )
    return {
        item: (match[1], (f"image_{match[2]}",)) if match and are_channels else (names[item], ())
        for item, match in matches.items()
    }


def _cut(name: str) -> tuple[str, str, str]:
    """What comes before a name's numbered words, those, and what follows. Without any, its first word stands in."""
    words = list(re.finditer(rf"[^{SEPARATORS}]+", name))
    numbered = [word for word in words if is_numbered(word.group())] or [
        word for word in words if not is_role(word.group())
    ][:1]
    if not numbered:
        return "", "", name
    start, stop = numbered[0].start(), numbered[-1].end()
    return name[:start], name[start:stop], name[stop:]
