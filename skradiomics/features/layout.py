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


class Output(NamedTuple):
    """A column of the extractor's table."""

    recipe: Recipe
    """Only the steps that the feature depends on."""
    feature: Feature


class Layout(NamedTuple):
    """What to run on the variants of one scan, and what each resulting column is."""

    block: Block
    outputs: list[Output]


class _Placed(NamedTuple):
    """A request, and where its values start among those of the whole plan."""

    recipe: Recipe
    variant: str
    start: int


@functools.lru_cache(maxsize=32)
def lay_out(recipes: tuple[Recipe, ...], keys: tuple[str, ...], settings: Settings) -> Layout:
    """Emit each feature once per distinct input that it depends on, in the order asked for."""
    features = [CATALOGUE[key] for key in keys]
    measures = {}
    for depends in Depends:
        group = tuple(feature.key for feature in features if feature.depends is depends)
        if group:
            measures[depends] = MeasureFeatures(group, settings)
    ranks = [measures[feature.depends].keys.index(feature.key) for feature in features]

    requests: dict[Request, None] = {}  # A set that keeps its order.
    outputs, names, order = [], [], []
    n_values = 0
    for recipe in recipes:
        # A variant adds only the requests that no earlier one has made. Filters, for one, all share their shape.
        new = {}
        for depends, measure in measures.items():
            request = Request(_input(recipe, depends), measure)
            if request not in requests:
                requests[request] = None
                new[depends] = _Placed(request.recipe, request.recipe.variant, start=n_values)
                n_values += len(measure.keys)
        for feature, rank in zip(features, ranks, strict=True):
            if feature.depends in new:
                placed = new[feature.depends]
                outputs.append(Output(placed.recipe, feature))
                names.append(f"{placed.variant}_{feature.key}")
                order.append(placed.start + rank)
    if len(set(names)) < len(names):
        raise ValueError(
            "Two columns of X are different variants of one scan under the same name. Fan out with a "
            "list-valued parameter, or give each variant its own extractor in a ColumnTransformer."
        )
    block = Block(Plan(requests), np.array(names, dtype=object), np.array(order))
    return Layout(block, outputs)


def _input(recipe: Recipe, depends: Depends) -> Recipe:
    """The part of a recipe that matters to a feature."""
    if depends is Depends.LEVELS and not recipe.quantized:
        return recipe.then(Stage(Quantize()))
    return recipe.only(depends.value)
