"""Turns a PyRadiomics parameter file into a pipeline."""

import os
import reprlib
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics.features.catalogue import FAMILIES, PYRADIOMICS_FAMILIES
from skradiomics.features.extractor import MAX_DISTANCE, TextureExtractor
from skradiomics.io.parameters import read_parameters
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

Settings = dict[str, Any]

_PER_IMAGE_TYPE: Settings = {
    "binWidth": 25,
    "binCount": None,
    "sigma": None,
    "wavelet": "coif1",
    "level": 1,
    "start_level": 0,
}
_ONLY_DEFAULT: Settings = {
    "gradientUseSpacing": True,
    "label_channel": 0,
    "resegmentShape": False,
    "symmetricalGLCM": True,
    "weightingNorm": None,
}
_DEFAULTS: Settings = {
    **_PER_IMAGE_TYPE,
    **_ONLY_DEFAULT,
    "additionalInfo": False,
    "distances": [1],
    "force2D": False,
    "force2Ddimension": 0,
    "gldm_a": 0,
    "interpolator": "sitkBSpline",
    "label": None,
    "minimumROIDimensions": 0,
    "minimumROISize": 0,
    "normalize": False,
    "normalizeScale": 1,
    "removeOutliers": None,
    "resampledPixelSpacing": None,
    "resegmentMode": "absolute",
    "resegmentRange": None,
    "voxelArrayShift": 0,
    # Masks are always aligned, and cropping never changes a value, so these hold whatever they say.
    "correctMask": True,
    "geometryTolerance": None,
    "padDistance": 5,
    "preCrop": False,
}
_VOXEL_DEFAULTS: Settings = {"kernelRadius": 1, "maskedKernel": True, "initValue": np.nan, "voxelBatch": None}
_OFF_IF_EMPTY = ("binCount", "interpolator")
_NUMBERS = ("binWidth", "normalizeScale", "removeOutliers", "voxelArrayShift")
_WHOLE_NUMBERS = (
    "binCount",
    "force2Ddimension",
    "gldm_a",
    "kernelRadius",
    "label",
    "level",
    "minimumROIDimensions",
    "minimumROISize",
    "start_level",
    "voxelBatch",
)
_SWITCH_WORDS = {"yes": True, "on": True, "no": False, "off": False}
"""YAML 1.1 had these, and many files are still written so."""
_INTERPOLATORS = {"sitkNearestNeighbor": "nearest", "sitkLinear": "linear", "sitkBSpline": "cubic"}
_INTERPOLATOR_CODES = {1: "nearest", 2: "linear", 3: "cubic"}
_FILTERS: dict[str, Callable[[Settings], list[Any]]] = {
    "Original": lambda s: [],
    "Wavelet": lambda s: _wavelets(s),
    "LoG": lambda s: [LaplacianOfGaussian(s["sigma"] or _refuse("sigma", s["sigma"], "LoG needs one or more"))],
    "Gradient": lambda s: [GradientMagnitude()],
    "Square": lambda s: [IntensityTransform("square")],
    "SquareRoot": lambda s: [IntensityTransform("squareroot")],
    "Logarithm": lambda s: [IntensityTransform("logarithm")],
    "Exponential": lambda s: [IntensityTransform("exponential")],
}


def from_pyradiomics(path_or_dict: str | os.PathLike[str] | Mapping[str, Any]) -> Pipeline:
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
    content = _read(path_or_dict)
    for section in content.keys() - {"imageType", "featureClass", "setting", "voxelSetting"}:
        _refuse(section, content[section], "the sections are imageType, featureClass, setting and voxelSetting")
    settings = _override(_DEFAULTS, _section(content, "setting"))
    if settings["additionalInfo"]:
        warnings.warn("additionalInfo: the pipeline gives the features without diagnostic columns.", stacklevel=2)
    features = _features(_section(content, "featureClass"))
    across = settings["force2Ddimension"] if settings["force2D"] else None
    if across not in (None, 0, 1, 2) or (across and any(key.startswith("shape2D") for key in features)):
        _refuse("force2Ddimension", across, "it must be 0, 1 or 2, and for shape2D features 0")

    extractor = TextureExtractor(
        features or ("pyradiomics2D" if across == 0 else "pyradiomics"),
        dimension="2.5d" if settings["force2D"] else "3d",
        energy_shift=settings["voxelArrayShift"],
        distances=1 if settings["distances"] == [1] else settings["distances"],
        dependence_tolerance=settings["gldm_a"],
    )
    image_types = _section(content, "imageType") or {"Original": {}}
    steps = [*_preparation(settings), *_filters_and_quantizers(image_types, settings), extractor]
    return make_pipeline(*steps).set_output(transform="pandas")


def window_options(path_or_dict: str | os.PathLike[str] | Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of :func:`feature_maps` that a parameter file's ``voxelSetting`` stands for."""
    settings = _override(_VOXEL_DEFAULTS, _section(_read(path_or_dict), "voxelSetting"))
    outside = settings["initValue"]
    if not _is_number(outside) and str(outside).lower() != "nan":
        _refuse("initValue", outside, "it must be one number, or nan")
    return {"radius": settings["kernelRadius"], "masked": settings["maskedKernel"], "outside": float(outside)}


def _read(path_or_dict: str | os.PathLike[str] | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(path_or_dict, Mapping):
        return path_or_dict
    path = Path(path_or_dict).expanduser()
    content = read_parameters(path)
    if not isinstance(content, Mapping):
        raise ValueError(f"{path} is not a PyRadiomics parameter file: it has no imageType, featureClass or setting.")
    return content


def _refuse(name: str, value: Any, reason: str) -> NoReturn:
    raise ValueError(f"Cannot honour the PyRadiomics setting {name}: {reprlib.repr(value)}; {reason}.")


def _section(content: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    section = content.get(name) or {}
    return section if isinstance(section, Mapping) else _refuse(name, section, "it must map names to values")


def _override(settings: Settings, given: Mapping[str, Any]) -> Settings:
    """An empty value leaves a setting as it is, except where PyRadiomics takes it for "none"."""
    for name in given.keys() - settings.keys():
        _refuse(name, given[name], "it is unknown, not supported, or in another section than it belongs")
    checked = {name: _checked(name, value) for name, value in given.items()}
    return settings | {name: value for name, value in checked.items() if value is not None or name in _OFF_IF_EMPTY}


def _checked(name: str, value: Any) -> Any:
    if value is None:
        return None
    if isinstance((_DEFAULTS | _VOXEL_DEFAULTS)[name], bool):
        value = _SWITCH_WORDS.get(str(value).lower(), value)
        if not isinstance(value, bool):
            _refuse(name, value, "it must be true or false")
    if name in _ONLY_DEFAULT and value != _DEFAULTS[name]:
        _refuse(name, value, f"only {_DEFAULTS[name]!r} is supported")
    # A list here would fan out, where PyRadiomics has one value.
    if (name in _NUMBERS and not _is_number(value)) or (
        name in _WHOLE_NUMBERS and not (_is_number(value) and value % 1 == 0)
    ):
        _refuse(name, value, f"it must be one {'number' if name in _NUMBERS else 'whole number'}")
    if name == "distances" and not (
        isinstance(value, list) and value and all(distance in range(1, MAX_DISTANCE + 1) for distance in value)
    ):
        _refuse(name, value, f"it must be a list of whole numbers from 1 to {MAX_DISTANCE}")
    if name == "wavelet" and not isinstance(value, str):
        _refuse(name, value, "it must be the name of one wavelet")
    return int(value) if name in _WHOLE_NUMBERS else value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool) and bool(-1e300 < value < 1e300)


def _features(classes: Mapping[str, Any]) -> list[str]:
    keys = []
    for family, names in sorted(classes.items(), key=lambda item: not str(item[0]).startswith("shape")):
        if family not in PYRADIOMICS_FAMILIES or not isinstance(names, list | None):
            _refuse(f"featureClass {family}", names, f"give lists of features under {', '.join(PYRADIOMICS_FAMILIES)}")
        for name in names or ():
            if f"{family}_{name}" not in FAMILIES[family]:
                _refuse(f"featureClass {family}", name, "there is no such feature")
        keys += [f"{family}_{name}" for name in names] if names else PYRADIOMICS_FAMILIES[family]
    return keys


def _preparation(settings: Settings) -> list[Any]:
    """The steps before the filters, in PyRadiomics' order."""
    steps: list[Any] = []
    if settings["normalize"]:
        steps.append(IntensityNormalizer(scale=settings["normalizeScale"], clip=settings["removeOutliers"]))
    if settings["resampledPixelSpacing"] is not None and settings["interpolator"] is not None:
        steps += _resampler(settings["resampledPixelSpacing"], settings["interpolator"])
    if settings["resegmentRange"] is not None:
        steps.append(_resegmenter(settings["resegmentRange"], settings["resegmentMode"]))
    if settings["label"] is not None or settings["minimumROISize"] or settings["minimumROIDimensions"]:
        steps.append(RegionRules(settings["label"], settings["minimumROISize"] + 1, settings["minimumROIDimensions"]))
    if settings["force2D"] and settings["force2Ddimension"]:
        steps.append(Reslicer(settings["force2Ddimension"]))
    return steps


def _wavelets(settings: Settings) -> list[WaveletSubbands]:
    """The details of each level, and only of the last one the approximation."""
    wavelet, slicewise, n_levels = settings["wavelet"], settings["force2D"], settings["level"]
    if not 1 <= n_levels <= MAX_LEVEL:
        _refuse("level", n_levels, f"it must be from 1 to {MAX_LEVEL}")
    details = all_bands(slicewise)[:-1]
    bands_by_level: dict[int, Any] = dict.fromkeys(range(1, n_levels), details) | {n_levels: "all"}
    return [
        WaveletSubbands(wavelet, bands, slicewise, level=level, start_level=settings["start_level"])
        for level, bands in bands_by_level.items()
    ]


def _resampler(spacing: Any, interpolator: Any) -> list[IsotropicResampler]:
    interpolation = (
        _INTERPOLATOR_CODES.get(interpolator)
        if isinstance(interpolator, int)
        else _INTERPOLATORS.get(str(interpolator))
    )
    if interpolation is None:
        _refuse("interpolator", interpolator, f"use one of {', '.join(_INTERPOLATORS)}")
    is_list = isinstance(spacing, list | tuple) and len(spacing) in (2, 3)
    if not (is_list and all(_is_number(size) and size >= 0 for size in spacing)):
        _refuse("resampledPixelSpacing", spacing, "give the sizes along x, y and z, where 0 keeps that axis")
    x, y, z = (*spacing, 0)[:3]
    if x == y == z == 0:
        return []
    options: dict[str, Any] = {"grid": "corner", "mask_interpolation": "nearest", "keep_flat_axes": True}
    if x == y > 0 and z in (0, x):
        return [IsotropicResampler(x, interpolation, slicewise=z == 0, **options)]
    sizes = {axis: size for axis, size in {"slice": z, "row": y, "column": x}.items() if size}
    return [IsotropicResampler(sizes, interpolation, **options)]


def _resegmenter(bounds: Any, mode: Any) -> Resegmenter:
    match mode, bounds:
        case "absolute", [int() | float() as low]:
            return Resegmenter((low, None))
        case "absolute", [int() | float(), int() | float()]:
            return Resegmenter(tuple(sorted(bounds)))
        case "sigma", [int() | float() as low, high] if high == -low:
            return Resegmenter(n_sigma=abs(low))
    _refuse(
        f"resegmentMode: {mode!r} with resegmentRange", bounds, "use an absolute range, or sigma with one like [-3, 3]"
    )


def _filters_and_quantizers(image_types: Mapping[str, Any], shared: Settings) -> list[Any]:
    branches, quantizers = [], []  # A branch is the filters of one image type, which stand side by side.
    for name in image_types:
        if name not in _FILTERS:
            _refuse("imageType", name, f"the supported ones are {', '.join(_FILTERS)}")
        settings = _override(shared, _section(image_types, name))
        for key in settings.keys() - _PER_IMAGE_TYPE.keys():
            if settings[key] != shared[key]:
                _refuse(key, settings[key], f"move it from imageType {name} to setting")
        branches.append(_FILTERS[name](settings))
        by_count = settings["binCount"] is not None
        quantizers.append(
            Quantizer(n_levels=settings["binCount"]) if by_count else Quantizer("width", bin_width=settings["binWidth"])
        )

    if len({repr(quantizer) for quantizer in quantizers}) > 1 or [] in branches[1:]:
        chains = []
        for branch, quantizer in zip(branches, quantizers, strict=True):
            chains += [make_pipeline(step, quantizer) for step in branch] or [make_pipeline(quantizer)]
        return [FilterBank(chains, original=False)]
    filters = [step for branch in branches for step in branch]
    return [FilterBank(filters, original=[] in branches), quantizers[0]] if filters else quantizers[:1]
