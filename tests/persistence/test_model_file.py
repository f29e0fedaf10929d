import io
import json
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

from skradiomics import (
    CalibratedModel,
    MultiKernelSVC,
    OmegaSearchCV,
    ReliefSelector,
    evaluate,
    load_cohort,
    load_model,
    metrics,
    save_model,
)
from skradiomics.datasets import make_glioma_cohort
from skradiomics.model_selection.walk import set_running
from tests.test_models import small_model


def files_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authors-home")
    make_glioma_cohort(12, random_state=0, folder=folder)
    X = load_cohort(folder / "cohort.csv", label=1)
    y = X.pop("grade")
    model = small_model(["t1ce"]).set_params(memory=str(folder / "memory"))
    set_running(model, cache=folder / "cache")
    model = evaluate(OmegaSearchCV(model, cv=2), X, y, cv=2, groups=X.index).model
    return model, X, save_model(model, folder / "model.skr")


def test_a_studys_file_is_plain_data_without_ids_or_paths(study):
    model, X, path = study
    files = files_of(path)
    assert {name.rpartition(".")[2] for name in files} == {"json", "npy"}
    for private in (b"synthetic_", b"authors-home", b"sklearn.", b"skradiomics."):
        assert private not in b"".join(files.values())
    manifest = json.loads(files["manifest.json"])
    assert manifest["inputs"] == {"t1ce": {"kind": "scan", "masked": True, "label": [1]}}
    assert manifest["outcome"] == {
        "kind": "classes",
        "classes": [0, 1],
        "name": "grade",
        "thresholds": [{"class": 1, "threshold": model.thresholds_[1]}],
    }
    assert (manifest["version"], manifest["libraries"]["numpy"]) == (1, np.__version__)
    assert_allclose(load_model(path).predict_proba(X), model.predict_proba(X), atol=1e-12)


def test_network_weights_have_names_and_shapes(study):
    shapes = {
        name[12:-4]: np.load(io.BytesIO(file)).shape for name, file in files_of(study[2]).items() if "npy" in name
    }
    assert [shapes[f"convolutions.{layer}.weight"] for layer in (1, 5, 9)] == [
        (16, 1, 2, 2, 2),
        (32, 16, 2, 2, 2),
        (64, 32, 2, 2, 2),
    ]


def test_the_order_of_the_training_rows_is_not_kept(rng, tmp_path):
    X, y, order = rng.random((30, 4)), np.arange(30) % 3, rng.permutation(30)
    first, second = (
        load_model(save_model(MultiKernelSVC(tol=1e-9).fit(X[rows], y[rows]), tmp_path / "m.skr"))
        for rows in (np.arange(30), order)
    )
    assert_array_equal(first.fused_kernel_.rows_, second.fused_kernel_.rows_)
    assert_allclose(first.decision_function(X), MultiKernelSVC(tol=1e-9).fit(X, y).decision_function(X), atol=1e-12)


def columns(*branches, **options):
    return ColumnTransformer([(f"b{number}", *branch) for number, branch in enumerate(branches)], **options)


NUMBERS = (make_pipeline(SimpleImputer(), StandardScaler()), ["a", "b"])
PIPELINES = {
    "categories": make_pipeline(
        columns(NUMBERS, (OneHotEncoder(), ["site"]), sparse_threshold=1), LogisticRegression()
    ),
    "remainder": make_pipeline(
        columns(("drop", ["site"]), ("passthrough", [0]), remainder=MinMaxScaler()), MultiKernelSVC()
    ),
    "selector": make_pipeline(
        columns((MinMaxScaler(), make_column_selector(dtype_include="number"))), MultiKernelSVC()
    ),
    "pandas": make_pipeline(
        columns(NUMBERS, ("passthrough", ["c"])), SMOTE(random_state=0), MultiKernelSVC(views=["b0", "b1"])
    ).set_output(transform="pandas"),
    "union": make_pipeline(
        columns(NUMBERS),
        make_union(ReliefSelector(1), SelectKBest(k=1), FunctionTransformer(np.tanh)),
        RandomForestClassifier(5, random_state=0),
    ),
    "search": GridSearchCV(
        make_pipeline(columns(NUMBERS), MultiKernelSVC()),
        {"multikernelsvc": [MultiKernelSVC("linear"), LogisticRegression()]},
        scoring=metrics.SCORERS["mcc"],
        cv=StratifiedKFold(2),
    ),
    "ensemble": make_pipeline(
        columns(NUMBERS),
        VotingClassifier(
            [("a", MultiKernelSVC(probability=True)), ("b", HistGradientBoostingClassifier(max_iter=3))], voting="soft"
        ),
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("is_pickled", [False, True])
def test_users_pipelines_load_predict_and_refit(rng, tmp_path, name, is_pickled):
    X = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abc")).assign(site=list("xyz") * 20)
    y = np.where(X["a"] + rng.normal(size=60) > 0.5, "high", "low")
    model = CalibratedModel(PIPELINES[name], threshold="youden").fit(X, y)
    (joblib.dump if is_pickled else save_model)(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X), atol=1e-12)
    assert_allclose(clone(loaded).fit(X, y).predict_proba(X), model.predict_proba(X), atol=1e-12)
    assert loaded.estimator_.score(X, y) == model.estimator_.score(X, y)


def double(X):
    return 2 * X


def test_a_users_own_function_has_to_be_trusted(tmp_path):
    path = save_model(FunctionTransformer(double), tmp_path / "m.skr")
    with pytest.raises(ValueError, match=r"types that we do not know.*test_model_file\.double"):
        load_model(path)
    assert load_model(path, trusted=[f"{__name__}.double"]).transform(3) == 6
    with pytest.raises(ValueError, match="Cannot save a FunctionTransformer"):
        save_model(FunctionTransformer(lambda X: X), path)
    assert load_model(path, trusted=True).func is double


def edited(path, target, old, new):
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in files_of(path).items():
            archive.writestr(name, content.replace(old, new) if name == "manifest.json" else content)
    return target


def test_files_that_are_refused(study, tmp_path):
    _, _, path = study
    content, bad = path.read_bytes(), tmp_path / "bad.skr"
    for size in (2, 100, len(content) // 2, len(content) - 10):
        bad.write_bytes(content[:size])
        with pytest.raises(ValueError, match="truncated or damaged"):
            load_model(bad)
    with pytest.raises(ValueError, match=r"later version of skradiomics.*Upgrade"):
        load_model(edited(path, bad, b'"version": 1', b'"version": 2'))
    with pytest.raises(ValueError, match=r"a type that this version does not know: 'os\.system'"):
        load_model(edited(path, bad, b'"type": "ReliefSelector"', b'"type": "os.system"'))
    for other in (b"", b"id,age\n"):
        bad.write_bytes(other)
        with pytest.raises(ValueError, match=r"Give the model\.skr of a study"):
            load_model(bad)
