"""Seeded property tests on volumes with unequal sizes and spacings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skradiomics import Quantizer, Scan
from tests.helpers import SPACING, extract, random_arrays

TEXTURE = ["histogram", "glcm", "glrlm", "glszm", "gldzm", "gldm", "ngtdm"]
pytestmark = pytest.mark.parametrize("seed", range(8))


@pytest.fixture
def case(seed):
    rng = np.random.default_rng(seed)
    quantizer = Quantizer(["uniform", "equal"][seed % 2], int(rng.choice([4, 16, 32])))
    aggregation = ["average", "merge"][seed // 2 % 2]

    def measure(image, mask, spacing=SPACING, features=TEXTURE):
        return extract(Scan(image, mask, spacing=spacing), quantizer, features=features, aggregation=aggregation)

    return rng, *random_arrays(rng, margin=seed % 2), measure


def test_flips_and_permutations(case):
    rng, image, mask, measure = case
    order, flipped = rng.permutation(3), tuple(np.flatnonzero(rng.integers(2, size=3)))
    moved = [np.flip(array, flipped).transpose(order) for array in (image, mask)]
    features = [*TEXTURE, "firstorder", "peak", "ivh", "shape_MoransI", "shape_Maximum3DDiameter", "shape_Flatness"]
    expected = measure(image, mask, features=features)
    assert_allclose(measure(*moved, np.take(SPACING, order), features), expected, rtol=1e-9, atol=1e-12)


def test_storage_type(case):
    _, image, mask, measure = case
    image = (image - image.min()) // 4
    expected = measure(image, mask, features="ibsi")
    for dtype in ("u1", ">i2", "u2", "i8", "f4"):
        assert_array_equal(measure(np.asfortranarray(image, dtype), mask.astype(dtype), features="ibsi"), expected)


def test_padding(case):
    rng, image, mask, measure = case
    widths = rng.integers(4, size=(3, 2))
    features = [*TEXTURE, "firstorder", "ivh", "shape"]
    padded = measure(np.pad(image, widths, constant_values=9999), np.pad(mask, widths), features=features)
    assert_array_equal(padded, measure(image, mask, features=features))


def test_positive_linear_rescaling(case):
    rng, image, mask, measure = case
    image = (image // 8).clip(-4, 28)  # A range of 32 puts many values exactly on the edges of bins.
    assert_array_equal(measure(image * rng.lognormal(0, 3) + rng.normal(0, 5), mask), measure(image, mask))
