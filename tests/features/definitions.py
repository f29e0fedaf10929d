"""Slow, obvious texture matrices and formulas, written from IBSI's definitions."""

import itertools
from collections import Counter

import numpy as np
from scipy import ndimage

NEIGHBORS = [step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)]
DIRECTIONS = NEIGHBORS[13:]


def level_at(levels, position, step, times=1):
    moved = tuple(p + times * s for p, s in zip(position, step, strict=True))
    return levels[moved] if all(0 <= m < n for m, n in zip(moved, levels.shape, strict=True)) else 0


def region(levels):
    return [(tuple(position), int(levels[tuple(position)])) for position in np.argwhere(levels).tolist()]


def glcm(levels, step):
    pairs = ((i, int(level_at(levels, p, step, sign))) for p, i in region(levels) for sign in (1, -1))
    return Counter(pair for pair in pairs if pair[1])


def glrlm(levels, step):
    starts = ((p, i) for p, i in region(levels) if level_at(levels, p, step, -1) != i)
    return Counter((i, next(n for n in itertools.count(1) if level_at(levels, p, step, n) != i)) for p, i in starts)


def glszm(levels):
    labelled = ((i, ndimage.label(levels == i, np.ones((3, 3, 3)))[0]) for i in set(levels[levels > 0].tolist()))
    return Counter((i, int(size)) for i, zones in labelled for size in np.bincount(zones.ravel())[1:])


def gldzm(levels, drawn):
    outside = np.argwhere(~np.pad(drawn, 1)) - 1
    matrix = Counter()
    for i in set(levels[levels > 0].tolist()):
        zones, n_zones = ndimage.label(levels == i, np.ones((3,) * levels.ndim))
        for zone in range(1, n_zones + 1):
            matrix[i, np.abs(np.argwhere(zones == zone)[:, None] - outside).sum(axis=2).min()] += 1
    return matrix


def gldm(levels):
    return Counter((i, 1 + sum(level_at(levels, p, step) == i for step in NEIGHBORS)) for p, i in region(levels))


def ngtdm(levels):
    n, s = Counter(), Counter()
    for position, i in region(levels):
        around = [level for step in NEIGHBORS if (level := level_at(levels, position, step))]
        n[i] += 1
        s[i] += abs(i - np.mean(around or [i]))
    return n, s


def entropy(p):
    return -np.sum(p[p > 0] * np.log2(p[p > 0]))


def glcm_features(matrix, n_levels):
    p = np.zeros((n_levels, n_levels))
    for (a, b), count in matrix.items():
        p[a - 1, b - 1] = count / matrix.total()
    i, j = np.indices(p.shape) + 1
    gap, px = np.abs(i - j), p.sum(axis=1)
    mu = np.sum(p * i)
    variance = np.sum(p * (i - mu) ** 2)
    independent = np.outer(px, px)
    hxy1 = -np.sum(p[p > 0] * np.log2(independent[p > 0]))
    used = p[px > 0][:, px > 0]
    transitions = used / used.sum(axis=1, keepdims=True)
    return {
        "Autocorrelation": np.sum(p * i * j),
        "ClusterProminence": np.sum(p * (i + j - 2 * mu) ** 4),
        "ClusterShade": np.sum(p * (i + j - 2 * mu) ** 3),
        "ClusterTendency": np.sum(p * (i + j - 2 * mu) ** 2),
        "Contrast": np.sum(p * gap**2),
        "Correlation": np.sum(p * (i - mu) * (j - mu)) / variance,
        "DifferenceAverage": np.sum(p * gap),
        "DifferenceEntropy": entropy(np.bincount(gap.ravel(), p.ravel())),
        "DifferenceVariance": np.sum(p * (gap - np.sum(p * gap)) ** 2),
        "Dissimilarity": np.sum(p * gap),
        "Id": np.sum(p / (1 + gap)),
        "Idm": np.sum(p / (1 + gap**2)),
        "Idmn": np.sum(p / (1 + gap**2 / n_levels**2)),
        "Idn": np.sum(p / (1 + gap / n_levels)),
        "Imc1": (entropy(p) - hxy1) / entropy(px),
        "Imc2": np.sqrt(1 - np.exp(-2 * (entropy(independent) - entropy(p)))),
        "InverseVariance": np.sum(p[gap > 0] / gap[gap > 0] ** 2),
        "JointAverage": mu,
        "JointEnergy": np.sum(p**2),
        "JointEntropy": entropy(p),
        "MCC": np.sqrt(np.sort(np.linalg.eigvals(transitions @ transitions).real)[-2]),
        "MaximumProbability": p.max(),
        "SumAverage": np.sum(p * (i + j)),
        "SumEntropy": entropy(np.bincount((i + j).ravel(), p.ravel())),
        "SumSquares": variance,
    }
