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
_MOST_TITLE_ROWS = 100


def as_list(names: str | Sequence[str] | Literal[False] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def resolve(cell: str, table: Path) -> Path:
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
    """The number of the fullest row above the first image; titles are narrower."""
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
    """Of a table that may have no images: the number of the first row with most of these names, or else most words."""
    names = {str(name).casefold() for name in wanted}

    def likeness(number: int) -> tuple[int, int]:
        cells = [cell.casefold() for cell in sheet.rows[number]]
        return len(names.intersection(cells)), sum(any(map(str.isalpha, cell.replace("e", ""))) for cell in cells)

    if not sheet.rows:
        raise ValueError(f"{sheet.path} is empty. It needs a row of column names, then a row per patient.")
    return max(itertools.islice(sheet.rows, _MOST_TITLE_ROWS), key=likeness)


def pair_columns(
    cells: pd.DataFrame, path: Path, images: list[str], masks: Masks, ids: set[str]
) -> dict[str, str | None]:
    """Each image column's mask column, or None where the whole image was asked for."""
    names = ColumnNames(cells.columns, path)
    # IDs are often the names of the patients' folders.
    with_paths = [name for name in cells if name not in ids and holds_images(cells[name], path)]
    listed = [mask for mask in masks.values() if mask] if isinstance(masks, Mapping) else as_list(masks)
    given = [names.require(mask) for mask in listed]
    columns = [names.require(name) for name in images]
    if not columns:
        columns = [name for name in with_paths if name not in given and not is_mask_column(name)]
        # Beside scans, pictures without masks of their own are previews.
        previews = [name for name in columns if _holds_pictures(cells[name]) and not names.find(f"{name}_mask")]
        columns = [name for name in columns if name not in previews] or columns
    if not columns:
        raise ValueError(f"{path} has no column of images beside its masks. Add one, or call load_cohort(images=...).")
    if masks is False:
        return dict.fromkeys(columns)

    chosen: dict[str, str | None] = {}
    if isinstance(masks, Mapping):
        chosen = {names.require(image): names.require(mask) if mask else None for image, mask in masks.items()}
    elif given:
        if len(given) not in (1, len(columns)):
            raise ValueError(f"Give one mask column, or one for each of the image columns {columns}; got {given}.")
        chosen = dict(zip(columns, given * (len(columns) // len(given)), strict=True))
    pairs = {name: chosen.get(name, names.find(f"{name}_mask") or names.find("mask")) for name in columns}
    if bare := [name for name, mask in pairs.items() if mask is None and name not in chosen]:
        raise ValueError(_ask_for_mask(bare, with_paths, path))
    return pairs


def _ask_for_mask(bare: list[str], with_paths: list[str], path: Path) -> str:
    """A mask that went unnoticed would give the whole image's features, so the user has to say."""
    image = min(bare, key=looks_like_mask)
    others = [name for name in with_paths if name != image]
    mask = max(others, key=looks_like_mask, default="COLUMN")
    return (
        f"In {path}, the column {image!r} has no mask. Name its mask column '{image}_mask' or 'mask', or say which "
        f"it is: --mask {mask}, or load_cohort(table, masks={{{image!r}: {mask!r}}}). For the features of whole "
        "images, give --whole-image or masks=False."
    )
