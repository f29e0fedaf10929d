"""A pipeline's image steps and features in words, under IBSI's reporting items."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from skradiomics._spelling import in_words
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
_INTERPOLATIONS = {"linear": "linear", "cubic": "cubic B-spline", "nearest": "nearest-neighbour"}
_REFERENCES = {"image": "the whole image", "nonzero": "the image’s non-zero voxels", "region": "the region"}
_QUANTIZERS = {"uniform": "bins of equal width", "equal": "bins of equal probability", "lloyd": "Lloyd-Max bins"}


def describe_steps(pipelines: Iterable[Any]) -> dict[str, str]:
    """For each of :data:`ITEMS` that the pipelines have, a phrase that says all that they do under it."""
    phrases: dict[str, list[str]] = {item: [] for item in ITEMS}
    keys: list[str] = []
    pipelines = list(pipelines)
    for pipeline in pipelines:
        found = [pair for step in walk(pipeline) for pair in _describe(step)]
        for item, phrase in found:
            is_of_filtered = item == "Discretisation" and "Filters" in dict(found) and len(pipelines) > 1
            phrases[item].append(
                f"{phrase} for filtered images" if is_of_filtered and phrase not in phrases[item] else phrase
            )
        keys += resolve(pipeline[-1].features)
    families = Counter(CATALOGUE[key].family for key in set(keys))
    phrases["Features"] = [
        in_words(f"{families[family]} {name}" for family, name in _FAMILIES.items() if families[family])
    ]
    if families.keys().isdisjoint(["glcm", "glrlm", "glszm", "gldzm", "gldm", "ngtdm"]):
        del phrases["Texture"]
    return {item: ", and ".join(dict.fromkeys(found)) for item, found in phrases.items() if found}


def _numbers(values: Any) -> str:
    return in_words(
        value if isinstance(value, str) else f"{value:.3g}" for value in np.array(values, dtype=object).ravel()
    )


def _describe(step: Any) -> list[tuple[str, str]]:
    match step:
        case IntensityNormalizer():
            phrase = f"z-scores over {_REFERENCES[step.over]}"
            phrase += f", limited to ±{step.clip:g}" if step.clip else ""
            return [("Normalisation", phrase + (f", times {step.scale:g}" if step.scale != 1 else ""))]
        case IsotropicResampler():
            return [("Interpolation", _interpolation(step))]
        case RegionMargin():
            return [("Ring", f"the voxels within {step.margin:g} mm around the region, as a second region")]
        case Resegmenter():
            return [("Re-segmentation", _resegmentation(step))]
        case WaveletSubbands():
            return [("Filters", _wavelets(step))]
        case Reslicer():
            return [("Interpolation", f"with the planes across the {['slice', 'row', 'column'][step.axis]}s as slices")]
        case WaveletBandPass():
            return [("Filters", f"a wavelet band-pass ({step.wavelet}) at ratios of {_numbers(step.ratio)}")]
        case LaplacianOfGaussian():
            return [
                ("Filters", f"the Laplacian of Gaussian at σ = {_numbers(step.sigma)} mm with nearest-value padding")
            ]
        case GradientMagnitude():
            return [("Filters", "the gradient magnitude")]
        case IntensityTransform():
            return [("Filters", f"the {_numbers(step.function)} of the intensities")]
        case Quantizer():
            return [("Discretisation", _discretization(step))]
        case TextureExtractor():
            return [("Texture", _texture(step))]
    return []


def _wavelets(step: WaveletSubbands) -> str:
    bands = "bands" if step.band == "all" else "detail bands"
    within = ", slice by slice," if step.slicewise else ""
    level = _numbers(np.add(step.level, step.start_level))
    return (
        f"the {bands}{within} at level {level} of an undecimated {step.wavelet} wavelet transform with periodic padding"
    )


def _interpolation(step: IsotropicResampler) -> str:
    if isinstance(step.spacing, Mapping):
        size = in_words(f"{length:g} mm between {axis}s" for axis, length in step.spacing.items())
    else:
        size = f"{'pixels' if step.slicewise else 'cubic voxels'} of {_numbers(step.spacing)} mm"
    mask = "at a threshold of 0.5" if step.mask_interpolation == "linear" else ""
    return (
        f"{_INTERPOLATIONS[step.interpolation]}, to {size}, with the grids aligned at their "
        f"{'centres' if step.grid == 'center' else 'corners'}"
        f"{' and intensities rounded to whole numbers' if step.round_intensities else ''}, "
        f"and {_INTERPOLATIONS[step.mask_interpolation]} for the mask {mask}"
    ).strip()


def _resegmentation(step: Resegmenter) -> str:
    low, high = step.intensity_range or (None, None)
    limits = [f"{word} {limit:g}" for word, limit in [("below", low), ("above", high)] if limit is not None]
    limits += [f"beyond {step.n_sigma:g} standard deviations"] if step.n_sigma else []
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
    return (
        f"matrices {space}, with {n_neighbors} neighbours at a Chebyshev distance of "
        f"{in_words(settings.distances, 'or')}{'' if settings.distances == (1,) else ' (1 for runs and zones)'} and no "
        f"weighting; co-occurrence was symmetric and, like run lengths, {combined}, and dependence had a coarseness "
        f"of {settings.dependence_tolerance}"
    )
