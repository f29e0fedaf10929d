"""Reads and checks a PyRadiomics parameter file."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from skradiomics._typing import FilePath
from skradiomics.features.catalogue import FAMILIES, PYRADIOMICS_FAMILIES
from skradiomics.features.extractor import MAX_DISTANCE
from skradiomics.io.parameters import read_parameters

Section = Mapping[str, Any]
"""The whole file or a part of it, as it was written."""
Options = dict[str, Any]
"""Checked values under PyRadiomics' names, with defaults for those that the file does not give."""

_SECTIONS = {"imageType", "featureClass", "setting", "voxelSetting"}
_PER_IMAGE_TYPE: Options = {
    "binWidth": 25,
    "binCount": None,
    "sigma": None,
    "wavelet": "coif1",
    "level": 1,
    "start_level": 0,
}
_ONLY_DEFAULT: Options = {
    "gradientUseSpacing": True,
    "label_channel": 0,
    "resegmentShape": False,
    "symmetricalGLCM": True,
    "weightingNorm": None,
}
_DEFAULTS: Options = {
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
_VOXEL_DEFAULTS: Options = {"kernelRadius": 1, "maskedKernel": True, "initValue": np.nan, "voxelBatch": None}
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


def read_content(path_or_dict: FilePath | Section) -> Section:
    """Read a YAML or JSON file, unless its content is given."""
    if isinstance(path_or_dict, Mapping):
        return path_or_dict
    path = Path(path_or_dict).expanduser()
    content = read_parameters(path)
    if not isinstance(content, Mapping):
        raise ValueError(f"{path} is not a PyRadiomics parameter file: it has no imageType, featureClass or setting.")
    return content


def refuse(name: str, value: object, reason: str) -> NoReturn:
    raise ValueError(f"Cannot honour the PyRadiomics setting {name}: {reprlib.repr(value)}; {reason}.")


def section(content: Section, name: str) -> Section:
    """Take a part of the file, which may be missing or empty."""
    part = content.get(name) or {}
    if not isinstance(part, Mapping):
        refuse(name, part, "it must map names to values")
    return part


def shared_options(content: Section) -> Options:
    """Check the names of the sections, and read ``setting``."""
    for name in content.keys() - _SECTIONS:
        refuse(name, content[name], "the sections are imageType, featureClass, setting and voxelSetting")
    return _override(_DEFAULTS, section(content, "setting"))


def image_type_options(image_types: Section, name: str, shared: Options) -> Options:
    """Read one image type's options. Only those of its filter and its bins may differ from the shared ones."""
    options = _override(shared, section(image_types, name))
    for key in options.keys() - _PER_IMAGE_TYPE.keys():
        if options[key] != shared[key]:
            refuse(key, options[key], f"move it from imageType {name} to setting")
    return options


def voxel_options(content: Section) -> Options:
    """Read ``voxelSetting``."""
    options = _override(_VOXEL_DEFAULTS, section(content, "voxelSetting"))
    outside = options["initValue"]
    if not is_number(outside) and str(outside).lower() != "nan":
        refuse("initValue", outside, "it must be one number, or nan")
    return options


def feature_keys(content: Section) -> list[str]:
    """Read ``featureClass`` as keys of the catalogue. The shape families come first, as in PyRadiomics' output."""
    classes = section(content, "featureClass")
    shapes = [family for family in classes if str(family).startswith("shape")]
    others = [family for family in classes if family not in shapes]
    keys = []
    for family in shapes + others:
        names = classes[family]
        if family not in PYRADIOMICS_FAMILIES or not isinstance(names, list | None):
            refuse(f"featureClass {family}", names, f"give lists of features under {', '.join(PYRADIOMICS_FAMILIES)}")
        if not names:
            keys += PYRADIOMICS_FAMILIES[family]
            continue
        for name in names:
            key = f"{family}_{name}"
            if key not in FAMILIES[family]:
                refuse(f"featureClass {family}", name, "there is no such feature")
            keys.append(key)
    return keys


def is_number(value: object) -> bool:
    """Whether it is one number, and neither infinite nor NaN."""
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        return False
    return bool(-1e300 < value < 1e300)


def _override(options: Options, given: Section) -> Options:
    """Check the given values and put them in. An empty one changes nothing, unless PyRadiomics takes it for "none"."""
    for name in given.keys() - options.keys():
        refuse(name, given[name], "it is unknown, not supported, or in another section than it belongs")
    changed = dict(options)
    for name, value in given.items():
        if value is not None:
            changed[name] = _checked(name, value)
        elif name in _OFF_IF_EMPTY:
            changed[name] = None
    return changed


def _checked(name: str, value: Any) -> Any:
    default = (_DEFAULTS | _VOXEL_DEFAULTS)[name]
    if isinstance(default, bool):
        value = _SWITCH_WORDS.get(str(value).lower(), value)
        if not isinstance(value, bool):
            refuse(name, value, "it must be true or false")
    if name in _ONLY_DEFAULT and value != default:
        refuse(name, value, f"only {default!r} is supported")
    # A list here would fan out, where PyRadiomics has one value.
    if name in _NUMBERS and not is_number(value):
        refuse(name, value, "it must be one number")
    if name in _WHOLE_NUMBERS:
        if not is_number(value) or value % 1 != 0:
            refuse(name, value, "it must be one whole number")
        return int(value)
    if name == "distances" and not _are_distances(value):
        refuse(name, value, f"it must be a list of whole numbers from 1 to {MAX_DISTANCE}")
    if name == "wavelet" and not isinstance(value, str):
        refuse(name, value, "it must be the name of one wavelet")
    return value


def _are_distances(value: object) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(distance in range(1, MAX_DISTANCE + 1) for distance in value)
