import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skradiomics import Scan, ScanError, TextureExtractor
from skradiomics.features import counting, zones
from tests.helpers import extract, random_arrays, random_scan


def test_first_order_equals_scipy(rng):
    x = rng.gamma(2, 30, size=501) - 20
    low, high = np.percentile(x, [10, 90])
    robust = x[(low <= x) & (x <= high)]
    expected = {
        "10Percentile": low,
        "90Percentile": high,
        "Energy": np.sum(x**2),
        "Entropy": stats.entropy(np.histogram(x, 32)[0], base=2),
        "ExcessKurtosis": stats.kurtosis(x),
        "InterquartileRange": stats.iqr(x),
        "Kurtosis": stats.kurtosis(x, fisher=False),
        "Maximum": x.max(),
        "Mean": x.mean(),
        "MeanAbsoluteDeviation": np.abs(x - x.mean()).mean(),
        "Median": np.median(x),
        "Minimum": x.min(),
        "Range": np.ptp(x),
        "RobustMeanAbsoluteDeviation": np.abs(robust - robust.mean()).mean(),
        "RootMeanSquared": np.sqrt(np.mean(x**2)),
        "Skewness": stats.skew(x),
        "TotalEnergy": 3 * np.sum(x**2),
        "Uniformity": np.sum((np.histogram(x, 32)[0] / len(x)) ** 2),
        "Variance": x.var(),
    }
    found = extract(Scan(x[None, None], spacing=(3, 2, 0.5)), features=[f"firstorder_{name}" for name in expected])
    assert_allclose(found, list(expected.values()), rtol=1e-12)


def test_sets_families_and_lists(rng):
    def families(features):
        return TextureExtractor(features).fit([random_scan(rng)]).describe_features().family.value_counts().to_dict()

    assert families("texture") == {"firstorder": 18, "glcm": 24, "gldm": 14, "glrlm": 16, "glszm": 16, "ngtdm": 5}
    assert families("vallieres") == {"firstorder": 3, "glcm": 9, "glrlm": 13, "glszm": 13, "ngtdm": 5}
    assert families(["ngtdm", "glcm_Id", "ngtdm_Contrast"]) == {"ngtdm": 5, "glcm": 1}
    assert sum(families("pyradiomics").values()) == 107
    assert sum(families("ibsi").values()) == 169
    with pytest.raises(ValueError, match="Did you mean 'glcm_Contrast'"):
        families("glcm_contrast")


def test_a_feature_alone_has_its_value_in_the_set(rng):
    scan = random_scan(rng)
    together = extract(scan)
    for name, value in together.items():
        assert extract(scan, features=name.removeprefix("original_")).item() == value


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ("firstorder_Mean", set()),
        ("firstorder_Entropy", set()),
        ("glcm", {"count_steps"}),
        ("glszm", {"label_zones"}),
        ("ngtdm", {"count_neighbors"}),
    ],
)
def test_only_the_needed_matrices_are_counted(rng, monkeypatch, features, expected):
    called = set()
    for module, name in [(counting, "count_steps"), (zones, "label_zones"), (counting, "count_neighbors")]:
        function = getattr(module, name)
        assert function.targetoptions["nogil"]
        monkeypatch.setattr(module, name, lambda *a, f=function, n=name: called.add(n) or f(*a))
    extract(random_scan(rng), features=features)
    assert called == expected


@pytest.mark.parametrize("region", [np.s_[2, 3, 4], np.s_[2, 3, 4:6], np.s_[:, 3, 4], np.s_[::3, ::3, ::3], np.s_[2]])
@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(("dimension", "aggregation"), [("3d", "average"), ("2.5d", "merge"), ("2d", "average")])
def test_degenerate_regions_give_finite_values(rng, region, flat, dimension, aggregation):
    image, _ = random_arrays(rng)
    mask = np.zeros(image.shape, dtype=bool)
    mask[region] = True
    found = extract(
        Scan(0 * image + 0.1 if flat else image, mask),
        features=["ibsi", "pyradiomics"],
        dimension=dimension,
        aggregation=aggregation,
    )
    assert np.isfinite(found).all()
    assert not np.signbit(found.filter(like="Entropy")).any()


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 4, 5)])
def test_the_documented_values_of_a_flat_region(shape):
    expected = {
        **dict.fromkeys(["Variance", "Skewness", "Kurtosis", "ExcessKurtosis", "Entropy"], 0),
        "Uniformity": 1,
    }
    expected = {f"firstorder_{name}": value for name, value in expected.items()}
    expected |= {"glcm_Correlation": 1, "glcm_MCC": 1, "glcm_Imc1": 0, "glcm_Imc2": 0, "glcm_Contrast": 0}
    expected |= {"ngtdm_Coarseness": 1e6, "ngtdm_Busyness": 0, "ngtdm_Contrast": 0, "ngtdm_Strength": 0}
    assert extract(Scan(np.full(shape, 0.1)), features=list(expected)).tolist() == list(expected.values())


@pytest.mark.parametrize("seed", range(40))
def test_percentiles_equal_numpy_among_ties_and_outliers(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(rng.choice([0.5, 30]), size=rng.choice([1, 2, 7, 100, 50_001])).round(rng.choice([0, 2, 12]))
    p10, p25, p50, p75, p90 = np.percentile(x, [10, 25, 50, 75, 90])
    found = extract(Scan(x), features="firstorder")
    expected = {"10Percentile": p10, "Median": p50, "90Percentile": p90, "InterquartileRange": p75 - p25}
    for name, value in expected.items():
        assert found[f"original_firstorder_{name}"] == pytest.approx(value, rel=1e-12, abs=1e-14), name


def test_rounding_decides_neither_the_robust_range_nor_a_ratio_to_zero(rng):
    x = np.repeat([-0.3, -0.1, 0.1, 0.3], 25)
    features = ["firstorder_RobustMeanAbsoluteDeviation", "firstorder_CoefficientOfVariation"]
    found = extract(Scan(x + rng.normal(0, 1e-16, len(x))), features=features)
    assert_allclose(found, [0.2, 0])


def test_intensities_beyond_floating_point_are_refused():
    with pytest.raises(ScanError, match="outgrown"):
        extract(Scan(np.array([-1e308, 0, 1e308])))
