import re
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from skradiomics import TextureExtractor, demo, load_cohort
from skradiomics.cli import main
from skradiomics.datasets import make_glioma_cohort
from tests.test_recipes import small_model


def test_demo(monkeypatch):
    def make_model(sequences, random_state):
        methods = {f"columntransformer__{name}_texture__quantizer__method": ["equal"] for name in sequences}
        return small_model(sequences).set_params(**methods)

    monkeypatch.setattr(demo, "make_fusion_model", make_model)
    output = CliRunner().invoke(main, ["demo", "--patients", "12"], catch_exceptions=False).output
    assert output.startswith("Synthetic cohort: 12 patients")
    assert len(re.findall(r"^(flair|t1ce)_(texture|deep) +[01]\.\d\d +0\.\d\d +0\.25$", output, re.M)) == 4
    assert re.search(r"^fused +[01]\.\d\d", output, re.M)
    assert len(re.findall(r"[A-Z]+/\w+ +[12] +[23] mm +(equal +8|- +-)$", output, re.M)) == 2 * 19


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
    assert sorted(path.name for path in Path().iterdir()) == ["c", "cache", f"f.{extension}"]


def test_extract_with_params_and_labels(table):
    Path("p.yaml").write_text("setting: {label: 9}\nfeatureClass: {shape: [VoxelVolume]}")
    Path("batch.csv").write_text("Image,Mask,roi\nc/synthetic_001/flair.nii.gz,c/synthetic_001/mask.nii.gz,1\n")
    assert "no label 9" in run("extract", "batch.csv", "-o", "f.csv", "--params", "p.yaml").stderr
    for option in (["--label", "1"], ["--label-column", "roi"]):
        assert run("extract", "batch.csv", "-o", "f.csv", "--params", "p.yaml", *option).exit_code == 0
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
    assert "No space left" in run("extract", table, "-o", "f.csv").stderr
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
