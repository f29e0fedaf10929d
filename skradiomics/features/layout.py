"""Decides which features to compute on which variants of a scan, and names them."""

import functools
from typing import NamedTuple

import numpy as np

from skradiomics.features.catalogue import CATALOGUE
from skradiomics.features.feature import Depends, Feature
from skradiomics.features.region import MeasureFeatures, Settings
from skradiomics.preprocessing.quantization import Quantize
from skradiomics.scan.extractor import Block
from skradiomics.scan.plan import Request
from skradiomics.scan.recipe import Recipe, Stage
from skradiomics.scan.runner import Plan


class Layout(NamedTuple):
    block: Block
    outputs: list[tuple[Recipe, Feature]]


@functools.lru_cache(maxsize=32)
def lay_out(recipes: tuple[Recipe, ...], keys: tuple[str, ...], settings: Settings) -> Layout:
    """Emit each feature once per distinct input that it depends on, in the order asked for."""
    features = [CATALOGUE[key] for key in keys]
    groups = {depends: tuple(f.key for f in features if f.depends is depends) for depends in Depends}
    measures = {depends: MeasureFeatures(group, settings) for depends, group in groups.items() if group}
    ranks = [groups[feature.depends].index(feature.key) for feature in features]

    requests: dict[Request, None] = {}
    outputs, names, order = [], [], []
    n_values = 0
    for recipe in recipes:
        new = {}
        for depends, measure in measures.items():
            request = Request(_input(recipe, depends), measure)
            if request not in requests:
                requests[request] = None
                new[depends] = request.recipe, request.recipe.variant, n_values
                n_values += len(measure.keys)
        for feature, rank in zip(features, ranks, strict=True):
            if feature.depends in new:
                source, variant, start = new[feature.depends]
                outputs.append((source, feature))
                names.append(f"{variant}_{feature.key}")
                order.append(start + rank)
    if len(set(names)) < len(names):
        raise ValueError(
            "Two columns of X are different variants of one scan under the same name. Fan out with a "
            "list-valued parameter, or give each variant its own extractor in a ColumnTransformer."
        )
    return Layout(Block(Plan(requests), np.array(names, dtype=object), np.array(order)), outputs)


def _input(recipe: Recipe, depends: Depends) -> Recipe:
    """The part of a recipe that matters to a feature."""
    if depends is Depends.LEVELS and not recipe.quantized:
        return recipe.then(Stage(Quantize()))
    return recipe.only(depends.value)
