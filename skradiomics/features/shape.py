"""Features of the region's shape as drawn."""

import math

import numpy as np
from scipy.spatial import ConvexHull
from scipy.special import elliprg

from skradiomics._lazy import lazy
from skradiomics._typing import Array
from skradiomics.boxes import bounding_box, slices
from skradiomics.features import mesh
from skradiomics.features.feature import Depends, define, ratio
from skradiomics.features.moments import position_moments
from skradiomics.volume import Volume


class Shape:
    """A region cut to its box. Lengths are in mm."""

    def __init__(self, volume: Volume) -> None:
        box = bounding_box(volume.shape_mask)
        self.mask = np.ascontiguousarray(volume.shape_mask[slices(box)])
        self._corner = [axis.start for axis in box]
        self.spacing = np.array(volume.spacing)
        self.n_voxels = np.count_nonzero(self.mask)
        self.box_sides = self.spacing * self.mask.shape

    @lazy
    def _mesh(self) -> mesh.Surface:
        return mesh.measure_surface(self.mask, self.spacing)

    @property
    def volume(self) -> float:
        return self._mesh.volume

    @property
    def area(self) -> float:
        return self._mesh.area

    @property
    def sphericity(self) -> float:
        return (36 * math.pi * self.volume**2) ** (1 / 3) / self.area

    @lazy
    def _moments(self) -> tuple[Array, Array]:
        return position_moments(self.mask.view(np.uint8))

    @property
    def center(self) -> Array:
        """The mean position of the voxels, as an index of the volume."""
        mean, _ = self._moments
        return self._corner + mean

    @lazy
    def axes(self) -> Array:
        """4 √λ for the eigenvalues of the sample covariance of the voxels' positions, longest first."""
        _, products = self._moments
        covariance = products * np.outer(self.spacing, self.spacing) / max(self.n_voxels - 1, 1)
        variances = np.linalg.eigvalsh(covariance, UPLO="U")[::-1]
        exceeds_rounding = variances > 1e-12 * variances[0]  # A flat region's least one may even come out negative.
        return 4 * np.sqrt(np.where(exceeds_rounding, variances, 0))

    @property
    def ellipsoid_area(self) -> float:
        """The limit of IBSI's series, which comes near the ellipsoid's true area only when it is nearly round."""
        a, b, c = self.axes / 2
        return 4 * math.pi * b * elliprg(a * a, b * b, c * c)  # Carlson's symmetric elliptic integral R_G.

    @lazy
    def outer_vertices(self) -> Array:
        return mesh.hull_candidates(self.mask) * self.spacing

    @lazy
    def hull(self) -> ConvexHull:
        """The mesh's convex hull."""
        # Q5 leaves out a last pass that only measures its rounding.
        return ConvexHull(self.outer_vertices, qhull_options="Q5")

    def diameter(self) -> float:
        return mesh.diameter(self.outer_vertices)

    def planar_diameter(self, axis: int) -> float:
        return mesh.planar_diameter(self.mask, self.spacing, axis)


SHAPE = define("shape", "shape", Depends.SHAPE, [
    ("AreaDensityAABB", "R59B", "A / area of the axis-aligned bounding box",
        lambda s: s.area / (2 * s.box_sides @ np.roll(s.box_sides, 1))),
    ("AreaDensityAEE", "RDD2", "A / IBSI's series for the area of the ellipsoid with the three axis lengths",
        lambda s: ratio(s.area, s.ellipsoid_area)),
    ("AreaDensityConvexHull", "7T7F", "A / area of the convex hull", lambda s: s.area / s.hull.area),
    ("Asphericity", "25C7", "1 / sphericity − 1", lambda s: 1 / s.sphericity - 1),
    ("Compactness1", "SKGS", "V / √(π A³)", lambda s: s.volume / math.sqrt(math.pi * s.area**3)),
    ("Compactness2", "BQWJ", "36 π V² / A³", lambda s: s.sphericity**3),
    ("Elongation", "Q3CK", "√(λ₂ / λ₁)", lambda s: ratio(s.axes[1], s.axes[0], undefined=1)),
    ("Flatness", "N17B", "√(λ₃ / λ₁)", lambda s: ratio(s.axes[2], s.axes[0], undefined=1)),
    ("LeastAxisLength", "7J51", "4 √λ₃", lambda s: s.axes[2]),
    ("MajorAxisLength", "TDIC", "4 √λ₁", lambda s: s.axes[0]),
    ("Maximum2DDiameterColumn", None, "longest distance between mesh vertices of one row index",
        lambda s: s.planar_diameter(axis=1)),
    ("Maximum2DDiameterRow", None, "longest distance between mesh vertices of one column index",
        lambda s: s.planar_diameter(axis=2)),
    ("Maximum2DDiameterSlice", None, "longest distance between mesh vertices of one slice",
        lambda s: s.planar_diameter(axis=0)),
    ("Maximum3DDiameter", "L0JK", "longest distance between mesh vertices", Shape.diameter),
    ("MeshVolume", "RNU0", "V, the volume inside the mesh", lambda s: s.volume),
    ("MinorAxisLength", "P9VJ", "4 √λ₂", lambda s: s.axes[1]),
    ("SphericalDisproportion", "KRCK", "1 / sphericity", lambda s: 1 / s.sphericity),
    ("Sphericity", "QCFX", "∛(36 π V²) / A", lambda s: s.sphericity),
    ("SurfaceArea", "C0JK", "A, the area of the mesh", lambda s: s.area),
    ("SurfaceVolumeRatio", "2PR5", "A / V", lambda s: s.area / s.volume),
    ("VolumeDensityAABB", "PBX1", "V / volume of the axis-aligned bounding box",
        lambda s: s.volume / s.box_sides.prod()),
    ("VolumeDensityAEE", "6BDE", "V / volume of the ellipsoid with the three axis lengths",
        lambda s: ratio(s.volume, math.pi / 6 * s.axes.prod())),
    ("VolumeDensityConvexHull", "R3ER", "V / volume of the convex hull", lambda s: s.volume / s.hull.volume),
    ("VoxelVolume", "YEKZ", "number of voxels × voxel volume", lambda s: s.n_voxels * s.spacing.prod()),
])  # fmt: skip
