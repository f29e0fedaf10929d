"""The steps that take a column of scans to each of its views."""

import math
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics._typing import Estimator
from skradiomics.features.catalogue import PYRADIOMICS_FAMILIES
from skradiomics.features.extractor import TextureExtractor
from skradiomics.preprocessing.bank import FilterBank
from skradiomics.preprocessing.laplacian import LaplacianOfGaussian
from skradiomics.preprocessing.margin import RegionMargin
from skradiomics.preprocessing.normalization import IntensityNormalizer
from skradiomics.preprocessing.quantization import Quantizer
from skradiomics.preprocessing.resampling import IsotropicResampler
from skradiomics.preprocessing.resegmentation import Resegmenter
from skradiomics.preprocessing.subbands import WaveletSubbands

_TEXTURES = [key for family in ("glcm", "gldm", "glrlm", "glszm", "ngtdm") for key in PYRADIOMICS_FAMILIES[family]]


class Modality(NamedTuple):
    """How the scans of one modality are prepared."""

    spacing: float = 2
    """The default voxel size, in mm."""
    normalization: tuple[Estimator, ...] = ()
    """The steps before resampling."""
    levels: tuple[Estimator, ...] = (Quantizer(n_levels=32),)
    """The steps that give an unfiltered region its levels."""
    has_whole_numbers: bool = False
    """Whether intensities are rounded after resampling."""


MODALITIES = {
    "CT": Modality(levels=(Quantizer("width", bin_width=25),), has_whole_numbers=True),
    # Some reconstructions leave voxels below 0.
    "PET": Modality(spacing=4, levels=(Resegmenter((0, None)), Quantizer("width", bin_width=0.25, lower=0))),
    "MR": Modality(normalization=(IntensityNormalizer(over="nonzero"),)),
    "map": Modality(),
    None: Modality(),
}


def spell_modality(column: Hashable, name: object) -> str | None:
    """Find the key of :data:`MODALITIES` that a user's word stands for."""
    spellings = {str(known).casefold(): known for known in MODALITIES} | {"mri": "MR", "pt": "PET", "unknown": None}
    if not isinstance(name, str | None) or str(name).casefold() not in spellings:
        raise ValueError(f"The modality of {column!r} must be one of CT, PET, MR, map and unknown; got {name!r}.")
    return spellings[str(name).casefold()]


def check_length(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number of mm; got {value!r}.")


def scan_views(modality: Modality, spacing: float, ring: float | None, n_jobs: int | None) -> dict[str, Pipeline]:
    """Build a pipeline for each view, by its name. ``ring`` is the width in mm of a further view around the region."""

    def view(steps: list[Estimator], features: Iterable[str]) -> Pipeline:
        # Cloned, since the steps are shared among the views and with MODALITIES.
        return clone(make_pipeline(*steps, TextureExtractor(list(features), n_jobs=n_jobs)))

    resampler = IsotropicResampler(spacing, round_intensities=modality.has_whole_numbers)
    prepared = [*modality.normalization, resampler]
    filters = FilterBank([WaveletSubbands(), LaplacianOfGaussian([float(spacing), 2.0 * spacing])], original=False)
    views = {
        "shape": view([resampler], PYRADIOMICS_FAMILIES["shape"]),
        "firstorder": view([*prepared, *modality.levels], PYRADIOMICS_FAMILIES["firstorder"]),
        "texture": view([*prepared, *modality.levels], _TEXTURES),
        "filtered": view([*prepared, filters, Quantizer(n_levels=32)], _TEXTURES),
    }
    if ring is not None:
        check_length("ring", ring)
        views["ring"] = view([*prepared, RegionMargin(ring, ring=True), *modality.levels], ["texture"])
    return views
