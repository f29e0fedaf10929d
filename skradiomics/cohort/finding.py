"""From a folder of scans, as it lies, to a cohort table."""

import itertools
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from skradiomics._choices import PATIENT_SOURCES
from skradiomics._spelling import abridge, count
from skradiomics._typing import FilePath, Say, say_nothing
from skradiomics.cohort.arranging import arrange
from skradiomics.cohort.inventory import NO_IMAGE, Inventory, Item, take_inventory
from skradiomics.cohort.joining import join_tables, read_clinical
from skradiomics.cohort.loading import load_cohort
from skradiomics.cohort.owners import Owned, find_owners
from skradiomics.cohort.pairing import as_list, is_mask_column
from skradiomics.cohort.rows import Row
from skradiomics.cohort.words import without_visit
from skradiomics.io.columns import find_id_columns
from skradiomics.io.writing import check_replaceable, check_writable, write_table


def find_cohort(
    folder: FilePath,
    output: FilePath | None = None,
    *,
    join: FilePath | None = None,
    images: str | Sequence[str] | None = None,
    masks: str | Sequence[str] | None = None,
    patients: int | str | None = None,
    id_column: str | None = None,
    overwrite: bool = False,
    say: Say | None = print,
    **reading: Any,
) -> pd.DataFrame:
    """Find the scans in a folder and pair them with their masks, as ``skradiomics table`` does. Nothing is moved.

    Parameters
    ----------
    folder : path
    output : path, optional
        A ``.csv`` or ``.xlsx`` file for the table, which :func:`load_cohort` and the commands read.
    join : path, optional
        A table with the outcome. Patients who lack a row or a scan are left out.
    images, masks : str or list of str, optional
        Which to take: by name, by the series' description, or by a pattern with ``*`` for the path.
        Several masks each give every image a column. ``images="t1=*t1_tse*"`` also names the column.
    patients : int, "files", "paths" or "headers", optional
        What names the patients: a level of folders from 1, the files' names, their paths or DICOM's IDs.
        By default it is worked out.
    id_column : str, optional
        The IDs in ``join``.
    overwrite : bool, default=False
    say : callable or None, default=print
        It is told what was paired, and what was left out and why.
    **reading
        ``label``, ``regions`` and ``stored_units``, as in :func:`load_cohort`.

    Returns
    -------
    DataFrame
        What :func:`load_cohort` gives for the table. If no mask was found, scans are whole images.

    Raises
    ------
    ValueError
        Where a choice is open, with the option that settles it.

    Examples
    --------
    >>> X = find_cohort("exports", join="clinical.xlsx", masks=["liver", "spleen"])  # doctest: +SKIP
    """
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "cohort.csv") if output is None else Path(output).expanduser()
        clinical = None if join is None else Path(join).expanduser()
        choices = Choices(
            images=as_list(images),
            masks=as_list(masks),
            patients=None if patients is None else str(patients),
            id_column=id_column,
        )
        columns = write_cohort(
            Path(folder).expanduser(),
            path,
            clinical,
            choices,
            overwrite,
            say or say_nothing,
            is_portable=output is not None,
        )
        return load_cohort(path, images=list(columns), masks=columns, label_column=False, **reading)


class Choices(NamedTuple):
    """As in :func:`find_cohort`."""

    images: Sequence[str]
    masks: Sequence[str]
    patients: str | None
    id_column: str | None


def write_cohort(
    folder: Path,
    output: Path,
    clinical: Path | None,
    choices: Choices,
    overwrite: bool,
    say: Say,
    is_portable: bool = True,
) -> dict[str, str | None]:
    """Write the table of a folder's scans, and return each column of images with that of its masks.

    A portable table has paths from its own folder.
    """
    if choices.patients not in (None, *PATIENT_SOURCES):
        raise ValueError(f"patients must be one of {PATIENT_SOURCES}; got {choices.patients!r}.")
    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise ValueError("The output must be a .csv or .xlsx file.")
    if not folder.is_dir():
        raise ValueError(f"{folder} is no folder.")
    check_replaceable(output, overwrite, [clinical])
    check_writable(output, n_columns=0)
    known = None if clinical is None else read_clinical(clinical, choices.id_column, say)

    level = int(choices.patients) if choices.patients and choices.patients.isdigit() else None
    inventory = take_inventory(folder.absolute(), level)
    owned = find_owners(inventory.items, choices.patients, folder.resolve().name) if inventory.items else []
    with_owners = {own.item for own in owned}
    for item in inventory.items:
        if item not in with_owners:
            inventory.leave_out(item, "of no patient; --patients says what names them")
    rows = arrange(owned, inventory, choices.images, choices.masks)
    _say_what_is_left(inventory, say)
    if not rows:
        raise ValueError(f"{folder} holds no patient's image in a format that we read.")

    files, columns = _as_table(rows, base=output.absolute().parent if is_portable else None)
    cohort = files if known is None else join_tables(known, files, say)
    cohort = _with_header_ids(cohort, owned, say)
    for image, mask in columns.items():
        lacking = cohort.index[cohort[image].isna()]
        pairing = _example(rows, image, inventory) if mask else "with no masks"
        gaps = f"; {len(lacking)} without it: {abridge(list(lacking))}" if len(lacking) else ""
        say(f"{image}: {count(cohort[image].count(), 'scan')}, {pairing}{gaps}")
    _ask_about_split_columns(cohort[list(columns)].notna(), say)
    not_data = {*files, *find_id_columns(cohort.columns).names}
    data = [name for name in cohort if name not in not_data]
    write_table(cohort.fillna("").rename_axis("id").reset_index(), output, copied=data)
    if is_portable:
        say(f"Wrote {count(len(cohort), 'patient')} to {output}.")
    return {image: mask for image, mask in columns.items() if cohort[image].notna().any()}


def _say_what_is_left(inventory: Inventory, say: Say) -> None:
    for reason, paths in inventory.left_out.items():
        shown = abridge(paths, most=3) if reason == NO_IMAGE else abridge(paths)  # Stray files matter least.
        say(f"Left out, {reason} ({len(paths):,}): {shown}")


def _ask_about_split_columns(has_scan: pd.DataFrame, say: Say) -> None:
    """Point out two columns that no patient shares, since they may be one sequence under two names."""
    for first, second in itertools.combinations(has_scan.loc[:, has_scan.any()], 2):
        if not (has_scan[first] & has_scan[second]).any():
            say(
                f"No patient has both {first} and {second}. If they are the same, give them one column: "
                f"--image '{first}={first}' --image '{first}={second}', and an --image for each other one to keep."
            )
            return


def _example(rows: dict[str, Row], column: str, inventory: Inventory) -> str:
    image, mask = next(row[column] for row in rows.values() if column in row)
    return f"such as {inventory.show(image)} with the mask {inventory.show(mask or image)}"


def _as_table(rows: dict[str, Row], base: Path | None) -> tuple[pd.DataFrame, dict[str, str | None]]:
    """Lay the paths out by patient, from ``base`` if there is one. Also return each image column's mask column."""

    def cell(item: Item) -> str:
        path = item.path if base is None else Path(os.path.relpath(item.path, base))
        return path.as_posix()

    names = sorted({name for row in rows.values() for name in row})
    images = [_image_column(name) for name in names]
    has_masks = any(pair.mask for row in rows.values() for pair in row.values())
    all_share_one_mask = all(len({pair.mask for pair in row.values()}) == 1 for row in rows.values())
    columns: dict[str, str | None]
    if not has_masks:
        columns = dict.fromkeys(images)
        order = list(columns)
    elif all_share_one_mask:
        columns = dict.fromkeys(images, "mask")
        order = [*columns, "mask"]
    else:
        columns = {image: f"{image}_mask" for image in images}
        order = [name for image in columns for name in (image, f"{image}_mask")]

    table: dict[str, dict[str | None, str]] = {patient: {} for patient in sorted(rows)}
    column_of = dict(zip(names, images, strict=True))
    for patient, row in rows.items():
        for name, pair in row.items():
            image = column_of[name]
            table[patient][image] = cell(pair.image)
            if pair.mask:
                table[patient][columns[image]] = cell(pair.mask)
    return pd.DataFrame.from_dict(table, orient="index", dtype=object)[order], columns


def _image_column(name: str) -> str:
    """Name a column of images so that it does not pass for one of masks or of IDs."""
    return f"{name}_image" if is_mask_column(name) or find_id_columns([name]).row else name


def _with_header_ids(cohort: pd.DataFrame, owned: list[Owned], say: Say) -> pd.DataFrame:
    """Add a column of patients if some rows have one ID in their headers, or names that differ only in a date."""
    header_ids = {own.patient: own.item.patient_id for own in owned if own.item.uids and own.item.patient_id}
    names = [header_ids.get(patient) or without_visit(patient) or patient for patient in cohort.index]
    people = pd.Series(names, cohort.index)
    n_rows = Counter(names)
    is_placeholder = max(n_rows.values()) > max(len(people) / 2, 2) or len(n_rows) == 1  # As anonymisers write.
    if people.is_unique or is_placeholder or find_id_columns(cohort.columns).row:
        return cohort
    shared = list(people.index[people.duplicated(keep=False)])
    say(f"These rows seem to share a patient, so the column patient_id keeps them in one fold: {abridge(shared)}")
    return cohort.assign(patient_id=people)
