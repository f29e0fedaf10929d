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
        self.low, self.high = low if math.isfinite(low) else x[0], high if math.isfinite(high) else x[-1]
        if n_bins:
            self.x = uniform_edges(*volume.extremes, n_bins).searchsorted(x, "right") + 1.0
            self.low, self.high, self.step = 1, n_bins, 1.0
        elif bin_width:
            last = max(0, math.ceil((self.high - tolerance - self.low) / bin_width) - 1)
            self.x = self.low + (np.floor((x + tolerance - self.low) / bin_width).clip(0, last) + 0.5) * bin_width
            self.low, self.high, self.step = self.low + bin_width / 2, self.low + (last + 0.5) * bin_width, bin_width
        else:
            self.x, self.step = x, float((x == np.rint(x)).all())

    def volume(self, percent: int) -> float:
        threshold = self.low + (self.high - self.low) * percent / 100
        return 1 - self.x.searchsorted(threshold - rounding_tolerance(self.x[0], self.x[-1])) / len(self.x)

    def intensity(self, percent: int) -> float:
        highest_left_out = self.x[-1 - len(self.x) * percent // 100]
        return min(highest_left_out + self.step, self.high)


IVH = define("ivh", "ivh", Depends.INTENSITIES, [
    ("V10", "BC2M", "share of voxels at or above 10% of the scale", lambda h: h.volume(10)),
    ("V90", "BC2M", "share of voxels at or above 90% of the scale", lambda h: h.volume(90)),
    ("I10", "GBPN", "lowest intensity that at most 10% of the voxels reach", lambda h: h.intensity(10)),
    ("I90", "GBPN", "lowest intensity that at most 90% of the voxels reach", lambda h: h.intensity(90)),
    ("V10MinusV90", "DDTU", "V10 − V90", lambda h: h.volume(10) - h.volume(90)),
    ("I10MinusI90", "CNV2", "I10 − I90", lambda h: h.intensity(10) - h.intensity(90)),
])  # fmt: skip
