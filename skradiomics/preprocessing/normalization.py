"""Normalisation of intensities that have no physical unit."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Array
from skradiomics.boxes import Box, whole_box
from skradiomics.errors import ScanError
from skradiomics.scan.learned import Learned
from skradiomics.scan.plan import Measure
from skradiomics.scan.recipe import Cut, Effect, Grid, Operation, Stage
from skradiomics.scan.step import ImageStep, OneOrMore
from skradiomics.scan.table import Column
from skradiomics.volume import Volume

_PERCENTILES = (1, 10, 20, 30, 40, 50, 60, 70, 80, 90, 99)


@dataclass(frozen=True)
class _Landmarks(Measure):
    """The percentiles of the reference voxels."""

    over: str

    def needs(self, grid: Grid, region: Box) -> Box:
        return region if self.over == "region" else whole_box(grid.shape)

    def __call__(self, volume: Volume) -> Array:
        values = _reference(volume, self.over)
        landmarks = np.percentile(values, _PERCENTILES)
        if landmarks[0] == landmarks[-1] and values.min() < values.max():
            raise ScanError(
                f"Nearly all voxels of the {self.over} are {landmarks[0]:g}, so it has no landmarks. "
                'Choose other reference voxels: IntensityNormalizer(over="nonzero"), for example.'
            )
        return landmarks


@dataclass(frozen=True)
class Normalize(Operation):
    method: str
    over: str
    scale: float
    clip: float
    standard: tuple[float, ...] | Learned = ()
    """Where Nyúl's landmarks are mapped to."""
    effect = Effect.INTENSITIES

    def needs(self, grid: Grid, want: Box) -> Box:
        return _Landmarks(self.over).needs(grid, want)

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        image = cut.crop(volume).image
        if self.method == "nyul":
            standard = self.standard.values() if isinstance(self.standard, Learned) else self.standard
            landmarks = _Landmarks(self.over)(volume)
            normalized = _map_landmarks(image, landmarks, standard)
        else:
            normalized = self._z_scores(image, _reference(volume, self.over))
        normalized *= self.scale
        return cut.with_image(volume, normalized)

    def _z_scores(self, image: Array, reference: Array) -> Array:
        # The first test spares most images two passes.
        is_flat = reference[0] == reference[-1] and reference.min() == reference.max()
        if is_flat:
            scores = image - reference[0]  # Their computed mean could be off by rounding.
        else:
            mean = reference.mean()
            scores = image - mean
            scores /= reference.std(ddof=1, mean=np.array([mean]))
        if np.isfinite(self.clip):
            scores.clip(-self.clip, self.clip, out=scores)
        return scores


def _reference(volume: Volume, over: str) -> Array:
    """The intensities that set the scale."""
    if over == "region":
        return volume.intensities
    if over == "nonzero" and volume.image.any():
        return volume.image[volume.image != 0]
    return volume.image.ravel()


def _standard_landmarks(landmarks: Array) -> Array:
    """The mean of the scans' landmarks, each scaled to run from 0 to 1. A flat scan does not count."""
    spans = np.ptp(landmarks, axis=1, keepdims=True)
    scaled = (landmarks - landmarks[:, :1]) / np.where(spans == 0, 1, spans)
    return scaled.sum(axis=0) / max(1, np.count_nonzero(spans))


def _map_landmarks(image: Array, landmarks: Array, standard: tuple[float, ...]) -> Array:
    """Map the landmarks onto the standard ones, piecewise linearly, with the outer pieces extended."""
    knots, tied = np.unique(landmarks, return_inverse=True)
    targets = np.bincount(tied, weights=standard) / np.bincount(tied)  # Landmarks that coincide share their mean.
    if len(knots) == 1:
        return image - knots + targets
    piece = np.searchsorted(knots[1:-1], image)
    slopes = np.diff(targets) / np.diff(knots)
    return targets[piece] + (image - knots[piece]) * slopes[piece]


class IntensityNormalizer(ImageStep):
    """Bring the intensities of different MRI scans onto one scale.

    Any parameter may be a list, which gives one output column per value.

    Parameters
    ----------
    method : {"zscore", "nyul"}, default="zscore"
        ``"zscore"`` subtracts the reference voxels' mean and divides by their sample standard
        deviation, unless that is 0. ``"nyul"`` maps their 1st, 10th, 20th, ..., 90th and 99th
        percentiles, piecewise linearly, onto standard landmarks from 0 to 1. Those are learned
        for each column, as the mean over the scans that ``fit`` was given. The extractor that
        follows reads them, under its own ``n_jobs``, ``cache`` and ``on_error``.
    over : {"image", "nonzero", "region"}, default="image"
        The reference voxels. ``"nonzero"`` suits skull-stripped brains. ``"region"`` erases how
        bright the region is.
    scale : float, default=1
        Multiplies the result, as PyRadiomics' ``normalizeScale`` does.
    clip : float, optional
        For ``"zscore"``: limit the scores to ±``clip`` before scaling.

    Examples
    --------
    >>> from skradiomics import Scan
    >>> scan = Scan(np.array([[10, 20, 30]]))
    >>> IntensityNormalizer(scale=100).fit_transform([scan])[0, 0].load().image.ravel().tolist()
    [-100.0, 0.0, 100.0]
    """

    _parameter_constraints = {
        "method": [StrOptions({"zscore", "nyul"})],
        "over": [StrOptions({"image", "nonzero", "region"})],
        "scale": [Interval(Real, 0, None, closed="neither")],
        "clip": [Interval(Real, 0, None, closed="neither"), None],
    }

    def __init__(
        self,
        method: OneOrMore[str] = "zscore",
        over: OneOrMore[str] = "image",
        scale: OneOrMore[float] = 1,
        clip: OneOrMore[float | None] = None,
    ) -> None:
        self.method = method
        self.over = over
        self.scale = scale
        self.clip = clip

    def _operation(self, method: str, over: str, scale: float, clip: float | None) -> Normalize:
        if clip is not None and method != "zscore":
            raise ValueError(f"clip is in standard deviations and would be ignored by method={method!r}.")
        return Normalize(str(method), str(over), float(scale), clip=np.inf if clip is None else float(clip))

    def _learn(self, stage: Stage, column: Column) -> Stage:
        operation = stage.operation
        if not isinstance(operation, Normalize) or operation.method != "nyul":
            return stage
        standard = Learned(column, _Landmarks(operation.over), _standard_landmarks)
        return replace(stage, operation=replace(operation, standard=standard))

    def _tag(self, operation: Normalize, fanned: Collection[str]) -> str:
        words = {"over": operation.over, "scale": f"x{operation.scale:.4g}", "clip": f"clip{operation.clip:.4g}"}
        return "-".join([operation.method, *(word for name, word in words.items() if name in fanned)])
