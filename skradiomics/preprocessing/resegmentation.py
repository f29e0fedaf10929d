"""Re-segmentation: leaving voxels out of the region by their intensity."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from skradiomics._sklearn import Interval
from skradiomics.errors import ScanError
from skradiomics.scan.recipe import Cut, Effect, Operation
from skradiomics.scan.step import ImageStep
from skradiomics.volume import UNBOUNDED, Volume, rounding_tolerance


@dataclass(frozen=True)
class Resegment(Operation):
    intensity_range: tuple[float, float]
    n_sigma: float
    effect = Effect.INTENSITIES

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        values = volume.values
        tolerance = rounding_tolerance(*volume.extremes)
        low, high = self.intensity_range
        if math.isfinite(self.n_sigma):
            is_cut = low > volume.extremes[0] or high < volume.extremes[1]
            kept = values[(values >= low - tolerance) & (values <= high + tolerance)] if is_cut else values
            mean, reach = (kept.mean(), self.n_sigma * kept.std()) if len(kept) else (0, math.inf)
            low, high = max(low, mean - reach), min(high, mean + reach)
        mask = volume.mask & (volume.image >= low - tolerance) & (volume.image <= high + tolerance)
        if not mask.any():
            raise ScanError(
                f"Re-segmentation to the range {low:g} to {high:g} leaves none of the region's {len(values):,} "
                f"voxels, which lie from {values.min():g} to {values.max():g}. Widen the Resegmenter's range."
            )
        lows, highs = zip(volume.intensity_range, self.intensity_range, strict=True)
        return replace(volume, mask=mask, intensity_range=(max(lows), min(highs)))


class Resegmenter(ImageStep):
    """Leave voxels out of the region by their intensity, as IBSI does.

    Shape features keep the region as it was drawn. Put this after resampling and before filters.

    Parameters
    ----------
    intensity_range : (low, high) or list of such pairs, optional
        Keep the voxels in this range, ends included. ``None`` leaves an end open.
    n_sigma : float or list of float, optional
        Then keep those within so many standard deviations of their mean.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> scan = Scan(np.array([[-1000, 20, 40, 900]]))
    >>> Resegmenter((-500, 400)).fit_transform([scan])[0, 0].load().intensities.tolist()
    [20.0, 40.0]
    """

    _parameter_constraints = {
        "intensity_range": ["array-like", None],
        "n_sigma": [Interval(Real, 0, None, closed="neither"), None],
    }

    def __init__(self, intensity_range: Any = None, n_sigma: Any = None) -> None:
        self.intensity_range = intensity_range
        self.n_sigma = n_sigma

    def _fans_out(self, name: str, value: Any) -> bool:
        is_list = super()._fans_out(name, value)
        return is_list and (name != "intensity_range" or any(np.ndim(item) for item in value))

    def _operation(self, intensity_range: Any, n_sigma: float | None) -> Resegment:
        ends = UNBOUNDED if intensity_range is None else tuple(intensity_range)
        if len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends):
            low, high = (float(open_end if end is None else end) for end, open_end in zip(ends, UNBOUNDED, strict=True))
            if low < high:
                return Resegment((low, high), float(n_sigma or math.inf))
        raise ValueError(f"intensity_range must be (low, high), such as (-500, 400); got {intensity_range!r}.")

    def _tag(self, operation: Resegment, fanned: Collection[str]) -> str:
        low, high = operation.intensity_range
        words = [f"{low:.6g}to{high:.6g}"] if operation.intensity_range != UNBOUNDED else []
        words += [f"{operation.n_sigma:.4g}sigma"] if math.isfinite(operation.n_sigma) else []
        return "reseg-" + ("-".join(words) or "none")
