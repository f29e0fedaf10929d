"""The public base for a filter of one's own."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from skradiomics._typing import Array
from skradiomics.boxes import Box, grown_box, relative_box, slices, whole_box
from skradiomics.errors import ScanError
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation
from skradiomics.scan.step import ImageStep
from skradiomics.volume import Volume


@dataclass(frozen=True, eq=False, repr=False)
class ApplyFilter(Operation):
    step: "ImageFilter"
    """Unfitted, with one value per parameter."""
    call: str
    """Its name and its parameters."""
    effect = Effect.FILTER

    @property
    def has_foreign_code(self) -> bool:
        return not _is_ours(self.step)

    def code_version(self) -> str:
        """It differs each time that the class is defined, and in a notebook also with all that its methods use."""
        users_classes = [cls for cls in type(self.step).__mro__ if cls not in ImageFilter.__mro__]
        contents = [
            [
                value.fget if isinstance(value, property) else value
                for name, value in vars(cls).items()
                if _is_code(name)
            ]
            for cls in users_classes
        ]
        return _digest(contents)

    def needs(self, grid: Grid, want: Box) -> Box:
        reach = self.step.reach
        return whole_box(grid.shape) if reach is None else grown_box(want, [reach] * 3, grid.shape)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        name = type(self.step).__name__
        # Other variants need the image, and a user's filter may write to it.
        given = volume.image if _is_ours(self.step) else volume.image.copy()
        filtered = np.asarray(self.step.filter(given, volume.spacing))
        if filtered.shape != volume.image.shape or np.iscomplexobj(filtered):
            raise ValueError(
                f"{name}.filter must return real numbers in the image's shape {volume.image.shape}; "
                f"got {filtered.dtype} in the shape {filtered.shape}."
            )
        image = np.ascontiguousarray(filtered[slices(relative_box(cut.want, cut.have))], dtype=np.float64)
        if not np.isfinite(image).all():
            raise ScanError(f"{name} gave NaN or infinity in or near the region. Have its filter return finite values.")
        return cut.with_image(volume, image)

    def value_of(self, parameter: str) -> Any:
        value = getattr(self.step, parameter)
        try:
            hash(value)
        except TypeError:  # Such as an array. It becomes part of a recipe, and recipes are keys.
            return repr(value)
        return value

    def __repr__(self) -> str:
        return self.call

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ApplyFilter) and (type(self.step), self.call) == (type(other.step), other.call)

    def __hash__(self) -> int:
        return hash(self.call)


def _is_code(attribute: str) -> bool:
    """Whether an attribute of a class may be its author's, and not what Python and scikit-learn put there."""
    return not attribute.startswith(("__", "_abc_", "_sklearn_"))


def _digest(value: object) -> str:
    """Functions that were defined in a notebook count with their code and with the globals that they use."""
    try:
        return str(joblib.hash(joblib.wrap_non_picklable_objects(value)))
    except Exception:  # Pickling fails in many ways. What cannot be compared is never taken for the same.
        return uuid.uuid4().hex


def _is_ours(step: "ImageFilter") -> bool:
    return type(step).__module__.startswith("skradiomics.preprocessing.")


class ImageFilter(ImageStep, ABC):
    """The base for a filter of your own: give it a constructor, as any estimator has, and :meth:`filter`.

    It then works as the library's filters do: in pipelines, banks and grid searches, with threads and the cache.
    A parameter that is a list fans out. A tuple is one value.

    Attributes
    ----------
    reach : int or None
        How many voxels away the filter looks. If a subclass sets it, as an attribute or a property, ``filter`` gets
        only the region with that margin, which is much faster. By default it gets the whole image.

    Examples
    --------
    >>> from scipy import ndimage
    >>> from skradiomics import Scan
    >>> class Median(ImageFilter):
    ...     def __init__(self, size=3):
    ...         self.size = size
    ...
    ...     def filter(self, image, spacing):
    ...         return ndimage.median_filter(image, self.size)
    >>> Median([3, 5]).fit([Scan(np.ones((4, 4, 4)))]).get_feature_names_out().tolist()
    ['x0_median-size-3', 'x0_median-size-5']
    """

    reach: int | None = None
    _parameter_constraints: dict[str, list[Any]] = {}
    _definition: str

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._definition = uuid.uuid4().hex  # So that the cache never mistakes one definition for another.

    @abstractmethod
    def filter(self, image: Array, spacing: tuple[float, ...]) -> Array:
        """Return the filtered image. It must depend only on the arguments and the parameters.

        Parameters
        ----------
        image : ndarray of float64, ordered (slice, row, column)
        spacing : tuple of three floats
            The voxel size in mm along those axes.
        """

    def _fans_out(self, name: str, value: object) -> bool:
        return super()._fans_out(name, value) if _is_ours(self) else isinstance(value, list)

    def _operation(self, **parameters: Any) -> ApplyFilter:
        step = clone(type(self)(**parameters))
        if not (step.reach is None or (isinstance(step.reach, int | np.integer) and step.reach >= 0)):
            raise ValueError(
                f"{type(self).__name__}.reach must be one number of voxels from 0, or None; got {step.reach!r}."
            )
        arguments = ", ".join(f"{name}={value!r}" for name, value in parameters.items())
        call = f"{type(self).__name__}({arguments})"
        # The text of a large array or of a function does not say all of it.
        return ApplyFilter(step, call if _is_ours(self) else f"{call} [{_digest(parameters)}]")

    def _tag(self, operation: ApplyFilter, fanned: Collection[str]) -> str:
        words = [type(self).__name__.lower()]
        for name, value in operation.step.get_params(deep=False).items():
            if name in fanned or isinstance(value, int | float | str):
                words += [name, *map(str, np.ravel(value))]
        return "-".join(words).replace("_", "-")
