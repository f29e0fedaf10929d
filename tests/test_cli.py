import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skradiomics import (
    FailedScansWarning,
    StudySettings,
    TextureExtractor,
    evaluate,
    load_cohort,
    load_model,
    predict_cohort,
    run_study,
    save_model,
)
from skradiomics.cli import main
from skradiomics.datasets import make_glioma_cohort
from skradiomics.io.sheets import read_sheet
from skradiomics.io.writing import write_table
from tests.helpers import random_arrays, write
from tests.test_models import small_model

QUICK = ["--folds", 2, "--repeats", 1, "--model", "kernel", "--spacing", 3]


@pytest.fixture
def small_models(monkeypatch):
    def make_model(sequences, deep=True, **_):
        methods = {f"columntransformer__{name}_texture__quantizer__method": ["equal"] for name in sequences}
        return small_model(sequences, deep=deep).set_params(**methods)

    for module in ("study.demo", "study.lineup"):
        monkeypatch.setattr(f"skradiomics.{module}.make_fusion_model", make_model)


@pytest.mark.usefixtures("small_models")
def test_demo(tmp_path):
    output = run("demo", "--patients", 18, "-o", tmp_path / "r.html").output
    assert output.startswith("Synthetic cohort: 18 patients")
    omega = re.findall(r"^(?:flair|t1ce)_(?:texture|deep)(?: +[01]\.\d\d){3} +(\S+)$", output, re.M)
    assert (len(omega), sum(map(float, omega))) == (4, pytest.approx(1, abs=0.021))
    assert re.search(r"^fused +[01]\.\d\d.*\nthe default model +[01]\.\d\d", output, re.M)
    assert len(re.findall(r"[A-Z]+/\w+ +[12] +[23] mm +(equal +8|- +-) +[123]$", output, re.M)) == 2 * 10
    assert "Selected features" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("small_models")
def test_study_then_predict_in_another_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(12, random_state=0, folder="c")
    make_glioma_cohort(4, random_state=1, folder="new")
    options = ["c/cohort.csv", "--target", "Grade", "--folds", 2, "--deep", "none", "--repeats", 1, "--model", "ning"]
    pd.read_csv("c/cohort.csv").assign(id=range(12)).to_csv("c/renamed.csv", index=False)
    assert "also listed under" in run("study", *options, "-o", "leak", "--test", "c/renamed.csv").stderr
    assert not Path("leak/report.html").exists()
    assert "no column 'age'" in run("study", *options, "-o", "wrong", "--group", "age").stderr
    assert "not empty" in run("study", *options, "-o", "c").stderr

    pd.read_csv("new/cohort.csv").assign(id=list("abcd")).to_csv("new/cohort.csv", index=False)
    assert (
        run("study", *options, "-o", "out", "--test", "new/cohort.csv", "--positive", 0, "--cache", "kept").exit_code
        == 0
    )
    predictions, metrics = pd.read_csv("out/predictions.csv"), pd.read_csv("out/metrics.csv", index_col=0)
    by_fold = [roc_auc_score(rows["true"] == 0, rows.probability) for _, rows in predictions.groupby("fold")]
    assert metrics.loc["auc", "value"] == pytest.approx(sum(by_fold) / 2)
    assert "External cohort" in Path("out/report.html").read_text(encoding="utf-8")

    shutil.rmtree("kept")
    pd.read_csv("new/cohort.csv").rename(columns=str.upper).to_csv("new/cohort.csv", index=False)
    command = ["predict", "new/cohort.csv", "--model", "out/model.skr", "-o", "p.csv"]
    subprocess.run([sys.executable, "-c", "from skradiomics.cli import main; main()", *command], check=True)
    new, external = pd.read_csv("p.csv"), pd.read_csv("out/test_predictions.csv")
    assert_allclose(new.probability_0, external.probability)
    assert new[["id", "predicted"]].equals(external[["id", "predicted"]])
    assert not Path("kept").exists()


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(3, random_state=0, folder="c")
    path = tmp_path / "c/cohort.csv"
    path.write_text(path.read_text().replace("synthetic_001,", "=1+1,").replace("synthetic_002,", "007,"))
    return path


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_extract(table, extension):
    result = run("extract", table, "-o", f"f.{extension}", "--jobs", 2, "--cache", "cache")
    assert (result.exit_code, result.stdout) == (0, "")
    read = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}[extension]
    written = read(f"f.{extension}")
    X = load_cohort(table)
    expected = TextureExtractor().set_output(transform="pandas").fit_transform(X[["flair", "t1ce"]])
    assert written.columns.tolist() == ["id", "grade", *expected]
    assert_allclose(written[expected.columns], expected, rtol=1e-12)
    assert written["id"].tolist() == ["'=1+1" if extension == "csv" else "=1+1", "007", "synthetic_003"]
    assert sorted(path.name for path in Path().iterdir()) == [
        "c",
        "cache",
        f"f.{extension}",
        f"f.{extension}.provenance.json",
    ]


def test_extract_with_params_and_labels(table):
    Path("p.yaml").write_text("setting: {label: 9}\nfeatureClass: {shape: [VoxelVolume]}")
    Path("batch.csv").write_text("Image,Mask,roi\nc/synthetic_001/flair.nii.gz,c/synthetic_001/mask.nii.gz,1\n")
    assert "no label 9" in run("extract", "batch.csv", "-o", "f.csv", "--params", "p.yaml").stderr
    for option in (["--label", "1"], ["--label-column", "roi"]):
        assert run("extract", "batch.csv", "-o", "f.csv", "--params", "p.yaml", "--overwrite", *option).exit_code == 0
        written = pd.read_csv("f.csv")
        assert written["original_shape_VoxelVolume"].item() > 1000
        assert written["Image"].item().endswith("flair.nii.gz")


def test_a_bad_patient_costs_only_its_own_row(table):
    Path("c/synthetic_002/mask.nii.gz").write_bytes(b"damaged")
    result = run("extract", table, "-o", "f.csv")
    assert result.exit_code == 1
    assert [line.split(" (")[0] for line in result.stderr.splitlines()[:2]] == [
        f"Patient 007, column {column!r}" for column in ("flair", "t1ce")
    ]
    assert pd.read_csv("f.csv").iloc[:, 2:].isna().mean(axis=1).tolist() == [0, 1, 0]
    result = run("check", table)
    assert result.exit_code == 1
    assert "6 scans of 3 patients, 2 with a problem" in result.stdout


def test_check(table):
    result = run("check", table)
    assert result.exit_code == 0
    assert len(re.findall(r"14 × 46 × 44 .* same grid", result.stdout)) == 6


def test_a_failed_write_leaves_the_earlier_output(table, monkeypatch):
    def fill_the_disk(self, path, **options):
        Path(path).write_text("half")
        raise OSError(28, "No space left on device")

    Path("f.csv").write_text("earlier")
    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_the_disk)
    assert "No space left" in run("extract", table, "-o", "f.csv", "--overwrite").stderr
    assert [path.read_text() for path in Path().glob("*.csv")] == ["earlier"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "f.txt"], "name it .csv"),
        (["-o", "absent/f.csv"], "a folder that exists"),
        (["-o", "c/cohort.csv"], "overwrite the cohort"),
        (["-o", "f.csv", "--params", "c/cohort.csv"], "not a PyRadiomics parameter file"),
        (["-o", "f.csv", "--features", "glmc"], "or 'glcm'?"),
        (["-o", "f.csv", "--label-column", "roi"], "no column 'roi'"),
        (["-o", "f.csv", "--jobs", "0"], "-1 for all cores"),
    ],
)
def test_mistakes_get_a_message_before_any_work(table, computed, options, message):
    result = run("extract", table, *options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not computed


def test_an_external_cohort_may_not_hold_other_lesions_of_the_same_patients(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(12, random_state=0, folder=".")
    lesions = pd.read_csv("cohort.csv").assign(patient=[*"abcdefghij", "a", "z"])
    lesions[:10].to_csv("first.csv", index=False)
    lesions[10:].to_csv("second.csv", index=False)
    options = ["--target", "grade", "--folds", 2, "--group", "patient", "--test", "second.csv", "-o", "out"]
    assert "a is in both" in run("study", "first.csv", *options).stderr


def test_from_folders_and_a_spreadsheet_to_a_prediction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, y = make_glioma_cohort(13, random_state=0, folder="scans")
    Path("scans/synthetic_002/t1ce.nii.gz").rename("scans/synthetic_002/synthetic_002_T1CE.nii.gz")
    Path("new").mkdir()
    Path("scans/synthetic_013").rename("new/007")
    outcomes = y.map({0: "none", 1: "metastasis"})[::-1]
    rows = [f"{patient};{outcome};61,5" for patient, outcome in outcomes.items()]
    Path("clinical.csv").write_text("\n".join(["Our ward", "Patient ID;Outcome;Age", *rows]))

    assert "without scans: synthetic_013" in run("table", "scans", "--join", "clinical.csv", "-o", "c.csv").stderr
    X = load_cohort("c.csv")
    assert X.columns.tolist() == ["Outcome", "Age", "flair", "t1ce"]
    assert (X["Outcome"].to_dict(), set(X["Age"])) == (outcomes[1:].to_dict(), {61.5})
    assert all(f"{patient}{os.sep}" in repr(scan) for patient, scan in X["t1ce"].items())
    assert "exists already" in run("table", "scans", "-o", "c.csv").stderr

    result = run("study", "c.csv", "--target", "outcome", *QUICK, "-o", "out")
    assert "positive class 'metastasis'" in result.stdout
    assert "Not used: Age" in result.stderr
    run("table", "new", "-o", "new.csv")
    assert "1 patient to" in run("predict", "new.csv", "--model", "out/model.skr", "-o", "p.csv").stderr
    (row,) = pd.read_csv("p.csv", dtype={"id": str}).itertuples()
    assert (row.id, row.predicted == "metastasis") == ("007", row.probability_metastasis >= row.threshold_metastasis)
    one_row = load_cohort("new.csv").iloc[0]
    assert load_model("out/model.skr").predict_table(one_row).loc["007", "probability_none"] == pytest.approx(
        row.probability_none
    )

    pd.read_csv("new.csv").drop(columns="mask").to_csv("bare.csv", index=False)
    assert (
        "It has no mask"
        in run("predict", "bare.csv", "--model", "out/model.skr", "-o", "q.csv", "--whole-image").stderr
    )


@pytest.mark.parametrize("lesion_ids", [False, True])
def test_a_patients_rows_stay_in_one_fold_unasked(tmp_path, monkeypatch, lesion_ids):
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(24, random_state=0, folder=".")
    lesions = pd.read_csv("cohort.csv").sort_values("grade").assign(PatientID=[n // 2 for n in range(24)])
    lesions.drop(columns=["t1ce"] if lesion_ids else ["t1ce", "id"]).to_csv("lesions.csv", index=False)
    assert run("study", "lesions.csv", "--target", "grade", *QUICK, "-o", "out").exit_code == 0
    predictions = pd.read_csv("out/predictions.csv")
    assert predictions.columns[0] == ("id" if lesion_ids else "PatientID")
    assert predictions["fold"][::2].tolist() == predictions["fold"][1::2].tolist()


def test_without_ids_patients_go_by_their_row_in_the_spreadsheet(table):
    pd.read_csv(table).assign(grade=[0, None, 1]).rename(columns={"id": "code"}).to_csv(table, index=False)
    options = ["study", table, "--target", "grade", "-o", "out"]
    assert "empty for patient in row 3." in run(*options).stderr
    assert "empty for patient 007." in run(*options, "--id", "Code").stderr


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    X, y = make_glioma_cohort(12, random_state=0)
    model = make_pipeline(TextureExtractor("firstorder_Mean"), GaussianNB())
    path = tmp_path_factory.mktemp("study") / "model.skr"
    return save_model(evaluate(model, X, y, 2).model, path)


def test_no_command_replaces_a_file_unasked(table, model_file):
    Path("earlier.csv").write_text("earlier")
    commands = [["table", "c"], ["extract", table], ["predict", table, "--model", model_file], ["demo"]]
    for command in commands:
        assert "--overwrite" in run(*command, "-o", "earlier.csv").stderr
    assert Path("earlier.csv").read_text() == "earlier"
    for command in commands[:3]:
        assert run(*command, "-o", "earlier.csv", "--overwrite").exit_code == 0
        assert len(pd.read_csv("earlier.csv")) == 3
        Path("earlier.csv").write_text("earlier")


def test_no_command_replaces_its_own_input(table, model_file):
    content = table.read_bytes()
    Path("link.csv").symlink_to(table)
    Path("out").mkdir()
    shutil.copy(table, "out/predictions.csv")
    for command in [
        ["table", "c", "--join", table, "-o", table],
        ["extract", "link.csv", "-o", table],
        ["extract", table, "--params", "out/predictions.csv", "-o", "out/predictions.csv"],
        ["predict", table, "--model", model_file, "-o", "link.csv"],
        ["study", table, "--target", "grade", "--test", "out/predictions.csv", "-o", "out"],
    ]:
        assert "would overwrite" in run(*command, "--overwrite").stderr
    assert table.read_bytes() == Path("out/predictions.csv").read_bytes() == content


def test_a_run_in_which_every_scan_fails_writes_nothing(table, model_file):
    Path("earlier.csv").write_text("earlier")
    for command in (["extract", table], ["predict", table, "--model", model_file]):
        result = run(*command, "--label", 9, "-o", "earlier.csv", "--overwrite")
        assert (result.exit_code, Path("earlier.csv").read_text()) == (1, "earlier")
        assert "was not written" in result.stderr


def test_predict_writes_the_patients_that_it_can(table, model_file):
    run("predict", table, "--model", model_file, "-o", "all.csv")
    Path("c/synthetic_001/t1ce.nii.gz").unlink()
    Path("c/synthetic_002/mask.nii.gz").write_bytes(b"damaged")
    result = run("predict", table, "--model", model_file, "-o", "some.csv")
    assert result.exit_code == 1
    assert re.search(r"patient =1\+1.*does not exist\nPatient 007", result.stderr)
    some, every = (pd.read_csv(name, dtype=str) for name in ("some.csv", "all.csv"))
    assert some["predicted"].isna().tolist() == [True, True, False]
    assert some[2:].equals(every[2:])


def test_masks_are_named_or_waived(table):
    table.write_text(table.read_text().replace(",mask", ",tumor"))
    options = ["extract", table, "--features", "shape_VoxelVolume", "-o", "f.csv", "--overwrite"]
    assert "--mask tumor" in run(*options).stderr

    def volumes(*more):
        assert run(*options, *more).exit_code == 0
        return pd.read_csv("f.csv").filter(like="VoxelVolume").iloc[0].tolist()

    (region, _), whole = volumes("--mask", "tumor"), volumes("--whole-image", "--image", "flair")[0]
    assert region < whole / 2
    assert volumes("--mask", "flair=tumor", "--mask", "t1ce=") == [region, whole]


COPIED = {
    "Patient ID": ["1.1", "1.10", "1.100"],
    "accession": ["123456789012345678", "123456789012345679", ""],
    "died": ["0", "", "1"],
    "marker": ["+", "-", "+/-"],
    "code": ["007", "2.50", "NA"],
    "count": ["1,234", "5", "#N/A"],
    "note": ["=1+1", "'=2", "-x"],
    "Grade": ["High", "high", "TRUE"],
}


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_what_passes_through_comes_out_as_it_went_in(table, extension):
    for number, patient in enumerate(COPIED["Patient ID"], start=1):
        Path(f"c/synthetic_00{number}").rename(f"c/{patient}")
    write_table(pd.DataFrame(COPIED), Path("clinical.csv"))
    assert run("table", "c", "--join", "clinical.csv", "-o", f"t.{extension}").exit_code == 0
    assert run("extract", f"t.{extension}", "--features", "firstorder_Mean", "-o", f"f.{extension}").exit_code == 0
    cells = read_sheet(Path(f"f.{extension}")).under_header(1)
    assert cells.iloc[:, :-2].rename(columns={"id": "Patient ID"}).to_dict("list") == COPIED
    if extension == "csv":
        assert "1.10,123456789012345679,,-,2.50,5,''=2,high," in Path("f.csv").read_text()
    else:
        assert [cell.value for cell in openpyxl.load_workbook("f.xlsx").active["C"]] == ["died", 0, None, 1]


def test_an_ambiguous_outcome_and_a_clinical_table_without_rows(table):
    pd.read_csv(table).assign(grade=["1.234", "5", "5"]).to_csv(table, sep=";", index=False)
    assert run("check", table).exit_code == 0
    assert "1.234 may have a decimal mark" in run("study", table, "--target", "grade", "-o", "out").stderr
    Path("clinical.csv").write_text("id,grade\n")
    assert "no patient below" in run("table", "c", "--join", "clinical.csv", "-o", "t.csv").stderr


def test_python_does_what_study_and_predict_do(tmp_path, monkeypatch):
    words, positive = ("-", "+"), "+"
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(12, random_state=0, folder="c")
    rows = pd.read_csv("c/cohort.csv").drop(columns="flair")
    rows.assign(grade=[words[grade] for grade in rows.grade]).to_csv("c/cohort.csv", index=False)
    options = {"folds": 2, "repeats": 2, "permutations": 1, "spacing": 3, "seed": 3}
    printed = run("study", "c/cohort.csv", "--target", "grade", "-o", "a", *(f"--{k}={v}" for k, v in options.items()))
    result = run_study(StudySettings("c/cohort.csv", "grade", "b", **options))
    assert printed.stdout.startswith(f"{result}\n")
    assert list(result.model.thresholds_) == [positive]
    assert {path.name for path in Path("a").iterdir()} == {path.name for path in Path("b").iterdir()}
    for name in ("predictions.csv", "metrics.csv", "report.html"):
        assert Path("a", name).read_bytes() == Path("b", name).read_bytes()

    Path("c/synthetic_002/mask.nii.gz").write_bytes(b"damaged")
    run("predict", "c/cohort.csv", "--model", "a/model.skr", "-o", "a.csv")
    with pytest.warns(FailedScansWarning, match="synthetic_002"):
        table = predict_cohort("b/model.skr", "c/cohort.csv", "b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert table["predicted"].isna().tolist() == [row == 1 for row in range(12)]


def test_a_study_checks_its_folder_before_any_work(table, computed):
    assert "no folder that you can write to" in run("study", table, "--target", "grade", "-o", table / "out").stderr
    assert not computed


def test_predict_takes_the_label_that_training_had(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for number in range(12):
        image, mask = random_arrays(rng)
        (
            write(tmp_path / f"{number}.nii", image),
            write(tmp_path / f"m{number}.nii", mask * rng.integers(1, 3, mask.shape)),
        )
    Path("c.csv").write_text("id,ct,mask\n" + "".join(f"p{n},{n}.nii,m{n}.nii\n" for n in range(12)))
    X = load_cohort("c.csv", label=2)
    model = make_pipeline(TextureExtractor("firstorder_Mean"), GaussianNB()).fit(X, [0, 1] * 6)
    found = predict_cohort(save_model(model, "m.skr"), "c.csv")
    assert_allclose(found[["probability_0", "probability_1"]], model.predict_proba(X))


@pytest.mark.parametrize("name", ["label", "Label"])
def test_an_outcome_named_label_picks_no_region_in_predict(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(12, random_state=0, folder="c")
    table = pd.read_csv("c/cohort.csv").rename(columns={"flair": "image"})
    table[["id", "image", "mask"]].assign(**{name: table.grade + 1}).to_csv("c/cohort.csv", index=False)
    assert run("study", "c/cohort.csv", "--target", name, "--label", "all", *QUICK, "-o", "out").exit_code == 0
    for file, label in [("a.csv", []), ("b.csv", ["--label", "all"])]:
        assert run("predict", "c/cohort.csv", "--model", "out/model.skr", *label, "-o", file).exit_code == 0
    assert pd.read_csv("a.csv").equals(pd.read_csv("b.csv"))
