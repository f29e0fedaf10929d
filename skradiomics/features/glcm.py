"""Features of the grey level co-occurrence matrix.

The matrices are symmetric, and their cells are the upper triangle's, with the count of both halves.
"""

import math
from operator import itemgetter

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.cells import COLUMN, COUNT, LEVEL, MATRICES_PER_REGION, MATRIX, matrix_end
from skradiomics.features.distribution import describe, log2, surprisal, tally
from skradiomics.features.feature import Depends, Formulas, define, define_by_name

_FEATURES = [  # Name, IBSI identifier, formula.
    ("Autocorrelation", "QWB0", "E[i j]"),
    ("ClusterProminence", "AE86", "E[(i + j − 2μ)⁴]"),
    ("ClusterShade", "7NFM", "E[(i + j − 2μ)³]"),
    ("ClusterTendency", "DG8W", "E[(i + j − 2μ)²]"),
    ("Contrast", "ACUI", "E[(i − j)²]"),
    ("Correlation", "NI2N", "E[(i − μ)(j − μ)] / σ²"),
    ("DifferenceAverage", "TF7R", "E[|i − j|]"),
    ("DifferenceEntropy", "NTRS", "entropy of |i − j|"),
    ("DifferenceVariance", "D3YU", "variance of |i − j|"),
    ("Dissimilarity", "8S9J", "E[|i − j|]"),
    ("Id", "IB1Z", "E[1 / (1 + |i − j|)]"),
    ("Idm", "WF0Z", "E[1 / (1 + (i − j)²)]"),
    ("Idmn", "1QCO", "E[1 / (1 + (i − j)² / N²)]"),
    ("Idn", "NDRX", "E[1 / (1 + |i − j| / N)]"),
    ("Imc1", "R8DG", "(H(i, j) − 2 H(i)) / H(i)"),
    ("Imc2", "JN9H", "√(1 − exp(−2 (2 H(i) − H(i, j))))"),
    ("InverseVariance", "E8JP", "Σ p(i, j) / (i − j)² over i ≠ j"),
    ("JointAverage", "60VM", "μ = E[i]"),
    ("JointEnergy", "8ZQL", "Σ p(i, j)²"),
    ("JointEntropy", "TU9B", "H(i, j) = −Σ p(i, j) log₂ p(i, j)"),
    ("MaximumProbability", "GYBY", "max p(i, j)"),
    ("SumAverage", "ZGXS", "E[i + j]"),
    ("SumEntropy", "P6QZ", "entropy of i + j"),
    ("SumSquares", "UR99", "σ² = E[(i − μ)²]"),
    ("SumVariance", "OEEB", "variance of i + j"),
]


@kernel
def _add_values(records: Array, cells: Array, n_levels: int) -> None:
    """Add each matrix's features to its region's record, as :class:`Formulas` asks."""
    # The histograms of i (and so of j), of i + j and of |i − j|, each with the list of its occupied bins.
    levels, level_bins = np.zeros(n_levels + 1, np.int64), np.empty(n_levels + 2, np.int64)
    sums, sum_bins = np.zeros(2 * n_levels + 1, np.int64), np.empty(2 * n_levels + 2, np.int64)
    gaps, gap_bins = np.zeros(n_levels, np.int64), np.empty(n_levels + 1, np.int64)
    start = 0
    while start < len(cells):
        stop, n = matrix_end(cells, start)
        record = records[cells[start, MATRIX] // MATRICES_PER_REGION]
        record.n_matrices += 1
        n_level_bins = n_sum_bins = n_gap_bins = 0
        largest = 0
        energy = entropy = 0.0
        log2_total = log2(2 * n)
        for cell in range(uint64(start), uint64(stop)):
            i, j, count = cells[cell, LEVEL], cells[cell, COLUMN], cells[cell, COUNT]
            n_level_bins = tally(levels, level_bins, n_level_bins, i, count)
            n_level_bins = tally(levels, level_bins, n_level_bins, j, count)
            n_sum_bins = tally(sums, sum_bins, n_sum_bins, i + j, count)
            n_gap_bins = tally(gaps, gap_bins, n_gap_bins, j - i, count)
            joint = 2 * count if i == j else count  # 2 n p(i, j)
            largest = max(largest, joint)
            energy += float(count) * joint
            entropy += count * surprisal(joint, log2_total)
        entropy /= n
        record.JointEnergy += energy / (2.0 * n * n)
        record.JointEntropy += entropy
        record.MaximumProbability += largest / (2 * n)

        sum_mean, sum_variance, sum_entropy = describe(sums, sum_bins, n_sum_bins, n)
        record.SumAverage += sum_mean
        record.SumVariance += sum_variance
        record.ClusterTendency += sum_variance
        record.SumEntropy += sum_entropy
        for place in range(n_sum_bins):
            k = sum_bins[place]
            p = sums[k] / n
            record.ClusterShade += p * (k - sum_mean) ** 3
            record.ClusterProminence += p * (k - sum_mean) ** 4
            sums[k] = 0

        gap_mean, gap_variance, gap_entropy = describe(gaps, gap_bins, n_gap_bins, n)
        contrast = gap_variance + gap_mean**2
        record.Contrast += contrast
        record.DifferenceAverage += gap_mean
        record.Dissimilarity += gap_mean
        record.DifferenceVariance += gap_variance
        record.DifferenceEntropy += gap_entropy
        for place in range(n_gap_bins):
            k = gap_bins[place]
            p = gaps[k] / n
            record.Id += p / (1 + k)
            record.Idm += p / (1 + k**2)
            record.Idn += p / (1 + k / n_levels)
            record.Idmn += p / (1 + (k / n_levels) ** 2)
            record.InverseVariance += p / k**2 if k else 0.0
            gaps[k] = 0

        mean, variance, level_entropy = describe(levels, level_bins, n_level_bins, 2 * n)
        covariance = variance - contrast / 2  # By symmetry, E[(i − j)²] = 2 σ² − 2 cov(i, j).
        information = 2 * level_entropy - entropy  # IBSI's HXY1 and HXY2 both equal 2 HX.
        record.JointAverage += mean
        record.SumSquares += variance
        record.Autocorrelation += covariance + mean**2
        record.Correlation += covariance / variance if variance else 1.0
        if information > 1e-13:  # Imc2's root would make rounding visible.
            record.Imc1 -= information / level_entropy
            record.Imc2 += math.sqrt(1 - math.exp(-2 * information))
        for place in range(n_level_bins):
            levels[level_bins[place]] = 0
        start = stop


cooccurrence_values = Formulas(_add_values, (name for name, _, _ in _FEATURES))

GLCM = define_by_name("glcm", _FEATURES)
GLCM += define("glcm", "mcc", Depends.LEVELS, [
    ("MCC", None, "second largest singular value of p(i, j) / √(p(i) p(j))", itemgetter("MCC")),
])  # fmt: skip
