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
        n = np.bincount(cube_patterns(self.mask[0]).ravel(), minlength=16)
        # By what a square's corners in the region look like: one, two diagonal, two in a line, three, four.
        outer_corners, inner_corners = n[[1, 2, 4, 8]].sum() + 2 * n[[6, 9]].sum(), n[[7, 11, 13, 14]].sum()
        down, across = n[[3, 12]].sum(), n[[5, 10]].sum()
        _, height, width = self.spacing
        self.pixel = height * width
        self.surface = self.pixel * (outer_corners / 8 + (down + across) / 2 + inner_corners * 7 / 8 + n[15])
        corner = math.hypot(height, width) / 2
        self.perimeter = (outer_corners + inner_corners) * corner + down * height + across * width
        self.roundness = 2 * math.sqrt(math.pi * self.surface) / self.perimeter


SHAPE_2D = define("shape2D", "outline", Depends.SHAPE, [
    ("Elongation", None, "√(λ₂ / λ₁)", lambda o: ratio(o.axes[1], o.axes[0], 1)),
    ("MajorAxisLength", None, "4 √λ₁", lambda o: o.axes[0]),
    ("MaximumDiameter", None, "longest distance between vertices of the outline", lambda o: o.planar_diameter(0)),
    ("MeshSurface", None, "A, the area inside the outline", lambda o: o.surface),
    ("MinorAxisLength", None, "4 √λ₂", lambda o: o.axes[1]),
    ("Perimeter", None, "P, the length of the outline", lambda o: o.perimeter),
    ("PerimeterSurfaceRatio", None, "P / A", lambda o: o.perimeter / o.surface),
    ("PixelSurface", None, "number of pixels × pixel area", lambda o: o.n_voxels * o.pixel),
    ("SphericalDisproportion", None, "P / (2 √(π A))", lambda o: 1 / o.roundness),
    ("Sphericity", None, "2 √(π A) / P", lambda o: o.roundness),
])  # fmt: skip
