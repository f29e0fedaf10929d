"""The record of an extraction: versions, the recipe, and what each scan was."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.features.extractor import TextureExtractor
from skradiomics.io.formats import file_digest
from skradiomics.io.source import Source, Stored
from skradiomics.scan.extractor import Block
from skradiomics.scan.plan import Measure, Request
from skradiomics.scan.recipe import Effect, Recipe
from skradiomics.scan.runner import Plan
from skradiomics.volume import Volume

_FIELDS = ("slice", "row", "column", "voxels", "levels", "span")
FACTS = [f"{when} {field}" for when in ("read", "final") for field in _FIELDS]
_FEW_LEVELS = 8


@dataclass(frozen=True)
class _Facts(Measure):
    """Measures :data:`_FIELDS`: the voxel size, the region's voxels, its occupied levels and its range."""

    def __call__(self, volume: Volume) -> Array:
        if volume.levels is None:
            return np.array([*volume.spacing, np.count_nonzero(volume.mask), np.nan, np.nan])
        levels = volume.levels[volume.mask]
        n_occupied = np.count_nonzero(np.bincount(levels))
        low, high = volume.extremes
        return np.array([*volume.spacing, len(levels), n_occupied, high - low])


class RecordingExtractor(TextureExtractor):
    """Adds :data:`FACTS` after each column's features, while the scan is in memory anyway."""

    def _blocks(self) -> list[Block]:
        return [_with_facts(block) for block in super()._blocks()]


def _with_facts(block: Block) -> Block:
    """Also measure the scan as read, and after one recipe: if possible an unfiltered, a quantized and a long one."""
    requests = block.plan.requests

    def rank(recipe: Recipe) -> tuple[bool, bool, int]:
        is_filtered = any(stage.operation.effect is Effect.FILTER for stage in recipe.stages)
        return is_filtered, not recipe.quantized, -len(recipe.stages)

    final = min((request.recipe for request in requests), key=rank)
    plan = Plan([*requests, Request(Recipe(), _Facts()), Request(final, _Facts())])
    order = np.arange(len(block.names))[block.order] if isinstance(block.order, slice) else block.order
    last_positions = np.arange(-len(FACTS), 0)
    return Block(plan, np.append(block.names, FACTS), np.append(order, last_positions))


def describe_scan(source: Source, facts: pd.Series) -> dict[str, Any]:
    """Make a scan's entry in the record, from its :data:`FACTS`."""

    def grid(when: str) -> dict[str, Any]:
        sizes = [round(facts[f"{when} {axis}"], 6) for axis in ("slice", "row", "column")]
        return {"voxel_size_mm": sizes, "region_voxels": int(facts[f"{when} voxels"])}

    levels = facts["final levels"]
    return {
        "patient": source.patient,
        "column": source.column,
        "image_sha256": _digest(source.image),
        "mask_sha256": None if source.mask is None else _digest(source.mask),
        "label": source.label,
        **grid("read"),
        "after_steps": grid("final"),
        "grey_levels": None if np.isnan(levels) else int(levels),
    }


def _digest(stored: Stored) -> str:
    """Return a file's own digest. Of several files, it is that of their digests, joined by plus signs."""
    digest = file_digest(stored) if isinstance(stored, Path) else stored.digest
    return hashlib.sha256(digest.encode()).hexdigest() if "+" in digest else digest


def advise_on_levels(column: str, facts: pd.DataFrame) -> str | None:
    """Advise on the bin width, if most regions have so few levels that texture features have little to measure."""
    levels = facts["final levels"].dropna()
    n_with_few = (levels < _FEW_LEVELS).sum()
    if n_with_few <= len(levels) / 2:
        return None
    return (
        f"Most regions of {column!r} have fewer than {_FEW_LEVELS} grey levels (the median is {levels.median():g}), "
        f"which leaves little texture. A bin width of {facts['final span'].median() / 32:.2g} would give about 32."
    )
