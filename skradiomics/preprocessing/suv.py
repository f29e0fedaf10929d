"""The image step that sets a PET's units."""

from collections.abc import Collection
from numbers import Real
from typing import Any

from skradiomics._sklearn import Interval, StrOptions
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.step import ImageStep
from skradiomics.scan.suv import ToSUV


class SUVConverter(ImageStep):
    """Convert a DICOM PET to body-weight SUV, slice by slice, or keep its stored units.

    It must be the first step. A DICOM PET whose steps have none gets ``SUVConverter()``.
    Other scans pass through, among them a PET in any other format, whose units are unknown.

    Parameters
    ----------
    to : {"bw", "stored"}, default="bw"
    weight : float, optional
        In kg, for scans whose header has none. For a weight per patient, give the cohort table a
        column ``<scan>_weight``.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skradiomics import TextureExtractor
    >>> in_becquerel = make_pipeline(SUVConverter(to="stored"), TextureExtractor("firstorder"))
    """

    _parameter_constraints = {
        "to": [StrOptions({"bw", "stored"})],
        "weight": [Interval(Real, 0, 1000, closed="neither"), None],
    }

    def __init__(self, to: str = "bw", weight: float | None = None) -> None:
        self.to = to
        self.weight = weight

    def _fans_out(self, name: str, value: Any) -> bool:
        return False

    def _check_order(self, recipe: Recipe) -> None:
        if recipe.stages:
            raise ValueError("SUVConverter works on the slices of the file, so make it the first step.")

    def _operation(self, to: str, weight: float | None) -> ToSUV:
        return ToSUV(to, None if weight is None else float(weight))

    def _tag(self, operation: ToSUV, fanned: Collection[str]) -> str:
        return "suv" if operation.to == "bw" else "stored"
