"""The steps that take a column of scans to each of its views."""

import math
from numbers import Real
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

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
    spacing: float = 2
    normalization: tuple[Any, ...] = ()
    levels: tuple[Any, ...] = (Quantizer(n_levels=32),)
    has_whole_numbers: bool = False


MODALITIES = {
    "CT": Modality(levels=(Quantizer("width", bin_width=25),), has_whole_numbers=True),
    # Some reconstructions leave voxels below 0.
    "PET": Modality(spacing=4, levels=(Resegmenter((0, None)), Quantizer("width", bin_width=0.25, lower=0))),
    "MR": Modality(normalization=(IntensityNormalizer(over="nonzero"),)),
    "map": Modality(),
    None: Modality(),
}


def spell_modality(column: Any, name: Any) -> str | None:
    """The key of :data:`MODALITIES` that a user's word stands for."""
    spellings = {str(known).casefold(): known for known in MODALITIES} | {"mri": "MR", "pt": "PET", "unknown": None}
    if not isinstance(name, str | None) or str(name).casefold() not in spellings:
        raise ValueError(f"The modality of {column!r} must be one of CT, PET, MR, map and unknown; got {name!r}.")
    return spellings[str(name).casefold()]


def check_length(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number of mm; got {value!r}.")


def scan_views(modality: Modality, spacing: float, ring: float | None, n_jobs: int | None) -> dict[str, Pipeline]:
    resampler = IsotropicResampler(spacing, round_intensities=modality.has_whole_numbers)
    prepared = [*modality.normalization, resampler]
    filters = FilterBank([WaveletSubbands(), LaplacianOfGaussian([float(spacing), 2.0 * spacing])], original=False)
    views = {
        "shape": ([resampler], PYRADIOMICS_FAMILIES["shape"]),
        "firstorder": ([*prepared, *modality.levels], PYRADIOMICS_FAMILIES["firstorder"]),
        "texture": ([*prepared, *modality.levels], _TEXTURES),
        "filtered": ([*prepared, filters, Quantizer(n_levels=32)], _TEXTURES),
    }
    if ring is not None:
        check_length("ring", ring)
        views["ring"] = [*prepared, RegionMargin(ring, ring=True), *modality.levels], ["texture"]
    return {
        name: clone(make_pipeline(*steps, TextureExtractor(list(features), n_jobs=n_jobs)))
        for name, (steps, features) in views.items()
    }
