"""The ridge and Cox models on a fused kernel, against scikit-learn, statsmodels and the recipe written out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.preprocessing import KernelCenterer
from statsmodels.duration.hazard_regression import PHReg

from skradiomics import MultiKernelCox, MultiKernelRidge, MultiKernelRidgeClassifier, OmegaSearchCV, make_survival
from tests.helpers import random_survival

VIEWS = {"a": [0, 1], "b": [2, 3, 4, 5]}
KERNELS = ["linear", "poly", "sigmoid", "rbf", "intersection", "chi2"]


def problem(kind, rng, n=90):
    X = rng.random((n, 6))
    signal = 6 * (X[:, 0] - 0.5)
    noisy = signal + rng.normal(size=n)
    y = {MultiKernelRidge: noisy, MultiKernelRidgeClassifier: noisy > 0, MultiKernelCox: random_survival(rng, signal)}
    return X, y[kind]


def scores(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


def test_the_default_is_the_recipe(rng):
    X, y = problem(MultiKernelRidge, rng)
    X, new = X[:70] * [1, 1, 50, 50, 50, 50], X[70:] * [1, 1, 50, 50, 50, 50]

    def distances(rows):
        return sum(
            cdist(rows[:, v], X[:, v], "sqeuclidean") / cdist(X[:, v], X[:, v], "sqeuclidean").mean()
            for v in VIEWS.values()
        )

    training, other = (np.exp(-distances(rows) / (2 * distances(X).mean())) for rows in (X, new))
    centerer = KernelCenterer().fit(training)
    unit = np.diag(centerer.transform(training)).mean()
    plain = KernelRidge(1, kernel="precomputed").fit(centerer.transform(training) / unit, y[:70] - y[:70].mean())
    expected = plain.predict(centerer.transform(other) / unit) + y[:70].mean()
    assert_allclose(MultiKernelRidge(views=VIEWS).fit(X, y[:70]).predict(new), expected, atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, {0: 3}])
def test_a_linear_kernel_is_scikit_learns_ridge(rng, n_classes, class_weight):
    X, y, weights = rng.normal(size=(50, 4)), rng.integers(n_classes, size=50), rng.random(50)
    ours = MultiKernelRidgeClassifier("linear", alpha=2, normalize=False, class_weight=class_weight).fit(X, y, weights)
    theirs = RidgeClassifier(2, class_weight=class_weight).fit(X, y, weights)
    assert_allclose(ours.decision_function(X + 1), theirs.decision_function(X + 1), atol=1e-10)
    regression = MultiKernelRidge("linear", alpha=2, normalize=False).fit(X, y, weights)
    assert_allclose(regression.predict(X + 1), Ridge(2).fit(X, y, weights).predict(X + 1), atol=1e-10)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("seed", range(3))
def test_a_linear_kernel_without_penalty_is_statsmodels_cox(ties, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, 3)) * [1, 10, 0.1]
    y = random_survival(rng, X[:, 0])
    y["time"] = np.ceil(y["time"] * 4)
    assert len(np.unique(y["time"])) < 30
    ours = MultiKernelCox("linear", alpha=1e-10, ties=ties).fit(X, y)
    theirs = PHReg(y["time"], X, y["event"].astype(int), ties=ties).fit()
    assert_allclose(ours.predict(np.eye(3)) - ours.predict(np.zeros((1, 3))), theirs.params, rtol=1e-5, atol=1e-7)


def test_survival_probabilities_are_scikit_survivals(rng):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    X, y = problem(MultiKernelCox, rng)
    y["time"] = y["time"].round(1)
    times = np.quantile(y["time"], [0.2, 0.5, 0.8])
    expected = [curve(times) for curve in CoxPHSurvivalAnalysis().fit(X, y).predict_survival_function(X[:5])]
    model = MultiKernelCox("linear", alpha=1e-10).fit(X, y)
    assert_allclose(model.predict_survival(X[:5], times), expected, atol=1e-5)
    with pytest.raises(ValueError, match="longest follow-up"):
        model.predict_survival(X[:5], 1e6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", [MultiKernelRidge, MultiKernelRidgeClassifier, MultiKernelCox])
def test_every_kernel_learns_and_another_omega_is_a_refit(rng, kind, kernel):
    X, y = problem(kind, rng, 160)
    model = kind(kernel, VIEWS).fit(X[:100], y[:100])
    assert np.corrcoef(scores(model, X[100:]), X[100:, 0])[0, 1] > 0.75
    refitted = clone(model).set_params(omega=[0.8, 0.2]).fit(X[:100], y[:100])
    assert_allclose(model.decisions_by_omega(X[100:])(np.array([0.8, 0.2])), scores(refitted, X[100:]), atol=1e-6)
    assert_allclose(scores(model.without_row_order(), X[100:]), scores(model, X[100:]), atol=1e-10)


@pytest.mark.parametrize("strategy", ["auc", "grid"])
@pytest.mark.parametrize("kind", [MultiKernelRidge, MultiKernelRidgeClassifier, MultiKernelCox])
def test_the_search_finds_the_view_with_the_signal(rng, kind, strategy):
    X, y = problem(kind, rng)
    search = OmegaSearchCV(kind(views=VIEWS), 3, strategy=strategy).fit(X, y)
    assert search.omega_[0] > 0.6
    assert search.view_scores_["a"] > 0.7 > search.view_scores_["b"]
    assert search.score(X, y) > 0.6


def test_views_by_prefix(rng):
    X = pd.DataFrame(rng.random((20, 3)), columns=["t1__a", "t2__a", "t1__b__c"])
    views = MultiKernelRidge(views="prefix").fit(X, rng.random(20)).views_
    assert {name: columns.tolist() for name, columns in views.items()} == {"t1": [0, 2], "t2": [1]}


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        ([1, -2], [1, 0], "time of patient b is -2"),
        ([1, None], [1, 0], "time of patient b is nan"),
        ([1, 2], [1, 2], "event of patient b is 2"),
        ([1, 2], ["dead", "alive"], "event of patient a is 'dead'"),
    ],
)
def test_bad_survival_names_the_patient(time, event, message):
    with pytest.raises(ValueError, match=message):
        make_survival(pd.Series(time, ["a", "b"]), event)
