"""Makes scans of what a table's rows say of them: paths, label, voxel size, weight and patient."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from skradiomics.cohort.pairing import resolve
from skradiomics.io.cells import is_missing, parse_column
from skradiomics.io.columns import ColumnNames, IdColumns
from skradiomics.io.segments import LabelLike
from skradiomics.io.source import Source, VoxelSize
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import Scan, make_scan

_NUMBERS_BETWEEN_COMMAS = re.compile(r"\W*[\d.]+(, ?[\d.]+){1,2}\W*")
_BETWEEN_SEPARATORS = re.compile(r"[^x×*,;\\\s()\[\]]+")
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")


@dataclass(frozen=True)
class ScanMaker:
    """A table's text, with what holds for all of its scans."""

    path: Path
    cells: pd.DataFrame
    separators: dict[str, str]
    """For each column, that of the file which it comes from."""
    ids: IdColumns
    row_names: pd.Index
    label_column: str | None
    keeps_units: bool
    are_presumed_images: bool

    def scans(self, image: str, mask: str | None, name: str, label: LabelLike) -> Iterator[Scan | None]:
        """Yield each row's scan for the column ``name``, from these columns of paths; None where one is empty."""
        names = ColumnNames(self.cells.columns, self.path)
        size_column = names.find(f"{image}_spacing") or names.find("spacing")
        weights = self._weights(names.find(f"{image}_weight"))
        person_columns = () if self.ids.patient == (self.ids.row,) else self.ids.patient
        used = [column for column in (image, mask, size_column, self.label_column, *person_columns) if column]
        rows = self.cells[list(dict.fromkeys(used))].to_dict("records")

        for row, patient, weight in zip(rows, self.row_names, weights, strict=True):
            if not row[image] or (mask and not row[mask]):
                yield None
                continue
            mask_path = resolve(row[mask], self.path) if mask else None
            own_label = self._label_of(row, label) if mask else None
            source = replace(
                Source.of(resolve(row[image], self.path), mask_path, own_label, spacing=None),
                patient=patient,
                column=name,
                keeps_units=self.keeps_units,
                weight=weight,
                voxel_size=_parse_voxel_size(row[size_column]) if size_column else None,
                person=tuple(row[column] for column in person_columns),
                is_presumed_image=self.are_presumed_images,
            )
            yield make_scan(source, Recipe())

    def _label_of(self, row: dict[str, str], default: LabelLike) -> LabelLike:
        if self.label_column is None or is_missing(row[self.label_column]):
            return default
        return parse_label(row[self.label_column])

    def _weights(self, column: str | None) -> list[float | None]:
        """Read each row's weight in kg. What is none is mere data, and a PET that needs one says so."""
        if column is None:
            return [None] * len(self.cells)
        weights = parse_column(self.cells[column], self.separators[column]).tolist()
        return [float(weight) if isinstance(weight, int | float) and 0 < weight < 1000 else None for weight in weights]


def parse_label(cell: str) -> str:
    """Read a label, of which a whole number may have been saved as ``2.0``."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def _parse_voxel_size(cell: str) -> VoxelSize | None:
    """Read ``0.5``, ``0,5`` or ``3 x 0.5 x 0.5``.

    Other text is mere data, and ``check`` tells of a size that is lacking.
    """
    text = cell.lower().replace("mm", "")
    # "3,0.5" and "3,1,1" are lists, while "0,5" is one number.
    has_commas_as_separators = _NUMBERS_BETWEEN_COMMAS.fullmatch(text) and ("." in text or text.count(",") > 1)
    if not has_commas_as_separators:
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    parts = _BETWEEN_SEPARATORS.findall(text)
    if len(parts) not in (1, 2, 3) or not all(map(_NUMBER.fullmatch, parts)):
        return None
    sizes = tuple(map(float, parts))
    return VoxelSize(sizes if len(sizes) > 1 else sizes[0], is_fallback=True)
