"""Studies of feature tables: what is used, who is left out, sites, and the settings file."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from skradiomics import StudySettings, evaluate, load_cohort, load_settings, make_radiomics_model, run_study
from skradiomics.cohort.loading import Reading, interpret, read_cells
from skradiomics.selection.harmonized_ranks import HarmonizedRanks
from skradiomics.study.feature_columns import find_pet_maximum, find_views, find_volume
from skradiomics.study.preparing import prepare
from tests.test_cli import run

QUICK = {"folds": 2, "repeats": 1, "models": ["kernel"]}
OPTIONS = ["--folds", 2, "--repeats", 1, "--model", "kernel"]


def prepared(*arguments, **settings):
    said = []
    return prepare(StudySettings("c.csv", *arguments, **settings), True, said.append), "\n".join(said)


def test_only_feature_names_and_named_columns_predict(table):
    said = []
    result = run_study(StudySettings("c.csv", "Grade", clinical=["AGE"], site="hospital", **QUICK), say=said.append)
    assert "Not used: stage, score, days, died, sex, diagnostics_Mask-original_VolumeNum." in said
    features = table.filter(like="ct__").columns
    views = {
        "ct_shape": features[:1],
        "ct_firstorder": features[1:3],
        "ct_texture": features[3:4],
        "ct_filtered": features[4:],
    }
    by_hand = {
        "combined": make_radiomics_model(features=views, clinical=["age"]),
        "radiomics": make_radiomics_model(features=views),
        "clinical": make_radiomics_model(clinical=["age"]),
    }
    expected = evaluate(
        by_hand, table.set_index("id")[[*features, "age"]], table["grade"].to_numpy(), 2, pos_label="high"
    )
    for name in by_hand:
        assert_allclose(result[name].predictions["probability"], expected[name].predictions["probability"])

    rows = result.predictions.join(table.set_index("id"))
    for fold, held_out in rows.groupby("fold"):
        is_high = held_out["grade"] == "high"
        by_volume = roc_auc_score(is_high, held_out["ct__original_shape_VoxelVolume"])
        assert abs(roc_auc_score(is_high, held_out["score_volume"]) - 0.5) == pytest.approx(abs(by_volume - 0.5))
        training = rows[rows["fold"] != fold]
        shares = (training["grade"] == "high").groupby(training["hospital"]).mean()
        assert_allclose(held_out["score_site"], held_out["hospital"].map(shares))


def test_a_star_takes_neither_the_outcome_nor_notes_on_files(table):
    table.drop(columns=["stage", "score", "grade"]).assign(number=range(1, 73))[::-1].sort_index().to_csv("c.csv")
    study, _ = prepared(time="days", event="died", features="*", clinical=["sex", "age"], site="hospital")
    assert study.roles.views == {"features": table.filter(like="ct__").columns.tolist()}


@pytest.mark.parametrize(
    ("column", "view"),
    [
        ("original_shape_Elongation", "shape"),
        ("t1__original_firstorder_Mean", "t1_firstorder"),
        ("GTV_log-sigma-2-0-mm-3D_glcm_Idm", "GTV_filtered"),
        ("wavelet.HHH_glcm_Correlation_t1c", "t1c_filtered"),
        ("Original_GLRLM_RunEntropy", "texture"),
        ("followup_days", None),
        ("tumour_shape_round", None),
    ],
)
def test_feature_names(column, view):
    assert list(find_views([column], ())) == ([view] if view else [])


def test_baselines_are_found_by_their_names():
    features = ["VOLUME_ET", "VOLUME_BRAIN", "VOLUME_ET_OVER_WT", "VOLUME_WT"]
    assert (find_volume(features, features), find_volume(["contrast_volume_ml", "TumorVolume_ml"])) == (
        "VOLUME_WT",
        "TumorVolume_ml",
    )
    assert find_volume(["volume", "a_shape_SurfaceVolumeRatio", "a_shape_MeshVolume"]) == "a_shape_MeshVolume"
    assert find_volume(["SurfaceVolumeRatio", "evolution"]) is None
    columns = [
        "ct__original_firstorder_Maximum",
        "pet__wavelet-LLL_firstorder_Maximum",
        "pet__original_firstorder_Maximum",
    ]
    assert (find_pet_maximum(columns), find_pet_maximum(["SUVmax"])) == (columns[2], "SUVmax")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "grde"}, "no column 'grde'. Did you mean 'grade'"),
        ({"target": "grade", "clinical": ["agee"]}, "Did you mean 'age'"),
        ({"target": "grade", "features": ["cx__*"]}, r"Did you mean 'ct__\*'"),
        ({"target": "grade", "features": ["*"]}, "'stage' is among the features, and has 'I"),
        ({"target": "grade", "clinical": ["Grade"]}, "is the outcome"),
        ({"target": "grade", "clinical": ["score"]}, "a recoding of it"),
        ({"time": "days", "event": "died", "clinical": ["days"]}, "is the outcome"),
        ({"target": "grade", "clinical": ["id"]}, "the patients' IDs"),
        ({"time": "days", "event": "stage"}, "Say with --positive"),
        ({"time": "sex", "event": "died"}, "must hold plain numbers"),
        ({"time": "days"}, "both --time and --event"),
        ({"target": "stage", "positive": "I"}, "Leave out --positive"),
        ({"target": "grade", "site": "hospital", "hold_out": "nort"}, "Did you mean 'north'"),
        ({"target": "grade", "harmonize": True}, "Name it with --site"),
        ({"target": "grade", "ring": 5}, "for scans"),
        ({"target": "grade", "models": ["laso"]}, "Did you mean 'lasso'"),
        ({"target": "grade", "repeats": "ten"}, "'repeats' parameter"),
    ],
)
def test_mistakes(table, settings, message):
    with pytest.raises(ValueError, match=message):
        prepared(**settings)


@pytest.mark.parametrize(
    ("present", "absent"), [("Ja", "Nein"), ("J", "N"), ("atypical", "benign"), ("da", "ne"), ("necrosis", "negative")]
)
def test_the_class_that_denies_something_is_not_the_positive_one(table, present, absent):
    table.assign(grade=np.where(table.grade == "high", present, absent)).to_csv("c.csv", index=False)
    study, said = prepared("grade")
    assert study.target.positive == present
    assert "For the other class, give --positive" in said


def test_an_outcome_that_is_not_known_is_no_class(table):
    table.assign(grade=table.grade.mask(table.index < 12, "Unknown")).to_csv("c.csv", index=False)
    with pytest.raises(ValueError, match=r"(?s)Empty these cells.*Patient person00 has 'Unknown'"):
        prepared("grade")


def test_the_kind_of_outcome_and_the_event(table):
    assert [prepared(name)[0].target.kind for name in ("grade", "stage", "score")] == [
        "classes",
        "classes",
        "continuous",
    ]
    assert prepared("grade")[0].target.positive == "high"
    study, _ = prepared(time="days", event="died")
    assert study.arguments(study.training).y["event"].tolist() == (table.died == "yes").tolist()
    study, _ = prepared(time="days", event="stage", positive="iii")
    assert study.arguments(study.training).y["event"].tolist() == (table.stage == "III").tolist()
    table.rename(columns={"died": "censored"}).to_csv("c.csv", index=False)
    with pytest.raises(ValueError, match="may mark those without an event"):
        prepared(time="days", event="censored")
    table.assign(score=["<1", *table.score[1:]]).to_csv("c.csv", index=False)
    with pytest.raises(ValueError, match="Patient person00 has '<1'"):
        prepared("score")


@pytest.mark.usefixtures("no_figures")
def test_incomplete_rows_stop_the_study_or_are_counted(table):
    table["grade"] = (table.grade == "high").astype("Int64").mask(table.index.isin([1, 2]))
    table.loc[7, table.filter(like="ct__").columns] = np.nan
    table.to_csv("c.csv", index=False)
    refusal = run("study", "c.csv", "--target", "grade", "-o", "out", *OPTIONS).stderr
    assert all(word in refusal for word in ("3 rows", "person01", "person02", "person07", "--exclude-incomplete"))
    assert run("study", "c.csv", "--target", "grade", "-o", "out", "--exclude-incomplete", *OPTIONS).exit_code == 0
    assert pd.read_csv("out/excluded.csv")["patient"].tolist() == ["person01", "person02", "person07"]
    flow = pd.read_excel("out/tables.xlsx", "Table 1", index_col=0).squeeze().to_dict()
    assert flow == {"Listed": 72, "Left out: no outcome": 2, "Left out: no features": 1, "Analysed": 69}
    assert pd.read_csv("out/predictions.csv")["true"].dtype == int
    assert "person" not in Path("out/report.html").read_text(encoding="utf-8")


def test_a_joined_table_keeps_its_own_way_with_numbers(table):
    table[["id", "grade"]].assign(dose=["1,234", *["2.5"] * 71]).to_csv("c.csv.gz", index=False)
    Path("more.csv").write_text("Our ward\nPatient ID;Age\n" + "".join(f"{name};61,5\n" for name in table.id[:0:-1]))
    joined = interpret(read_cells("c.csv.gz", ["grade"]), Reading(join="more.csv"), with_scans=False)
    assert (joined.X["dose"].iloc[0], joined.X["Age"].iloc[1]) == (1234, 61.5)
    assert joined.problems == {0: ["Patient person00 has no row in more.csv."]}
    with pytest.raises(ValueError, match="needs a row of column names"):
        load_cohort("c.csv.gz")


@pytest.mark.usefixtures("no_figures")
def test_the_settings_file_repeats_a_study_after_its_folder_has_moved(table, tmp_path):
    Path("project").mkdir()
    table[:48].to_csv("project/c.csv", index=False)
    table[48:].rename(columns=str.upper).to_csv("project/other.csv", index=False)
    outcome = ["--time", "days", "--event", "died", "--clinical", "sex", "--test", "project/other.csv", "--seed", 5]
    assert run("study", "project/c.csv", *outcome, "-o", "project/out", *OPTIONS).exit_code == 0
    shutil.move("project", "moved")
    assert run("study", "moved/out/study.toml", "-o", "moved/again").exit_code == 0
    for name in ("study.toml", "predictions.csv", "test_metrics.csv", "report.html"):
        assert Path("moved/out", name).read_bytes() == Path("moved/again", name).read_bytes()
    assert load_settings("moved/out/study.toml", seed=1).seed == 1

    Path("wrong.toml").write_text(Path("moved/out/study.toml").read_text().replace("repeats =", "repeets ="))
    assert "Did you mean 'repeats'?" in run("study", "wrong.toml", "-o", "x").stderr


def test_a_held_out_site_has_no_part_in_fitting(table):
    settings = StudySettings("c.csv", "grade", site="hospital", hold_out="East", harmonize=True, **QUICK)
    result = run_study(settings)
    assert set(result.test_predictions.index) == set(table.id[table.hospital == "east"])
    features = table.filter(like="ct__").columns
    table.loc[table.hospital == "east", features] *= 3
    table.to_csv("c.csv", index=False)
    pd.testing.assert_frame_equal(run_study(settings).predictions, result.predictions)


def test_harmonised_ranks_lose_a_sites_shift_and_leave_small_sites_and_clinical_columns(rng):
    sites = np.repeat(["a", "b", "tiny"], [40, 40, 2])
    X = pd.DataFrame(rng.normal(size=(82, 20)) + 3 * (sites == "b")[:, None]).add_prefix("v__")
    X = X.rename(columns={"v__0": "clinical__age"}).assign(site=sites)
    harmonizer = HarmonizedRanks("site", "clinical__").fit(X)
    found, ranks = harmonizer.transform(X), harmonizer.ranks_.transform(X.drop(columns="site"))
    assert abs(found[:40, 1:].mean() - found[40:80, 1:].mean()) < 0.02 < 1.5 < ranks[40:80].mean() - ranks[:40].mean()
    assert_allclose(found[:, 0], ranks[:, 0])
    assert_allclose(found[80:], ranks[80:])
    assert abs(harmonizer.transform(X[40:80].assign(site="new"))[:, 1:].mean()) < 0.05
    assert harmonizer.is_too_rare(["tiny", "new", "A"]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("first", "external", "settings", "message"),
    [
        ({"code": lambda t: t.grade.map({"high": 2, "low": 1})}, {}, {"features": ["c*"]}, "'code' is the outcome"),
        (
            {},
            {"died": "dead"},
            {"target": None, "time": "days", "event": "died", "positive": "yes"},
            "neither the event",
        ),
        ({}, {"sex": "male"}, {"clinical": ["sex"]}, "Spell them alike"),
        ({}, {"age": "n.d."}, {"volume": "age"}, "is a baseline, and has 'n.d.'"),
        ({"hospital": range(48)}, {}, {"site": "hospital", "harmonize": True}, "two or more sites"),
    ],
)
def test_what_would_mislead_is_refused(table, first, external, settings, message):
    table[:48].assign(**first).to_csv("c.csv", index=False)
    table[48:].assign(**first if "code" in first else external).to_csv("e.csv", index=False)
    with pytest.raises(ValueError, match=message):
        prepared(**{"target": "grade", "test": "e.csv"} | settings)


def test_copies_and_relatives_of_training_patients_are_no_external_cohort(table):
    table[:48].to_csv("c.csv", index=False)
    table[:20].assign(id=range(20)).to_csv("e.csv", index=False)
    with pytest.raises(ValueError, match="person00 and 0 have the very same features"):
        prepared("grade", test="e.csv")
    table[48:].to_csv("e.csv", index=False)
    table[["id"]].assign(family=np.arange(72) % 36).to_csv("families.csv", index=False)
    with pytest.raises(ValueError, match="is in both cohorts"):
        run_study(StudySettings("c.csv", "grade", test="e.csv", join="families.csv", group="family", **QUICK))


@pytest.mark.usefixtures("no_figures")
def test_the_report_counts_as_the_model_does(table):
    table = table.assign(t=np.tile(["1", "2", "3a"], 24), family=np.arange(72) // 2).rename(columns={"age": "risk"})
    table[:48].to_csv("c.csv", index=False)
    table[48:].assign(t=[1, 2] * 12, sex=table.sex.str.lower(), hospital="North").to_csv("e.csv", index=False)
    settings = {"clinical": ["t", "sex", "risk"], "site": "hospital", "group": "family", "features": {"site": "ct__*"}}
    run_study(StudySettings("c.csv", None, "out", time="days", event="died", test="e.csv", **settings, **QUICK))
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "with the event) from 24 groups" in page
    assert ">    f<" not in page
    assert "North" not in page
    assert run("predict", "e.csv", "--model", "out/model.skr", "-o", "p.csv").exit_code == 0
    assert {"risk", "risk_input"} <= set(pd.read_csv("p.csv"))


def test_options_beside_a_settings_file_undo_only_what_they_replace(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('cohort = "c.csv"\ntarget = "a"\noutcome = "classes"\npositive = 1\n[spacing]\nct = 3\npet = 5\n')
    assert load_settings(path, spacing={"CT": 1}).spacing == {"pet": 5, "CT": 1}
    assert (
        load_settings(path, images=["pet"]).spacing
        == load_settings(path, params={"ct": "p.yaml"}).spacing
        == {"pet": 5}
    )
    assert load_settings(path, params="p.yaml").spacing is None
    other = load_settings(path, time="days", event="died")
    assert (other.target, other.outcome, other.positive) == (None, None, None)
    path.write_text(path.read_text() + "[features]\nvolume = 'days'\n")
    with pytest.raises(ValueError, match="Move it above"):
        load_settings(path)


@pytest.mark.usefixtures("no_figures")
def test_a_view_given_as_a_pandas_index_is_written_to_the_settings_file(table):
    columns = table.filter(like="firstorder").columns
    run_study(StudySettings("c.csv", "grade", "out", features={"ct": columns}, **QUICK))
    assert load_settings("out/study.toml").features == {"ct": columns.tolist()}
