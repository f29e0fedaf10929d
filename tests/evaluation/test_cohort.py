from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skradiomics import ComBatHarmonizer, MultiKernelSVC, OmegaSearchCV, Scan, TextureExtractor, evaluate, load_cohort
from skradiomics.datasets import make_glioma_cohort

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


def test_outcomes_in_several_spellings_are_one_class(lesions):
    X, y, groups = lesions
    clean = y.map({0: "low", 1: "high"})
    typed = clean.mask(np.arange(120) % 7 == 0, clean.str.title()).mask(np.arange(120) % 9 == 0, clean + " ")
    results = [
        evaluate(NEAREST, X[:90], outcome[:90], groups=groups[:90], test=(X[90:], external[90:]), pos_label=positive)
        for outcome, external, positive in [(clean, clean, "high"), (typed, typed.str.upper(), "High")]
    ]
    assert results[0].predictions.equals(results[1].predictions)
    assert results[0].test_metrics.equals(results[1].test_metrics)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, " "])
@pytest.mark.parametrize("classes", [("low", "high"), (0, 1)])
def test_a_missing_outcome_in_a_list_names_the_patient(lesions, gap, classes):
    X, y, _ = lesions
    outcomes = [gap if row == 7 else classes[code] for row, code in enumerate(y)]
    with pytest.raises(ValueError, match="outcome of patient L7 is missing"):
        evaluate(NEAREST, X, outcomes)
    with pytest.raises(ValueError, match="outcome of patient L7 is missing"):
        evaluate(NEAREST, X[60:], [classes[code] for code in y[60:]], test=(X[:60], outcomes[:60]))


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Twelve synthetic patients' files, and a function that loads an edited table of them."""
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(12, random_state=0, folder=".")
    rows = pd.read_csv("cohort.csv").sort_values("grade", ignore_index=True)

    def load(edited):
        edited.to_csv("edited.csv", index=False)
        X = load_cohort("edited.csv")
        return X, X.pop("grade")

    return rows, load


class NeverFitted(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise AssertionError("Nothing may be fitted before the checks are done.")

    decision_function = fit


@pytest.mark.parametrize("columns", [["id"], ["Patient ID"], ["id", "Patient ID"]])
def test_a_patients_rows_stay_in_one_fold_after_columns_are_picked(table, columns):
    rows, load = table
    patients = [f"P{row // 2}" for row in range(12)]
    ids = {name: patients if name == columns[-1] else [1, 2] * 6 for name in columns}
    X, y = load(rows.drop(columns="id").assign(**ids))
    model = make_pipeline(TextureExtractor("firstorder_Mean"), NEAREST)
    for seed in range(3):
        folds = evaluate(model, X[["flair"]], y, cv=3, inner_cv=2, random_state=seed).predictions["fold"]
        assert folds[::2].tolist() == folds[1::2].tolist()
    with pytest.raises(ValueError, match="patient P0 are in different groups"):
        evaluate(model, X[["flair"]], y, groups=range(12))
    with pytest.raises(ValueError, match="Patient P5 is in both cohorts"):
        evaluate(model, X[["flair"]][1:11], y[1:11], cv=2, test=(X[["flair"]].iloc[[11, 0]], y.iloc[[11, 0]]))


@pytest.mark.parametrize(
    ("columns", "chosen"),
    [
        (["case_id", "patient"], None),
        (["patient", "case_id"], None),
        (["case_id", "id"], None),
        (["case_id", "MRN"], "MRN"),
    ],
)
def test_a_column_of_cases_does_not_part_a_patients_rows(table, columns, chosen):
    rows, _ = table
    ids = {name: range(12) if name == "case_id" else np.arange(12) // 2 for name in columns}
    rows.drop(columns="id").assign(**ids).to_csv("edited.csv", index=False)
    X = load_cohort("edited.csv", id_column=chosen)
    model = make_pipeline(TextureExtractor("firstorder_Mean"), NEAREST)
    folds = evaluate(model, X[["flair"]], X["grade"], cv=3, inner_cv=2).predictions["fold"]
    assert folds[::2].tolist() == folds[1::2].tolist()


def test_a_column_of_patients_in_a_feature_table_keeps_them_together(lesions):
    X, y, groups = lesions
    model = make_pipeline(make_column_transformer(("passthrough", slice(0, 5))), NEAREST)
    X = X.add_prefix("f").assign(**{"Patient ID": groups})
    assert evaluate(model, X, y).predictions.groupby(groups).fold.nunique().max() == 1


def test_one_image_under_two_patients_stops_the_evaluation(table):
    rows, load = table
    nibabel.save(nibabel.load(rows.flair[0]), "copy.nii")
    X, y = load(rows.assign(flair=[*rows.flair[:11], "copy.nii"]))
    model = make_pipeline(TextureExtractor(), NeverFitted())
    with pytest.raises(ValueError, match=f"Patient {rows.id[11]}.*also listed under patient {rows.id[0]}"):
        evaluate(model, X, y, cv=2)
    with pytest.raises(ValueError, match="Remove it from one cohort"):
        evaluate(
            model, X.drop(rows.id[[1, 11]]), y.drop(rows.id[[1, 11]]), cv=2, test=(X.iloc[[1, 11]], y.iloc[[1, 11]])
        )


def test_the_external_cohort_is_checked_before_anything_is_fitted(table):
    rows, load = table
    X, y = load(rows.assign(site=[*"cababababab", "c"]))
    training, external = X[1:11], X.iloc[[0, 11]]

    def run(*steps, test=external):
        evaluate(make_pipeline(*steps, NeverFitted()), training, y[1:11], cv=2, test=(test, y.iloc[[0, 11]]))

    def texture(column):
        return make_column_transformer((TextureExtractor(), [column]))

    with pytest.raises(ValueError, match="site 'c' of the external cohort"):
        run(ComBatHarmonizer())
    with pytest.raises(ValueError, match="It has no mask"):
        run(texture("flair"), test=external.assign(flair=[Scan(rows.flair[0]), Scan(rows.flair[11])]))
    Path(rows.t1ce[11]).write_bytes(b"damaged")
    with pytest.raises(ValueError, match=f"Patient {rows.id[11]}, column 't1ce'"):
        run(texture("t1ce"))
    with pytest.raises(AssertionError, match="Nothing may be fitted"):  # A model that does not need that scan.
        run(texture("flair"))
