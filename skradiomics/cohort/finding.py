"""From a folder of scans, as it lies, to a cohort table."""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from skradiomics._choices import PATIENT_SOURCES
from skradiomics._spelling import abridge, count
from skradiomics.cohort.arranging import Row, arrange
from skradiomics.cohort.inventory import Inventory, take_inventory
from skradiomics.cohort.joining import Say, join_tables, read_clinical
from skradiomics.cohort.loading import load_cohort
from skradiomics.cohort.owners import Owned, find_owners
from skradiomics.cohort.pairing import as_list, is_mask_column
from skradiomics.cohort.words import without_dates
from skradiomics.io.columns import find_id_columns
from skradiomics.io.writing import check_replaceable, check_writable, write_table


def find_cohort(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    join: str | os.PathLike[str] | None = None,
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
        Several masks each give every image a column.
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
        choices = Choices(as_list(images), as_list(masks), None if patients is None else str(patients), id_column)
        columns = write_cohort(
            Path(folder).expanduser(),
            path,
            clinical,
            choices,
            overwrite,
            say or (lambda line: None),
            is_portable=output is not None,
        )
        return load_cohort(path, images=list(columns), masks=columns, label_column=False, **reading)


class Choices(NamedTuple):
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
    """Returns each column of images with that of its masks. A portable table has paths from its own folder."""
    if choices.patients not in (None, *PATIENT_SOURCES):
        raise ValueError(f"patients must be one of {PATIENT_SOURCES}; got {choices.patients!r}.")
    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise ValueError("The output must be a .csv or .xlsx file.")
    if not folder.is_dir():
        raise ValueError(f"{folder} is no folder.")
    check_replaceable(output, overwrite, [clinical])
    check_writable(output, 0)
    known = None if clinical is None else read_clinical(clinical, choices.id_column, say)

    inventory = take_inventory(
        folder.absolute(), int(choices.patients) if choices.patients and choices.patients.isdigit() else None
    )
    owned = find_owners(inventory.items, choices.patients, folder.resolve().name) if inventory.items else []
    with_owners = {own.item for own in owned}
    for item in (item for item in inventory.items if item not in with_owners):
        inventory.leave_out(item, "of no patient; --patients says what names them")
    rows = arrange(owned, inventory, choices.images, choices.masks)
    _say_what_is_left(inventory, say)
    if not rows:
        raise ValueError(f"{folder} holds no patient's image in a format that we read.")

    files, columns = _as_table(rows, output.absolute().parent if is_portable else None)
    cohort = files if known is None else join_tables(known, files, say)
    cohort = _with_header_ids(cohort, owned, say)
    for image, mask in columns.items():
        lacking = cohort.index[cohort[image].isna()]
        pairing = _example(rows, image, inventory) if mask else "with no masks"
        gaps = f"; {len(lacking)} without it: {abridge(list(lacking))}" if len(lacking) else ""
        say(f"{image}: {count(cohort[image].count(), 'scan')}, {pairing}{gaps}")
    data = [name for name in cohort if name not in (*files, *find_id_columns(cohort.columns).names)]
    write_table(cohort.fillna("").rename_axis("id").reset_index(), output, copied=data)
    if is_portable:
        say(f"Wrote {count(len(cohort), 'patient')} to {output}.")
    return {image: mask for image, mask in columns.items() if cohort[image].notna().any()}


def _say_what_is_left(inventory: Inventory, say: Say) -> None:
    for reason, paths in inventory.left_out.items():
        say(f"Left out, {reason} ({len(paths):,}): {abridge(paths)}")


def _example(rows: dict[str, Row], column: str, inventory: Inventory) -> str:
    image, mask = next(row[column] for row in rows.values() if column in row)
    return f"such as {inventory.show(image)} with the mask {inventory.show(mask or image)}"


def _as_table(rows: dict[str, Row], base: Path | None) -> tuple[pd.DataFrame, dict[str, str | None]]:
    """Where all of each patient's images share a mask, it has one column."""

    def cell(path: Path) -> str:
        return (path if base is None else Path(os.path.relpath(path, base))).as_posix()

    names = sorted({name for row in rows.values() for name in row})
    # An image must not pass for a mask or an ID.
    own = {name: f"{name}_image" if is_mask_column(name) or find_id_columns([name]).row else name for name in names}
    has_masks = any(pair.mask for row in rows.values() for pair in row.values())
    is_shared = all(len({pair.mask for pair in row.values()}) == 1 for row in rows.values())
    columns = {own[name]: None if not has_masks else "mask" if is_shared else f"{own[name]}_mask" for name in names}
    table: dict[str, dict[str | None, str]] = {patient: {} for patient in sorted(rows)}
    for patient, row in rows.items():
        for name, (image, mask) in row.items():
            table[patient] |= {own[name]: cell(image.path)} | ({columns[own[name]]: cell(mask.path)} if mask else {})
    order = (
        [*columns, "mask"] if has_masks and is_shared else [name for pair in columns.items() for name in pair if name]
    )
    return pd.DataFrame.from_dict(table, orient="index", dtype=object)[order], columns


def _with_header_ids(cohort: pd.DataFrame, owned: list[Owned], say: Say) -> pd.DataFrame:
    """Rows with one ID in their headers, or whose names differ only in a date, are one person's."""
    ids = {own.patient: own.item.header["PatientID"] for own in owned if own.item.uids and own.item.header["PatientID"]}
    people = pd.Series(
        [ids.get(patient) or without_dates(patient) or patient for patient in cohort.index], cohort.index
    )
    n_rows = Counter(people)
    is_placeholder = max(n_rows.values()) > max(len(people) / 2, 2) or len(n_rows) == 1  # As anonymisers write.
    if people.is_unique or is_placeholder or find_id_columns(cohort.columns).row:
        return cohort
    shared = list(people.index[people.duplicated(keep=False)])
    say(f"These rows seem to share a patient, so the column patient_id keeps them in one fold: {abridge(shared)}")
    return cohort.assign(patient_id=people)
