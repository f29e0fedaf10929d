import tracemalloc

import numpy as np
import pandas as pd
import pytest

from skradiomics import CorrelationSelector


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("threshold", [0.6, 0.9])
def test_equals_a_walk_over_the_full_matrix(rng, method, threshold):
    X = rng.normal(size=(30, 6)) @ rng.normal(size=(6, 700)) + rng.normal(0, 0.3, (30, 700))
    X[:, [0, 400]] = 0.1
    X[:, 1::3] = X[:, 1::3].round()  # With ties.
    correlations = pd.DataFrame(X).corr(method).abs().to_numpy()
    kept = []
    for column in np.setdiff1d(range(700), [0, 400]):
        if (correlations[column, kept] <= threshold).all():
            kept.append(column)
    assert CorrelationSelector(threshold, method).fit(X).get_support(indices=True).tolist() == kept


def test_ten_thousand_columns_need_little_memory(rng):
    X = rng.normal(size=(100, 10_000))
    X[:, 9_999] = -X[:, 3]
    tracemalloc.start()
    dropped = ~CorrelationSelector().fit(X).get_support()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.flatnonzero(dropped).tolist() == [9_999]
    assert peak < 100e6  # The full matrix takes 800 MB.
