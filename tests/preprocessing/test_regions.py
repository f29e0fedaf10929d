import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from skradiomics import RegionMargin, Resegmenter, Scan, ScanError
from tests.helpers import SPACING, apply, extract, random_arrays


@pytest.mark.parametrize("margin", [0.8, 2.5, 3.1, -0.8, -1.2])
@pytest.mark.parametrize("ring", [False, True])
def test_margins_follow_distances_in_mm(rng, margin, ring):
    image, mask = random_arrays(rng)
    points = np.argwhere(np.ones(mask.shape)) * SPACING
    others = points[(mask if margin > 0 else ~mask).ravel()]
    near = (cdist(points, others).min(axis=1) <= abs(margin) + 1e-9).reshape(mask.shape)
    moved = near if margin > 0 else ~near
    volume = apply(Scan(image, mask, spacing=SPACING), RegionMargin(margin, ring))
    assert_array_equal(volume.mask, moved ^ mask if ring else moved)
    assert_array_equal(volume.shape_mask, volume.mask)


def test_margins_within_slices():
    assert apply(Scan(np.ones((5, 6))), RegionMargin(-1)).mask.sum() == 3 * 4
    mask = np.zeros((3, 5, 5), dtype=bool)
    mask[1, 2, 2] = True
    assert apply(Scan(mask, mask), RegionMargin(1, slicewise=True)).mask.sum(axis=(1, 2)).tolist() == [0, 5, 0]


def test_resegmentation_takes_the_range_and_then_the_outliers():
    scan = Scan(np.array([-900, 1, 2, 3, 2, 1, 2, 3, 40, 41]))
    assert apply(scan, Resegmenter((1, 40))).intensities.tolist() == [1, 1, 2, 2, 2, 3, 3, 40]
    assert apply(scan, Resegmenter((None, 1))).intensities.tolist() == [-900, 1, 1]
    assert apply(scan, Resegmenter(n_sigma=2)).intensities[[0, -1]].tolist() == [1, 41]
    assert apply(scan, Resegmenter([0, 40], n_sigma=2)).intensities[[0, -1]].tolist() == [1, 3]
    found = extract(scan, Resegmenter([[0, 2], (3, None)]), features="firstorder_Minimum")
    assert found.to_dict() == {"reseg-0to2_firstorder_Minimum": 1, "reseg-3toinf_firstorder_Minimum": 3}


@pytest.mark.parametrize(
    ("steps", "error", "message"),
    [
        ([Resegmenter((5, 9))], ScanError, "Re-segmentation.*none of the region's 12 voxels"),
        ([Resegmenter((9, 5))], ValueError, r"must be \(low, high\)"),
        ([RegionMargin(-9)], ScanError, "leaves nothing of a region of 12 voxels"),
        ([Resegmenter((0, 9)), RegionMargin()], ValueError, "before the Resegmenter"),
    ],
)
def test_refusals(steps, error, message):
    with pytest.raises(error, match=message):
        extract(Scan(np.ones((3, 4))), *steps)
