"""Re-segmentation: leaving voxels out of the region by their intensity."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from skradiomics._sklearn import Interval
from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.scan.recipe import Cut, Effect, Operation
from skradiomics.scan.step import ImageStep, OneOrMore
from skradiomics.volume import UNBOUNDED, Volume, rounding_tolerance

Ends = Sequence[float | None] | Array
"""The low and the high end of a range, where None leaves one open."""


@dataclass(frozen=True)
class Resegment(Operation):
    intensity_range: tuple[float, float]
    n_sigma: float
    effect = Effect.INTENSITIES

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        values = volume.values
        minimum, maximum = volume.extremes
        tolerance = rounding_tolerance(minimum, maximum)
        low, high = self.intensity_range
        if math.isfinite(self.n_sigma):
            # The mean and the deviation are of what the range leaves.
            is_cut = low > minimum or high < maximum
            kept = values[(values >= low - tolerance) & (values <= high + tolerance)] if is_cut else values
            if len(kept):
                mean = kept.mean()
                reach = self.n_sigma * kept.std()
                low, high = max(low, mean - reach), min(high, mean + reach)
        mask = volume.mask & (volume.image >= low - tolerance) & (volume.image <= high + tolerance)
        if not mask.any():
            raise ScanError(
                f"Re-segmentation to the range {low:g} to {high:g} leaves none of the region's {len(values):,} "
                f"voxels, which lie from {values.min():g} to {values.max():g}. Widen the Resegmenter's range."
            )
        return replace(volume, mask=mask, intensity_range=_intersection(volume.intensity_range, self.intensity_range))


def _intersection(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    return max(first[0], second[0]), min(first[1], second[1])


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

    def __init__(self, intensity_range: OneOrMore[Ends | None] = None, n_sigma: OneOrMore[float | None] = None) -> None:
        self.intensity_range = intensity_range
        self.n_sigma = n_sigma

    def _fans_out(self, name: str, value: Any) -> bool:
        is_list = super()._fans_out(name, value)
        if is_list and name == "intensity_range":  # A pair is one value.
            return any(np.ndim(item) > 0 for item in value)
        return is_list

    def _operation(self, intensity_range: Ends | None, n_sigma: float | None) -> Resegment:
        ends = UNBOUNDED if intensity_range is None else tuple(intensity_range)
        if len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends):
            low = -math.inf if ends[0] is None else float(ends[0])
            high = math.inf if ends[1] is None else float(ends[1])
            if low < high:
                return Resegment((low, high), n_sigma=math.inf if n_sigma is None else float(n_sigma))
        raise ValueError(f"intensity_range must be (low, high), such as (-500, 400); got {intensity_range!r}.")

    def _tag(self, operation: Resegment, fanned: Collection[str]) -> str:
        low, high = operation.intensity_range
        words = []
        if operation.intensity_range != UNBOUNDED:
            words.append(f"{low:.6g}to{high:.6g}")
        if math.isfinite(operation.n_sigma):
            words.append(f"{operation.n_sigma:.4g}sigma")
        return "reseg-" + "-".join(words) if words else "reseg-none"
