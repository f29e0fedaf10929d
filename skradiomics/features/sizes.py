"""Features of the matrices that tabulate a level i against a size j: GLRLM, GLSZM, GLDZM and GLDM."""

from operator import itemgetter

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.cells import COLUMN, COUNT, LEVEL, MATRICES_PER_REGION, MATRIX, matrix_end
from skradiomics.features.distribution import log2, surprisal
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
    """Add each matrix's features to its region's record, as :class:`Formulas` asks.

    ``n_voxels`` has the number of voxels that each matrix covers, or is ``SUM_OF_SIZES``.
    """
    largest = 0
    for cell in range(len(cells)):
        largest = max(largest, cells[cell, COLUMN])
    # The histograms of i and of j. They can be long and sparse, so only what occurs is cleared and read.
    levels = np.empty(n_levels + 1, np.int64)
    sizes = np.empty(largest + 1, np.int64)
    n_done = start = 0
    while start < len(cells):
        stop, n = matrix_end(cells, start)
        record = records[cells[start, MATRIX] // MATRICES_PER_REGION]
        record.n_matrices += 1
        for cell in range(uint64(start), uint64(stop)):
            levels[uint64(cells[cell, LEVEL])] = 0
            sizes[uint64(cells[cell, COLUMN])] = 0
        level_total = size_total = 0
        for cell in range(uint64(start), uint64(stop)):
            i, j, count = cells[cell, LEVEL], cells[cell, COLUMN], cells[cell, COUNT]
            levels[uint64(i)] += count
            sizes[uint64(j)] += count
            level_total += i * count
            size_total += j * count
        level_mean = level_total / n
        size_mean = size_total / n
        log2_total = log2(n)
        level_squares = size_squares = 0.0
        for cell in range(uint64(start), uint64(stop)):
            i, j, count = cells[cell, LEVEL], cells[cell, COLUMN], cells[cell, COUNT]
            p = count / n
            i2, j2 = float(i) ** 2, float(j) ** 2
            small = p / j2
            low = p / i2
            record.small += small
            record.large += p * j2
            record.low += low
            record.high += p * i2
            record.small_low += small / i2
            record.small_high += small * i2
            record.large_low += low * j2
            record.large_high += p * i2 * j2
            record.level_variance += p * (i - level_mean) ** 2
            record.size_variance += p * (j - size_mean) ** 2
            record.entropy += p * surprisal(count, log2_total)
            record.energy += p * p
            # Over the cells of one level, these terms add up to the square of its total; and so for a size.
            level_squares += float(count) * levels[uint64(i)]
            size_squares += float(count) * sizes[uint64(j)]
        record.level_energy += level_squares / n / n
        record.level_nonuniformity += level_squares / n
        record.size_energy += size_squares / n / n
        record.size_nonuniformity += size_squares / n
        n_covered = n_voxels[n_done] if len(n_voxels) else size_total
        record.percentage += n / n_covered
        n_done += 1
        start = stop


size_values = Formulas(_add_values, _FORMULAS)


def _family(family: str, names: dict[str, tuple[str, str]]) -> list[Feature]:
    """Make a family's features, given the name and the IBSI identifier that it has for each shared formula."""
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
