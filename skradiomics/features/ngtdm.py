"""Features of the neighbourhood grey tone difference matrix."""

import numpy as np
from numpy import uint64

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.cells import COUNT, LEVEL, MATRICES_PER_REGION, MATRIX, matrix_end
from skradiomics.features.feature import Formulas, define_by_name

_FLAT_COARSENESS = 1e6
"""Stands in for 1 / 0, as in PyRadiomics."""

_FEATURES = [  # Name, IBSI identifier, formula.
    ("Busyness", "NQ30", "Σ pᵢ sᵢ / ΣΣ |i pᵢ − j pⱼ|"),
    ("Coarseness", "QCDE", "1 / Σ pᵢ sᵢ"),
    ("Complexity", "HDEZ", "ΣΣ |i − j| (pᵢ sᵢ + pⱼ sⱼ) / (pᵢ + pⱼ) / n"),
    ("Contrast", "65HE", "ΣΣ pᵢ pⱼ (i − j)² / (Nₚ (Nₚ − 1)) × Σ sᵢ / n"),
    ("Strength", "1X9X", "ΣΣ (pᵢ + pⱼ)(i − j)² / Σ sᵢ"),
]


@kernel(any_order=True)
def _add_values(records: Array, cells: Array, differences: Array) -> None:
    """Add each matrix's features to its region's record, as :class:`Formulas` asks.

    A cell counts the voxels of one level, and ``differences`` sums their distances from their neighbours' mean.
    A voxel with no neighbour in the region counts with a distance of 0, as in PyRadiomics.
    """
    i = cells[:, LEVEL].astype(np.float64)
    counts = cells[:, COUNT].astype(np.float64)
    s = differences
    start = 0
    while start < len(cells):
        stop, n = matrix_end(cells, start)
        record = records[cells[start, MATRIX] // MATRICES_PER_REGION]
        record.n_matrices += 1
        total = weighted = busyness = complexity = contrast = strength = 0.0
        for a in range(uint64(start), uint64(stop)):
            total += s[a]
            weighted += counts[a] * s[a]
            for b in range(uint64(start), a):  # Half of each ΣΣ, in counts, which are n p.
                gap = abs(i[a] - i[b])
                both = counts[a] + counts[b]
                busyness += abs(i[a] * counts[a] - i[b] * counts[b])
                complexity += gap * (counts[a] * s[a] + counts[b] * s[b]) / both
                contrast += counts[a] * counts[b] * gap**2
                strength += both * gap**2
        n_present = stop - start
        record.Busyness += weighted / (2 * busyness) if busyness else 0.0
        record.Coarseness += n / weighted if weighted else _FLAT_COARSENESS
        record.Complexity += 2 * complexity / n
        record.Contrast += 2 * contrast / n / n / (n_present * (n_present - 1)) * total / n if n_present > 1 else 0.0
        record.Strength += 2 * strength / n / total if total else 0.0
        start = stop


tone_values = Formulas(_add_values, (name for name, _, _ in _FEATURES))

NGTDM = define_by_name("ngtdm", _FEATURES)
