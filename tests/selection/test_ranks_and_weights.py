import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skradiomics import ClinicalEncoder, RankNormalizer, ReliefSelector, ReliefWeighter


@pytest.mark.parametrize("seed", range(10))
def test_ranks_are_scipys(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(rng.integers(2, 40), size=(rng.integers(15, 60), 5)).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    known = np.count_nonzero(~np.isnan(X), axis=0)
    scores = stats.norm.ppf((stats.rankdata(X, axis=0, nan_policy="omit") - 0.5) / known)
    assert_allclose(RankNormalizer().fit_transform(X), np.nan_to_num(scores / np.nanstd(scores, axis=0)), atol=1e-12)


def test_new_values_fall_between_and_within_the_training_ranks():
    fitted = RankNormalizer().fit([[1, 7, np.nan], [2, 7, np.nan], [4, 7, np.nan], [np.inf, 7, np.nan]])
    new = fitted.transform([[value, value, value] for value in (-np.inf, 1, 1.5, 2, 3, 4, np.inf)])
    assert_allclose(new[:, 0] / fitted.scale_[0], stats.norm.ppf(np.array([1, 1, 2, 3, 4, 5, 7]) / 8))
    assert not new[:, 1:].any()


def test_rounding_moves_no_rank(rng):
    X = np.column_stack([rng.normal(size=30), rng.integers(1, 4, 30) / 3, np.full(30, 0.1)])
    first, second = (X * (1 + 1e-13 * rng.normal(size=X.shape)) for _ in range(2))
    assert_array_equal(RankNormalizer().fit(first).transform(second), RankNormalizer().fit_transform(X))


@pytest.mark.parametrize("shrinkage", [0, 0.5, 1])
def test_weights_follow_the_selectors_scores(rng, shrinkage):
    X, y = rng.normal(size=(40, 8)), np.arange(40) % 3
    X[:, 0] += y
    positive = ReliefSelector(k=1, n_neighbors=10).fit(X, y).scores_.clip(0)
    expected = np.sqrt(shrinkage / 8 + (1 - shrinkage) * positive / positive.sum())
    assert_allclose(ReliefWeighter(shrinkage=shrinkage).fit_transform(X, y), X * expected)


def test_each_view_is_weighed_by_itself(rng):
    X, y = rng.normal(size=(40, 5)), np.arange(40) % 2
    apart = [ReliefWeighter().fit(part, y).weights_ for part in (X[:, :2], X[:, 2:])]
    assert_allclose(ReliefWeighter(views={"a": [0, 1], "b": [2, 3, 4]}).fit(X, y).weights_, np.concatenate(apart))


def test_clinical_columns_as_people_type_them():
    X = pd.DataFrame({"age": [50, None, 70, 60], "sex": ["F", "m", "M ", None], "stage": ["I", "II", "III", "I"]})
    encoder = ClinicalEncoder().fit(X)
    new = pd.DataFrame({"age": [55, 65], "sex": ["f", None], "stage": ["ii", "IV"]})
    assert_array_equal(encoder.transform(new), [[55, 0, 0, 1, 0], [65, *[np.nan] * 4]])
    assert len(encoder.get_feature_names_out()) == 5


@pytest.mark.parametrize("stages", [pd.Categorical([1, 2, 3]), pd.Categorical([1.0, 2, 3]), ["1", "2.0", "unknown"]])
def test_numbered_categories_match_by_value(stages):
    encoder = ClinicalEncoder().fit(pd.DataFrame({"stage": stages}))
    for new in ([2, np.nan], ["2", " "], pd.array([2, None], dtype="Int64")):
        assert_array_equal(encoder.transform(pd.DataFrame({"stage": new})), [[0, 1, 0], [np.nan] * 3])


def test_numbers_as_text_and_a_column_that_training_never_saw_filled():
    encoder = ClinicalEncoder().fit(pd.DataFrame({"size": ["1.5", "n/a", ""], "gene": [None] * 3}))
    assert_array_equal(encoder.transform(pd.DataFrame({"size": ["2.5"], "gene": ["mutant"]})), [[2.5]])


def test_an_id_is_refused():
    with pytest.raises(ValueError, match="as an ID does"):
        ClinicalEncoder().fit(pd.DataFrame({"code": [f"P{number}" for number in range(20)]}))


def test_a_word_among_numbers_is_refused():
    X = pd.DataFrame({"age": [*map(str, range(40, 60)), "unknown"]}, [f"P{number}" for number in range(21)])
    with pytest.raises(ValueError, match=r"'age'.*'unknown' for patient P20"):
        ClinicalEncoder().fit(X)
