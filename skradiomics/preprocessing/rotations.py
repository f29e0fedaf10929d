"""A separable filter under the right-angle rotations, pooled as IBSI defines it.

Turning the image is the same as permuting and reversing the kernels. Many of the 24 results differ only in sign, and
many begin with the same passes, so far fewer than 72 passes are made.
"""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skradiomics._sklearn import StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, enclosing_box, relative_box, slices
from skradiomics.preprocessing.separable import AxisMap, apply_map
from skradiomics.scan.recipe import Grid

ROTATIONS = [StrOptions({"max", "mean"}), None]
"""The constraint on a step's ``rotations``."""
Cascade = tuple[tuple[float, ...], ...]
"""Centred kernels that are convolved with one axis in turn."""
LineFilter = tuple[tuple[float, Cascade], ...]
"""A weighted sum of cascades."""


class _Term(NamedTuple):
    """One separable response."""

    filters: tuple[LineFilter, ...]
    """From columns to slices."""
    has_either_sign: bool = False
    """Whether its negative is a response too."""


@dataclass(frozen=True)
class SeparableFilter:
    cascades: tuple[Cascade, ...]
    """From columns to slices. With two, each slice is filtered on its own."""
    rotations: str | None
    padding: str

    def needs(self, grid: Grid, want: Box) -> Box:
        box = list(want)
        for position, filters in enumerate(zip(*(term.filters for term in _terms(self)), strict=True)):
            axis = 2 - position
            needed = [(self._map(line, axis, grid, want).needs,) for line in set(filters)]
            (box[axis],) = enclosing_box((want[axis],), *needed)
        return tuple(box)

    def apply(self, voxels: Array, grid: Grid, have: Box, want: Box) -> Array:
        if len(self.cascades) == 2:
            voxels = voxels[slices(relative_box(want, have))[0]]
        pool = np.maximum if self.rotations == "max" else np.add
        pooled = None
        for response in self._responses(voxels, _terms(self), 0, grid, have, want):
            pooled = response if pooled is None else pool(pooled, response, out=pooled)
        return np.zeros([len(axis) for axis in want]) if pooled is None else pooled  # A mean can cancel out.

    def _responses(
        self, voxels: Array, terms: Sequence[_Term], position: int, grid: Grid, have: Box, want: Box
    ) -> Iterator[Array]:
        """Depth first, so that terms which begin alike share those passes. The terms are sorted."""
        axis = 2 - position
        for line, group in itertools.groupby(terms, key=lambda term: term.filters[position]):
            alike = list(group)
            passed = apply_map(voxels, have[axis], self._map(line, axis, grid, want), axis)
            if position + 1 < len(self.cascades):
                yield from self._responses(passed, alike, position + 1, grid, have, want)
            else:
                yield np.abs(passed, out=passed) if alike[0].has_either_sign else passed

    def _map(self, line: LineFilter, axis: int, grid: Grid, want: Box) -> AxisMap:
        return _axis_map(line, grid.shape[axis], self.padding).rows(want[axis])


@functools.lru_cache(maxsize=256)
def _axis_map(line: LineFilter, length: int, padding: str) -> AxisMap:
    """As one matrix. Each convolution is padded anew, so near the edges that is not the one of a longer kernel."""

    def convolution(kernel: tuple[float, ...]) -> Array:
        return AxisMap.from_kernel(np.array(kernel[::-1]), sum(kernel), length, range(length), padding).matrix(length)

    products = [
        weight * functools.reduce(lambda earlier, later: later @ earlier, map(convolution, cascade))
        for weight, cascade in line
    ]
    return AxisMap.from_sparse(sum(products[1:], products[0]))


@functools.lru_cache(maxsize=64)
def _terms(separable: SeparableFilter) -> list[_Term]:
    """The responses that are to be pooled, sorted."""
    turned = list(_turned(separable.cascades)) if separable.rotations else [separable.cascades]
    signs: dict[tuple[Cascade, ...], list[int]] = defaultdict(list)
    for cascades in turned:
        sign, upright = _without_sign(cascades)
        signs[upright].append(sign)
    if separable.rotations == "max":
        return sorted(_Term(_weighted(cascades, max(own)), min(own) < max(own)) for cascades, own in signs.items())
    # Responses that cancel are left out, since their sum would be rounding noise.
    kept = Counter(cascades for cascades in turned if sum(signs[_without_sign(cascades)[1]]))
    summands = [_weighted(cascades, count / len(turned)) for cascades, count in kept.items()]
    for position in range(len(separable.cascades)):
        summands = _added_along(position, summands)
    return sorted(map(_Term, summands))


def _turned(cascades: tuple[Cascade, ...]) -> Iterator[tuple[Cascade, ...]]:
    """Under each permutation and reversal of the axes that is not a reflection."""
    n_axes = len(cascades)
    for order in itertools.permutations(range(n_axes)):
        for steps in itertools.product((1, -1), repeat=n_axes):
            if np.linalg.det(np.diag(steps)[list(order)]) > 0:
                yield tuple(
                    tuple(kernel[::step] for kernel in cascades[axis]) for axis, step in zip(order, steps, strict=True)
                )


def _without_sign(cascades: tuple[Cascade, ...]) -> tuple[int, tuple[Cascade, ...]]:
    """A sign, and kernels that begin with a positive weight. An odd kernel then equals its reverse."""
    sign, upright = 1, []
    for cascade in cascades:
        kernels = []
        for kernel in cascade:
            own = 1 if next(weight for weight in kernel if weight) > 0 else -1
            kernels.append(tuple(own * weight for weight in kernel))
            sign *= own
        upright.append(tuple(kernels))
    return sign, tuple(upright)


def _weighted(cascades: tuple[Cascade, ...], weight: float) -> tuple[LineFilter, ...]:
    """The weight goes into the last pass, so that it keeps no term from sharing the earlier ones."""
    *earlier, last = cascades
    return (*(((1.0, cascade),) for cascade in earlier), ((weight, last),))


def _added_along(position: int, summands: list[tuple[LineFilter, ...]]) -> list[tuple[LineFilter, ...]]:
    """Summands that differ along just this axis become one, with the sum of their filters there."""
    added: dict[tuple[LineFilter, ...], LineFilter] = defaultdict(tuple)
    for filters in summands:
        added[filters[:position] + filters[position + 1 :]] += filters[position]
    return [(*others[:position], tuple(sorted(line)), *others[position:]) for others, line in added.items()]
