import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans

from skradiomics import IsotropicResampler, Quantizer, Scan, ScanError, WaveletBandPass
from tests.helpers import SPACING, apply, extract, random_arrays

SAMPLES = {
    "normal": lambda rng: rng.normal(size=3000),
    "long tail": lambda rng: rng.lognormal(0, 1.5, size=3000),
    "integers": lambda rng: rng.normal(0, 25, size=3000).round(),
    "two modes": lambda rng: np.concatenate([rng.normal(-900, 20, 300), rng.normal(40, 5, 2700)]),
    "outlier": lambda rng: np.append(rng.normal(size=3000), 1e6),
    "mostly zero": lambda rng: rng.exponential(size=3000) * (rng.random(3000) > 0.8),
    "far from zero": lambda rng: 1e7 + rng.random(3000),
    "small": lambda rng: rng.normal(size=150),
}


def levels(values, *arguments, **parameters):
    return apply(Scan(np.asarray(values)), Quantizer(*arguments, **parameters)).levels.ravel().astype(int)


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("n", [2, 7, 64, 1000])
def test_uniform_and_equal_follow_their_definitions(rng, kind, n):
    x = SAMPLES[kind](rng)
    x = x - x.min() if kind == "far from zero" else x.clip(max=100)
    assert_array_equal(levels(x, "uniform", n), np.minimum(np.floor(n * (x - x.min()) / np.ptp(x)) + 1, n))
    assert_array_equal(levels(x, "equal", n), 1 + n * (x < x[:, None]).sum(axis=1) // len(x))


def test_fixed_width():
    assert levels([-30, -25, -1, 0, 24.9, 75], "width", bin_width=25).tolist() == [1, 2, 2, 3, 3, 6]
    assert levels([-30, -25, 0, 75], "width", bin_width=25, lower=-105).tolist() == [4, 4, 5, 8]
    assert levels([0.3, 0.6, 0.7], "width", bin_width=0.1).tolist() == [1, 4, 5]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("n", [2, 8, 32, 64])
def test_lloyd_max_is_converged_and_as_good_as_k_means(rng, kind, n):
    x = SAMPLES[kind](rng)
    found = levels(x, "lloyd", n)
    x = x - np.median(x)

    def means(labels):
        return np.bincount(labels, x) / np.bincount(labels)

    centres = means(found - 1)
    assert len(centres) == n
    assert (np.diff(centres) > 0).all()
    slack = 2e-10 * np.ptp(x) + 2e-6 * (kind == "far from zero")  # Values this close count as equal.
    assert (np.abs(x - centres[found - 1]) <= np.abs(x[:, None] - centres).min(axis=1) + slack).all()
    clusters = KMeans(n, n_init=5, tol=0, random_state=0).fit_predict(x[:, None])
    assert np.sum((x - centres[found - 1]) ** 2) <= 1.05 * np.sum((x - means(clusters)[clusters]) ** 2)


def test_lloyd_max_gives_few_values_a_level_each():
    assert levels([5, 1, 1.001, 900, 5], "lloyd", 8).tolist() == [3, 1, 2, 4, 3]


@pytest.mark.parametrize("method", ["uniform", "equal", "lloyd"])
def test_only_the_region_counts_and_equal_values_share_a_level(rng, method):
    image, mask = random_arrays(rng)
    image = image // 20
    found = apply(Scan(image + 1e4 * ~mask, mask), Quantizer(method, 8)).levels
    assert (found[~mask] == 0).all()
    assert_array_equal(found[mask], levels(image[mask], method, 8))
    assert len(set(zip(image[mask], found[mask], strict=True))) == len(set(image[mask]))


@pytest.mark.parametrize("method", ["uniform", "equal", "lloyd"])
def test_rounding_noise_makes_no_texture(method):
    flat = Scan(np.full((7, 12, 10), 0.1), spacing=SPACING)
    assert (apply(flat, WaveletBandPass(), IsotropicResampler(0.9, "cubic"), Quantizer(method)).levels == 1).all()
    assert levels([0.1 + 0.2, 0.3, 0.3, 0.1 + 0.2], method).tolist() == [1] * 4


def test_width_fans_out_beside_other_methods(rng):
    features = extract(Scan(*random_arrays(rng)), Quantizer(["equal", "width"], [4, 8], 25), features="glcm_Id")
    assert features.index.tolist() == ["equal-4_glcm_Id", "equal-8_glcm_Id", "width-25_glcm_Id"]


@pytest.mark.parametrize(
    ("values", "parameters", "error", "message"),
    [
        ([0, 1], {"method": "width"}, ValueError, "needs a width"),
        ([0, 1], {"bin_width": 25}, ValueError, "would be ignored"),
        ([0, 90], {"method": "width", "bin_width": 25, "lower": 10}, ScanError, "below Quantizer's lower=10"),
        ([0, 1e6], {"method": "width", "bin_width": 25}, ScanError, "40,001 grey levels"),
        ([0.0006, 0.0022], {"method": "width", "bin_width": 25}, ScanError, "0.0006 to 0.0022.*bin_width=5e-05"),
    ],
)
def test_refusals(values, parameters, error, message):
    with pytest.raises(error, match=message):
        levels(values, **parameters)
