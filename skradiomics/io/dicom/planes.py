"""Works out which slices a region was drawn on.

Contours and segmentation frames exist only where there is something to mark, so the gaps between
them do not say how thick each is. Two outlines 5 mm apart may be one lesion on slices of 5 mm, or
two lesions on slices of 1 mm.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError

OFF_PLANE = 0.2
"""How far from a slice's centre, in slices, a plane may lie and still count as that slice."""
_THICKEST_MM = 10.01
_SAME_PLANE_MM = 0.011
"""Heights that are written with two decimals can differ by this much."""
_NEIGHBORS = 1.5
"""Planes less than this many slices apart have no slice between them."""
_ADVICE = "Give the DICOM series that it was drawn on, or export it as a label map."


class Patch(NamedTuple):
    """The box around what is marked in one plane."""

    height: float
    low: Array
    high: Array

    def overlaps(self, other: "Patch") -> bool:
        """Whether the two boxes meet, seen from above."""
        return bool((self.low <= other.high).all() and (other.low <= self.high).all())


class Clues(NamedTuple):
    """What a file says about the slices that it was drawn on."""

    spacing: float | None
    thickness: float | None
    drawn_on_image: bool | None
    """Whether the series that it refers to is the image. None where that is unknown."""
    structures: Callable[[], Iterable[list[Patch]]]
    """The file's structures. It is slow, and so only called when all else has failed."""


class Slicing(NamedTuple):
    """The evenly spaced slices that a region's planes lie on."""

    places: Array
    """Each plane's slice, counted from the lowest plane."""
    spacing: float
    doubt: str = ""
    """What was taken for granted where the file leaves the thickness open."""


def find_slicing(heights: Array, image_spacing: float | None, clues: Clues) -> Slicing:
    """Put planes on evenly spaced slices.

    ``heights`` are in mm. If the planes are parallel to the image's slices, those lie at the
    multiples of ``image_spacing``; otherwise that is None.
    """
    if clues.spacing and (slicing := _on_grid(heights, clues.spacing)):
        return slicing
    gaps = np.diff(np.sort(heights))
    closest = gaps[gaps > _SAME_PLANE_MM].min(initial=math.inf)

    on_image = _on_image(heights, image_spacing, closest)
    if on_image:
        nearest_clue = min(closest, clues.thickness or math.inf)
        if clues.drawn_on_image or nearest_clue < _NEIGHBORS * on_image.spacing:
            return on_image
    if clues.thickness:
        # Slices may overlap or leave a gap, so neighbours tell their spacing better than their thickness does.
        spacing = closest if closest < _NEIGHBORS * clues.thickness else clues.thickness
        if slicing := _on_grid(heights, spacing):
            return slicing
    return _slicing_from_overlaps(heights, on_image, clues)


def _slicing_from_overlaps(heights: Array, on_image: Slicing | None, clues: Clues) -> Slicing:
    """Infer the spacing from outlines that lie over each other, which within a structure are one slice apart."""
    steps = np.array([step for patches in clues.structures() for step in _steps_between_overlaps(patches)])
    spacing = steps.min(initial=math.inf)
    own = _on_grid(heights, spacing) if spacing < _THICKEST_MM else None
    if on_image is None:
        if own is None:
            raise ScanError(f"It was drawn on another series, and the spacing of that cannot be told. {_ADVICE}")
        return own
    if spacing < _NEIGHBORS * on_image.spacing:
        return on_image
    if own is None:
        if clues.drawn_on_image is False:
            doubt = "The mask refers to another series, whose slices are taken to be as thick as the image's."
            return on_image._replace(doubt=doubt)
        return on_image
    rests_on_one_pair = np.count_nonzero(steps < _NEIGHBORS * spacing) == 1
    if clues.drawn_on_image is None and rests_on_one_pair:
        if round(spacing, 1) >= round(_THICKEST_MM):
            return on_image
        raise ScanError(
            f"It has two outlines {spacing:.3g} mm apart, on an image with slices of {on_image.spacing:.3g} mm. They "
            f"may be two lesions, or one that was drawn on another series with thicker slices. {_ADVICE}"
        )
    return own._replace(
        doubt=f"The mask skips slices of the image, so it is taken to be drawn on slices of {own.spacing:.3g} mm. "
        "If these are lesions of one slice each, export it as a label map."
    )


def _steps_between_overlaps(patches: list[Patch]) -> list[float]:
    """The distances between successive planes of a structure in which it lies over itself."""
    planes: list[list[Patch]] = []
    for patch in sorted(patches, key=lambda patch: patch.height):
        if not planes or patch.height - planes[-1][0].height > _SAME_PLANE_MM:
            planes.append([])
        planes[-1].append(patch)
    return [
        above[0].height - below[0].height
        for below, above in itertools.pairwise(planes)
        if any(lower.overlaps(upper) for lower, upper in itertools.product(below, above))
    ]


def _on_image(heights: Array, spacing: float | None, closest: float) -> Slicing | None:
    """Put the planes on the image's slices, if each lies on one of its own."""
    if spacing is None:
        return None
    places = np.rint(heights / spacing)
    shares_a_slice = 0.05 * spacing < closest < 0.5 * spacing
    if shares_a_slice or np.abs(heights / spacing - places).max() > OFF_PLANE:
        return None
    return Slicing((places - places.min()).astype(np.int64), spacing)


def _on_grid(heights: Array, spacing: float) -> Slicing | None:
    """Put the planes on slices that are about ``spacing`` apart, if they fit."""
    order = np.argsort(heights)
    places = np.empty(len(heights), dtype=np.int64)
    # Gap by gap, so that the rounding of the spacing does not add up.
    slices_per_gap = np.rint(np.diff(heights[order]) / spacing)
    places[order] = np.concatenate([[0], slices_per_gap.cumsum()])
    exact = np.ptp(heights) / places.max() if places.max() else spacing
    misfit = np.abs(heights - heights.min() - places * exact).max()
    fits = misfit <= OFF_PLANE * spacing and math.isclose(exact, spacing, rel_tol=0.05)
    return Slicing(places, float(exact)) if fits else None
