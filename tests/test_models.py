import pickle

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

from skradiomics import make_fusion_model
from skradiomics.datasets import make_glioma_cohort
from skradiomics.deep import training
from skradiomics.fusion.heldout import decisions_by_view


def small_model(sequences, **parameters):
    """The whole model, with a short sweep and a small network."""
    model = make_fusion_model(sequences, random_state=0, **parameters)
    small = {
        "ratio": [1, 2],
        "method": "equal",
        "n_levels": [8],
        "patch_size": 8,
        "patches_per_scan": 8,
        "max_epochs": 2,
    }
    for name in model.get_params():
        if name.endswith("texture__isotropicresampler__spacing"):
            model.set_params(**{name: [2, 3]})
        elif (last := name.rsplit("__")[-1]) in small:
            model.set_params(**{name: small[last]})
    return model


def test_any_number_of_sequences(cohort):
    X, y = cohort
    X = X.assign(adc=X["flair"], age=np.arange(8))
    model = small_model(["flair", "t1ce", "adc"], k=3).fit(X, y)
    assert isinstance(model, Pipeline)
    assert [len(columns) for columns in model[-1].views_.values()] == [3] * 6
    assert_allclose(model[-1].omega_, 1 / 6)
    assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), model.decision_function(X))
    assert list(small_model("flair", deep=False).fit(X, y)[-1].views_) == ["flair_texture"]


def test_a_sampler_acts_on_training_rows_only(cohort):
    X, _ = cohort
    model = small_model(["flair"], deep=False, sampler=SMOTE(k_neighbors=1)).fit(X, [0] * 6 + [1] * 2)
    assert len(model[-1].fused_kernel_.rows_) == 12
    assert model.predict(X).shape == (8,)


def test_a_grid_search_extracts_once_per_recipe_and_trains_once_per_fold(cohort, computed, monkeypatch):
    fits = []
    train = training.train
    monkeypatch.setattr(training, "train", lambda *arguments: fits.append(1) or train(*arguments))
    grid = {
        "columntransformer__flair_texture__reliefselector__k": [2, 5],
        "columntransformer__flair_texture__quantizer__method": ["equal", "lloyd"],
        "multikernelsvc__C": [0.1, 10],
    }
    GridSearchCV(small_model(["flair"]), grid, cv=2, refit=False, error_score="raise").fit(*cohort)
    assert len(fits) == 2
    assert set(computed.values()) == {1}
    # Per patient: 4 images, each with 2 quantizers; the patches; and each fold's network.
    assert len(computed) == 8 * (4 + 4 * 2 + 1 + 2)


def test_shuffled_labels_stay_at_chance():
    X, y = make_glioma_cohort(40, random_state=2)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    model = small_model(["flair", "t1ce"])
    shuffles = [np.random.default_rng(seed).permutation(y) for seed in range(5)]
    auc = np.mean([cross_val_score(model, X, labels, cv=folds, scoring="roc_auc") for labels in shuffles])
    assert auc == pytest.approx(0.5, abs=0.1)


def test_views_alone_score_as_their_own_models(cohort):
    X, y = cohort
    model = small_model(X.columns, deep=False).fit(X[:6], y[:6])
    alone = decisions_by_view(model[-1], model[:-1].transform(X[6:]))["t1ce_texture"]
    assert_allclose(alone, small_model("t1ce", deep=False).fit(X[:6], y[:6]).decision_function(X[6:]))
