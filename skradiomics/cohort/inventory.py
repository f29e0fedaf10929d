"""Lists the images and masks under a folder, wherever they lie."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from skradiomics._lazy import lazy
from skradiomics._parallel import progress
from skradiomics._typing import Array
from skradiomics.cohort.words import is_role, looks_like_id, looks_like_mask, words_of
from skradiomics.errors import ScanError
from skradiomics.io import pictures
from skradiomics.io.dicom.catalog import series_path
from skradiomics.io.dicom.headers import MASK_MODALITIES, is_dicom, read_tags
from skradiomics.io.dicom.references import References, read_references
from skradiomics.io.formats import EXTENSIONS, files_of, read_image
from skradiomics.io.segments import MAX_LABELS, is_label_map

TAGS = (
    "ImageType",
    "SOPInstanceUID",
    "Modality",
    "SeriesDescription",
    "PatientID",
    "SeriesInstanceUID",
    "ImagePositionPatient",
    "FrameOfReferenceUID",
)
_SCANNERS = ("CT", "MR", "PT", "NM", "US", "CR", "DX", "MG")
_NO_IMAGES = ("RTPLAN", "RTRECORD", "REG", "SR", "PR", "KO", "DOC", "RWV", "FID")
_HEADERS = (".nhdr", ".mhd", ".hdr", ".hdr.gz")
_MOST_SPLITS = 3


@dataclass(eq=False)
class Item:
    """One image or mask: a file, a folder of pictures, or a DICOM series."""

    path: Path
    """What a table's cell is to hold."""
    folders: tuple[str, ...]
    """From the root down to where it lies."""
    stem: str | None
    """Its own name without the extension. A series has none."""
    header: dict[str, str] = field(default_factory=dict)
    uids: set[str] = field(default_factory=set)
    """Of a series and of its files."""

    @property
    def parts(self) -> tuple[str, ...]:
        return self.folders if self.stem is None else (*self.folders, self.stem)

    @property
    def modality(self) -> str:
        return self.header.get("Modality", "")

    @lazy
    def references(self) -> References:
        return read_references(self.path) if self.modality in MASK_MODALITIES else References()

    @lazy
    def is_mask(self) -> bool | None:
        """By its content; None if that cannot be read."""
        if self.modality in MASK_MODALITIES or self.path.name.lower().endswith(".seg.nrrd"):
            return True
        if self.modality in _SCANNERS and "mask" not in "/".join(self.parts[-1:]).lower():
            return False
        try:
            voxels = read_image(self.path).voxels
        except ScanError:
            return None
        name = " ".join(self.parts[-2:])
        # An empty file is an organ that the scan does not show, unless it is named as an image.
        return _holds_labels(voxels) if voxels.any() else looks_like_mask(name) or not any(map(is_role, words_of(name)))


def _holds_labels(voxels: Array) -> bool:
    """A few labels, or an atlas: up to 150 whole numbers in large patches."""
    if is_label_map(voxels):
        return True
    sample = voxels[:: 1 + len(voxels) // 8]
    labels = np.unique(sample)
    if len(labels) > MAX_LABELS or labels[0] != 0 or (labels % 1).any():
        return False
    is_inside = sample[..., 1:] != 0
    return bool(is_inside.any() and (sample[..., 1:] == sample[..., :-1])[is_inside].mean() > 0.6)


@dataclass
class Inventory:
    root: Path
    items: list[Item] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By reason."""

    def leave_out(self, what: Item | Path, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(self.show(what))

    def show(self, what: Item | Path) -> str:
        path = (what.path if isinstance(what, Item) else what).relative_to(self.root).as_posix()
        description = isinstance(what, Item) and " ".join(
            filter(None, [what.modality, what.header.get("SeriesDescription")])
        )
        return f"{path} ({description})" if description else path


def take_inventory(root: Path, level: int | None) -> Inventory:
    """``level`` is that of the patients' folders, if the user has said."""
    inventory = Inventory(root)
    files = list(_walk(root, inventory))
    slices: dict[tuple[Path, str, str], list[tuple[Path, dict[str, str]]]] = {}
    others = []
    for file in progress(files, len(files), "Listing", "file"):
        is_named_otherwise = file.name.lower().endswith(EXTENSIONS) and file.suffix.lower() not in (".dcm", ".img")
        if is_named_otherwise or not is_dicom(file):
            others.append(file)
        elif not (header := read_tags(file, TAGS)).get("Modality"):
            inventory.leave_out(file, "damaged, or DICOM without an image")
        elif header["Modality"] in MASK_MODALITIES:
            inventory.items.append(
                Item(file, _folders(file, root), file.stem if file.suffix.lower() == ".dcm" else file.name, header)
            )
        else:
            slices.setdefault((file.parent, header["SeriesInstanceUID"], header["PatientID"]), []).append(
                (file, header)
            )
    _add_series(list(slices.values()), inventory)
    _add_files(others, inventory, level)
    inventory.items.sort(key=lambda item: item.path)
    return inventory


def _walk(root: Path, inventory: Inventory) -> Iterator[Path]:
    seen = set()

    def note(error: OSError) -> None:
        inventory.leave_out(Path(error.filename), "cannot be opened")

    for folder, subfolders, names in os.walk(root, onerror=note, followlinks=True):
        real = os.path.realpath(folder)
        subfolders[:] = (
            [] if real in seen else sorted(name for name in subfolders if name[0] != "." and name != "__MACOSX")
        )
        if real in seen:
            inventory.leave_out(Path(folder), "a link to a folder that is listed already")
        else:
            yield from (Path(folder, name) for name in sorted(names) if name[0] != ".")
        seen.add(real)


def _folders(path: Path, root: Path) -> tuple[str, ...]:
    return path.relative_to(root).parts[:-1]


Slices = list[tuple[Path, dict[str, str]]]


def _add_series(pieces: list[Slices], inventory: Inventory) -> None:
    """Join a series' pieces from several folders, unless they overlap: anonymisers can give many series one UID."""
    series: dict[tuple[str, str], list[Slices]] = {}
    for piece in pieces:
        header = piece[0][1]
        alike = series.setdefault((header["SeriesInstanceUID"], header["PatientID"]), [])
        places = {own["ImagePositionPatient"] for _, own in piece}
        can_join = header["SeriesInstanceUID"] and header["PatientID"] and len(alike) == 1
        if can_join and places.isdisjoint(own["ImagePositionPatient"] for _, own in alike[0]):
            alike[0] = alike[0] + piece
        else:
            alike.append(piece)

    every = [files for alike in series.values() for files in alike]
    n_series_below: dict[Path, int] = {}
    for files in every:
        if files[0][1]["Modality"] not in (*_NO_IMAGES, "RTDOSE"):  # Reading a folder passes over those.
            for folder in {
                above for parent in {file.parent for file, _ in files} for above in (parent, *parent.parents)
            }:
                n_series_below[folder] = n_series_below.get(folder, 0) + 1
    for files in every:
        (first, header), root = files[0], inventory.root
        folder = Path(os.path.commonpath({file.parent for file, _ in files}))
        is_alone = n_series_below.get(folder) == 1 and header["Modality"] != "RTDOSE"
        path = (
            folder
            if is_alone and folder != root
            else first
            if len(files) == 1
            else series_path(folder, header["SeriesInstanceUID"])
        )
        uids = {header["SeriesInstanceUID"], *(own["SOPInstanceUID"] for _, own in files)} - {""}
        item = Item(path, folder.relative_to(root).parts, None, header, uids)
        if header["Modality"] in _NO_IMAGES:
            inventory.leave_out(first, "DICOM without an image")
        elif "LOCALIZER" in header["ImageType"]:
            inventory.leave_out(item, "a localizer")
        else:
            inventory.items.append(item)


def _add_files(files: list[Path], inventory: Inventory, level: int | None) -> None:
    data_files = set()
    for header in (file for file in files if file.name.lower().endswith(_HEADERS)):
        try:
            data_files |= set(files_of(header)) - {header}
        except ScanError:  # Checking the table says why.
            continue
    by_folder: dict[Path, list[Path]] = {}
    for file in (file for file in files if file not in data_files):
        if file.suffix.lower() in pictures.EXTENSIONS:
            by_folder.setdefault(file.parent, []).append(file)
        elif file.name.lower().endswith(EXTENSIONS):
            inventory.items.append(_file_item(file, inventory.root))
        else:
            inventory.leave_out(file, "no image")

    folders_with_scans = {item.folders for item in inventory.items}
    n_named = Counter(folder.name for folder in by_folder)
    for folder, own in by_folder.items():
        parts = folder.relative_to(inventory.root).parts
        # Numbered pictures are slices within a patient's folder, and are patients within train/images/.
        is_within_patient = any(map(looks_like_id, parts[:-1])) or n_named[folder.name] > _MOST_SPLITS
        if (
            (len(parts) > level if level else is_within_patient)
            and len(own) > 1
            and parts not in folders_with_scans
            and pictures.are_slices(own)
        ):
            inventory.items.append(Item(folder, parts[:-1], parts[-1]))
            continue
        for file in own:
            is_preview = bool(folders_with_scans) and (
                parts in folders_with_scans or not parts or "mask" not in parts[-1].lower()
            )
            if is_preview and not file.stem.lower().endswith("mask"):
                inventory.leave_out(file, "a picture beside scans")
            else:
                inventory.items.append(_file_item(file, inventory.root))


def _file_item(file: Path, root: Path) -> Item:
    extension = max(filter(file.name.lower().endswith, (*EXTENSIONS, ".seg.nrrd")), key=len)
    return Item(file, _folders(file, root), file.name[: -len(extension)])
