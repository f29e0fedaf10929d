import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import FeatureUnion, make_pipeline

from skradiomics import CalibratedModel, RobustnessSelector, TextureExtractor
from skradiomics.evaluation.inspection import used_features
from skradiomics.evaluation.methods import list_steps
from skradiomics.model_selection.walk import find, last_estimator, set_running, used_columns


@pytest.fixture
def nested():
    robust = RobustnessSelector(TextureExtractor("firstorder_Median"), 0, n_perturbations=1)
    union = FeatureUnion([("robust", robust), ("plain", TextureExtractor("glcm_Id")), ("none", "drop")])
    pipeline = make_pipeline(ColumnTransformer([("flair", union, ["flair"])]), GaussianNB())
    return CalibratedModel(GridSearchCV(pipeline, {"gaussiannb__var_smoothing": [1e-9]}, cv=2), cv=2)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_it_reaches_every_extractor(nested, cohort, is_fitted):
    X, y = cohort
    model = clone(nested).fit(X, y) if is_fitted else nested
    extractors = find(model, TextureExtractor)
    assert [(e.features, hasattr(e, "n_features_in_")) for e in extractors] == [
        ("firstorder_Median", is_fitted),
        ("glcm_Id", is_fitted),
    ]
    set_running(model, n_jobs=7)
    assert [extractor.n_jobs for extractor in extractors] == [7, 7]
    assert hasattr(last_estimator(model), "classes_") == is_fitted
    assert used_columns(model, X.columns).tolist() == ["flair"]


def test_features_within_a_union_and_a_selector_are_described(nested, cohort):
    model = nested.fit(*cohort)
    features = used_features(model, cohort[0].columns)
    assert features["feature"].to_dict() == {
        "flair__robust__original_firstorder_Median": "Median",
        "flair__plain__original_glcm_Id": "Id",
    }
    assert "for plain: extraction of radiomic features" in list_steps(model.estimator_)
