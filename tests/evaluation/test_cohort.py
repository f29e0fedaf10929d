import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skradiomics import MultiKernelSVC, OmegaSearchCV, evaluate

NEAREST = KNeighborsClassifier(1)


@pytest.fixture
def lesions(rng):
    """Pure noise, with three nearly equal lesions per patient: any leak gives an AUC near 1."""
    ids = pd.Index([f"L{number}" for number in range(120)])
    X = pd.DataFrame(rng.normal(size=(40, 5)).repeat(3, axis=0) + rng.normal(0, 0.01, (120, 5)), ids)
    patients = pd.Series(np.arange(40).repeat(3), ids)
    return X, patients % 2, patients


@pytest.mark.parametrize("reordered", ["y", "groups"])
@pytest.mark.parametrize("as_series", [False, True])
@pytest.mark.parametrize("misspelled", [False, True])
def test_rows_in_another_order_are_refused(lesions, reordered, as_series, misspelled):
    X, y, groups = lesions
    given = {"y": y, "groups": groups}
    given[reordered] = given[reordered].sort_index().rename({"L7": "L7 "} if misspelled else {})
    with pytest.raises(ValueError, match=f"X and {reordered} list the patients in different orders"):
        evaluate(NEAREST, X[0] if as_series else X, **given)


def test_row_numbers_go_by_position(lesions):
    X, y, groups = lesions
    expected = evaluate(NEAREST, X, y, groups=groups).metrics
    assert expected.loc["auc", "value"] < 0.7
    assert evaluate(NEAREST, X, y.reset_index(drop=True), groups=groups.to_numpy()).metrics.equals(expected)


def test_an_external_cohort_may_share_row_numbers_but_not_ids(lesions):
    X, y, groups = lesions
    with pytest.raises(ValueError, match="Patient L0 is in both"):
        evaluate(NEAREST, X, y, groups=groups, test=(X[:9], y[:9]))
    X, y = X.to_numpy(), y.to_numpy()
    assert len(evaluate(NEAREST, X[9:], y[9:], test=(X[:9], y[:9])).test_predictions) == 9


def test_an_index_of_patient_and_lesion_needs_groups(lesions):
    X, y, groups = lesions
    X, y = X.set_axis(pd.MultiIndex.from_arrays([groups, X.index])), y.to_numpy()
    with pytest.raises(ValueError, match="get_level_values"):
        evaluate(NEAREST, X, y)
    assert evaluate(NEAREST, X, y, groups=X.index.get_level_values(0)).metrics.loc["auc", "value"] < 0.7


@pytest.mark.parametrize(
    "model", [make_pipeline(MinMaxScaler(), OmegaSearchCV(MultiKernelSVC())), RFECV(LogisticRegression())]
)
def test_folds_that_cannot_see_the_groups_are_refused(lesions, model):
    X, y, groups = lesions
    with pytest.raises(ValueError, match="around the whole pipeline"):
        evaluate(model, X, y, groups=groups)
