"""IBSI's filters equal slow versions that turn the image itself, on noise with unequal axes."""

import itertools
import math

import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skradiomics import (
    FilterBank,
    GaborFilter,
    ImageFilter,
    LaplacianOfGaussian,
    LawsFilter,
    MeanFilter,
    Scan,
    ScanError,
    SimoncelliWavelet,
    TextureExtractor,
    WaveletSubbands,
    load_model,
    save_model,
)
from tests.helpers import SPACING, apply, extract, random_scan

MODES = {"zero": "constant", "nearest": "nearest", "periodic": "wrap", "mirror": "reflect"}
NUMPY_MODES = {"zero": "constant", "nearest": "edge", "periodic": "wrap", "mirror": "symmetric"}
LAWS = {"L3": [1, 2, 1], "E3": [-1, 0, 1], "E5": [-1, -2, 0, 2, 1], "S5": [-1, 0, 2, 0, -1], "W5": [-1, 2, 0, -2, 1]}
each_padding = pytest.mark.parametrize("padding", MODES)


@pytest.fixture(params=[(3, 8, 19), (6, 5, 1)], ids=str)
def image(request, rng):
    """Some axes are shorter than the kernels."""
    return rng.normal(size=request.param)


def filtered(image, step):
    return apply(Scan(image, spacing=SPACING), step).image


def pooled(image, function, n_axes, rotations):
    """The function of each turned image, turned back."""
    turns = [[((1, 2), k)] for k in range(4)]
    if n_axes == 3:
        faces = [((0, 1), k) for k in range(4)] + [((0, 2), 1), ((0, 2), 3)]
        turns = [[face, *turn] for face in faces for turn in turns]
    responses = []
    for turn in turns if rotations else [[]]:
        response = image
        for axes, k in turn:
            response = np.rot90(response, k, axes)
        response = function(response)
        for axes, k in reversed(turn):
            response = np.rot90(response, -k, axes)
        responses.append(response)
    return np.max(responses, axis=0) if rotations == "max" else np.mean(responses, axis=0)


def convolved(image, kernels, padding):
    for axis, kernel in zip((2, 1, 0), kernels, strict=False):
        image = ndimage.convolve1d(image, kernel, axis, mode=MODES[padding])
    return image


@each_padding
@pytest.mark.parametrize("slicewise", [False, True])
def test_mean_and_laplacian(image, padding, slicewise):
    axes, mode = (1, 2) if slicewise else (0, 1, 2), MODES[padding]
    expected = convolved(image, [np.full(9, 1 / 9)] * len(axes), padding)
    assert_allclose(filtered(image, MeanFilter(9, padding, slicewise)), expected, atol=1e-14)
    sigmas = [0 if axis not in axes else 3 / size for axis, size in enumerate(SPACING)]
    expected = sum(ndimage.gaussian_filter(image, sigmas, 2 * (np.arange(3) == axis), mode=mode) for axis in axes)
    step = LaplacianOfGaussian(3, slicewise, convention="ibsi", padding=padding)
    assert_allclose(filtered(image, step), expected, atol=1e-14)


@each_padding
@pytest.mark.parametrize("rotations", [None, "max", "mean"])
@pytest.mark.parametrize("names", ["L3 E5 E5", "E3 W5 E5", "S5 L3 S5", "E5 S5", "E5 E5", "E3 W5"])
def test_laws(image, names, rotations, padding):
    kernels = [LAWS[name] / np.linalg.norm(LAWS[name]) for name in names.split()]
    expected = pooled(image, lambda turned: convolved(turned, kernels, padding), len(kernels), rotations)
    step = LawsFilter(names.replace(" ", ""), rotations, padding=padding)
    assert_allclose(filtered(image, step), expected, atol=1e-14)
    energy = convolved(np.abs(expected), [np.full(5, 0.2)] * len(kernels), padding)
    assert_allclose(filtered(image, step.set_params(energy_distance=2)), energy, atol=1e-14)


@each_padding
@pytest.mark.parametrize("rotations", [None, "max", "mean"])
@pytest.mark.parametrize(("name", "band", "level"), [("db2", "LHL", 1), ("haar", "HHH", 3), ("db2", "HL", 2)])
def test_wavelets(image, name, band, level, rotations, padding):
    def kernel(letter, level):
        taps = pywt.Wavelet(name).filter_bank["LH".index(letter)]
        return np.r_[np.kron(taps, np.eye(2 ** (level - 1))[0]), 0]

    def transform(turned):
        for earlier in range(1, level):
            turned = convolved(turned, [kernel("L", earlier)] * len(band), padding)
        return convolved(turned, [kernel(letter, level) for letter in band], padding)

    step = WaveletSubbands(
        name, band, len(band) == 2, level=level, convention="ibsi", rotations=rotations, padding=padding
    )
    assert_allclose(filtered(image, step), pooled(image, transform, len(band), rotations), atol=1e-13)


@each_padding
def test_gabor(image, padding):
    def modulus(axes, theta):
        radii = [math.ceil(4 * 1.2 / 0.9 / SPACING[axis]) if axis in axes else 0 for axis in range(3)]
        offsets = np.meshgrid(
            *(np.arange(-r, r + 1) * size for r, size in zip(radii, SPACING, strict=True)), indexing="ij"
        )
        y, x = (offsets[axis] for axis in axes)
        u, v = x * np.cos(theta) + y * np.sin(theta), -x * np.sin(theta) + y * np.cos(theta)
        kernel = np.exp(-(u**2 + 0.9**2 * v**2) / (2 * 1.2**2) + 2j * np.pi * u / 3)
        padded = np.pad(image, [(r, r) for r in radii], NUMPY_MODES[padding])
        windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape)
        return np.abs(np.tensordot(windows, kernel[::-1, ::-1, ::-1], 3))

    step = GaborFilter(1.2, 3, 0.9, 0.7, padding=padding)
    assert_allclose(filtered(image, step), modulus((1, 2), 0.7), atol=1e-13)
    each = [modulus(axes, k * np.pi / 3) for axes in itertools.combinations(range(3), 2) for k in range(3)]
    assert_allclose(
        filtered(image, step.set_params(theta_step=np.pi / 3, planes="all")), np.mean(each, axis=0), atol=1e-13
    )


@pytest.mark.parametrize("padding", ["periodic", "mirror"])
@pytest.mark.parametrize("order", [None, (1, 0, 0), (1, 2, 0), (0, 1, 1), (1, 1)])
@pytest.mark.parametrize("shape", [(6, 9, 12), (5, 4, 7)])
def test_simoncelli_and_riesz(rng, shape, order, padding):
    image = rng.normal(size=shape) + 5
    axes = (1, 2) if order and len(order) == 2 else (0, 1, 2)
    margins = [16 * (padding != "periodic" and axis in axes) for axis in range(3)]
    expected = np.pad(image, [(margin, margin) for margin in margins], NUMPY_MODES[padding])

    def grid(frequencies):
        return np.meshgrid(*(frequencies(n) * (axis in axes) for axis, n in enumerate(expected.shape)), indexing="ij")

    def multiplied(transfer):
        return np.fft.ifftn(np.fft.fftn(expected, axes=axes) * transfer, axes=axes).real

    radius = np.linalg.norm(grid(lambda n: np.fft.ifftshift(np.linspace(-1, 1, n))), axis=0).clip(1e-9)
    expected = multiplied(np.cos(np.pi / 2 * np.log2(4 * radius)) * (radius >= 1 / 8) * (radius <= 1 / 2))
    if order:
        f, total = grid(np.fft.fftfreq), sum(order)
        monomial = np.prod([own**power for own, power in zip(f[::-1], order, strict=False)], axis=0)
        scale = math.sqrt(math.factorial(total) / math.prod(map(math.factorial, order)))
        expected = multiplied((-1j) ** total * scale * monomial / np.linalg.norm(f, axis=0).clip(1e-9) ** total)
    expected = expected[tuple(slice(margin, margin + n) for margin, n in zip(margins, shape, strict=True))]
    assert_allclose(filtered(image, SimoncelliWavelet(2, order, padding, len(axes) == 2)), expected, atol=1e-13)


@pytest.mark.parametrize(
    "step",
    [
        MeanFilter(),
        LawsFilter(rotations="max", energy_distance=1),
        GaborFilter(2, theta_step=1, planes="all"),
        SimoncelliWavelet(riesz=(1, 0, 0)),
        LaplacianOfGaussian(convention="ibsi"),
        WaveletSubbands("db3", "LLH", convention="ibsi", rotations="mean", padding="mirror"),
    ],
    ids=repr,
)
def test_a_flat_image_gets_no_texture_from_rounding(step):
    assert extract(Scan(np.full((7, 9, 11), 1234.567)), step, features="glcm_Contrast").item() == 0


def test_names_tell_variants_apart():
    bank = FilterBank(
        [
            MeanFilter(3, ["zero", "mirror"], slicewise=True),
            LaplacianOfGaussian(2.0, riesz=[None, (0, 2, 0)], convention="ibsi"),
            WaveletSubbands("haar", level=2, convention="ibsi", rotations="max"),
            SimoncelliWavelet(riesz=[1, 0, 0]),
        ],
        original=False,
    )
    assert [name[3:] for name in bank.fit([Scan(np.ones((3, 3, 3)))]).get_feature_names_out()] == [
        "mean-3-2D-zero",
        "mean-3-2D-mirror",
        "log-sigma-2-0-mm-3D-ibsi",
        "log-sigma-2-0-mm-3D-ibsi-riesz-020",
        *(f"wavelet2-{band}-haar-ibsi-max" for band in ["LLH", "LHH", "HHH", "LLL"]),
        "simoncelli-1-riesz-100",
    ]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (MeanFilter(4), "odd"),
        (LawsFilter("L5X5E5"), "two or three of L3"),
        (LawsFilter(slicewise=True), "two of"),
        (SimoncelliWavelet(riesz=(1, 0)), "3 orders"),
        (WaveletSubbands(rotations="mean"), 'convention="ibsi"'),
        (GaborFilter(900), "limit of 512"),
    ],
    ids=repr,
)
def test_mistakes_are_named(rng, step, message):
    with pytest.raises(ValueError, match=message):
        extract(random_scan(rng), step)


def test_a_grid_search_reaches_into_a_bank(rng):
    y = np.arange(12) % 2
    X = [Scan(ndimage.gaussian_filter(rng.normal(size=(8, 8, 8)), 0.1 + label)) for label in y]
    bank = FilterBank([MeanFilter(), MeanFilter(3, slicewise=True)], original=False)
    model = make_pipeline(bank, TextureExtractor("glcm_Correlation"), SVC())
    grid = {"filterbank__meanfilter-1__width": [1, 7], "filterbank__meanfilter-2": [LawsFilter()]}
    search = GridSearchCV(model, grid, cv=2).fit(X, y)
    width = search.best_params_["filterbank__meanfilter-1__width"]
    assert search.best_estimator_[0].get_feature_names_out().tolist() == [f"x0_mean-{width}", "x0_laws-L5E5E5"]
    assert bank.filters[0].width == 5


class Median(ImageFilter):
    def __init__(self, size=3):
        self.size = size

    @property
    def reach(self):
        return int(np.max(self.size)) // 2

    def filter(self, image, spacing):
        result = ndimage.median_filter(image, self.size)
        image[:] = 0  # This must not reach the other variants.
        return result


def test_a_filter_of_ones_own(rng, tmp_path):
    image, mask = rng.normal(size=(12, 14, 13)), np.zeros((12, 14, 13), dtype=bool)
    mask[4:7, 1:5, 5:9] = True
    X = [Scan(image, mask)]
    model = make_pipeline(Median([3, (1, 5, 5)]), TextureExtractor("firstorder_Mean")).set_output(transform="pandas")
    found = model.fit_transform(X)
    assert found.columns.tolist() == ["median-size-3_firstorder_Mean", "median-size-1-5-5_firstorder_Mean"]
    assert_allclose(found.iloc[0], [ndimage.median_filter(image, size)[mask].mean() for size in [3, (1, 5, 5)]])
    assert_array_equal(clone(model).fit_transform(X), found)
    assert_array_equal(load_model(save_model(model, tmp_path / "model.skr"), trusted=True).transform(X), found)


def test_the_cache_serves_a_users_filter_until_its_code_changes(rng, computed):
    notebook = {"__name__": "__main__", "ImageFilter": ImageFilter, "factor": 2}
    cell = """class Scaled(ImageFilter):
    offset = 0
    def filter(self, image, spacing):
        return self.scaled(image) + self.offset
    def scaled(self, image):
        return image * factor"""
    scan = Scan(np.ones((3, 3, 3)))

    def mean():
        return extract(scan, notebook["Scaled"](), features="firstorder_Mean").item()

    exec(cell, notebook)
    assert (mean(), mean(), computed.total()) == (2, 2, 1)
    fitted = make_pipeline(notebook["Scaled"](), TextureExtractor("firstorder_Mean")).fit([scan])
    notebook["factor"] = 3
    assert (fitted.transform([scan]).item(), mean()) == (3, 3)
    notebook["Scaled"].offset = 10
    assert mean() == 13
    exec(cell + " + 1", notebook)
    assert mean() == 4


def test_a_filters_reach_is_checked_and_its_arrays_fan_out(rng):
    with pytest.raises(ValueError, match="reach must be one number"):
        extract(random_scan(rng), Median(-3))
    sizes = [np.array([1, 3, 3]), np.array([3, 3, 3])]
    assert len(extract(random_scan(rng), Median(sizes), features="firstorder_Mean")) == 2


@pytest.mark.parametrize(
    ("result", "error"), [(lambda image: image[1:], ValueError), (lambda image: image * np.nan, ScanError)]
)
def test_a_faulty_filter_is_named(rng, result, error):
    faulty = type("Faulty", (ImageFilter,), {"filter": lambda self, image, spacing: result(image)})
    with pytest.raises(error, match="Faulty"):
        extract(random_scan(rng), faulty())
