"""PyRadiomics' features of a region's outline in one slice."""

import math
from dataclasses import dataclass

import numpy as np

from skradiomics._typing import Array
from skradiomics.boxes import bounding_box
from skradiomics.errors import ScanError
from skradiomics.features.feature import Depends, define, ratio
from skradiomics.features.mesh import cube_patterns
from skradiomics.features.shape import Shape
from skradiomics.scan.plan import Measure
from skradiomics.volume import Volume

# The patterns of a square. From the lowest bit up: top left, bottom left, top right, bottom right.
_ONE_CORNER = [0b0001, 0b0010, 0b0100, 0b1000]
_DIAGONAL = [0b0110, 0b1001]
_LEFT_OR_RIGHT = [0b0011, 0b1100]
_TOP_OR_BOTTOM = [0b0101, 0b1010]
_THREE_CORNERS = [0b0111, 0b1011, 0b1101, 0b1110]
_ALL_CORNERS = 0b1111


@dataclass(frozen=True)
class CountSlices(Measure):
    """The number of slices that the region spans."""

    def __call__(self, volume: Volume) -> Array:
        return np.array([len(bounding_box(volume.mask)[0])], dtype=float)


class Outline(Shape):
    """The marching-squares outline, on which pixels that touch only at a corner stay apart."""

    def __init__(self, volume: Volume) -> None:
        super().__init__(volume)
        if len(self.mask) > 1:
            raise ScanError(
                f"The region spans {len(self.mask)} slices, and shape2D features describe one. "
                'Use the family "shape", or a mask of one slice.'
            )
        # Squares of four pixel centres, by which of their corners are in the region.
        squares = np.bincount(cube_patterns(self.mask[0]).ravel(), minlength=16)
        outer_corners = squares[_ONE_CORNER].sum() + 2 * squares[_DIAGONAL].sum()
        inner_corners = squares[_THREE_CORNERS].sum()
        down = squares[_LEFT_OR_RIGHT].sum()
        across = squares[_TOP_OR_BOTTOM].sum()
        full = squares[_ALL_CORNERS]

        # The outline joins the midpoints of a square's sides, so it cuts off an eighth at a corner.
        _, height, width = self.spacing
        self.pixel = height * width
        self.surface = self.pixel * (outer_corners / 8 + (down + across) / 2 + inner_corners * 7 / 8 + full)
        corner_cut = math.hypot(height, width) / 2
        self.perimeter = (outer_corners + inner_corners) * corner_cut + down * height + across * width
        self.roundness = 2 * math.sqrt(math.pi * self.surface) / self.perimeter


SHAPE_2D = define("shape2D", "outline", Depends.SHAPE, [
    ("Elongation", None, "√(λ₂ / λ₁)", lambda o: ratio(o.axes[1], o.axes[0], undefined=1)),
    ("MajorAxisLength", None, "4 √λ₁", lambda o: o.axes[0]),
    ("MaximumDiameter", None, "longest distance between vertices of the outline",
        lambda o: o.planar_diameter(axis=0)),
    ("MeshSurface", None, "A, the area inside the outline", lambda o: o.surface),
    ("MinorAxisLength", None, "4 √λ₂", lambda o: o.axes[1]),
    ("Perimeter", None, "P, the length of the outline", lambda o: o.perimeter),
    ("PerimeterSurfaceRatio", None, "P / A", lambda o: o.perimeter / o.surface),
    ("PixelSurface", None, "number of pixels × pixel area", lambda o: o.n_voxels * o.pixel),
    ("SphericalDisproportion", None, "P / (2 √(π A))", lambda o: 1 / o.roundness),
    ("Sphericity", None, "2 √(π A) / P", lambda o: o.roundness),
])  # fmt: skip
