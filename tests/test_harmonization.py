import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skradiomics import ComBatHarmonizer, evaluate


@pytest.mark.parametrize(
    ("file", "parameters"),
    [("unadjusted", {}), ("adjusted", {"covariates": "group"}), ("unadjusted_batchref", {"reference": 1})],
)
def test_equals_r(data, file, parameters):
    X = pd.read_csv(data / "statistics/combat/input.csv").T.add_prefix("f").assign(site=[1] * 5 + [2] * 5)
    X = X.assign(group=[1, 0] * 5) if "covariates" in parameters else X
    expected = pd.read_csv(data / f"statistics/combat/parametric_{file}_r.csv").T
    assert_allclose(ComBatHarmonizer(**parameters).fit_transform(X), expected, atol=1e-4, rtol=0)


@pytest.fixture
def table(rng):
    site, sex = rng.choice(["x", "y", "z"], 900), rng.choice(["f", "m"], 900)
    effects = np.select([site == "x", site == "y"], [1, 2], 4)[:, None]
    values = effects * (rng.normal(size=(900, 8)) + rng.normal(size=8)) + 3 * (sex == "m")[:, None]
    return pd.DataFrame(values).add_prefix("f").assign(site=site, sex=sex)


def test_site_effects_leave_new_rows_and_covariates_stay(table):
    harmonizer = ComBatHarmonizer(covariates=["sex"]).set_output(transform="pandas").fit(table[:600])
    new = harmonizer.transform(table[600:])
    assert new.columns.tolist() == [f"f{n}" for n in range(8)]
    residuals = new.sub(3 * (table.sex[600:] == "m"), axis=0).groupby(table.site)
    assert residuals.mean().std().max() < 0.8
    assert residuals.std().mean(axis=1).std() < 0.2
    assert new.groupby(table.sex).mean().diff().iloc[1].mean() == pytest.approx(3, abs=0.3)
    assert harmonizer.transform(table[700:701]).equals(new[100:101])


def test_constants_and_the_reference_site_pass_through(table):
    X = table.drop(columns="sex")
    plain = ComBatHarmonizer().fit_transform(X)
    found = ComBatHarmonizer().fit_transform(X.assign(constant=0.1, marker=X.site.map({"x": 1, "y": 5, "z": 2})))
    assert_allclose(found[:, :8], plain)
    assert (found[:, 8] == 0.1).all()
    assert np.ptp(found[:, 9]) < 1e-12
    assert_array_equal(ComBatHarmonizer(reference="y").fit_transform(X)[X.site == "y"], X[X.site == "y"].iloc[:, :8])
    with pytest.warns(UserWarning, match="one site"):
        assert_array_equal(ComBatHarmonizer(site=None).fit_transform(plain), plain)


def test_errors_name_the_cause(table):
    X = table.drop(columns="sex")
    with pytest.raises(ValueError, match=r"site 'z' was not among.*\['x', 'y'\]"):
        ComBatHarmonizer().fit(X[X.site != "z"]).transform(X)
    for parameters, data, message in [
        ({}, X.add_prefix("remainder__"), "Did you mean 'remainder__site'"),
        ({}, X.assign(site=["w", *X.site[1:]]), "'w' has 1 training row"),
        ({}, X.assign(site=X.site.mask(X.index == 4)), "'site' is empty for patient 4"),
        ({"covariates": "copy"}, X.assign(copy=X.site), "cannot be told apart"),
        ({"reference": "w"}, X, "reference site 'w'"),
    ]:
        with pytest.raises(ValueError, match=message):
            ComBatHarmonizer(**parameters).fit(data)


RECODINGS = {
    "itself": lambda grade, rng: grade > 2,
    "words": lambda grade, rng: np.where(grade > 2, "dead", "alive"),
    "finer": lambda grade, rng: grade,
    "the measurement that was cut": lambda grade, rng: -grade + rng.uniform(0, 0.9, len(grade)),
}


@pytest.mark.parametrize("recoding", RECODINGS)
def test_the_outcome_is_refused_as_a_covariate(table, rng, recoding):
    grade = rng.integers(1, 5, 60)
    X = table[:60].assign(marker=RECODINGS[recoding](grade, rng))
    with pytest.raises(ValueError, match="'marker' is the outcome, or a recoding"):
        ComBatHarmonizer(covariates=["sex", "marker"]).fit(X, np.where(grade > 2, "high", "low"))


def test_a_coarser_or_rescaled_outcome_is_refused_and_a_mere_predictor_is_not(table, rng):
    X, size = table[:60].drop(columns="sex"), rng.normal(size=60)
    harmonizer = ComBatHarmonizer(covariates="marker")
    for marker, y in [(size > 0, np.digitize(size, [-1, 0, 1])), (np.exp(size), size), (size > 0, size)]:
        with pytest.raises(ValueError, match="is the outcome"):
            harmonizer.fit(X.assign(marker=marker), y)
    related = size + rng.normal(size=60)
    for marker, y in [(related, size > 0), (related > 0, size > 0), (related, size), (related > 0, size)]:
        assert_array_equal(
            harmonizer.fit_transform(X.assign(marker=marker), y), harmonizer.fit_transform(X.assign(marker=marker))
        )


def three_sites(rng):
    site = np.repeat(["a", "b", "c"], 60)
    y = rng.permutation(180) % 2
    values = rng.normal(size=(180, 12)) + y[:, None] / 2
    moved = values * np.repeat([1, 2, 0.5], 60)[:, None] + np.repeat([0, 3, 30], 60)[:, None]
    return pd.DataFrame(moved).add_prefix("f").assign(site=site), y, values


def test_adopting_a_site_matches_it_and_leaves_the_others(rng):
    X, _, values = three_sites(rng)
    harmonizer = ComBatHarmonizer(reference="a").fit(X[:120])
    before = harmonizer.transform(X[:120])
    with pytest.raises(ValueError, match="Call adopt"):
        harmonizer.transform(X[120:])
    with pytest.raises(ValueError, match="'c' has 2 rows"):
        harmonizer.adopt(X[120:122])
    harmonizer.adopt(X)
    assert_array_equal(harmonizer.transform(X[:120]), before)
    # With a reference site, no site's effects depend on a third, so adopting is as good as having been there.
    assert_allclose(harmonizer.transform(X[120:]), ComBatHarmonizer(reference="a").fit_transform(X)[120:])
    assert np.abs(harmonizer.transform(X[179:]) - values[179:]).mean() < 0.3


@pytest.mark.parametrize("n_training", [60, 120])
def test_a_held_out_hospital(rng, n_training):
    X, y, values = three_sites(rng)
    model = make_pipeline(ComBatHarmonizer(unseen="adopt"), LogisticRegression())
    result = evaluate(model, X[:n_training], y[:n_training], cv=2, test=(X[120:], y[120:]))
    without_sites = evaluate(
        LogisticRegression(), values[:n_training], y[:n_training], cv=2, test=(values[120:], y[120:])
    )
    assert_allclose(
        result.test_metrics.loc[["auc", "brier"], "value"],
        without_sites.test_metrics.loc[["auc", "brier"], "value"],
        atol=0.03,
    )
    assert "c" not in result.model.estimator_[0].sites_


@pytest.mark.parametrize("unseen", ["error", "adopt"])
def test_true_and_one_are_the_same_site(table, unseen):
    as_booleans = table.drop(columns="sex").assign(site=table.site == "x")
    harmonizer = ComBatHarmonizer(unseen=unseen).fit(as_booleans)
    assert_array_equal(harmonizer.transform(as_booleans.astype(float)), harmonizer.transform(as_booleans))


def test_a_table_without_features_or_of_one_row_is_refused(table):
    with pytest.raises(ValueError, match="only the site and the covariates"):
        ComBatHarmonizer(covariates="sex").fit(table[["site", "sex"]])
    with pytest.raises(ValueError, match="1 sample"):
        ComBatHarmonizer(unseen="adopt").fit(table.drop(columns="sex")[:1])
