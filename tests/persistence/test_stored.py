"""Models that releases have saved, all of synthetic cohorts, with the probabilities that those releases gave.

From 0.1.0: ``fusion`` is a grouped study with a small network; ``nyul`` was saved with a cache folder; ``combat``,
``search`` (grouped), ``forest`` (filters and SMOTE), ``gradient`` and ``three`` (classes, from PyRadiomics' parameters)
are evaluated pipelines; ``plain`` was only fitted.
From 0.2.0, in format 1: ``fusion`` again; ``study`` and ``study_lasso`` as a study writes them; ``filters``, with each
of IBSI's; and ``survival``.
Add a file of today's format with: python -m tests.persistence.test_stored
"""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skradiomics as rad
from skradiomics import OmegaSearchCV, Scan, evaluate, load_model, save_model
from skradiomics.cli import main
from skradiomics.datasets import make_glioma_cohort
from skradiomics.model_selection.walk import final_input
from skradiomics.persistence.model_file import FORMAT_VERSION
from tests.helpers import random_survival
from tests.io.dicom_files import write_series
from tests.io.test_suv import STORED, pet_slices
from tests.test_models import small_model

FOLDER = Path(__file__).parents[1] / "stored"
SURVIVAL_MODELS = sorted(FOLDER.glob("*/survival.skr"))
MODELS = sorted({*FOLDER.glob("*/*.joblib"), *FOLDER.glob("*/*.skr")} - set(SURVIVAL_MODELS))
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def new_patients():
    return make_glioma_cohort(4, separation=1.3, random_state=1)[0].assign(site=list("abba"))


def assert_gives_its_probabilities(found, path, tolerance=1e-9):
    # Networks compute in single precision, which differs between processors.
    tolerance = 1e-4 if path.stem == "fusion" else tolerance
    assert_allclose(found, pd.read_csv(path.with_suffix(".csv"), index_col=0), atol=tolerance)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_saved_model_still_gives_its_probabilities(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = load_model(path)
    X = new_patients()[model.feature_names_in_]
    assert_gives_its_probabilities(model.predict_proba(X), path)
    assert list(tmp_path.iterdir()) == []  # No cache folder of its author's.
    assert_gives_its_probabilities(load_model(save_model(model, "again.skr")).predict_proba(X), path)
    with zipfile.ZipFile("again.skr") as archive:
        assert b"synthetic_" not in b"".join(map(archive.read, archive.namelist()))

    make_glioma_cohort(4, separation=1.3, random_state=1, folder="new")
    pd.read_csv("new/cohort.csv").assign(Site=list("abba")).to_csv("new/cohort.csv", index=False)
    command = ["predict", "new/cohort.csv", "--model", str(path), "-o", "p.csv"]
    assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0
    # A NIfTI header holds the voxel size in single precision.
    assert_gives_its_probabilities(pd.read_csv("p.csv").filter(like="probability"), path, 1e-6)


@pytest.mark.parametrize("path", SURVIVAL_MODELS, ids=lambda path: path.parent.name)
def test_a_saved_survival_model_still_gives_its_curves(path):
    assert_gives_its_probabilities(load_model(path).predict_survival(new_patients(), [0.3, 1]), path)


def test_a_model_of_release_0_1_leaves_pet_in_its_stored_units(tmp_path):
    model, X = load_model(FOLDER / "0.1.0/plain.joblib"), new_patients()[:1]
    as_pet = Scan(write_series(tmp_path, pet_slices()), STORED > 1030)
    as_array = Scan(STORED, STORED > 1030, spacing=as_pet.load().spacing)
    features = [
        final_input(model, X.assign(flair=[scan], t1ce=[scan])[model.feature_names_in_]) for scan in (as_pet, as_array)
    ]
    assert_allclose(*features)


def test_a_model_of_release_0_1_is_a_whole_estimator():
    model = load_model(FOLDER / "0.1.0/nyul.joblib")
    assert (model.pos_label, list(model.thresholds_)) == ("high", ["high"])
    X, y = make_glioma_cohort(16, separation=1.3, random_state=0)
    refitted = clone(model).fit(X, y.map({0: "low", 1: "high"}))
    assert_gives_its_probabilities(refitted.predict_proba(new_patients()), FOLDER / "0.1.0/nyul.joblib")
    search = load_model(FOLDER / "0.1.0/fusion.joblib").estimator_
    assert (search.cv, search.view_scores_.index.tolist()) == (2, ["t1ce_texture", "t1ce_deep"])


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("compress", [0, 3, ("gzip", 3), ("xz", 3)])
def test_a_pickle_runs_nothing_unless_it_is_trusted(tmp_path, monkeypatch, compress):
    monkeypatch.chdir(tmp_path)
    hidden = pd.Series([Trap()]).to_numpy()  # joblib gives an array of objects a pickle of its own.
    joblib.dump(make_pipeline(FunctionTransformer(kw_args={"x": hidden})), "model.joblib", compress=compress)
    with pytest.raises(ValueError, match=r"types that we do not know.*\.mkdir.*--trust"):
        load_model("model.joblib")
    assert not Path("sprung").exists()
    load_model("model.joblib", trusted=True)
    assert Path("sprung").exists()


def store_todays_models(folder, scratch):
    X, y = make_glioma_cohort(16, random_state=0, folder=scratch / "cohort", separation=1.3)
    save_model(evaluate(OmegaSearchCV(small_model(["t1ce"]), cv=2), X, y, cv=2).model, folder / "fusion.skr")

    table = scratch / "cohort/cohort.csv"
    pd.read_csv(table).assign(site=list("aab" * 6)[:16]).to_csv(table, index=False)
    options = {"images": ["t1ce"], "clinical": ["site"], "folds": 2, "repeats": 1, "spacing": 2.5}
    rad.run_study(rad.StudySettings(table, "grade", scratch / "study", **options))
    for ending in (".skr", "_lasso.skr"):
        shutil.copy(scratch / f"study/model{ending}", folder / f"study{ending}")

    filters = [
        rad.MeanFilter(3),
        rad.GradientMagnitude(),
        rad.LawsFilter(rotations="max", energy_distance=1),
        rad.GaborFilter(2, theta_step=1),
        rad.SimoncelliWavelet(riesz=(0, 2, 0)),
        rad.WaveletSubbands("db2", "LLH", convention="ibsi", rotations="mean"),
        rad.LaplacianOfGaussian(convention="ibsi"),
    ]
    extractor = rad.TextureExtractor(["firstorder_Variance", "gldm_DependenceEntropy"], distances=[1, 2])
    steps = rad.FilterBank(filters), extractor, rad.RankNormalizer(), rad.MultiKernelRidgeClassifier()
    save_model(evaluate(make_pipeline(*steps), X, y, cv=2).model, folder / "filters.skr")
    for path in folder.glob("*.skr"):
        if path.stem != "survival":
            model = load_model(path)
            pd.DataFrame(model.predict_proba(new_patients()[model.feature_names_in_])).to_csv(path.with_suffix(".csv"))

    cox = rad.make_radiomics_model({"flair": make_pipeline(rad.TextureExtractor("glcm"))}, outcome="survival")
    model = evaluate(cox, X, random_survival(np.random.default_rng(0), y.to_numpy()), cv=2).model
    save_model(model, folder / "survival.skr")
    pd.DataFrame(model.predict_survival(new_patients(), [0.3, 1])).to_csv(folder / "survival.csv")


if __name__ == "__main__":
    (FOLDER / f"format-{FORMAT_VERSION}").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        store_todays_models(FOLDER / f"format-{FORMAT_VERSION}", Path(scratch))
