import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from skradiomics import IsotropicResampler, Scan
from tests.helpers import AFFINE, SPACING, apply, extract, random_arrays, to_simpleitk


def centred_coordinates(shape, target):
    step = target / np.array(SPACING)
    new_shape = np.ceil(np.round(shape / step, 4)).astype(int)
    axes = [(n - 1) / 2 + (np.arange(m) - (m - 1) / 2) * s for n, m, s in zip(shape, new_shape, step, strict=True)]
    return np.meshgrid(*axes, indexing="ij")


@pytest.mark.parametrize(("interpolation", "order"), [("linear", 1), ("cubic", 3)])
@pytest.mark.parametrize("spacing", [0.7, 1, 2, 3.3])
def test_equals_scipy_on_the_centred_grid(rng, interpolation, order, spacing):
    image, mask = random_arrays(rng, margin=0)
    volume = apply(Scan(image, mask, spacing=SPACING), IsotropicResampler(spacing, interpolation))
    coordinates = centred_coordinates(image.shape, spacing)
    assert_allclose(volume.image, ndimage.map_coordinates(image, coordinates, order=order, mode="nearest"), atol=1e-8)
    share = ndimage.map_coordinates(mask.astype(float), coordinates, order=1, mode="nearest")
    assert_array_equal(volume.mask, share.round(8) >= 0.5)
    assert volume.spacing == (spacing,) * 3


@pytest.mark.parametrize("spacing", [0.7, 2, 3])
def test_the_corner_grid_equals_simpleitk(rng, spacing):
    image, mask = random_arrays(rng, margin=0)
    source = to_simpleitk(mask)
    size = np.ceil(np.multiply(source.GetSize(), source.GetSpacing()) / spacing - 1e-9).astype(int).tolist()
    origin = source.TransformContinuousIndexToPhysicalPoint(
        ((spacing / np.array(SPACING[::-1]) - 1) / 2 + 1e-9).tolist()
    )

    def resample(voxels, interpolator):
        grid = (origin, [spacing] * 3, source.GetDirection())
        resampled = SimpleITK.Resample(to_simpleitk(voxels), size, SimpleITK.Transform(), interpolator, *grid)
        return SimpleITK.GetArrayFromImage(resampled)

    step = IsotropicResampler(spacing, grid="corner", mask_interpolation="nearest")
    volume = apply(Scan(image, mask, spacing=SPACING), step)
    assert_array_equal(volume.mask, resample(mask, SimpleITK.sitkNearestNeighbor))
    assert_allclose(volume.image[volume.mask], resample(image, SimpleITK.sitkLinear)[volume.mask], atol=1e-5)


@pytest.mark.parametrize("grid", ["center", "corner"])
def test_voxels_stay_in_place_in_the_patient(grid):
    def ramp(affine, shape):
        return np.moveaxis(np.indices(shape), 0, -1) @ affine[:3, :3].T @ [1, 2, 3] + affine[:3, 3] @ [1, 2, 3]

    volume = apply(Scan(to_simpleitk(ramp(AFFINE, (7, 12, 10)))), IsotropicResampler(1.5, grid=grid))
    inner = (slice(1, -1),) * 3
    assert_allclose(volume.image[inner], ramp(volume.affine, volume.image.shape)[inner])


def test_which_axes_are_resampled(rng):
    image = rng.normal(size=(7, 12, 10))
    assert apply(Scan(image, spacing=SPACING), IsotropicResampler("in-plane")).spacing == (0.8,) * 3
    slicewise = apply(Scan(image, spacing=SPACING), IsotropicResampler(2, "cubic", slicewise=True))
    single = apply(Scan(image[3:4], spacing=SPACING), IsotropicResampler(2, "cubic"))
    assert slicewise.spacing == single.spacing == (2.5, 2, 2)
    assert_array_equal(slicewise.image[3:4], single.image)


def test_rounding_intensities(rng):
    scan = Scan(rng.normal(0, 50, (7, 12, 10)), spacing=SPACING)
    rounded = apply(scan, IsotropicResampler(round_intensities=True)).image
    assert_array_equal(rounded, apply(scan, IsotropicResampler()).image.round())


def test_the_ibsi_phantom_has_its_reference_voxel_count(data):
    scan = Scan(data / "ibsi/ct_image.nii.gz", data / "ibsi/ct_mask.nii.gz")
    assert apply(scan, IsotropicResampler(2)).mask.sum() == 45_985


@pytest.mark.parametrize("seed", range(30))
def test_a_lesion_that_would_vanish_keeps_its_best_covered_voxel(seed):
    rng = np.random.default_rng(seed)
    image, mask = rng.normal(size=(20, 25, 30)), np.zeros((20, 25, 30), dtype=bool)
    z, y, x = rng.integers(0, 18, 3)
    mask[z : z + 3, y : y + 3, x : x + 3] = rng.random((3, 3, 3)) < 0.2
    mask[z, y, x] = True
    volume = apply(Scan(image, mask), IsotropicResampler(5))
    held = mask.reshape(4, 5, 5, 5, 6, 5).sum(axis=(1, 3, 5))
    (kept,) = held[volume.mask]
    assert kept == held.max() or mask[2::5, 2::5, 2::5].any()
    assert extract(Scan(image, mask), IsotropicResampler(5), features="firstorder_Mean").item() == volume.values.item()


def test_a_size_for_each_axis(rng):
    image, mask = random_arrays(rng, margin=0)
    scan, sizes = Scan(image, mask, spacing=SPACING), {"slice": 2, "row": 0.5, "column": 1.3}
    volume = apply(scan, IsotropicResampler(sizes))
    coordinates = centred_coordinates(image.shape, np.array([2, 0.5, 1.3]))
    assert_allclose(volume.image, ndimage.map_coordinates(image, coordinates, order=1, mode="nearest"), atol=1e-8)
    assert volume.spacing == (2, 0.5, 1.3)
    swept = extract(scan, IsotropicResampler([sizes, {"row": 2}, 1]), features="shape_VoxelVolume")
    assert swept.index.str.split("_").str[0].tolist() == ["2x0.5x1.3mm", "keptx2xkeptmm", "1mm"]
    with pytest.raises(ValueError, match="some of \\('slice', 'row', 'column'\\)"):
        apply(scan, IsotropicResampler({"x": 1}))
