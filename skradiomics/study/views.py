"""The steps that take a column of scans to each of its views."""

from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics.deep.featurizer import CNN3DFeaturizer
from skradiomics.deep.resnet_featurizer import ResNet18Featurizer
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


def read_modality(column: Any, name: Any) -> Modality:
    spellings = {str(known).casefold(): known for known in MODALITIES} | {"mri": "MR", "pt": "PET"}
    if not isinstance(name, str | None) or str(name).casefold() not in spellings:
        raise ValueError(
            f"The modality of {column!r} must be one of {list(MODALITIES)}, or a pipeline that ends in an extractor; "
            f"got {name!r}."
        )
    return MODALITIES[spellings[str(name).casefold()]]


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
        views["ring"] = [*prepared, RegionMargin(ring, ring=True), *modality.levels], ["texture"]
    return {
        name: clone(make_pipeline(*steps, TextureExtractor(list(features), n_jobs=n_jobs)))
        for name, (steps, features) in views.items()
    }


def network_steps(deep: bool | str, n_jobs: int | None, random_state: Any) -> list[Any]:
    if deep not in (True, False, "resnet18"):
        raise ValueError(f'deep must be True, False or "resnet18"; got {deep!r}.')
    if deep == "resnet18":
        return [ResNet18Featurizer(n_jobs=n_jobs)]
    return [IsotropicResampler(1), CNN3DFeaturizer(random_state=random_state, n_jobs=n_jobs)] if deep else []
