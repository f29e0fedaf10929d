"""Three planes through a region, and the intensities to show them with."""

from typing import NamedTuple

import numpy as np

from skradiomics._typing import Array, ArrayLike
from skradiomics.volume import Volume, anatomical_order

WINDOWS = {"soft": (-160.0, 240.0), "lung": (-1350.0, 150.0), "bone": (-450.0, 1050.0)}
"""Black and white, in Hounsfield units."""
OUTLINE = "#00c8ff"
_MOST_VOXELS = 100_000
"""Of a scan, from which its window is chosen."""


class Plane(NamedTuple):
    name: str
    axis: int
    sides: str
    """The patient's sides at the picture's left, right, bottom and top."""

    def cut(self, voxels: Array, through: Array) -> Array:
        """The picture through one voxel, of an array in anatomical order. Its first row is the bottom."""
        plane = np.moveaxis(voxels, self.axis, 0)[through[self.axis]]
        return plane.T[:, ::-1]


PLANES = [Plane("Axial", 2, "RLPA"), Plane("Coronal", 1, "RLIS"), Plane("Sagittal", 0, "APIS")]


def middle_of(mask: Array, spacing: Array) -> Array:
    """The region's voxel that is nearest to its centre, which a ring does not hold."""
    voxels = np.argwhere(mask)
    distances = np.linalg.norm((voxels - voxels.mean(axis=0)) * spacing, axis=1)
    return voxels[distances.argmin()]


def upright(voxels: Array, volume: Volume) -> Array:
    """An array on the volume's grid, in anatomical order."""
    ordered, _ = anatomical_order(voxels, volume.affine)
    return ordered


def choose_window(volume: Volume, window: str | ArrayLike | None = None) -> tuple[float, float]:
    """The intensities that are black and white."""
    if window is not None:
        ends = WINDOWS.get(window) if isinstance(window, str) else tuple(np.ravel(window))
        if ends is None or len(ends) != 2 or not ends[0] < ends[1]:
            raise ValueError(f"window must be (low, high), or one of {list(WINDOWS)}; got {window!r}.")
        return float(ends[0]), float(ends[1])
    if volume.levels is not None:
        return 0, float(volume.levels.max())
    around = volume.image.ravel()[:: 1 + volume.image.size // _MOST_VOXELS]
    low, quartile, median, high = np.percentile(volume.values, [0.5, 25, 50, 99.5])
    if _is_in_hounsfield_units(volume, around):
        if quartile < -300:
            return WINDOWS["lung"]
        if median > 250:
            return WINDOWS["bone"]
        return WINDOWS["soft"]
    # Wide enough for the region and for most of its surroundings.
    lowest, highest = np.percentile(around, [5, 95])
    black = 0.0 if volume.acquisition.units == "SUV" else float(min(low, lowest))
    return black, float(max(high, highest))


def _is_in_hounsfield_units(volume: Volume, around: Array) -> bool:
    """Whether a scan is a CT, by its header or else by its intensities."""
    if volume.acquisition.modality:
        return volume.acquisition.units == "HU"

    def share(low: float, high: float) -> float:
        return float(np.mean((around > low) & (around < high)))

    # CT has air near −1000 and tissue near 0, with little between them, and nothing below but padding.
    air = share(-1100, -700)
    between = share(-600, -300)
    tissue = share(-200, 200)
    below_air = share(-1900, -1150)
    return air > 0.01 and between < min(air, tissue) and below_air < 0.001
