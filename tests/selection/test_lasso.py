"""The LASSOs against other solvers, and their equations against their own output."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale

from skradiomics import (
    CalibratedModel,
    LassoClassifier,
    LassoCox,
    LassoRegressor,
    RankNormalizer,
    evaluate,
    lasso_equation,
    load_model,
    make_radiomics_model,
    save_model,
)
from tests.helpers import random_survival


@pytest.fixture
def table(rng):
    values = rng.normal(size=(100, 1)) + rng.normal(size=(100, 30))
    signal = values[:, 0] - values[:, 1]
    return pd.DataFrame(values * np.geomspace(1e-3, 1e4, 30) + 5).add_prefix("f"), signal


def test_regression_is_scikit_learns(table, rng):
    X, signal = table
    y = signal + rng.normal(size=100)
    expected = Lasso(0.05, tol=1e-12, max_iter=10**5).fit(scale(X), y).predict(scale(X))
    assert_allclose(LassoRegressor(0.05).fit(X, y).predict(X), expected, atol=1e-4)


def test_logistic_regression_is_scikit_learns(table, rng):
    X, signal = table
    y = signal > rng.logistic(size=100)
    theirs = LogisticRegression(C=1 / (100 * 0.03), l1_ratio=1, solver="saga", tol=1e-10, max_iter=10**5)
    expected = theirs.fit(scale(X), y).predict_proba(scale(X))
    assert_allclose(LassoClassifier(0.03).fit(X, y).predict_proba(X), expected, atol=1e-4)


def test_cox_is_scikit_survivals(table, rng):
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    X, signal = table
    y = random_survival(rng, signal)
    expected = CoxnetSurvivalAnalysis(alphas=[0.06], l1_ratio=1, tol=1e-14).fit(scale(X), y).coef_[:, 0]
    ours = LassoCox(0.06).fit(X, y)
    assert_allclose(ours.coef_ * ours.scale_, expected, atol=1e-3)
    assert 2 <= np.count_nonzero(ours.coef_) < 15


def by_equation(equation, X):
    terms = equation.iloc[1:]
    values = X[terms.index.str.removeprefix("features__")].set_axis(terms.index, axis=1)
    values = values.fillna(terms["if_missing"]) if "if_missing" in terms else values
    coefficients = equation.filter(like="coefficient")
    return np.squeeze(values.to_numpy() @ coefficients[1:].to_numpy() + coefficients[:1].to_numpy())


@pytest.mark.parametrize("kind", ["two", "first is positive", "three", "continuous", "survival"])
def test_the_equation_gives_the_saved_models_output(table, rng, tmp_path, kind):
    X, signal = table
    X = X.mask(rng.random(X.shape) < 0.05)
    noisy = signal + rng.normal(size=100) / 2
    y = {"three": np.digitize(noisy, [-0.7, 0.7]), "continuous": noisy, "survival": random_survival(rng, signal)}
    model = make_radiomics_model(
        features="*", model="lasso", outcome=kind if kind in ("continuous", "survival") else "classes"
    )
    options = {"pos_label": False} if kind == "first is positive" else {}
    result = evaluate(model, X, y.get(kind, noisy > 0), cv=2, **options)
    saved = load_model(save_model(result.model, tmp_path / "model.skr"))
    sums = by_equation(lasso_equation(saved), X)
    if kind in ("continuous", "survival"):
        assert_allclose(sums, saved.predict(X), atol=1e-9)
    elif kind == "three":
        assert_allclose(softmax(sums, axis=1), saved.predict_proba(X), atol=1e-9)
    else:
        assert_allclose(expit(sums), saved.predict_proba(X)[:, int(kind == "two")], atol=1e-9)
    assert_allclose(by_equation(result.coefficients.fillna(0), X), sums)
    assert result.coefficients.loc[["features__f0", "features__f1"], "chosen"].tolist() == [1, 1]
    assert "The signature" in result.to_html(tmp_path / "report.html").read_text()


def test_scalers_and_selectors_are_folded_in(table):
    X, signal = table
    steps = make_pipeline(MinMaxScaler(), SelectKBest(k=8), StandardScaler(), LogisticRegression())
    model = CalibratedModel(steps).fit(X, signal > 0)
    assert_allclose(expit(by_equation(lasso_equation(model), X)), model.predict_proba(X)[:, 1], atol=1e-9)


@pytest.mark.parametrize("step", [RankNormalizer(), MinMaxScaler(clip=True)], ids=repr)
def test_no_equation_is_given_that_would_not_hold(table, step):
    X, signal = table
    with pytest.raises(ValueError, match="no equation holds"):
        lasso_equation(make_pipeline(step, LassoRegressor()).fit(X, signal))


def test_a_step_before_the_views_is_not_overlooked(table):
    model = make_pipeline(StandardScaler(), make_radiomics_model(features="*", outcome="continuous", model="lasso"))
    with pytest.raises(ValueError, match="no equation holds"):
        lasso_equation(model.set_output(transform="pandas").fit(*table))


def test_the_penalty_is_chosen_with_patients_kept_together(rng):
    patients = np.arange(30).repeat(4)
    X = pd.DataFrame(rng.normal(size=(30, 60))[patients] + rng.normal(size=(120, 60)) / 20).add_prefix("f")
    order = rng.permutation(120)
    X, y, patients = X.iloc[order].reset_index(drop=True), rng.normal(size=30)[patients][order], patients[order]
    model = make_radiomics_model(features="*", model="lasso", outcome="continuous")
    careful = evaluate(model, X, y, cv=2, groups=patients).model.estimator_[-1]
    assert np.count_nonzero(careful.coef_) < 10 < np.count_nonzero(model.fit(X, y)[-1].coef_)


def test_a_multiple_of_a_chosen_feature_is_not_listed_with_a_rounding_error(table, rng):
    X, signal = table
    twins = pd.concat([X, (2 * X).add_suffix("_twice"), (X / 3).add_suffix("_third")], axis=1)
    model = LassoRegressor(alpha=0.02).fit(twins, signal + rng.normal(size=100))
    sizes = np.abs(model.coef_ * model.scale_)
    assert sizes[sizes > 0].min() > 1e-10 * sizes.max()
