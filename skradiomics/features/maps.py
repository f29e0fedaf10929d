"""Maps of features: each voxel gets the feature of the small window around it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from skradiomics._parallel import in_parallel
from skradiomics._sklearn import Interval, validate_parameter_constraints
from skradiomics._spelling import abridge, count
from skradiomics._typing import Array
from skradiomics.boxes import Box, bounding_box, grown_box, slices
from skradiomics.features.catalogue import CATALOGUE, resolve
from skradiomics.features.extractor import TextureExtractor
from skradiomics.features.windows import MAPPED_FAMILIES, Canvas, Windows
from skradiomics.preprocessing.quantization import Quantize
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation, Recipe, Stage
from skradiomics.scan.scan import Scan, load_around, make_scan
from skradiomics.volume import Volume

MAX_RADIUS = 10
_LINKS_PER_BATCH = 2**18
"""Enough windows to outlast Python's part, and few enough that their cells stay in the processor's cache."""
_CONSTRAINTS = {
    "radius": [Interval(Integral, 1, MAX_RADIUS, closed="both")],
    "n_jobs": [Integral, None],
    "masked": ["boolean"],
    "outside": [Real],
    "crop": ["boolean"],
}


def feature_maps(
    scan: Scan,
    features: str | Sequence[str] = "texture",
    radius: int = 1,
    dimension: str = "3d",
    n_jobs: int | None = None,
    *,
    masked: bool = True,
    outside: float = np.nan,
    crop: bool = True,
    **settings: Any,
) -> Mapping[str, Volume]:
    """Show where in the region a feature is high: give each voxel the feature of the window around it.

    Levels are set once, for the whole region. Each window, cut to the region, is then measured as
    :class:`TextureExtractor` measures any region, so every voxel of the region gets a finite value.

    Parameters
    ----------
    scan : Scan
        After any image steps. If it is not quantized, it gets ``Quantizer()``.
    features : str or list of str, default="texture"
        As in :class:`TextureExtractor`, of the families ``"firstorder"``, ``"glcm"``, ``"gldm"``,
        ``"glrlm"``, ``"glszm"`` and ``"ngtdm"``.
    radius : int, default=1
        A window is ``2 × radius + 1`` voxels wide, whatever the spacing. At most 10.
    dimension : {"3d", "2d"}, default="3d"
        With ``"2d"``, a window is a square within its slice.
    n_jobs : int, optional
        Threads. ``None`` is 1 and -1 is all cores.
    masked : bool, default=True
        With False, windows also take in voxels outside the region. Levels are then set over the
        region's box and ``radius`` voxels around it, as under PyRadiomics' ``maskedKernel: false``.
    outside : float, default=nan
        The value outside the region.
    crop : bool, default=True
        Whether a map covers only the region's box, or the whole image. It lies on the scan either way.
    **settings
        ``aggregation``, ``energy_shift``, ``distances`` and ``dependence_tolerance``, as in :class:`TextureExtractor`.

    Returns
    -------
    mapping from str to Volume
        By the features' names. It holds only the region's values, and builds a volume when asked for one.

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(2, random_state=0)
    >>> contrast = feature_maps(X["flair"].iloc[0], "glcm")["glcm_Contrast"]
    >>> bool(np.isfinite(contrast.image[contrast.mask]).all())
    True
    >>> contrast.save("contrast.nii.gz")  # doctest: +SKIP
    """
    if not isinstance(scan, Scan):
        raise TypeError(f"feature_maps takes one Scan, such as X['t1'].iloc[0]; got a {type(scan).__name__}.")
    options = {"radius": radius, "n_jobs": n_jobs, "masked": masked, "outside": outside, "crop": crop}
    validate_parameter_constraints(_CONSTRAINTS, options, "feature_maps")
    keys = mappable(features)
    checked = TextureExtractor(features, dimension, **settings).settings()
    if 2 * radius < max(checked.distances):
        raise ValueError(
            f"A window of radius {radius} holds no neighbours at a distance of {max(checked.distances)}. "
            f"Give a radius of {math.ceil(max(checked.distances) / 2)} or more."
        )

    recipe = _quantized(scan.recipe, before_levels=None if masked else _TakeInSurroundings(radius))
    volume = load_around(make_scan(scan.source, recipe), margin=0 if crop else None)
    region = volume.mask if masked else volume.shape_mask
    box = bounding_box(volume.mask)
    canvas = Canvas(volume.crop(box), radius, checked)
    values = _measure_windows(canvas, region[slices(box)], keys, n_jobs)

    blank = Volume(volume.image, region, volume.spacing, volume.affine, shape_mask=region)
    if crop:
        blank = blank.crop(bounding_box(region))
    return _FeatureMaps(dict(zip(keys, values, strict=True)), blank, outside)


def _measure_windows(canvas: Canvas, centers: Array, keys: tuple[str, ...], n_jobs: int | None) -> Array:
    """Compute a row for each feature, with a column for each voxel of the mask ``centers``."""
    corners = canvas.corners(centers)
    links_per_window = max(len(canvas.adjacent.positions), len(canvas.at_distances.positions))
    batch_size = max(1, _LINKS_PER_BATCH // links_per_window)
    batches = {start: corners[start : start + batch_size] for start in range(0, len(corners), batch_size)}

    def measure(batch: Array) -> list[Array]:
        windows = Windows(canvas, batch)
        return [CATALOGUE[key].compute(getattr(windows, CATALOGUE[key].subject)) for key in keys]

    values = np.empty((len(keys), len(corners)))
    for start, found in in_parallel(measure, batches, n_jobs, "Maps", unit="batch"):
        values[:, start : start + batch_size] = found
    return values


def mappable(features: str | Sequence[str]) -> tuple[str, ...]:
    """Resolve the features' names, and refuse any that has no map."""
    keys = resolve(features)
    if others := [key for key in keys if CATALOGUE[key].family not in MAPPED_FAMILIES]:
        raise ValueError(
            f"There are no maps of {abridge(others)}. "
            f"Choose 'texture', or from the families {', '.join(MAPPED_FAMILIES)}."
        )
    return keys


def _quantized(recipe: Recipe, before_levels: Operation | None) -> Recipe:
    """End a recipe in quantization if it does not, and put one more operation just before that."""
    if not recipe.quantized:
        recipe = recipe.then(Stage(Quantize()))
    *steps, quantization = recipe.stages
    if before_levels:
        steps.append(Stage(before_levels))
    return Recipe((*steps, quantization))


@dataclass(frozen=True)
class _TakeInSurroundings(Operation):
    """Makes a box around the region the new region. The old one is kept as ``shape_mask``."""

    margin: int
    effect = Effect.GEOMETRY

    def forward(self, grid: Grid, region: Box) -> tuple[Grid, Box]:
        return grid, grown_box(region, [self.margin] * 3, grid.shape)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        volume = cut.crop(volume)
        box = grown_box(bounding_box(volume.mask), [self.margin] * 3, volume.mask.shape)
        in_box = np.zeros_like(volume.mask)
        in_box[slices(box)] = True
        return replace(volume, mask=in_box, shape_mask=volume.mask)


class _FeatureMaps(Mapping[str, Volume]):
    """Keeps each feature's values in the order of the region's voxels."""

    def __init__(self, values: dict[str, Array], like: Volume, outside: float) -> None:
        self._values = values
        self._mask = like.mask
        self._spacing = like.spacing
        self._affine = like.affine
        self._outside = outside

    def __getitem__(self, name: str) -> Volume:
        image = np.full(self._mask.shape, self._outside, dtype=float)
        image[self._mask] = self._values[name]
        mask = self._mask.copy()
        return Volume(image, mask, self._spacing, self._affine, shape_mask=mask)

    def __contains__(self, name: object) -> bool:
        return name in self._values  # Mapping's own would build the volume.

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<{count(len(self), 'feature map')}: {abridge(list(self), most=3)}>"
