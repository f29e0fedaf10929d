import itertools

import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_array_equal
from scipy.spatial.transform import Rotation

from skradiomics import Scan, ScanError
from tests.helpers import AFFINE, random_arrays, to_nibabel, to_simpleitk


def aligned(image, mask, affine):
    return Scan(to_nibabel(image), to_nibabel(mask, affine)).load().mask


def shifted(voxels):
    affine = AFFINE.copy()
    affine[:3, 3] += AFFINE[:3, :3] @ voxels
    return affine


def test_header_differs_by_rounding(rng):
    image, mask = random_arrays(rng, margin=0)
    assert_array_equal(aligned(image, mask, AFFINE + np.pad(rng.normal(0, 1e-4, (3, 4)), [(0, 1), (0, 0)])), mask)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("flipped", [(), (0,), (1, 2), (0, 1, 2)])
def test_flipped_and_permuted_axes(rng, order, flipped):
    image, mask = random_arrays(rng, margin=0)
    affine = shifted([mask.shape[axis] - 1 if axis in flipped else 0 for axis in range(3)])
    affine[:, list(flipped)] *= -1
    assert_array_equal(aligned(image, np.flip(mask, flipped).transpose(order), affine[:, [*order, 3]]), mask)


def test_cropped_short_or_padded(rng):
    image, mask = random_arrays(rng, margin=2)
    assert_array_equal(aligned(image, mask[2:-2, 2:-1, 1:-2], shifted([2, 2, 1])), mask)
    assert_array_equal(aligned(image, mask[:-1], AFFINE), mask)
    assert_array_equal(aligned(image, np.pad(mask, 3), shifted([-3, -3, -3])), mask)


def test_the_same_shape_at_another_place_is_moved(rng):
    image, mask = random_arrays(rng, margin=2)
    assert_array_equal(aligned(image, mask, shifted([0, 1, -2])), np.roll(mask, (1, -2), axis=(1, 2)))


def test_finer_grid(rng):
    image, mask = random_arrays(rng, margin=0)
    fine = mask.repeat(2, axis=0).repeat(3, axis=1).repeat(2, axis=2)
    affine = shifted([-1 / 4, -1 / 3, -1 / 4]) @ np.diag([1 / 2, 1 / 3, 1 / 2, 1])
    assert_array_equal(aligned(image, fine, affine), mask)


@pytest.mark.parametrize("scale", [0.6, 1, 1.7])
def test_oblique_grids_match_simpleitk(rng, scale):
    image = np.zeros((24, 60, 50))
    _, mask = random_arrays(rng)
    affine = shifted([6.2, 20.3, 18.1])
    affine[:3, :3] = scale * Rotation.from_euler("xyz", [12, -8, 21], degrees=True).as_matrix() @ AFFINE[:3, :3]
    expected = SimpleITK.GetArrayFromImage(
        SimpleITK.Resample(to_simpleitk(mask, affine), to_simpleitk(image), interpolator=SimpleITK.sitkNearestNeighbor)
    )
    assert np.count_nonzero(aligned(image, mask, affine) != expected) <= 0.005 * expected.sum()


@pytest.mark.parametrize(("shift", "share"), [(1, "25%"), (40, "100%")])
def test_region_outside_the_image(shift, share):
    with pytest.raises(ScanError, match=rf"{share} of the region lies outside.*spans x .* mm and the image x .* mm"):
        aligned(np.zeros((4, 5, 6)), np.ones((4, 5, 6), dtype=bool), shifted([shift, 0, 0]))


def test_masks_that_cannot_be_placed(rng):
    image, mask = random_arrays(rng)
    with pytest.raises(ScanError, match=r"shape \(10, 12, 7\).*\.T"):
        Scan(to_nibabel(image), mask.T).load()
    with pytest.raises(ScanError, match="the image has none"):
        Scan(image, to_nibabel(mask)).load()
    with pytest.raises(ScanError, match="default header"):
        aligned(image, mask, np.eye(4)[:, [2, 1, 0, 3]])


def test_a_default_header_is_refused_on_an_image_of_1_mm_too(rng):
    image, mask = random_arrays(rng, margin=2)
    around_the_origin = np.array([[0, 0, 1, -1], [0, 1, 0, -1], [1, 0, 0, -1], [0, 0, 0, 1]])
    with pytest.raises(ScanError, match="default header"):
        Scan(to_nibabel(image, around_the_origin), to_nibabel(mask, np.eye(4)[:, [2, 1, 0, 3]])).load()


def test_a_lesion_between_a_coarse_images_centres_keeps_its_best_covered_voxel():
    mask = np.zeros((12, 12, 12), dtype=bool)
    mask[5:7, 1:4, 6:8] = True  # Voxels of 5 × 5 × 5 have their centres at 0, 5 and 10.
    found = aligned(np.zeros((3, 3, 3)), mask, AFFINE @ np.diag([0.2, 0.2, 0.2, 1]))
    assert np.argwhere(found).tolist() == [[1, 0, 1]]
