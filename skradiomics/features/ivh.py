"""Features of the intensity-volume histogram."""

import math

import numpy as np

from skradiomics.features.feature import Depends, define
from skradiomics.preprocessing.quantization import uniform_edges
from skradiomics.volume import Volume, rounding_tolerance


class VolumeHistogram:
    """Ascending values ``x`` on a scale from ``low`` to ``high`` in steps of ``step``.

    The scale spans the re-segmentation's range where there is one, and else the region's. Unbinned
    intensities have a step of 1 if they are all integers, and else of 0.
    """

    def __init__(self, volume: Volume, bin_width: float | None, n_bins: int | None) -> None:
        x = volume.intensities
        tolerance = rounding_tolerance(*volume.extremes)
        low, high = volume.intensity_range
        if not math.isfinite(low):
            low = x[0]
        if not math.isfinite(high):
            high = x[-1]

        if n_bins:  # The scale is that of the bins' numbers.
            self.x = uniform_edges(*volume.extremes, n_bins).searchsorted(x, side="right") + 1.0
            self.low: float = 1
            self.high: float = n_bins
            self.step = 1.0
        elif bin_width:  # The scale is that of the bins' centres, in the image's units.
            last_bin = max(0, math.ceil((high - tolerance - low) / bin_width) - 1)
            bins = np.floor((x + tolerance - low) / bin_width).clip(0, last_bin)
            self.x = low + (bins + 0.5) * bin_width
            self.low = low + bin_width / 2
            self.high = low + (last_bin + 0.5) * bin_width
            self.step = bin_width
        else:
            are_integers = (x == np.rint(x)).all()
            self.x = x
            self.low = low
            self.high = high
            self.step = 1.0 if are_integers else 0.0

    def volume(self, percent: int) -> float:
        """The share of voxels at or above that percentage of the scale."""
        threshold = self.low + (self.high - self.low) * percent / 100
        n_below = self.x.searchsorted(threshold - rounding_tolerance(self.x[0], self.x[-1]))
        return 1 - n_below / len(self.x)

    def intensity(self, percent: int) -> float:
        """The lowest intensity that at most that percentage of the voxels reach."""
        n_allowed = len(self.x) * percent // 100
        highest_left_out = self.x[-1 - n_allowed]
        return min(highest_left_out + self.step, self.high)


IVH = define("ivh", "ivh", Depends.INTENSITIES, [
    ("V10", "BC2M", "share of voxels at or above 10% of the scale", lambda h: h.volume(10)),
    ("V90", "BC2M", "share of voxels at or above 90% of the scale", lambda h: h.volume(90)),
    ("I10", "GBPN", "lowest intensity that at most 10% of the voxels reach", lambda h: h.intensity(10)),
    ("I90", "GBPN", "lowest intensity that at most 90% of the voxels reach", lambda h: h.intensity(90)),
    ("V10MinusV90", "DDTU", "V10 − V90", lambda h: h.volume(10) - h.volume(90)),
    ("I10MinusI90", "CNV2", "I10 − I90", lambda h: h.intensity(10) - h.intensity(90)),
])  # fmt: skip
