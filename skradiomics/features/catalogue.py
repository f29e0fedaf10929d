"""The table of all features, and the sets that users pick from it."""

import difflib
from collections.abc import Iterable

from skradiomics.features.firstorder import FIRST_ORDER
from skradiomics.features.glcm import GLCM
from skradiomics.features.ngtdm import NGTDM
from skradiomics.features.sizes import GLDM, GLRLM, GLSZM

CATALOGUE = {feature.key: feature for feature in (*FIRST_ORDER, *GLCM, *GLDM, *GLRLM, *GLSZM, *NGTDM)}


def _family(family: str, without: str = "") -> list[str]:
    return [key for key, f in CATALOGUE.items() if f.family == family and f.name not in without.split()]


def _named(family: str, names: str) -> list[str]:
    return [f"{family}_{name}" for name in names.split()]


FAMILIES = {feature.family: _family(feature.family) for feature in CATALOGUE.values()}
SETS = {
    "texture": [
        *_family("firstorder", without="ExcessKurtosis"),
        *_family("glcm", without="Dissimilarity"),
        *_family("gldm"),
        *_family("glrlm"),
        *_family("glszm"),
        *_family("ngtdm"),
    ],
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
    for name in [features] if isinstance(features, str) else features:
        if not isinstance(name, str) or name not in _CHOICES:
            close = difflib.get_close_matches(str(name), _CHOICES, n=1)
            raise ValueError(
                f"Unknown feature {name!r}. {f'Did you mean {close[0]!r}? ' if close else ''}Give a set "
                f"({', '.join(SETS)}), a family ({', '.join(FAMILIES)}), a feature such as 'glcm_Contrast', "
                "or a list of those."
            )
        keys += _CHOICES[name]
    if not keys:
        raise ValueError("features is empty. Give a set such as 'texture', a family or a feature.")
    return tuple(dict.fromkeys(keys))
