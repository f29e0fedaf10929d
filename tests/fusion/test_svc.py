import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.metrics import brier_score_loss
from sklearn.svm import SVC

from skradiomics import FusedKernel, MultiKernelSVC

KERNELS = ["linear", "poly", "rbf", "sigmoid", "intersection", "chi2"]
VIEWS = {"a": [0, 1], "b": [2, 3, 4], "c": [5]}
OMEGA = [0.5, 0.2, 0.3]


def fused(name, x, y):
    def term(a, b):
        if name == "rbf":
            return (a - b) ** 2
        if name == "chi2":
            return 0 if a == b == 0 else (a - b) ** 2 / (abs(a) + abs(b)) / 2
        return min(a, b) if name == "intersection" else a * b

    return sum(w * term(x[k], y[k]) for w, columns in zip(OMEGA, VIEWS.values(), strict=True) for k in columns)


def gram(name, A, B, sigma, degree, beta, theta):
    F = np.array([[fused(name, x, y) for y in B] for x in A])
    radial = np.exp(-F / (2 * sigma**2))
    return {"poly": (1 + F) ** degree, "sigmoid": np.tanh(beta * F - theta), "rbf": radial, "chi2": radial}.get(name, F)


@pytest.fixture
def table(rng):
    X = rng.random((60, 6)) * (rng.random((60, 6)) > 0.2)
    return X, (X[:, 0] + 0.3 * rng.normal(size=60) > 0.4).astype(int)


@pytest.mark.parametrize("name", KERNELS)
def test_kernels_equal_their_definitions(table, rng, name):
    X, y = table
    new = np.vstack([rng.normal(0.3, 0.5, (9, 6)), -X[:1], 0 * X[:1]])  # Also below the training minimum.
    parameters = {"sigma": 0.7, "degree": 2, "beta": 0.4, "theta": 0.3}
    model = MultiKernelSVC(name, VIEWS, OMEGA, C=2, tol=1e-9, **parameters).fit(X, y)
    svc = SVC(C=2, kernel="precomputed", tol=1e-9).fit(gram(name, X, X, **parameters), y)
    assert_allclose(model.decision_function(new), svc.decision_function(gram(name, new, X, **parameters)), atol=1e-6)


@pytest.mark.parametrize("name", KERNELS)
def test_the_fused_kernel_by_itself(table, name):
    X, _ = table
    parameters = {"sigma": 0.7, "degree": 2, "beta": 0.4, "theta": 0.3}
    kernel = FusedKernel(name, VIEWS, OMEGA, **parameters)
    assert_allclose(kernel.fit_transform(X[:20]), gram(name, X[:20], X[:20], **parameters), atol=1e-12)
    assert_allclose(kernel.transform(X[20:30]), gram(name, X[20:30], X[:20], **parameters), atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"c0": 3}])
def test_one_view_under_rbf_equals_svc(n_classes, class_weight):
    X, y = make_classification(
        120, 8, n_informative=5, n_classes=n_classes, weights=[0.15] * (n_classes - 1), random_state=0
    )
    y = np.char.add("c", y.astype(str))
    model = MultiKernelSVC(sigma=2, class_weight=class_weight, tol=1e-9).fit(X[:90], y[:90])
    svc = SVC(gamma=1 / 8, class_weight=class_weight, tol=1e-9, break_ties=True).fit(X[:90], y[:90])
    assert_allclose(model.decision_function(X), svc.decision_function(X), atol=1e-5)
    assert_array_equal(model.predict(X), svc.predict(X))


@pytest.mark.parametrize("name", ["rbf", "chi2"])
def test_sigma_scales_to_the_mean_training_distance(table, name):
    X, y = table
    mean = np.mean([fused(name, a, b) for a, b in itertools.combinations(X, 2)])
    assert 2 * MultiKernelSVC(name, VIEWS, OMEGA).fit(X, y).kernel_.sigma ** 2 == pytest.approx(mean)


@pytest.mark.parametrize("name", ["rbf", "chi2", "sigmoid"])
def test_scaled_kernels_ignore_the_unit(table, name):
    X, y = table
    scores = [MultiKernelSVC(name, VIEWS, OMEGA, tol=1e-9).fit(u * X, y).decision_function(u * X) for u in (1, 1000)]
    assert_allclose(*scores, atol=1e-6)


@pytest.mark.parametrize("name", KERNELS)
def test_learned_omega_favours_the_informative_view(table, name):
    omega = MultiKernelSVC(name, VIEWS).fit(*table).omega_
    assert omega.sum() == pytest.approx(1)
    assert omega.min() >= 0
    assert omega[0] > 0.45


def test_learned_omega_minimises_its_objective(table):
    X, y = table
    centring = np.eye(len(y)) - 1 / len(y)
    target = centring @ (y[:, None] == y) @ centring

    def objective(omega):
        K = centring @ sum(w * X[:, c] @ X[:, c].T for w, c in zip(omega, VIEWS.values(), strict=True)) @ centring
        alignment = np.sum(K * target) / np.linalg.norm(K) / np.linalg.norm(target)
        return -np.log(alignment) + 2 * np.sum((np.array(omega) - 1 / 3) ** 2)

    grid = [(a / 20, b / 20, (20 - a - b) / 20) for a in range(21) for b in range(21 - a)]
    assert objective(MultiKernelSVC("linear", VIEWS).fit(X, y).omega_) <= min(map(objective, grid)) + 1e-6


@pytest.mark.parametrize(
    ("omega", "expected"),
    [("uniform", [1 / 3] * 3), ([2, 0, 2], [0.5, 0, 0.5]), ({"c": 3, "a": 1, "b": 0}, [0.25, 0, 0.75])],
)
def test_given_omega(table, omega, expected):
    assert_allclose(MultiKernelSVC(views=VIEWS, omega=omega).fit(*table).omega_, expected)


@pytest.mark.parametrize("omega", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], {"a": 1, "b": 1, "x": 1}])
def test_bad_omega(table, omega):
    with pytest.raises(ValueError, match="one non-negative weight"):
        MultiKernelSVC(views=VIEWS, omega=omega).fit(*table)


def test_views_by_prefix_name_position_and_slice(table):
    X, y = table
    frame = pd.DataFrame(X, columns=["t1__x", "t1__y", "t1ce__x", "t1ce__y", "t1ce__z", "t1__deep__x"])
    expected = MultiKernelSVC("chi2", VIEWS, OMEGA).fit(X, y).decision_function(X)
    mapping = {"a": ["t1__x", "t1__y"], "b": slice(2, 5), "c": 5}
    for views in (["t1", "t1ce", "t1__deep"], mapping):
        assert_allclose(MultiKernelSVC("chi2", views, OMEGA).fit(frame, y).decision_function(frame), expected)


@pytest.mark.parametrize(
    ("views", "named", "message"),
    [
        (["a", "b"], False, r'set_output\(transform="pandas"\)'),
        (["a"], True, r"3 columns belong to no view.*MultiKernelSVC\(views=\['a', 'b'\]\)"),
        (["a", "b", "c"], True, r"'c' has no columns.*views=\['a', 'b'\]"),
        (["a", "a"], True, "different names"),
        ({"a": ["a__0", "z"]}, True, r"lacks: \['z'\]"),
        ({"a": [0, 9]}, False, "does not fit the 6 columns"),
    ],
)
def test_views_are_never_guessed(table, views, named, message):
    X, y = table
    frame = pd.DataFrame(X, columns=[f"{view}__{n}" for view in "ab" for n in range(3)])
    with pytest.raises(ValueError, match=message):
        MultiKernelSVC(views=views).fit(frame if named else X, y)


@pytest.mark.parametrize("shift", [0, 1.5])
def test_probabilities_are_calibrated_on_new_rows(rng, shift):
    y = (rng.random(3300) < 0.3).astype(int)
    X = rng.normal(size=(3300, 4)) + shift * y[:, None] * [1, 0, 0, 0]
    truth = 1 / (1 + 0.7 / 0.3 * np.exp(shift**2 / 2 - shift * X[300:, 0]))
    model = MultiKernelSVC(probability=True).fit(X[:300], y[:300])
    p = model.predict_proba(X[300:])[:, 1]
    assert brier_score_loss(y[300:], p) < brier_score_loss(y[300:], truth) + 0.02
    assert (np.diff(p[np.argsort(model.decision_function(X[300:]))]) >= 0).all()


def test_probabilities_are_paid_for_only_when_asked(table):
    assert not hasattr(MultiKernelSVC().fit(*table), "predict_proba")
