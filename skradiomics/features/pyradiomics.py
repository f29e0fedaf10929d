"""Turns a PyRadiomics parameter file into a pipeline."""

import warnings
from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics._typing import Estimator, FilePath
from skradiomics.features.extractor import TextureExtractor
from skradiomics.features.pyradiomics_settings import (
    Options,
    Section,
    feature_keys,
    image_type_options,
    is_number,
    read_content,
    refuse,
    section,
    shared_options,
    voxel_options,
)
from skradiomics.preprocessing.bank import FilterBank
from skradiomics.preprocessing.gradient import GradientMagnitude
from skradiomics.preprocessing.laplacian import LaplacianOfGaussian
from skradiomics.preprocessing.normalization import IntensityNormalizer
from skradiomics.preprocessing.quantization import Quantizer
from skradiomics.preprocessing.resampling import IsotropicResampler
from skradiomics.preprocessing.resegmentation import Resegmenter
from skradiomics.preprocessing.reslicing import Reslicer
from skradiomics.preprocessing.rules import RegionRules
from skradiomics.preprocessing.subbands import MAX_LEVEL, WaveletSubbands, all_bands
from skradiomics.preprocessing.transforms import IntensityTransform

_INTERPOLATORS = {"sitkNearestNeighbor": "nearest", "sitkLinear": "linear", "sitkBSpline": "cubic"}
_INTERPOLATOR_CODES = {1: "nearest", 2: "linear", 3: "cubic"}
"""SimpleITK's numbers for the same three."""
_INTENSITY_TRANSFORMS = ("Square", "SquareRoot", "Logarithm", "Exponential")
_IMAGE_TYPES = ("Original", "Wavelet", "LoG", "Gradient", *_INTENSITY_TRANSFORMS)


def from_pyradiomics(path_or_dict: FilePath | Mapping[str, Any]) -> Pipeline:
    """Build the pipeline that a PyRadiomics parameter file describes, with the same column names.

    A setting that cannot be honoured is refused by name. The file's ``label`` applies to scans
    that name none. The page "Coming from PyRadiomics" lists where values differ, and why.

    Parameters
    ----------
    path_or_dict : path or dict
        A YAML or JSON file, or its content: ``imageType``, ``featureClass`` and ``setting``.

    Returns
    -------
    Pipeline
        Image steps and a :class:`TextureExtractor` named ``textureextractor``, with pandas output.

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(2, random_state=0)
    >>> pipeline = from_pyradiomics({"imageType": {"Original": {}, "Wavelet": {}}, "setting": {"binCount": 32}})
    >>> pipeline.fit_transform(X["flair"]).shape
    (2, 851)
    """
    content = read_content(path_or_dict)
    options = shared_options(content)
    if options["additionalInfo"]:
        warnings.warn("additionalInfo: the pipeline gives the features without diagnostic columns.", stacklevel=2)
    extractor = _extractor(feature_keys(content), options)
    image_types = section(content, "imageType") or {"Original": {}}
    steps = [*_preparation(options), *_filters_and_quantizers(image_types, options), extractor]
    return make_pipeline(*steps).set_output(transform="pandas")


def window_options(path_or_dict: FilePath | Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of :func:`feature_maps` that a parameter file's ``voxelSetting`` stands for."""
    options = voxel_options(read_content(path_or_dict))
    return {
        "radius": options["kernelRadius"],
        "masked": options["maskedKernel"],
        "outside": float(options["initValue"]),
    }


def _extractor(keys: list[str], options: Options) -> TextureExtractor:
    default_set = "pyradiomics"
    if options["force2D"]:
        across = options["force2Ddimension"]
        wants_outlines = any(key.startswith("shape2D") for key in keys)
        if across not in (0, 1, 2) or (wants_outlines and across != 0):
            refuse("force2Ddimension", across, "it must be 0, 1 or 2, and for shape2D features 0")
        if across == 0:
            default_set = "pyradiomics2D"
    return TextureExtractor(
        keys or default_set,
        dimension="2.5d" if options["force2D"] else "3d",
        energy_shift=options["voxelArrayShift"],
        distances=1 if options["distances"] == [1] else options["distances"],
        dependence_tolerance=options["gldm_a"],
    )


def _preparation(options: Options) -> list[Estimator]:
    """The steps before the filters, in PyRadiomics' order."""
    steps: list[Estimator] = []
    if options["normalize"]:
        steps.append(IntensityNormalizer(scale=options["normalizeScale"], clip=options["removeOutliers"]))
    if options["resampledPixelSpacing"] is not None and options["interpolator"] is not None:
        steps += _resampler(options["resampledPixelSpacing"], options["interpolator"])
    if options["resegmentRange"] is not None:
        steps.append(_resegmenter(options["resegmentRange"], options["resegmentMode"]))
    if options["label"] is not None or options["minimumROISize"] or options["minimumROIDimensions"]:
        min_voxels = options["minimumROISize"] + 1  # PyRadiomics refuses a region of exactly that size too.
        steps.append(RegionRules(options["label"], min_voxels, min_axes=options["minimumROIDimensions"]))
    if options["force2D"] and options["force2Ddimension"]:
        steps.append(Reslicer(axis=options["force2Ddimension"]))
    return steps


def _resampler(spacing: Any, interpolator: object) -> list[IsotropicResampler]:
    """One step, or none if every axis keeps its spacing."""
    if isinstance(interpolator, int):
        interpolation = _INTERPOLATOR_CODES.get(interpolator)
    else:
        interpolation = _INTERPOLATORS.get(str(interpolator))
    if interpolation is None:
        refuse("interpolator", interpolator, f"use one of {', '.join(_INTERPOLATORS)}")
    is_list = isinstance(spacing, list | tuple) and len(spacing) in (2, 3)
    if not (is_list and all(is_number(size) and size >= 0 for size in spacing)):
        refuse("resampledPixelSpacing", spacing, "give the sizes along x, y and z, where 0 keeps that axis")
    x, y = spacing[:2]
    z = spacing[2] if len(spacing) == 3 else 0
    if x == y == z == 0:
        return []
    conventions: dict[str, Any] = {"grid": "corner", "mask_interpolation": "nearest", "keep_flat_axes": True}
    has_square_pixels = x == y and x > 0
    if has_square_pixels and z in (0, x):
        return [IsotropicResampler(x, interpolation, slicewise=z == 0, **conventions)]
    sizes = {axis: size for axis, size in [("slice", z), ("row", y), ("column", x)] if size}
    return [IsotropicResampler(sizes, interpolation, **conventions)]


def _resegmenter(bounds: Any, mode: object) -> Resegmenter:
    match mode, bounds:
        case "absolute", [int() | float() as low]:
            return Resegmenter((low, None))
        case "absolute", [int() | float(), int() | float()]:
            return Resegmenter(tuple(sorted(bounds)))
        case "sigma", [int() | float() as low, high] if high == -low:
            return Resegmenter(n_sigma=abs(low))
    refuse(
        f"resegmentMode: {mode!r} with resegmentRange", bounds, "use an absolute range, or sigma with one like [-3, 3]"
    )


def _filters_and_quantizers(image_types: Section, shared: Options) -> list[Estimator]:
    """The steps from the prepared scan to the levels of each image type."""
    branches = []  # A branch is the filters of one image type, which stand side by side. Original has none.
    quantizers = []
    for name in image_types:
        if name not in _IMAGE_TYPES:
            refuse("imageType", name, f"the supported ones are {', '.join(_IMAGE_TYPES)}")
        options = image_type_options(image_types, name, shared)
        branches.append(_filters(name, options))
        quantizers.append(_quantizer(options))

    # One bank and one quantizer will do, unless the bins differ or the file lists the original after a filter.
    bins_differ = len({repr(quantizer) for quantizer in quantizers}) > 1
    original_comes_later = "Original" in list(image_types)[1:]
    if bins_differ or original_comes_later:
        chains = []
        for branch, quantizer in zip(branches, quantizers, strict=True):
            if branch:
                chains += [make_pipeline(step, quantizer) for step in branch]
            else:
                chains.append(make_pipeline(quantizer))
        return [FilterBank(chains, original=False)]
    filters = [step for branch in branches for step in branch]
    if not filters:
        return [quantizers[0]]
    return [FilterBank(filters, original="Original" in image_types), quantizers[0]]


def _filters(image_type: str, options: Options) -> list[Estimator]:
    if image_type == "Original":
        return []
    if image_type == "Wavelet":
        return _wavelets(options)
    if image_type == "LoG":
        if not options["sigma"]:
            refuse("sigma", options["sigma"], "LoG needs one or more")
        return [LaplacianOfGaussian(options["sigma"])]
    if image_type == "Gradient":
        return [GradientMagnitude()]
    return [IntensityTransform(image_type.lower())]


def _wavelets(options: Options) -> list[Estimator]:
    """The details of each level, and only of the last one the approximation."""
    n_levels = options["level"]
    if not 1 <= n_levels <= MAX_LEVEL:
        refuse("level", n_levels, f"it must be from 1 to {MAX_LEVEL}")
    slicewise = options["force2D"]
    details = all_bands(slicewise)[:-1]
    steps = []
    for level in range(1, n_levels + 1):
        bands = "all" if level == n_levels else details
        steps.append(
            WaveletSubbands(options["wavelet"], bands, slicewise, level=level, start_level=options["start_level"])
        )
    return steps


def _quantizer(options: Options) -> Quantizer:
    if options["binCount"] is not None:
        return Quantizer(n_levels=options["binCount"])
    return Quantizer("width", bin_width=options["binWidth"])
