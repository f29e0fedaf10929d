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
from skradiomics.boxes import Box
from skradiomics.preprocessing.separable import AxisMap, apply_map, wanted_slices
from skradiomics.scan.recipe import Grid

ROTATIONS = [StrOptions({"max", "mean"}), None]
"""The constraint on a step's ``rotations``."""
Cascade = tuple[tuple[float, ...], ...]
"""Centred kernels that are convolved with one axis in turn."""


class _Summand(NamedTuple):
    weight: float
    cascade: Cascade


LineFilter = tuple[_Summand, ...]
"""A weighted sum of cascades."""


class _Term(NamedTuple):
    """One separable response."""

    filters: tuple[LineFilter, ...]
    """From columns to slices."""
    has_either_sign: bool = False
    """Whether its negative is a response too."""


@dataclass(frozen=True)
class SeparableFilter:
    """Convolves each axis with its own kernels, and pools the responses if there are ``rotations``."""

    cascades: tuple[Cascade, ...]
    """From columns to slices. With two, each slice is filtered on its own."""
    rotations: str | None
    padding: str

    def needs(self, grid: Grid, want: Box) -> Box:
        box = list(want)
        terms = _terms(self)
        for position in range(len(self.cascades)):
            axis = 2 - position
            lines = {term.filters[position] for term in terms}
            ranges = [want[axis], *(self._map(line, axis, grid, want).needs for line in lines)]
            box[axis] = range(min(rows.start for rows in ranges), max(rows.stop for rows in ranges))
        return tuple(box)

    def apply(self, voxels: Array, grid: Grid, have: Box, want: Box) -> Array:
        if len(self.cascades) == 2:
            voxels = wanted_slices(voxels, have, want)
        pool = np.maximum if self.rotations == "max" else np.add
        pooled = None
        for response in self._responses(voxels, _terms(self), grid, have, want):
            pooled = response if pooled is None else pool(pooled, response, out=pooled)
        if pooled is None:  # All terms of a mean have cancelled out.
            return np.zeros([len(axis) for axis in want])
        return pooled

    def _responses(
        self, voxels: Array, terms: Sequence[_Term], grid: Grid, have: Box, want: Box, position: int = 0
    ) -> Iterator[Array]:
        """Yield the sorted terms' responses depth first, so that terms which begin alike share those passes."""
        axis = 2 - position
        for line, group in itertools.groupby(terms, key=lambda term: term.filters[position]):
            alike = list(group)
            passed = apply_map(voxels, have[axis], self._map(line, axis, grid, want), axis)
            if position + 1 < len(self.cascades):
                yield from self._responses(passed, alike, grid, have, want, position + 1)
            elif alike[0].has_either_sign:
                yield np.abs(passed, out=passed)  # The greater of the response and its negative.
            else:
                yield passed

    def _map(self, line: LineFilter, axis: int, grid: Grid, want: Box) -> AxisMap:
        return _axis_map(line, grid.shape[axis], self.padding).rows(want[axis])


@functools.lru_cache(maxsize=256)
def _axis_map(line: LineFilter, length: int, padding: str) -> AxisMap:
    """Combine a line's convolutions in one matrix.

    Each is padded anew, so near the edges that is not the matrix of one longer kernel.
    """

    def convolution(kernel: tuple[float, ...]) -> Array:
        weights = np.array(kernel[::-1])  # A map correlates, and a convolution reverses its kernel.
        return AxisMap.from_kernel(weights, sum(kernel), length, range(length), padding).matrix(length)

    summands = []
    for weight, (first, *later) in line:
        product = convolution(first)
        for kernel in later:
            product = convolution(kernel) @ product
        summands.append(weight * product)
    return AxisMap.from_sparse(sum(summands[1:], start=summands[0]))


@functools.lru_cache(maxsize=64)
def _terms(separable: SeparableFilter) -> list[_Term]:
    """The responses that are to be pooled, sorted."""
    turned = list(_turned(separable.cascades)) if separable.rotations else [separable.cascades]
    # For each response, the signs with which the rotations give it.
    signs: dict[tuple[Cascade, ...], list[int]] = defaultdict(list)
    for cascades in turned:
        sign, upright = _without_sign(cascades)
        signs[upright].append(sign)
    if separable.rotations == "max":
        return sorted(
            _Term(_weighted(cascades, max(own)), has_either_sign=min(own) < max(own)) for cascades, own in signs.items()
        )

    kept: Counter[tuple[Cascade, ...]] = Counter()
    for cascades in turned:
        _, upright = _without_sign(cascades)
        if sum(signs[upright]) != 0:  # Responses that cancel are left out, since their sum would be rounding noise.
            kept[cascades] += 1
    responses = [_weighted(cascades, count / len(turned)) for cascades, count in kept.items()]
    for position in range(len(separable.cascades)):
        responses = _added_along(position, responses)
    return sorted(_Term(filters) for filters in responses)


def _turned(cascades: tuple[Cascade, ...]) -> Iterator[tuple[Cascade, ...]]:
    """Yield the cascades under each permutation and reversal of the axes that is not a reflection."""
    n_axes = len(cascades)
    for order in itertools.permutations(range(n_axes)):
        for steps in itertools.product((1, -1), repeat=n_axes):
            matrix = np.diag(steps)[list(order)]
            if np.linalg.det(matrix) > 0:
                yield tuple(
                    tuple(kernel[::step] for kernel in cascades[axis]) for axis, step in zip(order, steps, strict=True)
                )


def _without_sign(cascades: tuple[Cascade, ...]) -> tuple[int, tuple[Cascade, ...]]:
    """Split off a sign, so that each kernel begins with a positive weight. An odd one then equals its reverse."""
    sign = 1
    upright = []
    for cascade in cascades:
        kernels = []
        for kernel in cascade:
            leading = next(weight for weight in kernel if weight != 0)
            own = 1 if leading > 0 else -1
            kernels.append(tuple(own * weight for weight in kernel))
            sign *= own
        upright.append(tuple(kernels))
    return sign, tuple(upright)


def _weighted(cascades: tuple[Cascade, ...], weight: float) -> tuple[LineFilter, ...]:
    """Make each cascade a line's filter. The weight goes into the last, so that terms can share the earlier passes."""
    weights = [1.0] * (len(cascades) - 1) + [weight]
    return tuple((_Summand(own, cascade),) for own, cascade in zip(weights, cascades, strict=True))


def _added_along(position: int, responses: list[tuple[LineFilter, ...]]) -> list[tuple[LineFilter, ...]]:
    """Merge the responses that differ along just this axis, by adding their filters there."""
    added: dict[tuple[LineFilter, ...], LineFilter] = defaultdict(tuple)
    for filters in responses:
        others = filters[:position] + filters[position + 1 :]
        added[others] += filters[position]
    return [(*others[:position], tuple(sorted(line)), *others[position:]) for others, line in added.items()]
