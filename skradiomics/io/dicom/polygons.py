"""Fills the contours of one plane. Corners are (row, column), and pixel centres are whole numbers."""

from typing import NamedTuple

import numpy as np

from skradiomics._typing import Array

_ON_PATH = 1e-6
_TOUCHING = 0.25
"""So far, in pixels, may rounding leave a hole's corner beyond the contour that it touches."""


class _Filled(NamedTuple):
    """A polygon on the box of pixels around it."""

    corners: Array
    window: tuple[slice, slice]
    inside: Array
    """The centres strictly within the path."""
    path: Array
    """The centres that the path passes through."""
    signed_area: float
    """Its sign is the direction of the path."""


def fill_plane(contours: list[Array], plane: Array, exclusive: bool) -> None:
    """Mark the pixel centres that contours enclose or pass through (DICOM PS3.3, C.8.8.6.3).

    Contours that overlap are joined, and one that lies wholly inside another is a hole. With
    ``exclusive``, a centre belongs to the region if an odd number of contours enclose it.
    """
    polygons = [_fill(corners) for corners in contours]
    if exclusive:
        _mark_odd(polygons, plane)
    else:
        _mark_nested(polygons, plane)


def _mark_odd(polygons: list[_Filled], plane: Array) -> None:
    odd = np.zeros_like(plane)
    for polygon in polygons:
        odd[polygon.window] ^= polygon.inside
        plane[polygon.window] |= polygon.path
    plane |= odd


def _mark_nested(polygons: list[_Filled], plane: Array) -> None:
    # From large to small, so that whatever surrounds a polygon comes before it.
    polygons = sorted(polygons, key=lambda polygon: -abs(polygon.signed_area))
    lows = np.array([polygon.corners.min(axis=0) for polygon in polygons])
    highs = np.array([polygon.corners.max(axis=0) for polygon in polygons])
    depths: list[int] = []
    regions: dict[int, Array] = {}
    for index, polygon in enumerate(polygons):
        boxed_in = ((lows[:index] - _TOUCHING <= lows[index]) & (highs[index] <= highs[:index] + _TOUCHING)).all(axis=1)
        around = [outer for outer in np.flatnonzero(boxed_in).tolist() if _surrounds(polygons[outer], polygon)]
        depth = max((depths[outer] + 1 for outer in around), default=0)
        depths.append(depth)
        is_hole = depth % 2 == 1
        if not is_hole:
            regions[index] = polygon.inside | polygon.path
            continue
        for outer in around:
            if outer in regions:
                regions[outer][_common(polygons[outer], polygon)] &= ~polygon.inside[_common(polygon, polygons[outer])]
    for index, region in regions.items():
        plane[polygons[index].window] |= region


def _surrounds(outer: _Filled, inner: _Filled) -> bool:
    from skimage.measure import points_in_poly

    # As complex numbers, the corners can be compared whole.
    shares_all_corners = np.isin(inner.corners @ (1, 1j), outer.corners @ (1, 1j)).all()
    if shares_all_corners or np.isclose(abs(inner.signed_area), abs(outer.signed_area), rtol=1e-6):
        # A contour that is listed twice, even with fewer points, is no hole. But a tracer that follows
        # pixel centres passes round a ring of one pixel's width twice, once in each direction.
        is_traced = np.array_equal(inner.corners, inner.corners.round()) and _has_no_corner(inner)
        is_reversed = inner.signed_area * outer.signed_area < 0
        if not (is_traced and is_reversed):
            return False
    uncovered = inner.inside.copy()
    uncovered[_common(inner, outer)] &= ~(outer.inside | outer.path)[_common(outer, inner)]
    stray_centers = np.argwhere(uncovered) + np.array([axis.start for axis in inner.window])
    stray_corners = inner.corners[~points_in_poly(inner.corners, outer.corners)]
    strays = np.concatenate([stray_centers, stray_corners])
    if not len(strays):
        return True
    # A hole may touch its contour. But a repeat of the contour, rounded otherwise, touches it all the way round.
    edges = np.roll(outer.corners, -1, axis=0) - outer.corners
    mean_wall = (abs(outer.signed_area) - abs(inner.signed_area)) / np.linalg.norm(edges, axis=1).sum()
    return bool(mean_wall > _TOUCHING) and all(_distance(point, outer.corners, edges) <= _TOUCHING for point in strays)


def _distance(point: Array, corners: Array, edges: Array) -> float:
    """From a point to the nearest of the edges, each of which starts at its corner."""
    offsets = point - corners
    squared_lengths = np.maximum((edges**2).sum(axis=1), _ON_PATH)
    along = ((offsets * edges).sum(axis=1) / squared_lengths).clip(0, 1)
    return float(np.linalg.norm(offsets - along[:, np.newaxis] * edges, axis=1).min())


def _has_no_corner(polygon: _Filled) -> bool:
    """Whether the corners of its box are clear. A traced hole never fills them, while a drawn rectangle does."""
    return not polygon.path[np.ix_([0, -1], [0, -1])].any()


def _common(polygon: _Filled, other: _Filled) -> tuple[slice, ...]:
    """The part of a polygon's window that another's covers too, counted from the corner of its own."""
    return tuple(
        slice(max(own.start, others.start) - own.start, min(own.stop, others.stop) - own.start)
        for own, others in zip(polygon.window, other.window, strict=True)
    )


def _fill(corners: Array) -> _Filled:
    """Fill a polygon by the even-odd rule: walk along each row of pixel centres, and switch at every edge."""
    top, left = np.floor(corners.min(axis=0)).astype(int)
    bottom, right = np.ceil(corners.max(axis=0)).astype(int) + 1
    row, column = (corners - (top, left)).T
    next_row, next_column = np.roll(row, -1), np.roll(column, -1)

    # An edge crosses the rows from its lower end up to, but without, its upper end.
    first = np.ceil(np.minimum(row, next_row)).astype(int)
    stop = np.ceil(np.maximum(row, next_row)).astype(int)
    # From here on there is one entry for each crossing of an edge and a row.
    edge = np.repeat(np.arange(len(row)), stop - first)
    number_along_edge = np.arange(len(edge)) - np.searchsorted(edge, edge)
    at_row = first[edge] + number_along_edge
    at_column = column[edge] + (at_row - row[edge]) * (next_column - column)[edge] / (next_row - row)[edge]
    switches = np.zeros((bottom - top, right - left), dtype=bool)
    np.logical_xor.at(switches, (at_row, np.ceil(at_column - _ON_PATH).astype(int)), True)

    # The path meets a centre at a crossing, at a corner, or along an edge that lies in a row.
    path = np.zeros_like(switches)
    hits_center = np.abs(at_column - at_column.round()) < _ON_PATH
    path[at_row[hits_center], at_column[hits_center].round().astype(int)] = True
    is_center = (row % 1 == 0) & (column % 1 == 0)
    path[row[is_center].astype(int), column[is_center].astype(int)] = True
    for along in np.flatnonzero((row == next_row) & (row % 1 == 0)):
        start, end = sorted((column[along], next_column[along]))
        path[int(row[along]), int(np.ceil(start)) : int(end) + 1] = True

    inside = np.logical_xor.accumulate(switches, axis=1) & ~path
    signed_area = float(row @ next_column - column @ next_row) / 2  # The shoelace formula.
    return _Filled(corners, (slice(top, bottom), slice(left, right)), inside, path, signed_area)
