"""Non-linear maps of each voxel's intensity."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from skradiomics._sklearn import StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, whole_box
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep, OneOrMore
from skradiomics.volume import Volume

_FUNCTIONS: dict[str, Callable[[Array, float], Array]] = {
    "square": lambda x, peak: x**2 / peak,
    "squareroot": lambda x, peak: np.sign(x) * np.sqrt(np.abs(x) * peak),
    "logarithm": lambda x, peak: np.sign(x) * np.log1p(np.abs(x)) * (peak / np.log1p(peak)),
    "exponential": lambda x, peak: np.exp(x * (np.log(peak) / peak)),
}


@dataclass(frozen=True)
class Transform(Operation):
    function: str
    effect = Effect.FILTER

    def needs(self, grid: Grid, want: Box) -> Box:
        return whole_box(grid.shape)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        function = _FUNCTIONS[self.function]
        return cut.with_image(volume, function(cut.crop(volume).image, volume.derive(_peak)))


def _peak(volume: Volume) -> float:
    """The largest absolute intensity, which the functions divide by; 1 for an image of zeros."""
    peak = float(max(volume.image.max(), -volume.image.min()))
    return 1.0 if peak == 0 else peak


class IntensityTransform(ImageStep):
    """PyRadiomics' square, square root, logarithm and exponential filters.

    Each is scaled so that the whole image's largest absolute intensity M stays as it is. A bright
    spot far from the region therefore changes the region's values.

    Parameters
    ----------
    function : str or list of str, default="square"
        - ``"square"``: x² / M
        - ``"squareroot"``: sign(x) √(M abs(x))
        - ``"logarithm"``: sign(x) log(1 + abs(x)) M / log(1 + M)
        - ``"exponential"``: exp(x log(M) / M)

    Examples
    --------
    >>> from skradiomics import Scan
    >>> IntensityTransform("square").fit_transform([Scan(np.array([[-2, 1, 4]]))])[0, 0].load().image.ravel().tolist()
    [1.0, 0.25, 4.0]
    """

    _parameter_constraints = {"function": [StrOptions(set(_FUNCTIONS))]}

    def __init__(self, function: OneOrMore[str] = "square") -> None:
        self.function = function

    def _operation(self, function: str) -> Transform:
        return Transform(str(function))

    def _tag(self, operation: Transform, fanned: Collection[str]) -> str:
        return operation.function
