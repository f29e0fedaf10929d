import numpy as np
import pandas as pd
import pytest
import pywt
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skradiomics import (
    FilterBank,
    GradientMagnitude,
    IntensityTransform,
    LaplacianOfGaussian,
    RegionMargin,
    Scan,
    TextureExtractor,
    WaveletSubbands,
)
from skradiomics.io.source import Source
from tests.helpers import SPACING, apply, extract, random_scan, to_simpleitk


@pytest.mark.parametrize("shape", [(6, 12, 10), (5, 9, 7), (2, 3, 11)])
@pytest.mark.parametrize("wavelet", ["coif1", "sym8"])
@pytest.mark.parametrize("axes", [(2, 1, 0), (2, 1)])
def test_subbands_equal_pywavelets(rng, shape, wavelet, axes):
    image = rng.normal(100, 50, shape)
    even = np.pad(image, [(0, n % 2) for n in shape], "wrap")
    (expected,) = pywt.swtn(even, wavelet, 1, axes=axes)
    step = WaveletSubbands(wavelet, slicewise=len(axes) == 2).set_output(transform="pandas")
    bands = step.fit_transform([Scan(image)]).iloc[0]
    assert len(bands) == len(expected)
    for key, band in expected.items():
        found = bands["x0_wavelet-" + key.replace("a", "L").replace("d", "H")].load().image
        assert_allclose(found, band[tuple(map(slice, shape))], atol=1e-7, rtol=0)


@pytest.mark.parametrize("sigma", [0.5, 1, 2.5, 6])
def test_laplacian_equals_itk(rng, sigma):
    image = to_simpleitk(rng.normal(100, 50, (6, 40, 31)))
    expected = SimpleITK.GetArrayFromImage(SimpleITK.LaplacianRecursiveGaussian(image, sigma, True))
    assert_allclose(apply(Scan(image), LaplacianOfGaussian(sigma)).image, expected, atol=2e-4, rtol=0)


def test_laplacian_on_thick_slices_and_short_axes(rng):
    assert not apply(Scan(np.full((3, 9, 8), 1000), spacing=(6.5, 0.8, 0.8)), LaplacianOfGaussian(1)).image.any()
    image = rng.normal(size=(2, 9, 3))
    padded = apply(Scan(np.pad(image, 4, "edge"), spacing=SPACING), LaplacianOfGaussian()).image
    assert_allclose(
        apply(Scan(image, spacing=SPACING), LaplacianOfGaussian()).image, padded[4:-4, 4:-4, 4:-4], atol=1e-12
    )


def test_gradient_equals_itk(rng):
    image = to_simpleitk(rng.normal(100, 50, (6, 9, 7)))
    expected = SimpleITK.GetArrayFromImage(SimpleITK.GradientMagnitude(image))
    assert_allclose(apply(Scan(image), GradientMagnitude()).image, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("whole", "slicewise"),
    [
        (LaplacianOfGaussian(), LaplacianOfGaussian(slicewise=True)),
        (GradientMagnitude(), GradientMagnitude(slicewise=True)),
        (WaveletSubbands(band="HLL"), WaveletSubbands(band="HL", slicewise=True)),
    ],
)
def test_slicewise_filters_treat_each_slice_as_a_2d_image(rng, whole, slicewise):
    image = rng.normal(size=(4, 9, 8))
    expected = [apply(Scan(plane, spacing=SPACING[1:]), whole).image[0] for plane in image]
    assert_allclose(apply(Scan(image, spacing=SPACING), slicewise).image, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("square", [16, 0, 1]),
        ("squareroot", [-16, 0, 8]),
        ("logarithm", [-16, 0, 16 * np.log(5) / np.log(17)]),
        ("exponential", [1 / 16, 1, 2]),
    ],
)
def test_intensity_transforms(function, expected):
    assert_allclose(apply(Scan(np.array([-16, 0, 4])), IntensityTransform(function)).image.ravel(), expected)
    assert np.isfinite(apply(Scan(np.zeros(3)), IntensityTransform(function)).image).all()


def test_a_bank_equals_its_filters_and_reads_once(rng, monkeypatch):
    scan = random_scan(rng)
    filters = [WaveletSubbands(), LaplacianOfGaussian([1.0, 2.0]), IntensityTransform("square")]
    features = ["shape_Sphericity", "firstorder_Mean", "glcm_Contrast"]
    parts = [extract(scan, *steps, features=features, cache=False) for steps in [[], *([f] for f in filters)]]
    expected = pd.concat([parts[0], *(part[1:] for part in parts[1:])])

    reads = []
    load = Source.load
    monkeypatch.setattr(Source, "load", lambda source: reads.append(1) or load(source))
    pipeline = make_pipeline(FilterBank(filters), TextureExtractor(features))
    assert_array_equal(pipeline.fit_transform([scan])[0], expected)
    assert len(reads) == 1
    table = pipeline[-1].describe_features()
    assert table.index.tolist() == expected.index.tolist()
    assert table.loc["log-sigma-2-0-mm-3D_glcm_Contrast", ["filter", "sigma"]].tolist() == ["log-sigma-2-0-mm-3D", 2]


def test_a_bank_names_steps_that_are_not_filters(rng):
    found = extract(random_scan(rng), FilterBank([RegionMargin(2, ring=True)]), features="shape_VoxelVolume")
    assert found.index.tolist() == ["original_shape_VoxelVolume", "ring-2mm_shape_VoxelVolume"]


@pytest.mark.parametrize(
    ("bank", "message"),
    [
        (FilterBank([], original=False), "one or more variants"),
        (FilterBank([WaveletSubbands("haar"), WaveletSubbands("db2")]), "different names"),
        (FilterBank(["wavelet"]), "must be image steps"),
    ],
)
def test_banks_that_are_refused(rng, bank, message):
    with pytest.raises(ValueError, match=message):
        bank.fit([random_scan(rng)])
