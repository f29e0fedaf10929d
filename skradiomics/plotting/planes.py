"""Three planes through a region, and the intensities to show them with."""

from typing import Any, NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.volume import Volume, anatomical_order

WINDOWS = {"soft": (-160.0, 240.0), "lung": (-1350.0, 150.0), "bone": (-450.0, 1050.0)}
OUTLINE = "#00c8ff"


class Plane(NamedTuple):
    name: str
    axis: int
    sides: str
    """The patient's sides at the picture's left, right, bottom and top."""

    def cut(self, voxels: Array, through: Array) -> Array:
        """Of voxels in anatomical order. Its first row is the picture's bottom."""
        return voxels[(slice(None),) * self.axis + (through[self.axis],)].T[:, ::-1]


PLANES = [Plane("Axial", 2, "RLPA"), Plane("Coronal", 1, "RLIS"), Plane("Sagittal", 0, "APIS")]


def middle_of(mask: Array, spacing: Array) -> Array:
    """The region's voxel that is nearest to its centre, which a ring does not hold."""
    voxels = np.argwhere(mask)
    return voxels[np.linalg.norm((voxels - voxels.mean(axis=0)) * spacing, axis=1).argmin()]


def upright(voxels: Array, volume: Volume) -> Array:
    return anatomical_order(voxels, volume.affine)[0]


def choose_window(volume: Volume, window: Any = None) -> tuple[float, float]:
    """The intensities that are black and white."""
    if window is not None:
        ends = WINDOWS.get(window) if isinstance(window, str) else tuple(np.ravel(window))
        if ends is None or len(ends) != 2 or not ends[0] < ends[1]:
            raise ValueError(f"window must be (low, high), or one of {list(WINDOWS)}; got {window!r}.")
        return float(ends[0]), float(ends[1])
    if volume.levels is not None:
        return 0, float(volume.levels.max())
    around = volume.image.ravel()[:: 1 + volume.image.size // 100_000]
    low, quartile, median, high = np.percentile(volume.values, [0.5, 25, 50, 99.5])
    if _is_in_hounsfield_units(volume, around):
        return WINDOWS["lung" if quartile < -300 else "bone" if median > 250 else "soft"]
    # Wide enough for the region and for most of its surroundings.
    lowest, highest = np.percentile(around, [5, 95])
    return 0.0 if volume.acquisition.units == "SUV" else float(min(low, lowest)), float(max(high, highest))


def _is_in_hounsfield_units(volume: Volume, around: Array) -> bool:
    """Without a header, CT is known by its air near −1000, with nothing below but padding, and tissue near 0."""
    if volume.acquisition.modality:
        return volume.acquisition.units == "HU"
    air, tissue = np.mean((around > -1100) & (around < -700)), np.mean((around > -200) & (around < 200))
    between = np.mean((around > -600) & (around < -300))
    return bool(
        air > 0.01 and tissue > between and air > between and np.mean((around > -1900) & (around < -1150)) < 0.001
    )
