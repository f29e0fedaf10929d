"""The table of all features, and the sets that users pick from it."""

import difflib
from collections.abc import Iterable

from skradiomics.features.feature import Feature
from skradiomics.features.firstorder import FIRST_ORDER, HISTOGRAM
from skradiomics.features.glcm import GLCM
from skradiomics.features.ivh import IVH
from skradiomics.features.ngtdm import NGTDM
from skradiomics.features.peaks import PEAKS
from skradiomics.features.shape import SHAPE
from skradiomics.features.shape2d import SHAPE_2D
from skradiomics.features.sizes import GLDM, GLDZM, GLRLM, GLSZM
from skradiomics.features.spatial import SPATIAL

_BY_FAMILY = (SHAPE + SPATIAL, SHAPE_2D, PEAKS, FIRST_ORDER, HISTOGRAM, IVH, GLCM, GLDM, GLRLM, GLSZM, GLDZM, NGTDM)


def _sort_key(feature: Feature) -> str:
    """Sort as PyRadiomics does, by its methods' names, so that MeanAbsoluteDeviation comes before Mean."""
    return f"{feature.name}FeatureValue"


CATALOGUE = {feature.key: feature for family in _BY_FAMILY for feature in sorted(family, key=_sort_key)}


def _family(family: str, without: str = "") -> list[str]:
    """The keys of a family, less those whose names are in the space-separated ``without``."""
    left_out = without.split()
    return [key for key, feature in CATALOGUE.items() if feature.family == family and feature.name not in left_out]


def _named(family: str, names: str) -> list[str]:
    """The keys of some space-separated names."""
    return [f"{family}_{name}" for name in names.split()]


FAMILIES = {feature.family: _family(feature.family) for feature in CATALOGUE.values()}
PYRADIOMICS_FAMILIES = {
    "shape": _named(
        "shape",
        "Elongation Flatness LeastAxisLength MajorAxisLength Maximum2DDiameterColumn Maximum2DDiameterRow "
        "Maximum2DDiameterSlice Maximum3DDiameter MeshVolume MinorAxisLength Sphericity SurfaceArea "
        "SurfaceVolumeRatio VoxelVolume",
    ),
    "shape2D": _family("shape2D", without="SphericalDisproportion"),
    "firstorder": _family(
        "firstorder",
        without="CoefficientOfVariation ExcessKurtosis MedianAbsoluteDeviation QuartileCoefficientOfDispersion "
        "StandardDeviation",
    ),
    "glcm": _family("glcm", without="Dissimilarity SumVariance"),
    "gldm": _family("gldm", without="DependenceEnergy DependencePercentage GrayLevelNonUniformityNormalized"),
    "glrlm": _family("glrlm"),
    "glszm": _family("glszm"),
    "ngtdm": _family("ngtdm"),
}
"""What PyRadiomics computes when a family is enabled as a whole."""
_TEXTURE = [key for family, keys in PYRADIOMICS_FAMILIES.items() if not family.startswith("shape") for key in keys]
SETS = {
    "texture": _TEXTURE,
    "pyradiomics": PYRADIOMICS_FAMILIES["shape"] + _TEXTURE,
    "pyradiomics2D": PYRADIOMICS_FAMILIES["shape"] + PYRADIOMICS_FAMILIES["shape2D"] + _TEXTURE,
    "ibsi": [key for key, feature in CATALOGUE.items() if feature.ibsi_id],
    "vallieres": [
        *_named("firstorder", "Variance Skewness ExcessKurtosis"),
        *_named("glcm", "JointEnergy Contrast JointEntropy Id Correlation SumAverage SumSquares"),
        *_named("glcm", "Dissimilarity Autocorrelation"),
        *_family("glrlm", without="GrayLevelNonUniformity RunLengthNonUniformity RunEntropy"),
        *_family("glszm", without="GrayLevelNonUniformity SizeZoneNonUniformity ZoneEntropy"),
        *_family("ngtdm"),
    ],
}
_CHOICES = {key: [key] for key in CATALOGUE} | FAMILIES | SETS


def resolve(features: str | Iterable[str]) -> tuple[str, ...]:
    """The keys that a set, a family, a feature or a list of those stands for, in order and once each."""
    keys: list[str] = []
    names = [features] if isinstance(features, str) else features
    for name in names:
        if not isinstance(name, str) or name not in _CHOICES:
            close = " or ".join(map(repr, difflib.get_close_matches(str(name), _CHOICES, n=2)))
            suggestion = f"Did you mean {close}? " if close else ""
            raise ValueError(
                f"Unknown feature {name!r}. {suggestion}Give a set "
                f"({', '.join(SETS)}), a family ({', '.join(FAMILIES)}), a feature such as 'glcm_Contrast', "
                "or a list of those."
            )
        keys += _CHOICES[name]
    if not keys:
        raise ValueError("features is empty. Give a set such as 'texture', a family or a feature.")
    return tuple(dict.fromkeys(keys))
