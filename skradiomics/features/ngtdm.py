"""Features of the neighbourhood grey tone difference matrix."""

import numpy as np

from skradiomics._compute import lazy
from skradiomics.features.cells import Histograms, ratio
from skradiomics.features.feature import Depends, define
from skradiomics.features.matrices import ToneDifferences
from skradiomics.volume import Array

_FLAT_COARSENESS = 1e6


class Tones:
    """For each level i: its share ``p`` of the ``n`` voxels, and their summed differences ``s``."""

    def __init__(self, counts: ToneDifferences) -> None:
        self.n, self.s = counts.n.sum(axis=1), counts.s
        self.p = counts.n / self.n[:, None]
        self.n_present = np.count_nonzero(self.p, axis=1)
        self.total_difference = self.s.sum(axis=1)
        self.weighted_difference = (self.p * self.s).sum(axis=1)

    @lazy
    def pair_sums(self) -> Array:
        """Sums over all pairs of occupied levels, for busyness, complexity and strength."""
        sums = []
        for shares, differences in zip(self.p, self.s, strict=True):
            (i,) = shares.nonzero()
            p, ps = shares[i], shares[i] * differences[i]
            gaps, both = np.abs(i[:, None] - i), p[:, None] + p
            products = i * p
            spread = np.abs(products[:, None] - products).sum()
            sums.append((spread * (spread > 1e-12), (gaps * (ps[:, None] + ps) / both).sum(), (both * gaps**2).sum()))
        return np.transpose(sums)

    def contrast(self) -> Array:
        spread = 2 * Histograms(self.p).variance
        return ratio(spread * self.total_difference, self.n_present * (self.n_present - 1) * self.n)


NGTDM = define("ngtdm", "ngtdm", Depends.LEVELS, [
    ("Busyness", "NQ30", "Σ pᵢ sᵢ / ΣΣ |i pᵢ − j pⱼ|", lambda t: ratio(t.weighted_difference, t.pair_sums[0])),
    ("Coarseness", "QCDE", "1 / Σ pᵢ sᵢ", lambda t: ratio(1, t.weighted_difference, _FLAT_COARSENESS)),
    ("Complexity", "HDEZ", "ΣΣ |i − j| (pᵢ sᵢ + pⱼ sⱼ) / (pᵢ + pⱼ) / n", lambda t: t.pair_sums[1] / t.n),
    ("Contrast", "65HE", "ΣΣ pᵢ pⱼ (i − j)² / (Nₚ (Nₚ − 1)) × Σ sᵢ / n", Tones.contrast),
    ("Strength", "1X9X", "ΣΣ (pᵢ + pⱼ)(i − j)² / Σ sᵢ", lambda t: ratio(t.pair_sums[2], t.total_difference)),
])  # fmt: skip
