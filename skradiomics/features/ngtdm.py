"""Features of the neighbourhood grey tone difference matrix."""

from operator import itemgetter

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.distribution import MATRICES_PER_REGION, matrix_end
from skradiomics.features.feature import Depends, Formulas, define

_FLAT_COARSENESS = 1e6

_FEATURES = [
    ("Busyness", "NQ30", "Σ pᵢ sᵢ / ΣΣ |i pᵢ − j pⱼ|"),
    ("Coarseness", "QCDE", "1 / Σ pᵢ sᵢ"),
    ("Complexity", "HDEZ", "ΣΣ |i − j| (pᵢ sᵢ + pⱼ sⱼ) / (pᵢ + pⱼ) / n"),
    ("Contrast", "65HE", "ΣΣ pᵢ pⱼ (i − j)² / (Nₚ (Nₚ − 1)) × Σ sᵢ / n"),
    ("Strength", "1X9X", "ΣΣ (pᵢ + pⱼ)(i − j)² / Σ sᵢ"),
]


@kernel(any_order=True)
def _add_values(records: Array, cells: Array, differences: Array) -> None:
    """A cell counts the voxels of one level, and ``differences`` sums their distances from their neighbours' mean.

    A voxel with no neighbour in the region counts with a distance of 0, as in PyRadiomics.
    """
    i, counts, s = cells[:, 1].astype(np.float64), cells[:, 3].astype(np.float64), differences
    start = 0
    while start < len(cells):
        stop, n = matrix_end(cells, start)
        f = records[cells[start, 0] // MATRICES_PER_REGION]
        f.n_matrices += 1
        total = weighted = busyness = complexity = contrast = strength = 0.0
        for a in range(uint64(start), uint64(stop)):
            total += s[a]
            weighted += counts[a] * s[a]
            for b in range(uint64(start), a):  # Half of each ΣΣ, in counts, which are n p.
                gap, both = abs(i[a] - i[b]), counts[a] + counts[b]
                busyness += abs(i[a] * counts[a] - i[b] * counts[b])
                complexity += gap * (counts[a] * s[a] + counts[b] * s[b]) / both
                contrast += counts[a] * counts[b] * gap**2
                strength += both * gap**2
        n_present = stop - start
        f.Busyness += weighted / (2 * busyness) if busyness else 0.0
        f.Coarseness += n / weighted if weighted else _FLAT_COARSENESS
        f.Complexity += 2 * complexity / n
        f.Contrast += 2 * contrast / n / n / (n_present * (n_present - 1)) * total / n if n_present > 1 else 0.0
        f.Strength += 2 * strength / n / total if total else 0.0
        start = stop


tone_values = Formulas(_add_values, (name for name, _, _ in _FEATURES))

NGTDM = define("ngtdm", "ngtdm", Depends.LEVELS, [(*row, itemgetter(row[0])) for row in _FEATURES])
