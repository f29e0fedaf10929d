import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skradiomics import Scan, ScanError
from tests.helpers import random_arrays

LABELS = np.array([[0, 1, 2, 4, 2]])


@pytest.mark.parametrize("value", [1, 2, 255, True, np.float32(1 / 255)])
def test_one_foreground_value(rng, value):
    image, mask = random_arrays(rng)
    assert_array_equal(Scan(image, mask * value).load().mask, mask)
    assert Scan(image, np.full(mask.shape, value)).load().mask.all()


@pytest.mark.parametrize(("label", "region"), [(2, [2, 4]), ([1, 4], [1, 3]), ("all", [1, 2, 3, 4])])
def test_several_labels(label, region):
    assert np.flatnonzero(Scan(LABELS, LABELS, label=label).load().mask).tolist() == region


@pytest.mark.parametrize("label", [None, 3, [1, 3], 0, "tumour"])
def test_no_label_or_an_absent_one(label):
    with pytest.raises(ScanError, match=r"1, 2, 4\. Choose with Scan\(image, mask, label=1\)"):
        Scan(LABELS, LABELS, label=label).load()


def test_masks_that_are_images(rng):
    image, mask = random_arrays(rng)
    for wrong in (image, rng.random(image.shape), (mask + rng.integers(2, size=mask.shape)) / 2):
        with pytest.raises(ScanError, match=r"probability map or an image.*swapped"):
            Scan(mask, wrong, label="all").load()


def test_empty_mask():
    with pytest.raises(ScanError, match="empty: 0 voxels"):
        Scan(LABELS, 0 * LABELS).load()
