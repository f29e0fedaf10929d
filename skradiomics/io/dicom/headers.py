"""Knows a DICOM file, and reads its header."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skradiomics.errors import ScanError

if TYPE_CHECKING:
    from pydicom import Dataset
    from pydicom.tag import BaseTag

MASK_MODALITIES = ("RTSTRUCT", "SEG")
_PREAMBLE_BYTES = 128
_PREFIX = b"DICM"
START_BYTES = _PREAMBLE_BYTES + len(_PREFIX)
_FIRST_TAG = re.compile(rb"[\x02\x08]\x00[\x00-\x18]\x00(?:[A-Z]{2}|.\x00\x00\x00)", re.DOTALL)
"""How a file without a preamble starts: an early element of group 2 or 8, then its type or its length."""


def is_dicom(path: Path) -> bool:
    """Whether a file is named as DICOM or starts as DICOM does."""
    if path.name.startswith("._") or not path.is_file():  # macOS leaves such companions on foreign disks.
        return False
    return path.suffix.lower() == ".dcm" or _starts_as_dicom(path)


def _starts_as_dicom(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(START_BYTES)
    return start[_PREAMBLE_BYTES:] == _PREFIX or bool(_FIRST_TAG.match(start))


def read_header(path: Path) -> "Dataset":
    """Read a file, leaving its pixels on disk."""
    import pydicom
    from pydicom import uid

    if not _starts_as_dicom(path):
        cause = "is truncated, or is not DICOM" if path.stat().st_size else "is empty, as a truncated copy can be"
        raise ScanError(f"{path.name} {cause}. Export it again, or remove it if it is no slice.")
    dataset = pydicom.dcmread(path, defer_size="4 KB", force=True)
    if not len(dataset):
        raise ScanError(f"{path.name} is truncated. Export it again.")
    if "TransferSyntaxUID" not in dataset.file_meta:  # A bare data set, whose encoding pydicom has worked out.
        is_implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
    return dataset


def file_name(dataset: "Dataset") -> str:
    return Path(str(dataset.filename)).name


def text_of(dataset: "Dataset", keyword: str) -> str:
    """Read an attribute as text, which is empty if it is absent."""
    return str(attribute(dataset, keyword) or "").strip()


def as_length(value: float | str | None) -> float | None:
    """Convert a thickness or a spacing, which some scanners write as 0 or with a sign."""
    if not value:
        return None
    return abs(float(value)) or None


def attribute(dataset: "Dataset", keyword: str) -> Any:
    """Return ``dataset.get(keyword)``, in a fraction of the time that pydicom takes to find that it is absent."""
    tag = _tag_of(keyword)
    return dataset[tag].value if tag in dataset.keys() else None  # noqa: SIM118 (the keys are a plain dict's)


def nested_items(items: list["Dataset"], *sequences: str) -> list["Dataset"]:
    """Follow a path of sequences down from some data sets, and list all the items at its end."""
    for keyword in sequences:
        items = [inner for item in items for inner in item.get(keyword) or ()]
    return items


def read_tags(path: Path, keywords: tuple[str, ...]) -> dict[str, str]:
    """Read a few attributes as text, from as little of the file as can be. Empty if the file is damaged."""
    from pydicom.filereader import read_partial

    tags = {keyword: _tag_of(keyword) for keyword in keywords}
    last = max(map(int, tags.values()))
    try:
        with path.open("rb") as stream:
            dataset = read_partial(
                stream, stop_when=lambda tag, *_: int(tag) > last, force=True, specific_tags=list(tags.values())
            )
        return {keyword: _raw_text(dataset, tag) for keyword, tag in tags.items()}
    except Exception:  # pydicom fails in many ways.
        return {}


def _raw_text(dataset: "Dataset", tag: "BaseTag") -> str:
    element = dataset.get_item(tag, keep_deferred=True)
    raw = getattr(element, "value", None) or b""
    # Converting a value costs as much as finding it, and is needed only for text beyond ASCII.
    is_ascii = isinstance(raw, bytes) and raw.isascii()
    text = raw.decode() if is_ascii else str(dataset[tag].value)
    return text.strip("\0 ")


@functools.cache
def _tag_of(keyword: str) -> "BaseTag":
    from pydicom.tag import Tag

    return Tag(keyword)
