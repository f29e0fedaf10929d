"""Features of the grey level co-occurrence matrix."""

import numpy as np

from skradiomics._compute import lazy
from skradiomics.features.cells import Cells, Counts, Histograms, ratio
from skradiomics.features.feature import Depends, define
from skradiomics.volume import Array

_DENSE_CELLS = 1 << 22
"""How many cells of dense matrices to hold at once."""


class Cooccurrence(Cells):
    """Symmetric matrices, stored as their upper triangles with the weight of both halves."""

    def __init__(self, counts: Counts, n_levels: int) -> None:
        super().__init__(counts)
        self.n_levels = n_levels

    @lazy
    def joint(self) -> Array:
        """p(i, j) of the full matrix at each stored cell."""
        return self.p * np.where(self.row == self.column, 1, 0.5)

    @lazy
    def levels(self) -> Histograms:
        """The distribution of i, which is also that of j."""
        length = self.n_levels + 1
        return Histograms((self.marginal(self.row, length).p + self.marginal(self.column, length).p) / 2)

    @lazy
    def sums(self) -> Histograms:
        return self.marginal(self.row + self.column, 2 * self.n_levels + 1)

    @lazy
    def gaps(self) -> Histograms:
        return self.marginal(self.column - self.row, self.n_levels)

    @lazy
    def covariance(self) -> Array:
        return self.levels.variance - self.gaps.mean(self.gaps.k**2) / 2

    @lazy
    def entropy(self) -> Array:
        return -self.mean(np.log2(self.joint))

    @lazy
    def information(self) -> Array:
        """The mutual information of i and j. IBSI's HXY1 and HXY2 both equal 2 HX."""
        information = 2 * self.levels.entropy - self.entropy
        return information * (information > 1e-13)  # Imc2's root would make rounding visible.

    def maximal_correlation(self) -> Array:
        """The second largest singular value of p(i, j) / √(p(i) p(j)), which is symmetric."""
        occupied = self.levels.p.any(axis=0)
        size, rank = int(occupied.sum()), occupied.cumsum() - 1
        if size == 1:
            return np.ones(1)
        marginal = self.levels.p
        scaled = self.joint / np.sqrt(marginal[self.matrix, self.row] * marginal[self.matrix, self.column])
        bounds = np.append(self.starts, len(scaled))
        step = max(1, _DENSE_CELLS // size**2)
        second = []
        for first in range(0, len(self.starts), step):
            stop = min(first + step, len(self.starts))
            part = slice(bounds[first], bounds[stop])
            dense = np.zeros((stop - first, size, size))
            dense[self.matrix[part] - first, rank[self.row[part]], rank[self.column[part]]] = scaled[part]
            second.append(np.sort(np.abs(np.linalg.eigvalsh(dense, UPLO="U")))[:, -2])
        return np.concatenate(second)


GLCM = define("glcm", "glcm", Depends.LEVELS, [
    ("Autocorrelation", "QWB0", "E[i j]", lambda m: m.covariance + m.levels.average**2),
    ("ClusterProminence", "AE86", "E[(i + j − 2μ)⁴]", lambda m: m.sums.mean(m.sums.squared_deviations**2)),
    ("ClusterShade", "7NFM", "E[(i + j − 2μ)³]",
        lambda m: m.sums.mean(m.sums.squared_deviations * m.sums.deviations)),
    ("ClusterTendency", "DG8W", "E[(i + j − 2μ)²]", lambda m: m.sums.variance),
    ("Contrast", "ACUI", "E[(i − j)²]", lambda m: m.gaps.mean(m.gaps.k**2)),
    ("Correlation", "NI2N", "E[(i − μ)(j − μ)] / σ²", lambda m: ratio(m.covariance, m.levels.variance, 1)),
    ("DifferenceAverage", "TF7R", "E[|i − j|]", lambda m: m.gaps.average),
    ("DifferenceEntropy", "NTRS", "entropy of |i − j|", lambda m: m.gaps.entropy),
    ("DifferenceVariance", "D3YU", "variance of |i − j|", lambda m: m.gaps.variance),
    ("Dissimilarity", "8S9J", "E[|i − j|]", lambda m: m.gaps.average),
    ("Id", "IB1Z", "E[1 / (1 + |i − j|)]", lambda m: m.gaps.mean(1 / (1 + m.gaps.k))),
    ("Idm", "WF0Z", "E[1 / (1 + (i − j)²)]", lambda m: m.gaps.mean(1 / (1 + m.gaps.k**2))),
    ("Idmn", "1QCO", "E[1 / (1 + (i − j)² / N²)]", lambda m: m.gaps.mean(1 / (1 + (m.gaps.k / m.n_levels)**2))),
    ("Idn", "NDRX", "E[1 / (1 + |i − j| / N)]", lambda m: m.gaps.mean(1 / (1 + m.gaps.k / m.n_levels))),
    ("Imc1", "R8DG", "(H(i, j) − 2 H(i)) / H(i)", lambda m: ratio(-m.information, m.levels.entropy)),
    ("Imc2", "JN9H", "√(1 − exp(−2 (2 H(i) − H(i, j))))", lambda m: np.sqrt(1 - np.exp(-2 * m.information))),
    ("InverseVariance", "E8JP", "Σ p(i, j) / (i − j)² over i ≠ j", lambda m: m.gaps.mean(ratio(1, m.gaps.k**2))),
    ("JointAverage", "60VM", "μ = E[i]", lambda m: m.levels.average),
    ("JointEnergy", "8ZQL", "Σ p(i, j)²", lambda m: m.mean(m.joint)),
    ("JointEntropy", "TU9B", "H(i, j) = −Σ p(i, j) log₂ p(i, j)", lambda m: m.entropy),
    ("MCC", None, "second largest singular value of p(i, j) / √(p(i) p(j))", Cooccurrence.maximal_correlation),
    ("MaximumProbability", "GYBY", "max p(i, j)", lambda m: np.maximum.reduceat(m.joint, m.starts)),
    ("SumAverage", "ZGXS", "E[i + j]", lambda m: m.sums.average),
    ("SumEntropy", "P6QZ", "entropy of i + j", lambda m: m.sums.entropy),
    ("SumSquares", "UR99", "σ² = E[(i − μ)²]", lambda m: m.levels.variance),
    ("SumVariance", "OEEB", "variance of i + j", lambda m: m.sums.variance),
])  # fmt: skip
