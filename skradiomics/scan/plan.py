"""Runs many recipes on one scan as a tree, computing only the voxels that matter."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from skradiomics._parallel import spread
from skradiomics._typing import Array
from skradiomics.acquisition import Uptake
from skradiomics.boxes import (
    Box,
    Lattice,
    box_size,
    enclosing_box,
    has_gaps,
    occupied,
    relative_box,
    run_by_run,
    with_empty_planes,
    without_gaps,
)
from skradiomics.errors import ScanError
from skradiomics.io.source import Source
from skradiomics.scan.blockwise import NeedsWholeBox, apply_blockwise
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation, Recipe, Stage
from skradiomics.scan.suv import conversion_of
from skradiomics.volume import Volume, format_size

MAX_RESAMPLED_VOXELS = 5 * 10**8


class Measure(ABC):
    """What an extractor computes at the end of a recipe.

    Subclasses are frozen dataclasses whose ``repr`` holds all that decides their result.
    """

    @property
    def ignores_gaps(self) -> bool:
        """Whether it gives the same if lesions that lie apart are moved closer, as long as they do not touch."""
        return False

    def needs(self, grid: Grid, region: Box) -> Box:
        """The box that the measure looks at, given one around the region."""
        return region

    @abstractmethod
    def __call__(self, volume: Volume) -> Any:
        """Measure a volume that covers at least that box."""


class BatchMeasure(Measure):
    """A measure whose last part is faster on many scans at once, as a network is."""

    @abstractmethod
    def finish(self, parts: Sequence[Array]) -> list[Array]:
        """Each scan's result, from what the call gave for it. It must not depend on the others."""


class Request(NamedTuple):
    recipe: Recipe
    measure: Measure


@dataclass
class _Node:
    """A point that several recipes pass through."""

    measures: dict[int, Measure] = field(default_factory=dict)
    """Of the requests that end here, by their positions."""
    children: dict[Operation, "_Node"] = field(default_factory=dict)


class _Route(NamedTuple):
    """A node laid over one scan, with the box that it and each thing after it needs."""

    box: Lattice
    measures: list[tuple[int, Measure, Lattice]]
    """Each with its request's position and its box."""
    children: list[tuple[Operation, Cut, "_Route"]]
    """Each with the operation that leads to it."""


def answer(source: Source, requests: Sequence[Request]) -> list[Any]:
    """Answer each request, reading the scan once and doing what recipes share once."""
    with source.named_in_errors():
        try:
            results = _walk(*_start(source, requests, with_gaps=True))
        except NeedsWholeBox:
            results = _walk(*_start(source, requests, with_gaps=False))
    return [results[index] for index in range(len(requests))]


def _start(source: Source, requests: Sequence[Request], with_gaps: bool) -> tuple[_Route, Volume]:
    """Read the scan, and return the route with as much of the scan as it needs. The rest is not kept."""
    loaded = source.load()
    requests = _with_conversions(source, requests, loaded.image.acquisition.uptake)
    grid = Grid(loaded.image.voxels.shape, loaded.image.spacing)
    region = occupied(loaded.region, loaded.box) if with_gaps else loaded.box
    route = _route(_tree(requests), grid, region, filtered=False)
    return route, loaded.cut(route.box)


def _with_conversions(source: Source, requests: Sequence[Request], uptake: Uptake | None) -> Sequence[Request]:
    """Start each recipe of a DICOM PET with the conversion that says what its units are to be."""
    if uptake is None:
        return requests
    conversions = [conversion_of(source, recipe) for recipe, _ in requests]
    if uptake.notes and any(conversion.to == "bw" for conversion in conversions):
        warnings.warn(source.explain(" ".join(uptake.notes)), stacklevel=4)
    converted = []
    for conversion, (recipe, measure) in zip(conversions, requests, strict=True):
        later = [stage for stage in recipe.stages if stage.operation != conversion]
        converted.append(Request(Recipe((Stage(conversion), *later)), measure))
    return converted


def _tree(requests: Sequence[Request]) -> _Node:
    """Merge the recipes as far as they begin alike."""
    root = _Node()
    for index, (recipe, measure) in enumerate(requests):
        node = root
        for stage in recipe.stages:
            node = node.children.setdefault(stage.operation, _Node())
        node.measures[index] = measure
    return root


def _route(node: _Node, grid: Grid, region: Lattice, filtered: bool) -> _Route:
    """Carry the region's box down the tree, and the boxes that are needed back up."""
    measures = [(index, measure, _needed(measure, grid, region)) for index, measure in node.measures.items()]
    children = []
    for general, child in node.children.items():
        operation = general.suited_to(without_gaps(region))
        new_grid, new_region = _forward(operation, grid, region)
        _check_size(new_region, new_grid, grid)
        route = _route(child, new_grid, new_region, filtered=filtered or operation.effect is Effect.FILTER)
        _check_size(route.box, new_grid, grid)
        needed = run_by_run(partial(operation.needs, grid), route.box)
        have = enclosing_box(needed, region)  # An operation always gets the whole region.
        if operation.looks_around and not has_gaps(route.box):
            have = without_gaps(have)
        children.append((operation, Cut(grid, have, route.box, filtered), route))
    boxes = [box for _, _, box in measures] + [cut.have for _, cut, _ in children]
    return _Route(enclosing_box(*boxes), measures, children)


def _needed(measure: Measure, grid: Grid, region: Lattice) -> Lattice:
    if has_gaps(region) and measure.ignores_gaps:
        return with_empty_planes(region)
    return measure.needs(grid, without_gaps(region))


def _forward(operation: Operation, grid: Grid, region: Lattice) -> tuple[Grid, Lattice]:
    new_grid, new_region = operation.forward(grid, without_gaps(region))
    if has_gaps(region):
        new_region = run_by_run(lambda box: operation.forward(grid, box)[1], region)
    return new_grid, new_region


def _check_size(box: Lattice, grid: Grid, previous: Grid) -> None:
    if grid != previous and box_size(box) > MAX_RESAMPLED_VOXELS:
        raise ScanError(
            f"Resampling from {format_size(previous.spacing)} mm to {format_size(grid.spacing)} mm would "
            f"give {box_size(box):.2g} voxels, above the limit of 5 × 10⁸. Choose a coarser spacing, "
            "and check that the header's is in mm."
        )


def _walk(route: _Route, volume: Volume) -> dict[int, Any]:
    """Run the route and return its results by request. Depth first, so that only one branch per thread is in memory."""

    def part(box: Lattice) -> Volume:
        return volume if box == route.box else volume.derive(Volume.crop, relative_box(box, route.box))

    def follow(branch: tuple[Operation, Cut, _Route]) -> dict[int, Any]:
        operation, cut, child = branch
        if operation.looks_around and has_gaps(cut.want):
            return _walk(child, apply_blockwise(operation, part(cut.have), cut))
        return _walk(child, operation.apply(part(cut.have), cut))

    results = {}
    for index, measure, box in route.measures:
        measured = part(box)
        if has_gaps(box):
            measured = measured.derive(Volume.closed_from, box)
        results[index] = measure(measured)
    for found in spread(follow, route.children):
        results.update(found)
    return results
