"""The lazy scan that fills the cells of X."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from skradiomics._typing import ArrayLike
from skradiomics.boxes import Box, grown_box, whole_box
from skradiomics.io.segments import normalize_label
from skradiomics.io.source import Source
from skradiomics.scan.plan import Measure, Request, answer
from skradiomics.scan.recipe import Grid, Recipe
from skradiomics.volume import Volume

LabelLike: TypeAlias = float | str | Iterable[float | str] | None
"""The values or the named segments of a mask, as a user gives them."""


class Scan:
    """One image of one patient, with the region to study.

    A scan is immutable and lazy. It holds paths, not their voxels, and an image step only adds to
    its recipe. Extractors run the recipe when they need the result.

    Parameters
    ----------
    image : path, array, SimpleITK image or nibabel image
        A NIfTI, NRRD, MetaImage, DICOM or picture file, a folder with one series of slices, or an
        image in memory, which is copied. Arrays are ordered (slice, row, column), or (row, column) in 2D.
    mask : path, array, SimpleITK image or nibabel image, optional
        A label map, or a ``.seg.nrrd``, RTSTRUCT or SEG file; the whole image by default. A mask
        with a header is aligned to the image in patient space. An array must have the image's shape.
    label : int, str, list of those or "all", optional
        The values or named segments of the mask that make the region. Needed when the mask holds several.
    spacing : sequence of float, optional
        For an array, a picture or a file without one: the voxel size in mm along each axis. 1 mm by default.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(24).reshape(2, 3, 4)
    >>> Scan(image, image > 9, spacing=(3, 0.5, 0.5)).load()
    Volume(2 × 3 × 4 voxels of 3 × 0.5 × 0.5 mm, 14 in the region)
    """

    __slots__ = ("_recipe", "_source")
    _source: Source
    _recipe: Recipe

    def __init__(
        self, image: Any, mask: Any = None, *, label: LabelLike = None, spacing: float | ArrayLike | None = None
    ) -> None:
        self._source = Source.of(image, mask, label, spacing)
        self._recipe = Recipe()

    @property
    def source(self) -> Source:
        """What the scan is read from. Its ``image``, ``mask`` and ``label`` are as given, with absolute paths."""
        return self._source

    @property
    def recipe(self) -> Recipe:
        """The steps that it has been through. Print it to see them."""
        return self._recipe

    def load(self) -> Volume:
        """Read the scan and run its recipe on the whole image."""
        return load_around(self, margin=None)

    def __repr__(self) -> str:
        steps = f"; {self._recipe}" if self._recipe.stages else ""
        return f"Scan({self._source}{steps})"


def make_scan(source: Source, recipe: Recipe) -> Scan:
    """Pair a source with a recipe."""
    scan = Scan.__new__(Scan)
    scan._source = source
    scan._recipe = recipe
    return scan


def load_around(scan: Scan, margin: float | None) -> Volume:
    """Run a scan's recipe on the region with at least ``margin`` mm around it; with None, on the whole image."""
    return answer(scan.source, [Request(scan.recipe, _AsVolume(margin))])[0]


def with_label(cell: Any, label: LabelLike) -> Any:
    """A cell of X under this label, if it is a scan with a mask and names no label itself."""
    if not isinstance(cell, Scan) or cell.source.label or not cell.source.mask:
        return cell
    return make_scan(replace(cell.source, label=normalize_label(label)), cell.recipe)


@dataclass(frozen=True)
class _AsVolume(Measure):
    """The voxels themselves: of the region's box with a margin in mm, or without one of the whole image."""

    margin: float | None

    def needs(self, grid: Grid, region: Box) -> Box:
        if self.margin is None:
            return whole_box(grid.shape)
        return grown_box(region, [self.margin / size for size in grid.spacing], grid.shape)

    def __call__(self, volume: Volume) -> Volume:
        # Without any step, the arrays may be those of the scan, which must not change.
        mask = volume.mask.copy()
        shape_mask = mask if volume.shape_mask is volume.mask else volume.shape_mask.copy()
        return replace(volume, image=volume.image.copy(), mask=mask, shape_mask=shape_mask)
