"""A pipeline's image steps and features in words, under IBSI's reporting items."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from skradiomics._spelling import in_words
from skradiomics._typing import Estimator
from skradiomics.features.catalogue import CATALOGUE, resolve
from skradiomics.features.counting import directions_at
from skradiomics.features.extractor import TextureExtractor
from skradiomics.model_selection.walk import walk
from skradiomics.preprocessing.bandpass import WaveletBandPass
from skradiomics.preprocessing.gradient import GradientMagnitude
from skradiomics.preprocessing.laplacian import LaplacianOfGaussian
from skradiomics.preprocessing.margin import RegionMargin
from skradiomics.preprocessing.normalization import IntensityNormalizer
from skradiomics.preprocessing.quantization import Quantizer
from skradiomics.preprocessing.resampling import IsotropicResampler
from skradiomics.preprocessing.resegmentation import Resegmenter
from skradiomics.preprocessing.reslicing import Reslicer
from skradiomics.preprocessing.subbands import WaveletSubbands
from skradiomics.preprocessing.transforms import IntensityTransform

ITEMS = [
    "Normalisation",
    "Interpolation",
    "Ring",
    "Re-segmentation",
    "Filters",
    "Discretisation",
    "Features",
    "Texture",
]
_FAMILIES = {
    "shape": "shape",
    "shape2D": "two-dimensional shape",
    "peak": "local intensity",
    "firstorder": "first-order",
    "histogram": "histogram",
    "ivh": "intensity-volume histogram",
    "glcm": "co-occurrence",
    "glrlm": "run-length",
    "glszm": "size-zone",
    "gldzm": "distance-zone",
    "gldm": "dependence",
    "ngtdm": "grey-tone difference",
}
_TEXTURE_FAMILIES = ("glcm", "glrlm", "glszm", "gldzm", "gldm", "ngtdm")
_AXES = ("slice", "row", "column")
_INTERPOLATIONS = {"linear": "linear", "cubic": "cubic B-spline", "nearest": "nearest-neighbour"}
_REFERENCES = {"image": "the whole image", "nonzero": "the image’s non-zero voxels", "region": "the region"}
_QUANTIZERS = {"uniform": "bins of equal width", "equal": "bins of equal probability", "lloyd": "Lloyd-Max bins"}


class _Phrase(NamedTuple):
    item: str
    """One of :data:`ITEMS`."""
    text: str


def describe_steps(pipelines: Sequence[Pipeline]) -> dict[str, str]:
    """Say all that the pipelines do under each of :data:`ITEMS` that they have."""
    texts: dict[str, list[str]] = {item: [] for item in ITEMS}
    keys: set[str] = set()
    for pipeline in pipelines:
        phrases = [phrase for step in walk(pipeline) if (phrase := _describe(step))]
        is_filtered_view = len(pipelines) > 1 and any(phrase.item == "Filters" for phrase in phrases)
        for item, text in phrases:
            if is_filtered_view and item == "Discretisation" and text not in texts[item]:
                text += " for filtered images"
            texts[item].append(text)
        keys.update(resolve(pipeline[-1].features))
    sizes = Counter(CATALOGUE[key].family for key in keys)
    texts["Features"] = [in_words(f"{sizes[family]} {name}" for family, name in _FAMILIES.items() if sizes[family])]
    if sizes.keys().isdisjoint(_TEXTURE_FAMILIES):
        del texts["Texture"]
    return {item: ", and ".join(dict.fromkeys(found)) for item, found in texts.items() if found}


def _numbers(values: object) -> str:
    """Word a parameter that is one number or name, or a list of them."""
    listed = np.array(values, dtype=object).ravel()
    return in_words(value if isinstance(value, str) else f"{value:.3g}" for value in listed)


def _describe(step: Estimator) -> _Phrase | None:
    match step:
        case IntensityNormalizer():
            return _Phrase("Normalisation", _normalization(step))
        case IsotropicResampler():
            return _Phrase("Interpolation", _interpolation(step))
        case RegionMargin():
            return _Phrase("Ring", f"the voxels within {step.margin:g} mm around the region, as a second region")
        case Resegmenter():
            return _Phrase("Re-segmentation", _resegmentation(step))
        case WaveletSubbands():
            return _Phrase("Filters", _wavelets(step))
        case Reslicer():
            return _Phrase("Interpolation", f"with the planes across the {_AXES[step.axis]}s as slices")
        case WaveletBandPass():
            return _Phrase("Filters", f"a wavelet band-pass ({step.wavelet}) at ratios of {_numbers(step.ratio)}")
        case LaplacianOfGaussian():
            sigmas = _numbers(step.sigma)
            return _Phrase("Filters", f"the Laplacian of Gaussian at σ = {sigmas} mm with nearest-value padding")
        case GradientMagnitude():
            return _Phrase("Filters", "the gradient magnitude")
        case IntensityTransform():
            return _Phrase("Filters", f"the {_numbers(step.function)} of the intensities")
        case Quantizer():
            return _Phrase("Discretisation", _discretization(step))
        case TextureExtractor():
            return _Phrase("Texture", _texture(step))
    return None


def _normalization(step: IntensityNormalizer) -> str:
    text = f"z-scores over {_REFERENCES[str(step.over)]}"
    if step.clip:
        text += f", limited to ±{step.clip:g}"
    if step.scale != 1:
        text += f", times {step.scale:g}"
    return text


def _wavelets(step: WaveletSubbands) -> str:
    bands = f"{'four' if step.slicewise else 'eight'} bands" if step.band == "all" else "detail bands"
    within = ", slice by slice," if step.slicewise else ""
    level = _numbers(np.add(step.level, step.start_level))
    return (
        f"the {bands}{within} at level {level} of an undecimated {step.wavelet} wavelet transform with periodic padding"
    )


def _interpolation(step: IsotropicResampler) -> str:
    if isinstance(step.spacing, Mapping):
        size = in_words(f"{length:g} mm between {axis}s" for axis, length in step.spacing.items())
    else:
        cells = "pixels" if step.slicewise else "cubic voxels"
        size = f"{cells} of {_numbers(step.spacing)} mm"
    anchors = "centres" if step.grid == "center" else "corners"
    text = f"{_INTERPOLATIONS[str(step.interpolation)]}, to {size}, with the grids aligned at their {anchors}"
    if step.round_intensities:
        text += " and intensities rounded to whole numbers"
    text += f", and {_INTERPOLATIONS[str(step.mask_interpolation)]} for the mask"
    if step.mask_interpolation == "linear":
        text += " at a threshold of 0.5"
    return text


def _resegmentation(step: Resegmenter) -> str:
    low, high = step.intensity_range or (None, None)
    limits = []
    if low is not None:
        limits.append(f"below {low:g}")
    if high is not None:
        limits.append(f"above {high:g}")
    if step.n_sigma:
        limits.append(f"beyond {step.n_sigma:g} standard deviations")
    return f"without the voxels {in_words(limits, 'or')}"


def _discretization(step: Quantizer) -> str:
    if step.method == "width":
        start = "a multiple of that below the region’s minimum" if step.lower is None else f"{step.lower:g}"
        return f"a fixed bin size of {step.bin_width:g}, from {start}"
    methods = in_words(_QUANTIZERS[method] for method in np.atleast_1d(step.method))
    return f"a fixed number of {_numbers(step.n_levels)} {methods}"


def _texture(step: TextureExtractor) -> str:
    settings = step.settings()
    space = "in 3D" if step.dimension == "3d" else "within slices, summed over them"
    n_neighbors = 2 * len(directions_at(settings.distances, step.dimension))
    combined = "averaged over the directions" if step.aggregation == "average" else "merged over the directions"
    distances = in_words(settings.distances, "or")
    if settings.distances != (1,):
        distances += " (1 for runs and zones)"
    return (
        f"matrices {space}, with {n_neighbors} neighbours at a Chebyshev distance of {distances} and no weighting; "
        f"co-occurrence was symmetric and, like run lengths, {combined}, and dependence had a coarseness "
        f"of {settings.dependence_tolerance}"
    )
