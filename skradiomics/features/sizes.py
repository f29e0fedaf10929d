"""Features of the matrices that tabulate a level i against a size j: GLRLM, GLSZM, GLDZM and GLDM."""

from operator import itemgetter

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.distribution import MATRICES_PER_REGION, log2, matrix_end, surprisal
from skradiomics.features.feature import Depends, Feature, Formulas, define

_FORMULAS = {
    "small": "E[1 / j²]",
    "large": "E[j²]",
    "low": "E[1 / i²]",
    "high": "E[i²]",
    "small_low": "E[1 / (i² j²)]",
    "small_high": "E[i² / j²]",
    "large_low": "E[j² / i²]",
    "large_high": "E[i² j²]",
    "level_nonuniformity": "n Σ p(i)²",
    "level_energy": "Σ p(i)²",
    "size_nonuniformity": "n Σ p(j)²",
    "size_energy": "Σ p(j)²",
    "percentage": "n / number of voxels",
    "level_variance": "variance of i",
    "size_variance": "variance of j",
    "entropy": "−Σ p(i, j) log₂ p(i, j)",
    "energy": "Σ p(i, j)²",
}
SUM_OF_SIZES = np.zeros(0, dtype=np.int64)
"""As ``n_voxels``: each matrix covers as many voxels as its sizes add up to."""


@kernel
def _add_values(records: Array, cells: Array, n_levels: int, n_voxels: Array) -> None:
    largest = 0
    for cell in range(len(cells)):
        largest = max(largest, cells[cell, 2])
    # The histograms of i and of j. They can be long and sparse, so only what occurs is cleared and read.
    levels, sizes = np.empty(n_levels + 1, np.int64), np.empty(largest + 1, np.int64)
    n_done = start = 0
    while start < len(cells):
        stop, n = matrix_end(cells, start)
        f = records[cells[start, 0] // MATRICES_PER_REGION]
        f.n_matrices += 1
        for cell in range(uint64(start), uint64(stop)):
            levels[uint64(cells[cell, 1])] = 0
            sizes[uint64(cells[cell, 2])] = 0
        level_total = size_total = 0
        for cell in range(uint64(start), uint64(stop)):
            i, j, count = cells[cell, 1], cells[cell, 2], cells[cell, 3]
            levels[uint64(i)] += count
            sizes[uint64(j)] += count
            level_total += i * count
            size_total += j * count
        level_mean, size_mean, log2_total = level_total / n, size_total / n, log2(n)
        level_squares = size_squares = 0.0
        for cell in range(uint64(start), uint64(stop)):
            i, j, count = cells[cell, 1], cells[cell, 2], cells[cell, 3]
            p, i2, j2 = count / n, float(i) ** 2, float(j) ** 2
            small, low = p / j2, p / i2
            f.small += small
            f.large += p * j2
            f.low += low
            f.high += p * i2
            f.small_low += small / i2
            f.small_high += small * i2
            f.large_low += low * j2
            f.large_high += p * i2 * j2
            f.level_variance += p * (i - level_mean) ** 2
            f.size_variance += p * (j - size_mean) ** 2
            f.entropy += p * surprisal(count, log2_total)
            f.energy += p * p
            level_squares += float(count) * levels[uint64(i)]
            size_squares += float(count) * sizes[uint64(j)]
        f.level_energy += level_squares / n / n
        f.level_nonuniformity += level_squares / n
        f.size_energy += size_squares / n / n
        f.size_nonuniformity += size_squares / n
        f.percentage += n / (n_voxels[n_done] if len(n_voxels) else size_total)
        n_done, start = n_done + 1, stop


size_values = Formulas(_add_values, _FORMULAS)


def _family(family: str, names: dict[str, tuple[str, str]]) -> list[Feature]:
    rows = [(name, ibsi_id, _FORMULAS[formula], itemgetter(formula)) for formula, (name, ibsi_id) in names.items()]
    return define(family, family, Depends.LEVELS, rows)


GLRLM = _family(
    "glrlm",
    {
        "small": ("ShortRunEmphasis", "22OV"),
        "large": ("LongRunEmphasis", "W4KF"),
        "low": ("LowGrayLevelRunEmphasis", "V3SW"),
        "high": ("HighGrayLevelRunEmphasis", "G3QZ"),
        "small_low": ("ShortRunLowGrayLevelEmphasis", "HTZT"),
        "small_high": ("ShortRunHighGrayLevelEmphasis", "GD3A"),
        "large_low": ("LongRunLowGrayLevelEmphasis", "IVPO"),
        "large_high": ("LongRunHighGrayLevelEmphasis", "3KUM"),
        "level_nonuniformity": ("GrayLevelNonUniformity", "R5YN"),
        "level_energy": ("GrayLevelNonUniformityNormalized", "OVBL"),
        "size_nonuniformity": ("RunLengthNonUniformity", "W92Y"),
        "size_energy": ("RunLengthNonUniformityNormalized", "IC23"),
        "percentage": ("RunPercentage", "9ZK5"),
        "level_variance": ("GrayLevelVariance", "8CE5"),
        "size_variance": ("RunVariance", "SXLW"),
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
        "small_low": ("SmallAreaLowGrayLevelEmphasis", "5RAI"),
        "small_high": ("SmallAreaHighGrayLevelEmphasis", "HW1V"),
        "large_low": ("LargeAreaLowGrayLevelEmphasis", "YH51"),
        "large_high": ("LargeAreaHighGrayLevelEmphasis", "J17V"),
        "level_nonuniformity": ("GrayLevelNonUniformity", "JNSA"),
        "level_energy": ("GrayLevelNonUniformityNormalized", "Y1RO"),
        "size_nonuniformity": ("SizeZoneNonUniformity", "4JP3"),
        "size_energy": ("SizeZoneNonUniformityNormalized", "VB3A"),
        "percentage": ("ZonePercentage", "P30P"),
        "level_variance": ("GrayLevelVariance", "BYLV"),
        "size_variance": ("ZoneVariance", "3NSA"),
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
        "small_low": ("SmallDependenceLowGrayLevelEmphasis", "EQ3F"),
        "small_high": ("SmallDependenceHighGrayLevelEmphasis", "JA6D"),
        "large_low": ("LargeDependenceLowGrayLevelEmphasis", "NBZI"),
        "large_high": ("LargeDependenceHighGrayLevelEmphasis", "9QMG"),
        "level_nonuniformity": ("GrayLevelNonUniformity", "FP8K"),
        "level_energy": ("GrayLevelNonUniformityNormalized", "5SPA"),
        "size_nonuniformity": ("DependenceNonUniformity", "Z87G"),
        "size_energy": ("DependenceNonUniformityNormalized", "OKJI"),
        "level_variance": ("GrayLevelVariance", "1PFV"),
        "size_variance": ("DependenceVariance", "DNX2"),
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
        "small_low": ("SmallDistanceLowGrayLevelEmphasis", "RUVG"),
        "small_high": ("SmallDistanceHighGrayLevelEmphasis", "DKNJ"),
        "large_low": ("LargeDistanceLowGrayLevelEmphasis", "A7WM"),
        "large_high": ("LargeDistanceHighGrayLevelEmphasis", "KLTH"),
        "level_nonuniformity": ("GrayLevelNonUniformity", "VFT7"),
        "level_energy": ("GrayLevelNonUniformityNormalized", "7HP3"),
        "size_nonuniformity": ("ZoneDistanceNonUniformity", "V294"),
        "size_energy": ("ZoneDistanceNonUniformityNormalized", "IATH"),
        "percentage": ("ZonePercentage", "VIWW"),
        "level_variance": ("GrayLevelVariance", "QK93"),
        "size_variance": ("ZoneDistanceVariance", "7WT1"),
        "entropy": ("ZoneDistanceEntropy", "GBDU"),
    },
)
