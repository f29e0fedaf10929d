"""Features of the neighbourhood grey tone difference matrix."""

from operator import itemgetter

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array
from skradiomics.features.feature import Depends, Formulas, define

_FLAT_COARSENESS = 1e6

_FEATURES = [
    ("Busyness", "NQ30", "Σ pᵢ sᵢ / ΣΣ |i pᵢ − j pⱼ|"),
    ("Coarseness", "QCDE", "1 / Σ pᵢ sᵢ"),
    ("Complexity", "HDEZ", "ΣΣ |i − j| (pᵢ sᵢ + pⱼ sⱼ) / (pᵢ + pⱼ) / n"),
    ("Contrast", "65HE", "ΣΣ pᵢ pⱼ (i − j)² / (Nₚ (Nₚ − 1)) × Σ sᵢ / n"),
    ("Strength", "1X9X", "ΣΣ (pᵢ + pⱼ)(i − j)² / Σ sᵢ"),
]


@kernel
def tone_differences(dependences: Array, differences: Array) -> tuple[Array, Array, Array]:
    """The NGTDM of one pair of neighbourhood tables: each occupied level, its voxels, and their summed differences.

    A voxel with no neighbour in the region counts with a difference of 0, as in PyRadiomics.
    """
    levels, counts, sums = np.zeros(len(dependences)), np.zeros(len(dependences)), np.zeros(len(dependences))
    found = 0
    for level in range(1, len(dependences)):
        levels[found] = level
        for n in range(dependences.shape[1]):
            counts[found] += dependences[level, n]
            sums[found] += differences[level, n] / max(n, 1)
        found += counts[found] > 0
    return levels[:found], counts[:found], sums[:found]


@kernel(any_order=True)
def _add_values(record: Array, dependences: Array, differences: Array) -> int:
    f = record[0]
    for matrix in range(len(dependences)):
        i, counts, s = tone_differences(dependences[matrix], differences[matrix])
        n = total = weighted = busyness = complexity = contrast = strength = 0.0
        for a in range(len(i)):
            n, total, weighted = n + counts[a], total + s[a], weighted + counts[a] * s[a]
            for b in range(a):  # Half of each ΣΣ, in counts, which are n p.
                gap, both = i[a] - i[b], counts[a] + counts[b]
                busyness += abs(i[a] * counts[a] - i[b] * counts[b])
                complexity += gap * (counts[a] * s[a] + counts[b] * s[b]) / both
                contrast += counts[a] * counts[b] * gap**2
                strength += both * gap**2
        f.Busyness += weighted / (2 * busyness) if busyness else 0.0
        f.Coarseness += n / weighted if weighted else _FLAT_COARSENESS
        f.Complexity += 2 * complexity / n
        f.Contrast += 2 * contrast / n**2 / (len(i) * (len(i) - 1)) * total / n if len(i) > 1 else 0.0
        f.Strength += 2 * strength / n / total if total else 0.0
    return len(dependences)


tone_values = Formulas(_add_values, (name for name, _, _ in _FEATURES))

NGTDM = define("ngtdm", "ngtdm", Depends.LEVELS, [(*row, itemgetter(row[0])) for row in _FEATURES])
