import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from skrebate import ReliefF

from skradiomics import ReliefSelector


def relief(X, y, n_neighbors, power):
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    scores = np.zeros(X.shape[1])
    for i, x in enumerate(X):
        differences = np.abs(X - x) ** power
        by_distance = [j for j in np.argsort(differences.sum(axis=1).round(9), kind="stable") if j != i]
        for label in set(y):
            nearest = [j for j in by_distance if y[j] == label][:n_neighbors]
            if nearest:
                weight = -1 if label == y[i] else np.mean(y == label) / np.mean(y != y[i])
                scores += weight * differences[nearest].mean(axis=0)
    return scores / len(X)


@pytest.mark.parametrize("sizes", [(15, 20), (12, 3, 20), (1, 9, 9, 2)])
@pytest.mark.parametrize("n_neighbors", [1, 4, 50])
@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("ties", [False, True])
def test_equals_the_definition(rng, sizes, n_neighbors, power, ties):
    y = rng.permutation(np.repeat(list("abcd")[: len(sizes)], sizes))
    X = rng.integers(4, size=(len(y), 6)) if ties else rng.normal(50, [1, 2, 30, 0.1, 5, 1], (len(y), 6))
    scores = ReliefSelector(n_neighbors=n_neighbors, power=power).fit(X, y).scores_
    assert_allclose(scores, relief(X, y, n_neighbors, power), atol=1e-12)


@pytest.mark.parametrize("n_neighbors", [1, 10])
def test_power_one_equals_skrebate(rng, n_neighbors):
    X = rng.normal(size=(70, 12))
    y = (X[:, 0] * X[:, 1] > 0.1).astype(int)
    expected = ReliefF(n_neighbors=n_neighbors).fit(X, y).feature_importances_
    assert_allclose(ReliefSelector(n_neighbors=n_neighbors, power=1).fit(X, y).scores_, expected, atol=1e-12)


def test_finds_an_interaction_and_scores_constants_zero(rng):
    X = pd.DataFrame(rng.random((200, 6)), columns=list("abcdef")).assign(c=0.1, f=[0.3, 0.1 + 0.2] * 100)
    selector = ReliefSelector(k=2, n_neighbors=10).fit(X, (X.b > 0.5) ^ (X.e > 0.5))
    assert selector.get_feature_names_out().tolist() == ["b", "e"]
    assert selector.scores_[[2, 5]].tolist() == [0, 0]


@pytest.mark.parametrize("k", [19, "all"])
def test_keeps_all_of_fewer_features(rng, k):
    assert ReliefSelector(k).fit_transform(rng.random((6, 3)), [0, 1] * 3).shape == (6, 3)


@pytest.mark.parametrize(("y", "message"), [([1] * 4, "two or more classes"), ([0.1, 0.5, 2.3, 4], "continuous")])
def test_needs_classes(rng, y, message):
    with pytest.raises(ValueError, match=message):
        ReliefSelector().fit(rng.random((4, 3)), y)
