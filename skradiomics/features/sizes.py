"""Features of the matrices that tabulate a level i against a size j: GLRLM, GLSZM, GLDZM and GLDM."""

from collections.abc import Callable

import numpy as np

from skradiomics._compute import lazy
from skradiomics.features.cells import Cells, Counts, Histograms
from skradiomics.features.feature import Depends, Feature, define
from skradiomics.volume import Array


class LevelsBySize(Cells):
    """``n_voxels`` is the number of voxels that each matrix covers; by default, the sum of its sizes."""

    def __init__(self, counts: Counts, n_voxels: Array | None = None) -> None:
        super().__init__(counts)
        self.n_voxels = np.add.reduceat(counts.count_ * counts.column, self.starts) if n_voxels is None else n_voxels

    @lazy
    def i2(self) -> Array:
        return np.square(self.row, dtype=np.float64)

    @lazy
    def j2(self) -> Array:
        return np.square(self.column, dtype=np.float64)

    @lazy
    def levels(self) -> Histograms:
        return self.marginal(self.row)

    @lazy
    def mean_size(self) -> Array:
        return self.mean(self.column)

    @lazy
    def size_energy(self) -> Array:
        return self.marginal(self.column).energy


_FORMULAS: dict[str, tuple[str, Callable[[LevelsBySize], Array]]] = {
    "small": ("E[1 / j²]", lambda m: m.mean(1 / m.j2)),
    "large": ("E[j²]", lambda m: m.mean(m.j2)),
    "low": ("E[1 / i²]", lambda m: m.mean(1 / m.i2)),
    "high": ("E[i²]", lambda m: m.mean(m.i2)),
    "small low": ("E[1 / (i² j²)]", lambda m: m.mean(1 / (m.i2 * m.j2))),
    "small high": ("E[i² / j²]", lambda m: m.mean(m.i2 / m.j2)),
    "large low": ("E[j² / i²]", lambda m: m.mean(m.j2 / m.i2)),
    "large high": ("E[i² j²]", lambda m: m.mean(m.i2 * m.j2)),
    "level non-uniformity": ("n Σ p(i)²", lambda m: m.total * m.levels.energy),
    "level non-uniformity, normalized": ("Σ p(i)²", lambda m: m.levels.energy),
    "size non-uniformity": ("n Σ p(j)²", lambda m: m.total * m.size_energy),
    "size non-uniformity, normalized": ("Σ p(j)²", lambda m: m.size_energy),
    "percentage": ("n / number of voxels", lambda m: m.total / m.n_voxels),
    "level variance": ("variance of i", lambda m: m.levels.variance),
    "size variance": ("variance of j", lambda m: m.mean((m.column - m.spread(m.mean_size)) ** 2)),
    "entropy": ("−Σ p(i, j) log₂ p(i, j)", lambda m: -m.mean(np.log2(m.p))),
    "energy": ("Σ p(i, j)²", lambda m: m.mean(m.p)),
}


def _family(family: str, names: dict[str, tuple[str, str]]) -> list[Feature]:
    rows = [(name, ibsi_id, *_FORMULAS[formula]) for formula, (name, ibsi_id) in names.items()]
    return define(family, family, Depends.LEVELS, rows)


GLRLM = _family(
    "glrlm",
    {
        "small": ("ShortRunEmphasis", "22OV"),
        "large": ("LongRunEmphasis", "W4KF"),
        "low": ("LowGrayLevelRunEmphasis", "V3SW"),
        "high": ("HighGrayLevelRunEmphasis", "G3QZ"),
        "small low": ("ShortRunLowGrayLevelEmphasis", "HTZT"),
        "small high": ("ShortRunHighGrayLevelEmphasis", "GD3A"),
        "large low": ("LongRunLowGrayLevelEmphasis", "IVPO"),
        "large high": ("LongRunHighGrayLevelEmphasis", "3KUM"),
        "level non-uniformity": ("GrayLevelNonUniformity", "R5YN"),
        "level non-uniformity, normalized": ("GrayLevelNonUniformityNormalized", "OVBL"),
        "size non-uniformity": ("RunLengthNonUniformity", "W92Y"),
        "size non-uniformity, normalized": ("RunLengthNonUniformityNormalized", "IC23"),
        "percentage": ("RunPercentage", "9ZK5"),
        "level variance": ("GrayLevelVariance", "8CE5"),
        "size variance": ("RunVariance", "SXLW"),
        "entropy": ("RunEntropy", "HJ9O"),
    },
)

GLSZM = _family(
    "glszm",
    {
        "small": ("SmallAreaEmphasis", "5QRC"),
        "large": ("LargeAreaEmphasis", "48P8"),
        "low": ("LowGrayLevelZoneEmphasis", "XMSY"),
        "high": ("HighGrayLevelZoneEmphasis", "5GN9"),
        "small low": ("SmallAreaLowGrayLevelEmphasis", "5RAI"),
        "small high": ("SmallAreaHighGrayLevelEmphasis", "HW1V"),
        "large low": ("LargeAreaLowGrayLevelEmphasis", "YH51"),
        "large high": ("LargeAreaHighGrayLevelEmphasis", "J17V"),
        "level non-uniformity": ("GrayLevelNonUniformity", "JNSA"),
        "level non-uniformity, normalized": ("GrayLevelNonUniformityNormalized", "Y1RO"),
        "size non-uniformity": ("SizeZoneNonUniformity", "4JP3"),
        "size non-uniformity, normalized": ("SizeZoneNonUniformityNormalized", "VB3A"),
        "percentage": ("ZonePercentage", "P30P"),
        "level variance": ("GrayLevelVariance", "BYLV"),
        "size variance": ("ZoneVariance", "3NSA"),
        "entropy": ("ZoneEntropy", "GU8N"),
    },
)

GLDM = _family(
    "gldm",
    {
        "small": ("SmallDependenceEmphasis", "SODN"),
        "large": ("LargeDependenceEmphasis", "IMOQ"),
        "low": ("LowGrayLevelEmphasis", "TL9H"),
        "high": ("HighGrayLevelEmphasis", "OAE7"),
        "small low": ("SmallDependenceLowGrayLevelEmphasis", "EQ3F"),
        "small high": ("SmallDependenceHighGrayLevelEmphasis", "JA6D"),
        "large low": ("LargeDependenceLowGrayLevelEmphasis", "NBZI"),
        "large high": ("LargeDependenceHighGrayLevelEmphasis", "9QMG"),
        "level non-uniformity": ("GrayLevelNonUniformity", "FP8K"),
        "level non-uniformity, normalized": ("GrayLevelNonUniformityNormalized", "5SPA"),
        "size non-uniformity": ("DependenceNonUniformity", "Z87G"),
        "size non-uniformity, normalized": ("DependenceNonUniformityNormalized", "OKJI"),
        "level variance": ("GrayLevelVariance", "1PFV"),
        "size variance": ("DependenceVariance", "DNX2"),
        "entropy": ("DependenceEntropy", "FCBV"),
        "percentage": ("DependencePercentage", "6XV8"),
        "energy": ("DependenceEnergy", "CAS9"),
    },
)

GLDZM = _family(
    "gldzm",
    {
        "small": ("SmallDistanceEmphasis", "0GBI"),
        "large": ("LargeDistanceEmphasis", "MB4I"),
        "low": ("LowGrayLevelZoneEmphasis", "S1RA"),
        "high": ("HighGrayLevelZoneEmphasis", "K26C"),
        "small low": ("SmallDistanceLowGrayLevelEmphasis", "RUVG"),
        "small high": ("SmallDistanceHighGrayLevelEmphasis", "DKNJ"),
        "large low": ("LargeDistanceLowGrayLevelEmphasis", "A7WM"),
        "large high": ("LargeDistanceHighGrayLevelEmphasis", "KLTH"),
        "level non-uniformity": ("GrayLevelNonUniformity", "VFT7"),
        "level non-uniformity, normalized": ("GrayLevelNonUniformityNormalized", "7HP3"),
        "size non-uniformity": ("ZoneDistanceNonUniformity", "V294"),
        "size non-uniformity, normalized": ("ZoneDistanceNonUniformityNormalized", "IATH"),
        "percentage": ("ZonePercentage", "VIWW"),
        "level variance": ("GrayLevelVariance", "QK93"),
        "size variance": ("ZoneDistanceVariance", "7WT1"),
        "entropy": ("ZoneDistanceEntropy", "GBDU"),
    },
)
