"""Estimators, splitters and groups that are valid in scikit-learn, and less usual."""

import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    LeaveOneGroupOut,
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skradiomics import MultiKernelSVC, TextureExtractor, evaluate, load_model, save_model

SITES = np.repeat(np.arange(4), [24, 28, 32, 36])


@pytest.fixture
def table(rng):
    y = rng.permutation(120) % 2
    return rng.normal(size=(120, 4)) + 1.5 * y[:, None], y


def auc(result):
    return result.metrics.loc["auc", "value"]


def test_whole_sites_are_held_out_and_permuted_within(table):
    result = evaluate(LogisticRegression(), *table, LeaveOneGroupOut(), SITES, permutations=9)
    assert auc(result) > 0.9
    assert result.permutation_scores.max() < 0.7


def test_one_mixed_patient_does_not_hold_the_others_outcomes_in_place(rng):
    patients = np.repeat(np.arange(40), [1] * 20 + [3] * 20)
    y = patients >= 20
    X = rng.normal(size=(80, 3)) + 2 * y[:, None]
    y[-1] = False
    assert evaluate(LogisticRegression(), X, y, 2, patients, permutations=9).permutation_scores.mean() < 0.65


def test_a_group_splitter_gets_groups_that_never_repeat(table):
    search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=GroupKFold(2))
    assert auc(evaluate(search, *table, 2, np.arange(120), inner_cv=GroupKFold(2))) > 0.9


def test_a_stack(table):
    assert auc(evaluate(StackingClassifier([("a", LogisticRegression()), ("b", GaussianNB())], cv=2), *table, 2)) > 0.9


def test_scores_of_pairs_of_classes_are_refused(table):
    with pytest.raises(ValueError, match='Set it to "ovr"'):
        evaluate(SVC(decision_function_shape="ovo"), table[0], np.arange(120) % 3)


def test_overconfident_probabilities_keep_their_order(rng):
    y = np.arange(120) % 2
    X = rng.normal(size=(120, 1)) + 0.8 * y[:, None] + rng.normal(size=(120, 40)) / 10

    def by_log_odds(model, X, y):
        return roc_auc_score(y, np.diff(model.predict_joint_log_proba(X))[:, 0])

    expected = cross_val_score(GaussianNB(), X, y, cv=StratifiedKFold(3), scoring=by_log_odds).mean()
    assert auc(evaluate(GaussianNB(), X, y, StratifiedKFold(3))) == pytest.approx(expected)


def test_an_external_array_of_another_width_is_refused(table):
    X, y = table
    with pytest.raises(ValueError, match="5 columns and X has 4"):
        evaluate(LogisticRegression(), X[:80], y[:80], test=(np.c_[np.arange(40), X[80:]], y[80:]))


def test_no_group_stays_in_a_model_however_deep(table):
    search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2)
    groups = [f"secret-{row % 30}" for row in range(120)]
    assert b"secret" not in pickle.dumps(evaluate(CalibratedClassifierCV(search, cv=2), *table, 2, groups).model)


def test_no_folder_stays_in_a_file_however_deep(cohort, tmp_path):
    X, y = cohort
    steps = make_pipeline(TextureExtractor("firstorder", cache=tmp_path / "secret"), StandardScaler(), SVC())
    model = CalibratedClassifierCV(steps, cv=2).fit(X, y)
    path = save_model(model, tmp_path / "model.skr")
    assert_allclose(load_model(path).predict_proba(X), model.predict_proba(X))
    with zipfile.ZipFile(path) as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())


def test_a_sampler_keeps_no_patients(table, tmp_path):
    X, y = table[0][:90], np.arange(90) % 3 > 0
    model = make_pipeline(SMOTE(random_state=0), MultiKernelSVC()).fit(X, y)
    loaded = load_model(save_model(model, tmp_path / "model.skr"))
    assert not hasattr(loaded[0], "nn_k_")
    assert_allclose(loaded.decision_function(X), model.decision_function(X), atol=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(
            ColumnTransformer([("a", StandardScaler(), make_column_selector(dtype_include=np.number))]), SVC()
        ),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
    ],
    ids=["selector", "threshold"],
)
def test_scikit_learns_own_helpers_need_no_trust(table, tmp_path, model):
    X, y = pd.DataFrame(table[0]).add_prefix("f"), table[1]
    assert_allclose(load_model(save_model(model.fit(X, y), tmp_path / "model.skr")).predict(X), model.predict(X))
