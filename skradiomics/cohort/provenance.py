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
    def __call__(self, volume: Volume) -> Array:
        if volume.levels is None:
            return np.array([*volume.spacing, np.count_nonzero(volume.mask), np.nan, np.nan])
        levels, (low, high) = volume.levels[volume.mask], volume.extremes
        return np.array([*volume.spacing, len(levels), np.count_nonzero(np.bincount(levels)), high - low])


class RecordingExtractor(TextureExtractor):
    """Adds :data:`FACTS` after each column's features, while the scan is in memory anyway."""

    def _blocks(self) -> list[Block]:
        return [_with_facts(block) for block in super()._blocks()]


def _with_facts(block: Block) -> Block:
    requests = block.plan.requests

    def rank(recipe: Recipe) -> tuple[bool, bool, int]:
        is_filtered = any(stage.operation.effect is Effect.FILTER for stage in recipe.stages)
        return is_filtered, not recipe.quantized, -len(recipe.stages)

    final = min((recipe for recipe, _ in requests), key=rank)
    plan = Plan([*requests, Request(Recipe(), _Facts()), Request(final, _Facts())])
    order = np.arange(len(block.names))[block.order] if isinstance(block.order, slice) else block.order
    return Block(plan, np.append(block.names, FACTS), np.append(order, np.arange(-len(FACTS), 0)))


def describe_scan(source: Source, facts: pd.Series) -> dict[str, Any]:
    def grid(when: str) -> dict[str, Any]:
        sizes = [round(facts[f"{when} {axis}"], 6) for axis in ("slice", "row", "column")]
        return {"voxel_size_mm": sizes, "region_voxels": int(facts[f"{when} voxels"])}

    levels = facts["final levels"]
    return {
        "patient": source.patient,
        "column": source.column,
        "image_sha256": _digest(source.image),
        "mask_sha256": source.mask and _digest(source.mask),
        "label": source.label,
        **grid("read"),
        "after_steps": grid("final"),
        "grey_levels": None if np.isnan(levels) else int(levels),
    }


def _digest(stored: Stored) -> str:
    """A file's own. Of several files, that of their digests, joined by plus signs."""
    digest = file_digest(stored) if isinstance(stored, Path) else stored.digest
    return hashlib.sha256(digest.encode()).hexdigest() if "+" in digest else digest


def advise_on_levels(column: str, facts: pd.DataFrame) -> str | None:
    """So few levels leave texture features little to measure."""
    levels = facts["final levels"].dropna()
    if not (levels < _FEW_LEVELS).sum() > len(levels) / 2:
        return None
    return (
        f"Most regions of {column!r} have fewer than {_FEW_LEVELS} grey levels (the median is {levels.median():g}), "
        f"which leaves little texture. A bin width of {facts['final span'].median() / 32:.2g} would give about 32."
    )
