"""Compares the names of a column's masks among patients: one patient's liver must not stand in for others' tumours."""

from collections import Counter

from skradiomics._spelling import abridge, count
from skradiomics.cohort.inventory import Item
from skradiomics.cohort.naming import Entry
from skradiomics.cohort.rows import Row
from skradiomics.cohort.words import telling_words

_Region = frozenset[str]
"""The words in a mask's name that name no image."""
_FEW_PATIENTS = 5


class MaskNames:
    """The masks that are on offer. ``image_words`` are those in the names of any patient's images."""

    def __init__(self, masks: list[Entry], image_words: set[str]) -> None:
        # A DICOM mask's own name says nothing.
        self._names = {entry.item: entry.name for entry in masks if not entry.item.header}
        self._regions = {item: frozenset(telling_words(name)) - image_words for item, name in self._names.items()}

    def _by_column(self, rows: dict[str, Row]) -> dict[str, dict[str, Item]]:
        """List, for each column, the patients' masks that have a name."""
        masks: dict[str, dict[str, Item]] = {}
        for patient, row in rows.items():
            for column, pair in row.items():
                if pair.mask in self._names:
                    masks.setdefault(column, {})[patient] = pair.mask
        return masks

    def withdraw_borrowed(self, rows: dict[str, Row]) -> None:
        """Take a mask from an image if it is named as another column's are. The image's own is then missing."""
        by_column = self._by_column(rows)
        usual: dict[str, _Region] = {}
        for column, masks in by_column.items():
            [(region, n_patients)] = Counter(self._regions[mask] for mask in masks.values()).most_common(1)
            if n_patients > len(masks) / 2:
                usual[column] = region
        for column, own in usual.items():
            of_others = set(usual.values()) - {own}
            for patient, mask in by_column[column].items():
                if self._regions[mask] in of_others:
                    rows[patient][column] = rows[patient][column]._replace(mask=None)

    def ask_about_odd_ones(self, rows: dict[str, Row]) -> None:
        """Refuse a column whose masks are named differently."""
        for column, masks in self._by_column(rows).items():
            patients: dict[_Region, list[str]] = {}
            for patient, mask in masks.items():
                patients.setdefault(self._regions[mask], []).append(patient)
            if len(patients) > 1:
                found = [f"{self._names[masks[own[0]]]} ({_who(own)})" for own in sorted(patients.values(), key=len)]
                raise ValueError(
                    f"The masks of {column!r} have different names: {abridge(found)}. Choose with --mask, "
                    "or give --mask '*' if they are all the same region."
                )


def _who(patients: list[str]) -> str:
    return ", ".join(patients) if len(patients) <= _FEW_PATIENTS else count(len(patients), "patient")
