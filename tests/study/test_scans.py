"""Studies of scans: modality, voxel size, failures, the cache, and scans of another kind."""

from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from skradiomics import (
    Scan,
    StudySettings,
    extract_cohort,
    load_cohort,
    make_radiomics_model,
    predict_cohort,
    run_study,
)
from skradiomics import _parallel as parallel
from skradiomics.cohort.protocols import ScanChoices, check_modality, modality_in_name, settle
from skradiomics.datasets import make_glioma_cohort
from skradiomics.selection.training_range import TrainingRange
from skradiomics.study import running
from tests.helpers import random_arrays
from tests.io.test_suv import pet
from tests.test_cli import run


def protocol(name, scans, **choices):
    return settle(pd.DataFrame({name: scans}), {name: name}, ScanChoices(**choices), 1, False)[name]


@pytest.mark.parametrize(
    ("name", "modality"),
    [("CT", "CT"), ("arterial_ct", "CT"), ("t1ce", "MR"), ("FDG-PET", "PET"), ("mr_adc", "map")]
    + [(name, None) for name in ("pet_ct", "ct_t1", "t1_map", "image", "spect", "petrous")],
)
def test_only_an_unmistakable_name_gives_a_modality(name, modality):
    assert modality_in_name(name) == modality


def test_headers_come_before_names_and_units_are_checked(rng, tmp_path):
    dicom = [pet(tmp_path / "series")]
    assert protocol("ct", dicom)[:2] == ("PET", "by its headers")
    with pytest.raises(ValueError, match="say PET, not CT"):
        protocol("image", dicom, modality="CT")
    with pytest.raises(ValueError, match="It is PT, and the study's scans are MR"):
        check_modality(dicom[0], "MR")

    image, mask = random_arrays(rng)
    assert protocol("image", [Scan(image, mask)], modality={"IMAGE": "mri"})[:2] == ("MR", "as given")
    assert protocol("ct", [Scan(image / 1000, mask)]).modality is None
    assert "no SUV" in protocol("pet", [Scan(image * 50, mask)]).reason
    with pytest.raises(ValueError, match="no SUV"):
        protocol("image", [Scan(image * 50, mask)], modality="PET")
    with pytest.raises(ValueError, match="Did you mean 'image'"):
        protocol("image", [Scan(image, mask)], spacing={"imag": 1})


@pytest.mark.parametrize(
    ("size", "expected"), [((1.02, 1, 1), 1), ((5, 0.8, 0.8), 1.5), ((3.27, 5.47, 5.47), 5), ((0.07, 0.07), 0.08)]
)
def test_the_voxel_size_follows_the_typical_scan(rng, size, expected):
    image = rng.normal(size=(4, 5, 6)[-len(size) :])
    assert protocol("x", [Scan(image, spacing=np.multiply(size, factor)) for factor in (1, 1, 9)]).spacing == expected


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Synthetic tumours whose masks have two labels, in a column that has to be named."""
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(12, random_state=0, folder="c")
    for path in Path("c").glob("*/mask.nii.gz"):
        mask = nibabel.load(path)
        labels = np.asarray(mask.dataobj) * (1 + (np.arange(mask.shape[0]) > 22))[:, None, None]
        nibabel.save(nibabel.Nifti1Image(labels.astype(np.uint8), mask.affine), path)
    table = pd.read_csv("c/cohort.csv").rename(columns={"mask": "outline", "flair": "pet"})
    table.to_csv("c/cohort.csv", index=False)
    return table


@pytest.mark.usefixtures("no_figures")
def test_an_interrupted_study_goes_on_and_its_model_reads_tables_as_it_did(files, computed, monkeypatch):
    Path("c/synthetic_002/t1ce.nii.gz").write_bytes(b"damaged")
    files.assign(t1ce=files.t1ce.mask(files.index == 4)).to_csv("c/cohort.csv", index=False)
    command = ["study", "c/cohort.csv", "--target", "grade", "--image", "t1ce", "--mask", "outline", "-o", "out"]
    command += ["--region", "left=1", "--region", "all=1,2", "--spacing", "t1ce=3", "--ring", 4, "--folds", 2]
    command += ["--repeats", 1, "--model", "kernel"]
    monkeypatch.setattr(parallel, "_SECONDS_BETWEEN_LINES", 0)
    refusal = run(*command).stderr
    assert all(
        words in refusal for words in ("2 rows cannot", "Patient synthetic_002", "patient synthetic_005", " left\n")
    )

    def interrupt(study):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(running, "_evaluate", interrupt)
        assert run(*command, "--exclude-incomplete").exit_code == 1
    computed.clear()
    assert run(*command, "--exclude-incomplete").exit_code == 0
    assert {patient for patient, *_ in computed} == {"synthetic_002"}
    assert not Path("out/unfinished-study-cache").exists()
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("cubic voxels of 3 mm", "label 1 and 2 of the mask", "within 4 mm around"))
    assert "synthetic_" not in page

    files.rename(columns={"outline": "mask"}).to_csv("c/new.csv", index=False)
    with pytest.raises(ValueError, match="masks were in the column 'outline'"):
        predict_cohort("out/model.skr", "c/new.csv")
    files.rename(columns={"t1ce": "mr"}).to_csv("c/new.csv", index=False)
    with pytest.raises(ValueError, match=r"lacks: 't1ce'\. It has .*mr.*--image NEW=OLD"):
        predict_cohort("out/model.skr", "c/new.csv")
    # The column pet is not the model's, so its missing file is no matter.
    files.assign(pet="nowhere.nii")[5:8].to_csv("c/new.csv", index=False)
    found = predict_cohort("out/model.skr", "c/new.csv")
    assert_allclose(found["probability_0"] + found["probability_1"], 1)


def test_extract_gives_each_scan_a_studys_features(files):
    files[:3].to_csv("c/cohort.csv", index=False)
    Path("p.yaml").write_text("featureClass: {firstorder: [Mean]}")
    options = ["--mask", "outline", "--label", "all", "--modality", "pet=CT", "--spacing", 3, "--ring", 4]
    assert run("extract", "c/cohort.csv", "-o", "f.csv", *options).exit_code == 0
    written = pd.read_csv("f.csv").drop(columns=["id", "grade"])
    X = load_cohort("c/cohort.csv", masks="outline", label="all")
    expected = make_radiomics_model({"pet": "CT", "t1ce": "MR"}, spacing=3, ring=4)[0].fit_transform(X)
    expected.columns = expected.columns.str.replace("_(shape|firstorder|texture|filtered)__", "__", regex=True)
    assert_allclose(written[expected.columns], expected, rtol=1e-12)
    mixed = extract_cohort("c/cohort.csv", params={"pet": "p.yaml"}, features="glcm_Idm", masks="outline", label="all")
    assert mixed.columns[2:].tolist() == ["pet__original_firstorder_Mean", "t1ce__original_glcm_Idm"]
    assert_allclose(
        mixed["t1ce__original_glcm_Idm"],
        extract_cohort("c/cohort.csv", modality="auto", features="glcm_Idm", masks="outline", label="all")[
            "t1ce__original_glcm_Idm"
        ],
    )


def test_a_parameter_file_sets_a_scans_steps_and_label_and_pet_has_its_baseline(files):
    Path("p.yaml").write_text("setting: {label: 2, binCount: 8}\nfeatureClass: {firstorder: [Mean], glcm: [Idm]}")
    for path in Path("c").glob("*/flair.nii.gz"):
        image = nibabel.load(path)
        nibabel.save(nibabel.Nifti1Image(image.get_fdata() / 100, image.affine), path)
    settings = StudySettings(
        "c/cohort.csv", "grade", params="p.yaml", masks="outline", folds=2, repeats=1, models="kernel"
    )
    result = run_study(settings)
    assert len(result.features) == 4
    volumes = [scan.load() for scan in load_cohort("c/cohort.csv", masks="outline", label=2)["pet"]]
    maxima = [volume.image[volume.mask].max() for volume in volumes]
    assert_allclose(np.exp(result.predictions["score_PET maximum"].abs()), maxima)


@pytest.mark.parametrize("n_training", [20, 100])
def test_few_patients_like_the_training_ones_are_marked(n_training):
    views = make_pipeline(
        ColumnTransformer([(view, "passthrough", slice(20 * n, 20 * n + 20)) for n, view in enumerate("abc")])
    )
    shares = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        skewed = np.exp(rng.normal(size=(n_training + 200, 4)) @ rng.normal(size=(4, 60)) / 2)
        skewed[::3, 40:] = np.nan  # A scan that many patients lack.
        X = pd.DataFrame(skewed).add_prefix("f")
        fitted = TrainingRange(views.set_output(transform="pandas")).fit(X[:n_training])
        shares.append(np.mean([bool(mark) for mark in fitted.unusual(X[n_training:])]))
        X.iloc[:, 20:40] *= 1e4
        assert all("b" in mark for mark in fitted.unusual(X[n_training:]))
    assert np.mean(shares) <= 0.05


def test_real_scans_of_another_kind_are_marked(data, cohort):
    views = make_radiomics_model({"flair": "MR"}, spacing=3)[:1]
    fitted = TrainingRange(views).fit(cohort[0])
    sarcomas = load_cohort(data / "sarcoma/cohort.csv")["pet"][:4].to_frame("flair")
    assert all(fitted.unusual(sarcomas))


@pytest.mark.usefixtures("no_figures")
def test_the_methods_do_not_take_all_for_the_name_of_a_label(files):
    reading = {"images": "t1ce", "masks": "outline", "label": "all"}
    run_study(StudySettings("c/cohort.csv", "grade", "out", spacing=4, folds=2, repeats=1, models="kernel", **reading))
    assert "The region was all of the mask." in Path("out/report.html").read_text(encoding="utf-8")
