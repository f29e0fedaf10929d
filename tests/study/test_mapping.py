"""``skradiomics maps``."""

import numpy as np
import pandas as pd
import pytest
import SimpleITK
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skradiomics import (
    IntensityNormalizer,
    IsotropicResampler,
    MultiKernelRidge,
    Quantizer,
    TextureExtractor,
    feature_maps,
    load_cohort,
    make_radiomics_model,
    map_cohort,
    save_model,
)
from skradiomics.cli import main
from skradiomics.evaluation.weights import feature_weights
from tests.helpers import random_arrays, write


@pytest.fixture
def table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    rows = []
    for number, patient in enumerate(["a/b", "A_b", "$x^$", *"defghijkl"]):
        image, mask = random_arrays(rng, (6, 12, 12))
        image += number % 2 * rng.normal(size=image.shape) * 100
        files = write(tmp_path / f"{number}.nii", image), write(tmp_path / f"{number}_mask.nii", mask)
        rows.append([patient, *(file.name for file in files), number % 2, 50 + number // 2])
    table = pd.DataFrame(rows, columns=["id", "t1", "mask", "grade", "age"])
    table.to_csv("all.csv", index=False)
    table[["id", "t1", "mask"]][:3].to_csv("few.csv", index=False)
    return load_cohort("all.csv")


def run(*arguments):
    return CliRunner().invoke(main, ["maps", *arguments], catch_exceptions=False)


def read(path):
    return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))


def test_each_patient_gets_files_and_a_picture_though_one_fails(table, tmp_path):
    write(tmp_path / "2_mask.nii", np.zeros((6, 12, 12), dtype=bool))
    result = run(
        "few.csv", "--features", "glcm_Contrast", "--radius", "2", "--slicewise", "--format", "nrrd", "-o", "out"
    )
    assert result.exit_code == 1
    assert "Patient $x^$" in result.stderr
    index = pd.read_csv("out/maps.csv")
    assert index.file.tolist() == [f"{folder}/t1__original_glcm_Contrast.nrrd" for folder in ("a_b(row1)", "A_b(row2)")]
    assert sorted(path.name for path in tmp_path.glob("out/*.png")) == ["A_b(row2).png", "a_b(row1).png"]
    expected = feature_maps(table.t1.iloc[1], "glcm_Contrast", 2, "2d")["glcm_Contrast"]
    assert_array_equal(read(f"out/{index.file[1]}"), expected.image)
    assert "--overwrite" in run("few.csv", "-o", "out").stderr

    (tmp_path / "out/notes.txt").touch()
    write(tmp_path / "1_mask.nii", np.zeros((6, 12, 12), dtype=bool))
    run("few.csv", "--features", "firstorder_Mean", "-o", "out", "--overwrite")
    left = sorted(path.name for path in (tmp_path / "out").rglob("*.*"))
    assert left == ["a_b(row1).png", "maps.csv", "notes.txt", "t1__original_firstorder_Mean.nii.gz"]


@pytest.mark.parametrize("name", ["d.png", "maps.csv"])
def test_no_file_of_the_users_is_replaced(table, tmp_path, name):
    (tmp_path / name).write_text("mine")
    result = run("all.csv", "--features", "glcm_Contrast", "-o", ".", "--overwrite")
    assert (result.exit_code, (tmp_path / name).read_text()) == (1, "mine")
    assert f"would replace your file {name}" in result.stderr


def test_a_ring_between_the_scans_voxels_is_drawn_too(tmp_path, rng):
    mask = np.zeros((6, 6, 6), dtype=bool)
    mask[2:4, 2:4, 2:4] = True
    for name, voxels in {"t1": rng.normal(size=mask.shape), "mask": mask}.items():
        write(tmp_path / f"{name}.nii", voxels, np.diag([4, 4, 4, 1]))
    (tmp_path / "c.csv").write_text("id,t1,mask\np,t1.nii,mask.nii")
    assert len(map_cohort(tmp_path / "c.csv", tmp_path / "out", features="glcm_Contrast", spacing=1, ring=1)) == 2
    assert (tmp_path / "out/p.png").exists()


def test_coefficients_rank_features_only_once_they_are_scaled(table):
    extractor = TextureExtractor(["firstorder_Mean", "glcm_Contrast"])
    unscaled = make_pipeline(extractor, LogisticRegression()).fit(table[["t1"]], table.grade)
    with pytest.raises(ValueError, match="Name the features to map"):
        map_cohort("few.csv", "out", model=unscaled)
    named = map_cohort("few.csv", "out", model=unscaled, features="glcm")
    assert set(named.feature) == {"original_glcm_Contrast"}
    scaler = ColumnTransformer([("scaled", StandardScaler(), [0, 1])])
    scaled = make_pipeline(extractor, scaler, LogisticRegression()).fit(table[["t1"]], table.grade)
    assert set(map_cohort("few.csv", "other", model=scaled, top=1).feature) == {"original_glcm_Contrast"}


def test_a_parameter_files_voxel_setting_is_honoured(table, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "setting: {binWidth: 40}\nfeatureClass: {shape: , glrlm: [RunEntropy]}\n"
        "voxelSetting: {kernelRadius: 2, maskedKernel: false, initValue: -1, voxelBatch: 100}"
    )
    assert run("few.csv", "--params", "p.yaml", "--no-crop", "-o", "out").exit_code == 0
    scan = Quantizer("width", bin_width=40).fit_transform(table.t1)[0, 0]
    expected = feature_maps(scan, "glrlm_RunEntropy", 2, masked=False, outside=-1, crop=False)["glrlm_RunEntropy"]
    assert_array_equal(read("out/a_b(row1)/t1__original_glrlm_RunEntropy.nii.gz"), expected.image)
    assert expected.image.shape == (6, 12, 12)


def test_a_models_features_are_mapped_after_its_own_steps(table):
    model = make_radiomics_model({"t1": "MR"}, clinical=["age"], spacing=1.5)
    model.set_params(views__t1_filtered="drop", views__t1_firstorder="drop")
    save_model(model.fit(table[["t1", "age"]], table.grade), "model.skr")
    index = map_cohort("few.csv", "out", model="model.skr", top=2, extension="nrrd")
    weights = feature_weights(model, pd.Index(["t1", "age"])).filter(like="t1_texture")
    assert index.feature.tolist() == 3 * weights.index[:2].tolist()
    steps = make_pipeline(IntensityNormalizer(over="nonzero"), IsotropicResampler(1.5), Quantizer())
    key = weights.index[0].removeprefix("t1_texture__original_")
    expected = feature_maps(steps.fit_transform(table.t1)[0, 0], key)[key]
    assert_array_equal(read(f"out/{index.file[0]}"), expected.image)


def test_the_weights_of_a_kernel_model_are_its_standardised_slopes(rng):
    X = pd.DataFrame(rng.normal(size=(400, 4)) * [1, 2, 1, 1], columns=list("abcd"))
    y = 2 * X.a - 2 * X.b + X.d
    weights = feature_weights(MultiKernelRidge("linear", alpha=1e-6).fit(X, y), X.columns)
    assert weights.index.tolist() == list("badc")
    assert_allclose(weights[list("abcd")], X.std(ddof=0) * [2, 2, 0, 1], atol=1e-5)
