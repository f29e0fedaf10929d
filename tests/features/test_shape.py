import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform
from skimage import measure

from skradiomics import Resegmenter, Scan, ScanError
from tests.helpers import SPACING, extract, random_arrays


def named(features):
    return features.rename(lambda name: name.rsplit("_")[-1])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", [(7, 12, 10), (1, 9, 8), (9, 3, 4)])
def test_shape_equals_that_of_a_built_mesh(seed, shape):
    rng = np.random.default_rng(seed)
    image, mask = random_arrays(rng, shape, margin=0)
    mask &= rng.random(shape) < [1, 0.5][seed % 2]
    vertices, faces, _, _ = measure.marching_cubes(np.pad(mask, 1), 0.5, method="lorensen")
    vertices = vertices.astype(float) * SPACING
    volume = abs(np.linalg.det(vertices[faces]).sum()) / 6
    axes = 4 * np.sqrt(np.linalg.eigvalsh(np.cov((np.argwhere(mask) * SPACING).T)).clip(0))

    def planar(axis):
        return max(pdist(vertices[vertices[:, axis] == v]).max(initial=0) for v in np.unique(vertices[:, axis]))

    expected = {
        "MeshVolume": volume,
        "SurfaceArea": measure.mesh_surface_area(vertices, faces),
        "Maximum3DDiameter": pdist(vertices).max(),
        "Maximum2DDiameterSlice": planar(0),
        "Maximum2DDiameterColumn": planar(1),
        "Maximum2DDiameterRow": planar(2),
        "VolumeDensityConvexHull": volume / ConvexHull(vertices).volume,
        "VolumeDensityAABB": volume / np.ptp(vertices, axis=0).prod(),
        **dict(zip(["LeastAxisLength", "MinorAxisLength", "MajorAxisLength"], axes, strict=True)),
    }
    found = named(extract(Scan(image, mask, spacing=SPACING), features="shape"))
    assert_allclose(found[list(expected)], list(expected.values()), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("shape", [(7, 12, 10), (1, 9, 8), (2, 2, 14), (1, 1, 9)])
def test_spatial_statistics_and_peaks_equal_their_sums_over_pairs(rng, shape):
    image, mask = random_arrays(rng, shape)
    points, x = np.argwhere(mask) * SPACING, image[mask]
    w, z = squareform(1 / pdist(points)), x - x.mean()
    everywhere = np.argwhere(np.ones(shape)) * SPACING
    means = np.array([image.ravel()[np.linalg.norm(everywhere - p, axis=1) <= 6.2035].mean() for p in points])
    expected = {
        "shape_MoransI": len(x) / w.sum() * (z @ w @ z) / (z @ z),
        "shape_GearysC": (len(x) - 1) / (2 * w.sum()) * np.sum(w * (x[:, None] - x) ** 2) / (z @ z),
        "shape_CenterOfMassShift": np.linalg.norm(points.mean(axis=0) - x @ points / x.sum()),
        "peak_Global": means.max(),
        "peak_Local": means[x == x.max()].max(),
    }
    assert_allclose(
        extract(Scan(image, mask, spacing=SPACING), features=list(expected)), list(expected.values()), rtol=1e-9
    )


def test_shape_keeps_the_drawn_region(rng):
    scan = Scan(*random_arrays(rng))
    features = ["shape_MeshVolume", "shape_Elongation", "firstorder_Minimum"]
    drawn, cut = extract(scan, features=features), extract(scan, Resegmenter((100, None)), features=features)
    assert (drawn == cut).tolist() == [True, True, False]


@pytest.mark.parametrize("seed", range(4))
def test_2d_shape_equals_that_of_traced_contours(seed):
    mask = np.random.default_rng(seed).random((9, 13)) < 0.6
    contours = [c * SPACING[1:] for c in measure.find_contours(np.pad(mask, 1), 0.5, fully_connected="low")]
    area = abs(sum(np.sum(c[:-1, 0] * c[1:, 1] - c[1:, 0] * c[:-1, 1]) for c in contours)) / 2
    perimeter = sum(np.linalg.norm(np.diff(c, axis=0), axis=1).sum() for c in contours)
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(np.cov((np.argwhere(mask) * SPACING[1:]).T)))
    expected = {
        "Elongation": minor / major,
        "MajorAxisLength": major,
        "MaximumDiameter": pdist(np.vstack(contours)).max(),
        "MeshSurface": area,
        "MinorAxisLength": minor,
        "Perimeter": perimeter,
        "PerimeterSurfaceRatio": perimeter / area,
        "PixelSurface": mask.sum() * 0.8 * 1.1,
        "SphericalDisproportion": perimeter / (2 * np.sqrt(np.pi * area)),
        "Sphericity": 2 * np.sqrt(np.pi * area) / perimeter,
    }
    assert named(extract(Scan(mask, mask, spacing=SPACING[1:]), features="shape2D")).to_dict() == pytest.approx(
        expected
    )


def test_2d_shape_needs_one_slice():
    with pytest.raises(ScanError, match="spans 2 slices"):
        extract(Scan(np.ones((2, 3, 3))), features="shape2D")


@pytest.mark.parametrize(
    ("steps", "parameters", "expected"),
    [
        ([], {}, {"V10": 0.9, "V90": 0.1, "I10": 17, "I90": 1}),
        ([Resegmenter((-20, 80))], {}, {"V10": 1, "V90": 0, "I10": 17, "I90": 1}),
        ([], {"ivh_bin_width": 5}, {"V10": 0.7, "V90": 0.2, "I10": 17.5, "I90": 7.5}),
        ([], {"ivh_n_bins": 10}, {"V10": 0.9, "V90": 0.1, "I10": 10, "I90": 2}),
    ],
)
def test_intensity_volume_histogram(steps, parameters, expected):
    found = named(extract(Scan(np.array([0, 2, 4, 6, 8, 10, 12, 14, 16, 20])), *steps, features="ivh", **parameters))
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_any_byte_counts_as_true_in_a_mask(rng):
    image, mask = rng.normal(size=(4, 5, 6)), rng.random((4, 5, 6)) < 0.7
    as_pillow_stores_it = (mask * np.uint8(255)).view(bool)
    assert extract(Scan(image, as_pillow_stores_it), features="shape").equals(
        extract(Scan(image, mask), features="shape")
    )
