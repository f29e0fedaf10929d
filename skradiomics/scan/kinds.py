"""The modality and the units of a column of scans, which must be the same throughout."""

from collections import Counter
from collections.abc import Iterable

from skradiomics.acquisition import Acquisition
from skradiomics.io.sharing import sharing
from skradiomics.scan.suv import conversion_of
from skradiomics.scan.table import Column

# Radiographs on plates and on detectors are one kind. "Other" and screen captures say nothing.
_COUNTS_AS = {"CR": "DX", "OT": "", "SC": ""}


def kind_of(acquisition: Acquisition, is_converted: bool) -> str:
    """Name a scan's modality and units, such as ``"CT in HU"``; empty if the header does not say."""
    modality = _COUNTS_AS.get(acquisition.modality, acquisition.modality)
    units = "SUV" if modality == "PT" and is_converted else acquisition.units
    return f"{modality} in {units}" if modality and units else modality


def usual_kind(kinds: Iterable[str]) -> str:
    """The commonest among those that are known; of several, the first."""
    counts = Counter(filter(None, kinds))
    return max(counts, key=lambda kind: counts[kind], default="")


def other_kind(kind: str, usual: str, others: str = "the column's other scans") -> str:
    """Word the refusal of a scan that is not of the usual kind."""
    return (
        f"It is {kind}, and {others} are {usual}, so their features cannot be compared. Give each kind its own column."
    )


def common_kind(column: Column, expected: str = "") -> str:
    """Return the column's kind. Refuse a scan that differs from the others, or from the ``expected`` kind."""
    with sharing(source.image for source in column.sources):
        headers = [source.acquisition() for source in column.sources]
    kinds = [
        kind_of(header, is_converted=conversion_of(source, column.recipe).to == "bw") if header.modality else ""
        for source, header in zip(column.sources, headers, strict=True)
    ]
    usual = expected or usual_kind(kinds)
    for source, kind in zip(column.sources, kinds, strict=True):
        if kind and kind != usual:
            problem = other_kind(kind, usual, "the training scans") if expected else other_kind(kind, usual)
            raise ValueError(source.explain(problem))
    return usual
