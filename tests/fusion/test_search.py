import numpy as np
import pandas as pd
import pytest
import sklearn
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skradiomics import MultiKernelSVC, OmegaSearchCV, ReliefSelector, compare_kernels, metrics
from skradiomics.fusion.heldout import simplex_grid
from skradiomics.model_selection.calibration import Calibration

VIEWS = {"strong": slice(0, 3), "weak": slice(3, 6), "noise": slice(6, None)}


@pytest.fixture
def table(rng):
    y = np.arange(90) % 3 == 0
    X = rng.normal(size=(90, 400))
    X[:, :6] += y[:, None] * np.repeat([1.5, 0.7], 3)
    return X, y


def fusion(*samplers):
    select = make_pipeline(MinMaxScaler(clip=True), ReliefSelector(k=3, n_neighbors=10))
    views = {view: slice(3 * n, 3 * n + 3) for n, view in enumerate(VIEWS)}
    columns = ColumnTransformer([(view, select, where) for view, where in VIEWS.items()])
    return make_sampling_pipeline(columns, *samplers, MultiKernelSVC("chi2", views, tol=1e-6))


@pytest.fixture
def relief_fits(monkeypatch):
    sizes = []
    fit = ReliefSelector.fit
    monkeypatch.setattr(ReliefSelector, "fit", lambda self, X, y: sizes.append(len(X)) or fit(self, X, y))
    return sizes


def test_views_are_judged_as_whole_pipelines_would_be(table):
    X, y = table
    model, folds = fusion(SMOTE(random_state=0)), StratifiedKFold(3)
    search = OmegaSearchCV(model, folds).fit(X, y)
    alone = [clone(model).set_params(multikernelsvc__omega=omega) for omega in np.eye(3)]
    auc = np.array([cross_val_score(one, X, y, cv=folds, scoring="roc_auc").mean() for one in alone])
    assert search.view_scores_.to_dict() == pytest.approx(dict(zip(VIEWS, auc, strict=True)))
    lead = np.maximum(auc - 0.5 - np.sqrt(91 / (12 * 30 * 60)), 0)
    assert_allclose(search.omega_, lead / lead.sum())
    assert_allclose(search.best_estimator_[-1].omega_, search.omega_)
    assert search.omega_[0] > search.omega_[1] > search.omega_[2]
    assert search.omega_[2] < 0.1 < clone(model).fit(X, y)[-1].omega_[2]


def test_the_grid_equals_a_search_over_refitted_models_with_one_fit_upstream(table, relief_fits):
    X, y = table
    validation = PredefinedSplit(np.where(np.arange(90) < 45, -1, 0))
    search = OmegaSearchCV(fusion(), validation, strategy="grid").fit(X, y)
    assert relief_fits == [45] * 3 + [90] * 3
    features = fusion()[0].fit(X[:45], y[:45]).transform(X)
    grid = GridSearchCV(fusion()[-1], {"omega": simplex_grid(3).tolist()}, cv=validation, scoring="roc_auc")
    scores = grid.fit(features, y).cv_results_["mean_test_score"]
    assert_allclose(search.omega_, simplex_grid(3)[scores.round(12).argmax()])


def test_the_simplex():
    grid = simplex_grid(4)
    assert len(np.unique(grid, axis=0)) == len(grid) == 1771
    assert_allclose(grid.sum(axis=1), 1)
    assert grid.min() == 0
    assert [0.35, 0.15, 0.15, 0.35] in grid.tolist()
    assert grid[0].tolist() == [0.25] * 4
    with pytest.raises(ValueError, match="230,230 weightings"):
        simplex_grid(7)


def test_groups_stay_together_also_when_nested(rng):
    patients = np.arange(120) // 3
    X, y = rng.normal(size=(40, 400))[patients] + rng.normal(0, 0.01, (120, 400)), patients % 2
    assert OmegaSearchCV(fusion()).fit(X, y).view_scores_.min() > 0.75
    for cv in (5, GroupKFold(4)):
        assert OmegaSearchCV(fusion(), cv).fit(X, y, groups=patients).view_scores_.max() < 0.75
    with pytest.raises(ValueError, match="on both sides of a split"):
        OmegaSearchCV(fusion(), KFold(shuffle=True, random_state=0)).fit(X, y, groups=patients)
    with sklearn.config_context(enable_metadata_routing=True):
        nested = GridSearchCV(
            OmegaSearchCV(fusion(), 3), {"estimator__multikernelsvc__C": [1, 2]}, cv=StratifiedGroupKFold(2)
        )
        assert nested.fit(X, y, groups=patients).best_estimator_.view_scores_.max() < 0.75


def test_leave_one_out_and_three_classes(rng):
    y = np.repeat(list("abc"), 10)
    X = rng.normal(size=(30, 4))
    X[:, :2] += 4 * np.column_stack([y == "a", y == "b"])
    search = OmegaSearchCV(MultiKernelSVC(views={"signal": [0, 1], "noise": [2, 3]}), LeaveOneOut()).fit(X, y)
    assert search.omega_[0] > 0.9
    assert search.score(X, y) > 0.9
    assert search.held_out_.columns.tolist() == list("abc")


def test_probabilities_on_noise_stay_near_the_prevalence(rng):
    X, y = rng.normal(size=(600, 400)), np.arange(600) % 4 == 0
    p = OmegaSearchCV(fusion(SMOTE(random_state=0))).fit(X[:100], y[:100]).predict_proba(X[100:])[:, 1]
    assert p.mean() == pytest.approx(0.25, abs=0.05)
    assert p.max() < 0.7


def test_it_needs_a_fusion_model(table):
    with pytest.raises(ValueError, match="ends in MultiKernelSVC"):
        OmegaSearchCV(make_pipeline(MinMaxScaler())).fit(*table)


def test_the_kernel_table_equals_a_search_per_kernel(table, relief_fits):
    X, y = table
    found = compare_kernels(OmegaSearchCV(fusion(), 3), pd.DataFrame(X), y, cv=[(np.arange(60), np.arange(60, 90))])
    assert len(relief_fits) == 3 * (3 + 1)
    assert found.index.tolist() == ["linear", "poly", "sigmoid", "rbf", "intersection", "chi2"]
    for kernel, row in found.iterrows():
        search = OmegaSearchCV(fusion().set_params(multikernelsvc__kernel=kernel), 3).fit(X[:60], y[:60])
        assert_allclose(row.filter(like="omega"), search.omega_)
        assert row.auc == pytest.approx(roc_auc_score(y[60:], search.decision_function(X[60:])))
        threshold = metrics.youden_threshold(y[search.held_out_.index], search.held_out_[True])
        called = search.predict_proba(X[60:])[:, 1] >= threshold
        assert (row.sensitivity, row.specificity) == pytest.approx((called[y[60:]].mean(), 1 - called[~y[60:]].mean()))


def test_calibration_keeps_patients_apart_when_held_out_scores_show_nothing(rng):
    decisions, classes = rng.normal(size=20).repeat(2), np.arange(40) % 2
    low, high = Calibration.fit(decisions, classes).probabilities(np.array([-1.0, 1.0]))[:, 1]
    assert 0.02 < high - low < 0.2
