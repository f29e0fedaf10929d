"""Knows a DICOM file, and reads its header."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skradiomics.errors import ScanError

if TYPE_CHECKING:
    from pydicom import Dataset

MASK_MODALITIES = ("RTSTRUCT", "SEG")
_FIRST_TAG = re.compile(rb"[\x02\x08]\x00[\x00-\x18]\x00(?:[A-Z]{2}|.\x00\x00\x00)", re.DOTALL)
"""How a file without a preamble starts: an early element of group 2 or 8, then its type or its length."""


def is_dicom(path: Path) -> bool:
    """Whether a file is named as DICOM or starts as DICOM does."""
    if path.name.startswith("._") or not path.is_file():  # macOS leaves such companions on foreign disks.
        return False
    return path.suffix.lower() == ".dcm" or _starts_as_dicom(path)


def _starts_as_dicom(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(132)
    return start[128:] == b"DICM" or bool(_FIRST_TAG.match(start))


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
    """An attribute that may be absent or empty."""
    return str(attribute(dataset, keyword) or "").strip()


def attribute(dataset: "Dataset", keyword: str) -> Any:
    """``dataset.get(keyword)``, in a fraction of the time that pydicom takes to find that it is absent."""
    (tag,) = _tags_of((keyword,))
    return dataset[tag].value if tag in dataset.keys() else None  # noqa: SIM118 (the keys are a plain dict's)


def read_tags(path: Path, keywords: tuple[str, ...]) -> dict[str, str]:
    """A few attributes as text, from as little of the file as can be. Empty if the file is damaged."""
    from pydicom.filereader import read_partial

    tags = _tags_of(keywords)
    last = int(max(tags))
    try:
        with path.open("rb") as stream:
            dataset = read_partial(stream, lambda tag, *_: int(tag) > last, force=True, specific_tags=list(tags))
        # Converting a value costs as much as finding it, and is needed only for text beyond ASCII.
        raw = {tag: getattr(dataset.get_item(tag, keep_deferred=True), "value", None) or b"" for tag in tags}
        texts = {
            tags[tag]: value.decode() if isinstance(value, bytes) and value.isascii() else str(dataset[tag].value)
            for tag, value in raw.items()
        }
    except Exception:  # pydicom fails in many ways.
        return {}
    return {keyword: text.strip("\0 ") for keyword, text in texts.items()}


@functools.cache
def _tags_of(keywords: tuple[str, ...]) -> dict[Any, str]:
    from pydicom.tag import Tag

    return {Tag(keyword): keyword for keyword in keywords}
