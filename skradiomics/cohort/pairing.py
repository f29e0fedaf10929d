"""Finds a table's header and its columns of images, and gives each image its mask."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from skradiomics.cohort.words import looks_like_mask
from skradiomics.io import pictures
from skradiomics.io.cells import are_decimals
from skradiomics.io.columns import ColumnNames
from skradiomics.io.dicom.catalog import is_series_path
from skradiomics.io.formats import EXTENSIONS, looks_like_image
from skradiomics.io.sheets import Sheet

Masks = str | Sequence[str] | Mapping[str, str | None] | Literal[False] | None
Pairs = dict[str, str | None]
"""Each image column's mask column, or None where the whole image was asked for."""
_MOST_TITLE_ROWS = 100


def as_list(names: str | Sequence[str] | Literal[False] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def resolve(cell: str, table: Path) -> Path:
    """Turn a cell into a path. It is relative to the table, and may have been written on Windows."""
    return table.parent / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111 (Path's raises on "~5")


def exists(cell: str, table: Path) -> bool:
    path = resolve(cell, table)
    return cell not in ("", ".") and (os.path.exists(path) or is_series_path(path))  # noqa: PTH110 (Path's can raise)


def _is_image(cell: str, table: Path) -> bool:
    return cell not in ("", ".") and looks_like_image(resolve(cell, table))


def holds_images(cells: pd.Series, table: Path) -> bool:
    texts = cells.tolist()
    return not are_decimals(texts) and any(_is_image(cell, table) for cell in dict.fromkeys(texts))


def _holds_pictures(cells: pd.Series) -> bool:
    return all(cell.lower().endswith(pictures.EXTENSIONS) for cell in cells if cell)


def is_mask_column(name: str) -> bool:
    return name.casefold() == "mask" or name.casefold().endswith("_mask")


def find_header(sheet: Sheet, images: list[str]) -> int:
    """Find the number of the header's row: the fullest one above the first image; titles are narrower."""
    wanted = {name.casefold() for name in images}
    above = []
    for number, row in sheet.rows.items():
        if any(_is_image(cell, sheet.path) for cell in row):
            break
        above.append(number)
        if wanted and wanted <= {cell.casefold() for cell in row}:
            above = [number]
            break
    if not above or max(above) == max(sheet.rows):
        raise ValueError(
            f"{sheet.path} needs a row of column names, then a row per patient with the paths of image files "
            f"({', '.join(EXTENSIONS)}) or DICOM folders, relative to the table. `skradiomics table` makes one."
        )
    return max(above, key=lambda number: sum(map(bool, sheet.rows[number])))


def find_header_by_names(sheet: Sheet, wanted: Sequence[str]) -> int:
    """Find the header of a table that may have no images: the first row with most of these names, else most words."""
    names = {str(name).casefold() for name in wanted}

    def likeness(number: int) -> tuple[int, int]:
        cells = [cell.casefold() for cell in sheet.rows[number]]
        n_words = sum(any(map(str.isalpha, cell.replace("e", ""))) for cell in cells)  # The "e" may be an exponent's.
        return len(names.intersection(cells)), n_words

    if not sheet.rows:
        raise ValueError(f"{sheet.path} is empty. It needs a row of column names, then a row per patient.")
    return max(itertools.islice(sheet.rows, _MOST_TITLE_ROWS), key=likeness)


def pair_columns(cells: pd.DataFrame, path: Path, images: list[str], masks: Masks, ids: set[str]) -> Pairs:
    """Find the columns of images, unless the user has named them, and give each its column of masks."""
    names = ColumnNames(cells.columns, path)
    # IDs are often the names of the patients' folders.
    with_paths = [name for name in cells if name not in ids and holds_images(cells[name], path)]
    listed = [mask for mask in masks.values() if mask] if isinstance(masks, Mapping) else as_list(masks)
    mask_columns = [names.require(mask) for mask in listed]
    columns = [names.require(name) for name in images]
    if not columns:
        candidates = [name for name in with_paths if name not in mask_columns and not is_mask_column(name)]
        columns = _without_previews(candidates, cells, names)
    if not columns:
        raise ValueError(f"{path} has no column of images beside its masks. Add one, or call load_cohort(images=...).")
    if masks is False:
        return dict.fromkeys(columns)

    chosen: Pairs
    if isinstance(masks, Mapping):
        chosen = {names.require(image): names.require(mask) if mask else None for image, mask in masks.items()}
    else:
        chosen = _pair_in_order(columns, mask_columns)
    pairs = {name: chosen.get(name, names.find(f"{name}_mask") or names.find("mask")) for name in columns}
    if bare := [name for name, mask in pairs.items() if mask is None and name not in chosen]:
        raise ValueError(_ask_for_mask(bare, with_paths, path))
    return pairs


def _without_previews(columns: list[str], cells: pd.DataFrame, names: ColumnNames) -> list[str]:
    """Leave out pictures without masks of their own, which beside other scans are previews."""
    scans = [name for name in columns if not _holds_pictures(cells[name]) or names.find(f"{name}_mask")]
    return scans or columns


def _pair_in_order(images: list[str], masks: list[str]) -> Pairs:
    if not masks:
        return {}
    if len(masks) == 1:
        return dict.fromkeys(images, masks[0])
    if len(masks) != len(images):
        raise ValueError(f"Give one mask column, or one for each of the image columns {images}; got {masks}.")
    return dict(zip(images, masks, strict=True))


def _ask_for_mask(bare: list[str], with_paths: list[str], path: Path) -> str:
    """Word the error for images without masks. One that went unnoticed would give the whole image's features."""
    image = min(bare, key=looks_like_mask)
    others = [name for name in with_paths if name != image]
    mask = max(others, key=looks_like_mask, default="COLUMN")
    return (
        f"In {path}, the column {image!r} has no mask. Name its mask column '{image}_mask' or 'mask', or say which "
        f"it is: --mask {mask}, or load_cohort(table, masks={{{image!r}: {mask!r}}}). For the features of whole "
        "images, give --whole-image or masks=False."
    )
