"""Maps equal PyRadiomics', and each voxel equals the extractor on its window."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from sklearn.pipeline import make_pipeline

from skradiomics import IsotropicResampler, Quantizer, Scan, TextureExtractor, feature_maps, plotting
from skradiomics.features.catalogue import resolve
from skradiomics.features.region import MeasureFeatures
from skradiomics.features.windows import MAPPED_FAMILIES
from skradiomics.preprocessing.reslicing import Reslicer
from tests.helpers import AFFINE, SPACING, extract, random_arrays, random_scan, write


def after(scan, *steps):
    return make_pipeline(*steps).fit_transform([scan])[0, 0]


@pytest.mark.parametrize(
    ("array", "options"),
    [
        ("r1", {}),
        ("r2", {"radius": 2}),
        ("r1_unmasked", {"masked": False}),
        ("r2_2d", {"radius": 2, "dimension": "2d"}),
    ],
)
def test_pyradiomics_maps(data, array, options):
    stored = np.load(data / "maps/STS_024_pet.npz")
    names = [name.removeprefix("original_") for name in stored["names"]]
    expected = stored[array].copy()
    if f"{array}_repaired" in stored:
        expected[:, [names.index("glcm_JointAverage"), names.index("glcm_MCC")]] = stored[f"{array}_repaired"]
    scan = Scan(stored["image"], stored["mask"], spacing=stored["spacing_xyz"][::-1])
    maps = feature_maps(scan, crop=False, **options)
    found = np.column_stack([maps[name].image[tuple(stored["zyx"].T)] for name in names])
    assert np.isfinite(found).all()
    busyness = expected[:, names.index("ngtdm_Busyness")]
    busyness[busyness > 1e15] = np.nan  # One window's denominator is 0, of which PyRadiomics keeps the rounding error.
    is_defined = np.isfinite(expected)
    assert is_defined.mean() > 0.9999
    assert_allclose(found[is_defined], expected[is_defined], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("seed", range(24))
def test_each_voxel_equals_the_extractor_on_its_window(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 7, size=3)
    image = rng.normal(size=shape).round(seed % 3)
    mask = rng.random(shape) < rng.choice([0.15, 0.6, 1])  # The sparsest have windows without a pair.
    mask.flat[0] = True
    radius, dimension = rng.choice([1, 1, 2, 3]), rng.choice(["3d", "3d", "2d"])
    settings = {"aggregation": rng.choice(["average", "merge"]), "energy_shift": 3}
    if seed % 4 == 0:
        settings |= {"distances": [[2], [1, 2]][seed // 4 % 2], "dependence_tolerance": 1}
    scan = after(Scan(image, mask, spacing=SPACING), Quantizer(n_levels=rng.choice([2, 5, 40])))
    maps = feature_maps(scan, MAPPED_FAMILIES, radius, dimension, crop=False, **settings)
    found = np.stack([volume.image for volume in maps.values()], axis=-1)
    assert np.isnan(found[~mask]).all()

    volume = scan.load()
    measure = MeasureFeatures(resolve(MAPPED_FAMILIES), TextureExtractor(dimension=dimension, **settings).settings())
    reach = (radius if dimension == "3d" else 0, radius, radius)
    for voxel in np.argwhere(mask):
        window = mask & (np.abs(np.moveaxis(np.indices(shape), 0, -1) - voxel) <= reach).all(axis=-1)
        expected = measure(replace(volume, mask=window, levels=volume.levels * window))
        assert_allclose(found[tuple(voxel)], expected, rtol=1e-9, atol=1e-11)


def test_a_window_that_holds_the_whole_region_gives_the_regions_features(rng):
    scan = random_scan(rng, (4, 5, 5), margin=0)
    maps = feature_maps(scan, radius=4)
    assert_allclose([volume.values[0] for volume in maps.values()], extract(scan), rtol=1e-9, atol=1e-12)


def test_threads_and_cropping_change_nothing(rng):
    scan = random_scan(rng, (12, 30, 30), margin=2)
    one, two = feature_maps(scan, "glrlm", 2), feature_maps(scan, "glrlm", 2, n_jobs=2, crop=False, outside=0)
    for name in one:
        assert_array_equal(one[name].values, two[name].values)
    assert (one[name].image.shape, two[name].image.shape) == ((8, 26, 26), (12, 30, 30))
    assert not two[name].image[~two[name].mask].any()


def test_memory_is_that_of_the_maps_asked_for(rng):
    scan = Scan(rng.normal(size=(40, 60, 60)))
    feature_maps(random_scan(rng), "glcm_Contrast", 2)  # Compiles.
    tracemalloc.start()
    feature_maps(scan, "glcm_Contrast")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24e6  # The family's 25 maps would take 29 MB, and all windows' cells 600 MB.


@pytest.mark.parametrize("name", ["map.nii.gz", "map.nrrd"])
@pytest.mark.parametrize("steps", [[], [IsotropicResampler(0.7)], [Reslicer(1)]], ids=repr)
def test_a_saved_map_lies_on_its_oblique_scan(rng, tmp_path, name, steps):
    affine = AFFINE.copy()
    affine[:3] = Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix() @ affine[:3]
    _, mask = random_arrays(rng, (12, 20, 18), margin=3)
    mask[3:9, 5:15, 5:13] = True
    ramp = np.tensordot([3.0, -2, 5], np.indices(mask.shape), 1)  # A full window's mean is its centre's value.
    files = write(tmp_path / "image.nrrd", ramp, affine), write(tmp_path / "mask.nrrd", mask, affine)
    scan = after(Scan(*files), *steps, Quantizer())
    feature_maps(scan, "firstorder_Mean", masked=False)["firstorder_Mean"].save(tmp_path / name)

    saved, image = SimpleITK.ReadImage(tmp_path / name), SimpleITK.ReadImage(files[0])
    values = SimpleITK.GetArrayFromImage(saved)
    voxels = np.argwhere(np.nan_to_num(values))
    assert len(voxels) > 480
    points = [saved.TransformIndexToPhysicalPoint(voxel[::-1].tolist()) for voxel in voxels]
    assert_allclose(values[tuple(voxels.T)], [image.EvaluateAtPhysicalPoint(point) for point in points], atol=1e-3)


def test_a_plot_puts_a_resampled_map_on_the_region(rng):
    mask = np.zeros((9, 30, 40), dtype=bool)
    mask[3:7, 4:12, 20:35] = True
    scan = Scan(rng.normal(size=mask.shape), mask, spacing=(2, 1, 1))
    contrast = feature_maps(after(scan, IsotropicResampler(0.5)), "glcm_Contrast")["glcm_Contrast"]
    shown = [
        np.isfinite(panel.images[1].get_array().filled(np.nan)).sum() for panel in plotting.plot_scan(scan, contrast)
    ]
    assert shown == [8 * 15, 4 * 15, 4 * 8]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "pyradiomics"}, "no maps of shape_Elongation"),
        ({"features": "glcm_Contrst"}, "Did you mean 'glcm_Contrast'"),
        ({"radius": 11}, "radius"),
        ({"distances": [1, 3]}, "a radius of 2 or more"),
        ({"dimension": "4d"}, "dimension"),
    ],
)
def test_mistakes_are_named(rng, options, message):
    with pytest.raises(ValueError, match=message):
        feature_maps(random_scan(rng), **options)
