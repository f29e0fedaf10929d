import numpy as np
import pytest
from scipy import stats

from skradiomics import Quantizer, Scan
from tests.helpers import extract


@pytest.mark.parametrize("seed", range(10))
def test_statistics_of_the_counts_equal_those_of_the_voxels_levels(seed):
    rng = np.random.default_rng(seed)
    image = rng.choice([1, 2, 5, 6, 9, 20], size=(2, 3, rng.integers(3, 30)), p=rng.dirichlet(np.full(6, 3)))
    found = extract(Scan(image), Quantizer("width", bin_width=1, lower=1), features="histogram")

    x = image.ravel()
    p10, p25, p50, p75, p90 = np.percentile(x, [10, 25, 50, 75, 90])
    middle = x[(p10 <= x) & (x <= p90)]
    expected = {
        "10Percentile": p10,
        "90Percentile": p90,
        "Median": p50,
        "InterquartileRange": p75 - p25,
        "Mean": x.mean(),
        "Variance": x.var(),
        "Skewness": stats.skew(x),
        "ExcessKurtosis": stats.kurtosis(x),
        "MeanAbsoluteDeviation": np.abs(x - x.mean()).mean(),
        "MedianAbsoluteDeviation": np.abs(x - p50).mean(),
        "RobustMeanAbsoluteDeviation": np.abs(middle - middle.mean()).mean(),
    }
    assert {name: found[f"original_histogram_{name}"] for name in expected} == pytest.approx(expected, rel=1e-12)
