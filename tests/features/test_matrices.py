from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from skradiomics import Quantizer, Resegmenter, Scan
from skradiomics.features.matrices import Matrices
from tests.features import definitions
from tests.helpers import apply, extract


def random_levels(seed):
    """From noise to large zones, from sparse to full regions, and from 2 to 300 levels."""
    rng = np.random.default_rng(seed)
    shape = rng.integers([3, 3, 3], [7, 12, 20])
    image = ndimage.gaussian_filter(rng.normal(size=shape), rng.choice([0, 0.7, 2]))
    mask = rng.random(shape) < rng.choice([0.25, 0.8, 1])
    mask[0, 0, 0] = mask[-1, -1, -1] = True
    return apply(Scan(image, mask), Quantizer(n_levels=int(rng.choice([2, 3, 8, 300]))))


def as_counters(counts):
    stack = [Counter() for _ in range(counts[:, 0].max() + 1)]
    for matrix, row, column, count in counts:
        stack[matrix][row, column] += count
    return stack


def symmetric(triangle):
    return triangle + Counter({(j, i): count for (i, j), count in triangle.items()})


@pytest.mark.parametrize("seed", range(25))
def test_matrices_equal_their_definitions(seed):
    volume = random_levels(seed)
    levels = volume.levels
    pairs = [definitions.glcm(levels, step) for step in definitions.DIRECTIONS]
    runs = [definitions.glrlm(levels, step) for step in definitions.DIRECTIONS]

    apart, merged = Matrices(volume, "3d", merge=False), Matrices(volume, "3d", merge=True)
    assert [symmetric(m) for m in as_counters(apart.pairs) if m] == [m for m in pairs if m]
    assert symmetric(*as_counters(merged.pairs)) == sum(pairs, Counter())
    assert as_counters(apart.runs) == runs
    assert as_counters(merged.runs) == [sum(runs, Counter())]
    assert as_counters(apart.zones) == [definitions.glszm(levels)]
    assert as_counters(apart.dependences) == [definitions.gldm(levels)]
    cells, differences = apart.tones
    occupied, found = cells[:, 1], [cells[:, 3], differences]
    assert occupied.tolist() == np.unique(levels[levels > 0]).tolist()
    for column, expected in zip(found, definitions.ngtdm(levels), strict=True):
        assert_allclose(column, [expected[level] for level in occupied])


@pytest.mark.parametrize("seed", range(12))
def test_matrices_within_slices_equal_their_definitions(seed):
    volume = random_levels(seed)
    planes = [plane[None] for plane in volume.levels if plane.any()]
    directions = definitions.DIRECTIONS[:4]

    def total(matrices):
        return sum(matrices, Counter())

    for name, define, unfold in [("pairs", definitions.glcm, symmetric), ("runs", definitions.glrlm, Counter)]:
        each = [[define(plane, step) for step in directions] for plane in planes]
        for (dimension, merge), expected in {
            ("2d", False): [matrix for row in each for matrix in row],
            ("2d", True): [total(row) for row in each],
            ("2.5d", False): [total(column) for column in zip(*each, strict=True)],
            ("2.5d", True): [total(map(total, each))],
        }.items():
            found = as_counters(getattr(Matrices(volume, dimension, merge), name))
            assert [unfold(m) for m in found if m] == [m for m in expected if m]
    for name, define in [("zones", definitions.glszm), ("dependences", definitions.gldm)]:
        each = [define(plane) for plane in planes]
        assert as_counters(getattr(Matrices(volume, "2d", False), name)) == each
        assert as_counters(getattr(Matrices(volume, "2.5d", False), name)) == [total(each)]


@pytest.mark.parametrize("seed", range(5))
def test_zone_distances_are_measured_in_the_drawn_region(seed):
    rng = np.random.default_rng(seed)
    scan = Scan(rng.normal(size=(9, 12, 11)), rng.random((9, 12, 11)) < 0.98)
    volume = apply(scan, Resegmenter((-1, 2)), Quantizer(n_levels=20))
    assert as_counters(Matrices(volume, "3d", False).zone_distances) == [
        definitions.gldzm(volume.levels, volume.shape_mask)
    ]
    slices = [definitions.gldzm(*plane) for plane in zip(volume.levels, volume.shape_mask, strict=True)]
    assert as_counters(Matrices(volume, "2d", False).zone_distances) == slices


@pytest.mark.parametrize("n_levels", [2, 5])
def test_zones_of_a_large_noisy_volume(rng, n_levels):
    volume = apply(Scan(rng.random((30, 41, 52)), rng.random((30, 41, 52)) < 0.4), Quantizer(n_levels=n_levels))
    assert as_counters(Matrices(volume, "3d", merge=False).zones) == [definitions.glszm(volume.levels)]


@pytest.mark.parametrize("aggregation", ["average", "merge"])
def test_glcm_formulas_equal_their_definitions(rng, aggregation):
    scan = Scan(ndimage.gaussian_filter(rng.normal(size=(5, 7, 8)), 0.6))
    levels = apply(scan, Quantizer(n_levels=12)).levels
    matrices = [definitions.glcm(levels, step) for step in definitions.DIRECTIONS]
    rows = [
        definitions.glcm_features(m, 12) for m in ([sum(matrices, Counter())] if aggregation == "merge" else matrices)
    ]
    found = extract(scan, Quantizer(n_levels=12), features="glcm", aggregation=aggregation)
    for name in rows[0]:
        assert found[f"original_glcm_{name}"] == pytest.approx(np.mean([row[name] for row in rows]), rel=1e-9), name


@pytest.mark.parametrize("length", [65_000, 70_000])
@pytest.mark.parametrize("axis", range(3))
def test_runs_longer_than_sixteen_bits_hold(axis, length):
    line = np.r_[np.zeros(length), 1].reshape(np.roll([-1, 1, 1], axis))
    volume = apply(Scan(line), Quantizer(n_levels=2))
    assert as_counters(Matrices(volume, "3d", merge=True).runs) == [{(1, length): 1, (2, 1): 1}]
