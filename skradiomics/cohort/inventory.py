"""Lists the images and masks under a folder, wherever they lie."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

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
NO_IMAGE = "no image"
_SCANNERS = ("CT", "MR", "PT", "NM", "US", "CR", "DX", "MG")
_NO_IMAGES = ("RTPLAN", "RTRECORD", "REG", "SR", "PR", "KO", "DOC", "RWV", "FID")
_HEADERS = (".nhdr", ".mhd", ".hdr", ".hdr.gz")
_MOST_SPLITS = 3
"""So many folders of one name may be those of train, validation and test. More are patients'."""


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
    """The :data:`TAGS` of a DICOM file, or of a series' first."""
    uids: set[str] = field(default_factory=set)
    """Of a series and of its files."""

    @property
    def parts(self) -> tuple[str, ...]:
        return self.folders if self.stem is None else (*self.folders, self.stem)

    @property
    def modality(self) -> str:
        return self.header.get("Modality", "")

    @property
    def patient_id(self) -> str:
        return self.header.get("PatientID", "")

    def refers_to(self, image: "Item") -> bool:
        """Whether this is a DICOM mask that names that series, or one of its files."""
        return not self.references.uids.isdisjoint(image.uids)

    @lazy
    def references(self) -> References:
        return read_references(self.path) if self.modality in MASK_MODALITIES else References()

    @lazy
    def is_mask(self) -> bool | None:
        """Whether it is a mask, by its content; None if that cannot be read."""
        if self.modality in MASK_MODALITIES or self.path.name.lower().endswith(".seg.nrrd"):
            return True
        own_name = self.parts[-1] if self.parts else ""
        if self.modality in _SCANNERS and "mask" not in own_name.lower():
            return False
        try:
            voxels = read_image(self.path).voxels
        except ScanError:
            return None
        if voxels.any():
            return _holds_labels(voxels)
        # An empty file is an organ that the scan does not show, unless it is named as an image.
        name = " ".join(self.parts[-2:])
        return looks_like_mask(name) or not any(map(is_role, words_of(name)))


def _holds_labels(voxels: Array) -> bool:
    """Whether voxels hold a few labels, or an atlas: up to 150 whole numbers in large patches."""
    if is_label_map(voxels):
        return True
    sample = voxels[:: 1 + len(voxels) // 8]
    labels = np.unique(sample)
    if len(labels) > MAX_LABELS or labels[0] != 0 or (labels % 1).any():
        return False
    is_inside = sample[..., 1:] != 0
    equals_neighbor = sample[..., 1:] == sample[..., :-1]
    return bool(is_inside.any() and equals_neighbor[is_inside].mean() > 0.6)


@dataclass
class Inventory:
    """What was found under a folder, and what was left out."""

    root: Path
    items: list[Item] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By reason."""

    def leave_out(self, what: Item | Path, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(self.show(what))

    def show(self, what: Item | Path) -> str:
        """Write its path from the root, with what a DICOM header calls it."""
        if isinstance(what, Path):
            return what.relative_to(self.root).as_posix()
        path = self.show(what.path)
        description = " ".join(filter(None, [what.modality, what.header.get("SeriesDescription")]))
        return f"{path} ({description})" if description else path


class _Slice(NamedTuple):
    file: Path
    header: dict[str, str]


def take_inventory(root: Path, level: int | None) -> Inventory:
    """List the images and masks under a folder. ``level`` is that of the patients' folders, if the user has said."""
    inventory = Inventory(root)
    files = list(_walk(root, inventory))
    pieces: dict[tuple[Path, str, str], list[_Slice]] = {}
    others = []
    for file in progress(files, len(files), "Listing", "file"):
        is_named_otherwise = file.name.lower().endswith(EXTENSIONS) and file.suffix.lower() not in (".dcm", ".img")
        if is_named_otherwise or not is_dicom(file):
            others.append(file)
            continue
        header = read_tags(file, TAGS)
        if not header.get("Modality"):
            inventory.leave_out(file, "damaged, or DICOM without an image")
        elif header["Modality"] in MASK_MODALITIES:
            stem = file.stem if file.suffix.lower() == ".dcm" else file.name
            inventory.items.append(Item(file, _folders(file, root), stem, header))
        else:
            key = file.parent, header["SeriesInstanceUID"], header["PatientID"]
            pieces.setdefault(key, []).append(_Slice(file, header))
    _add_series(_join_pieces(list(pieces.values())), inventory)
    _add_files(others, inventory, level)
    inventory.items.sort(key=lambda item: item.path)
    return inventory


def _walk(root: Path, inventory: Inventory) -> Iterator[Path]:
    """Yield the files that are not hidden. Links are followed, but no folder is listed twice."""
    seen = set()

    def note(error: OSError) -> None:
        inventory.leave_out(Path(error.filename), "cannot be opened")

    for folder, subfolders, names in os.walk(root, onerror=note, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            subfolders.clear()
            inventory.leave_out(Path(folder), "a link to a folder that is listed already")
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and name != "__MACOSX")
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _folders(path: Path, root: Path) -> tuple[str, ...]:
    return path.relative_to(root).parts[:-1]


def _join_pieces(pieces: list[list[_Slice]]) -> list[list[_Slice]]:
    """Join a series' pieces from several folders, unless they overlap: anonymisers can give many series one UID."""

    def positions(slices: list[_Slice]) -> set[str]:
        return {own.header["ImagePositionPatient"] for own in slices}

    series: dict[tuple[str, str], list[list[_Slice]]] = {}
    for piece in pieces:
        uid, patient = piece[0].header["SeriesInstanceUID"], piece[0].header["PatientID"]
        alike = series.setdefault((uid, patient), [])
        if uid and patient and len(alike) == 1 and positions(piece).isdisjoint(positions(alike[0])):
            alike[0] = alike[0] + piece
        else:
            alike.append(piece)
    return [slices for alike in series.values() for slices in alike]


def _count_series_below(series: list[list[_Slice]]) -> Counter[Path]:
    """Count, for each folder, the series that reading it would come across."""
    counts: Counter[Path] = Counter()
    for slices in series:
        if slices[0].header["Modality"] in (*_NO_IMAGES, "RTDOSE"):  # Reading a folder passes over those.
            continue
        parents = {own.file.parent for own in slices}
        counts.update({folder for parent in parents for folder in (parent, *parent.parents)})
    return counts


def _add_series(series: list[list[_Slice]], inventory: Inventory) -> None:
    n_series_below = _count_series_below(series)
    for slices in series:
        first = slices[0]
        header = first.header
        if header["Modality"] in _NO_IMAGES:
            inventory.leave_out(first.file, "DICOM without an image")
            continue
        folder = Path(os.path.commonpath({own.file.parent for own in slices}))
        is_alone = n_series_below[folder] == 1 and header["Modality"] != "RTDOSE"
        if is_alone and folder != inventory.root:
            path = folder
        elif len(slices) == 1:
            path = first.file
        else:
            path = series_path(folder, header["SeriesInstanceUID"])
        uids = {header["SeriesInstanceUID"]} | {own.header["SOPInstanceUID"] for own in slices}
        item = Item(path, folder.relative_to(inventory.root).parts, stem=None, header=header, uids=uids - {""})
        if "LOCALIZER" in header["ImageType"]:
            inventory.leave_out(item, "a localizer")
        else:
            inventory.items.append(item)


def _add_files(files: list[Path], inventory: Inventory, level: int | None) -> None:
    """Add what is not DICOM."""
    data_files = _find_data_files(files)
    pictures_by_folder: dict[Path, list[Path]] = {}
    for file in files:
        if file in data_files:
            continue
        if file.suffix.lower() in pictures.EXTENSIONS:
            pictures_by_folder.setdefault(file.parent, []).append(file)
        elif file.name.lower().endswith(EXTENSIONS):
            inventory.items.append(_file_item(file, inventory.root))
        else:
            inventory.leave_out(file, NO_IMAGE)
    _add_pictures(pictures_by_folder, inventory, level)


def _find_data_files(files: list[Path]) -> set[Path]:
    """Find the files that only hold the voxels of a header beside them."""
    data_files = set()
    for file in files:
        if file.name.lower().endswith(_HEADERS):
            with suppress(ScanError):  # Checking the table says why.
                data_files |= set(files_of(file)) - {file}
    return data_files


def _add_pictures(by_folder: dict[Path, list[Path]], inventory: Inventory, level: int | None) -> None:
    """Add each folder's pictures as one stack of slices, or each by itself. Previews of other scans are left out."""
    folders_with_scans = {item.folders for item in inventory.items}
    n_named = Counter(folder.name for folder in by_folder)
    for folder, files in by_folder.items():
        parts = folder.relative_to(inventory.root).parts
        is_beside_scans = parts in folders_with_scans
        # Numbered pictures are slices within a patient's folder, and are patients within train/images/.
        if level:
            is_within_patient = len(parts) > level
        else:
            is_within_patient = any(map(looks_like_id, parts[:-1])) or n_named[folder.name] > _MOST_SPLITS
        if is_within_patient and not is_beside_scans and len(files) > 1 and pictures.are_slices(files):
            inventory.items.append(Item(folder, folders=parts[:-1], stem=parts[-1]))
            continue

        is_folder_of_masks = bool(parts) and "mask" in parts[-1].lower() and not is_beside_scans
        are_previews = bool(folders_with_scans) and not is_folder_of_masks
        for file in files:
            if are_previews and not file.stem.lower().endswith("mask"):
                inventory.leave_out(file, "a picture beside scans")
            else:
                inventory.items.append(_file_item(file, inventory.root))


def _file_item(file: Path, root: Path) -> Item:
    endings = [ending for ending in (*EXTENSIONS, ".seg.nrrd") if file.name.lower().endswith(ending)]
    extension = max(endings, key=len)
    return Item(file, _folders(file, root), file.name[: -len(extension)])
