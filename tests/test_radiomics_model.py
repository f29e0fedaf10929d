"""make_radiomics_model: its views, and what evaluate may compute ahead."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from skradiomics import (
    IntensityNormalizer,
    Scan,
    TextureExtractor,
    evaluate,
    load_model,
    make_radiomics_model,
    save_model,
)
from skradiomics.evaluation.precomputing import with_precomputed_branches
from tests.helpers import SPACING, random_arrays


@pytest.fixture
def scans(rng):
    rows = []
    for number in range(12):
        (image, mask), (other, own_mask) = random_arrays(rng), random_arrays(rng)
        rows.append(
            {
                "ct": Scan(200 * image / image.std(), mask, spacing=SPACING),
                "mr": Scan(image**2, mask.copy(), spacing=SPACING),
                "pet": Scan(3 * other / other.std(), own_mask, spacing=SPACING),
                "sex": "FM"[number % 3 > 0],
                "blood_a": rng.normal(),
            }
        )
    return pd.DataFrame(rows, [f"patient-{number}" for number in range(12)]), np.arange(12) % 2


def test_views_of_any_mix_survive_the_model_file(scans, tmp_path):
    X, y = scans
    modalities = {"ct": "CT", "mr": "mri", "pet": "PET"}
    model = make_radiomics_model(modalities, features={"blood": "BLOOD_*"}, clinical=["sex"], spacing=1, ring=2).fit(
        X, y
    )
    per_scan = {"firstorder": 18, "texture": 75, "filtered": 750, "ring": 93}
    expected = {f"{column}_{kind}": size for column in modalities for kind, size in per_scan.items()}
    expected |= {"ct_shape": 14, "pet_shape": 14, "blood": 1, "clinical": 1}
    assert {name: len(columns) for name, columns in model[-1].views_.items()} == expected

    path = save_model(model, tmp_path / "model.skr")
    assert_allclose(load_model(path).decision_function(X), model.decision_function(X), atol=1e-10)
    with zipfile.ZipFile(path) as archive:
        assert not any(name.endswith("skops") or b"patient-" in archive.read(name) for name in archive.namelist())


def test_computing_ahead_changes_nothing(scans):
    X, y = scans
    nyul = make_pipeline(IntensityNormalizer("nyul"), TextureExtractor("firstorder"))
    model = make_radiomics_model({"ct": "CT", "mr": None, "pet": nyul}, spacing=2)
    ahead = with_precomputed_branches(model, X)[0].transformers
    assert [name for name, step, _ in ahead if hasattr(step, "steps")] == ["pet"]
    result = evaluate(model, X, y, StratifiedKFold(2), inner_cv=2, refit=False)
    by_fold = [roc_auc_score(rows["true"], rows["probability"]) for _, rows in result.predictions.groupby("fold")]
    assert_allclose(by_fold, cross_val_score(model, X, y, cv=StratifiedKFold(2), scoring="roc_auc"))
    assert result.features.loc["ct_shape__original_shape_Sphericity", "family"] == "shape"


def test_a_pattern_takes_no_id_and_no_text(rng):
    X = pd.DataFrame({"ID": range(20), "a": rng.random(20), "b[1]": rng.random(20), "sex": ["F", "M"] * 10})
    y = np.arange(20) > 9
    names = make_radiomics_model(features="*", clinical="sex").fit(X, y)[-1].feature_names_in_
    assert names.tolist() == ["features__a", "features__b[1]", "clinical__sex=M"]
    with pytest.raises(ValueError, match=r"'sex' matches '\*', and has 'F' for patient 0"):
        make_radiomics_model(features="*").fit(X, y)
    with pytest.raises(ValueError, match=r"No column matches 'T1_\*'"):
        make_radiomics_model(features="T1_*").fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give scans, features or clinical"),
        ({"scans": {"a": "ultrasound"}}, "modality of 'a'"),
        ({"scans": "a", "spacing": {"b": 1}}, "spacing names 'b'"),
        ({"scans": "a", "spacing": [1, 1, 3]}, "spacing must be a positive number"),
        ({"scans": "a", "ring": -1}, "ring must be a positive number"),
        ({"scans": "a", "deep": True, "outcome": "survival"}, "resnet18"),
        ({"features": "*", "ring": 3}, "are for scans"),
        ({"features": {"clinical": "*"}, "clinical": "age"}, "different names"),
        ({"features": "*", "outcome": "cox"}, "outcome one of"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        make_radiomics_model(**options)


def test_a_network_is_one_more_view_and_is_trained_in_each_fold(scans):
    X, y = scans
    small = {"patch_size": 4, "patches_per_scan": 3, "max_epochs": 1}
    model = make_radiomics_model({"mr": "MR"}, deep=True)
    model.set_params(**{f"views__mr_deep__cnn3dfeaturizer__{name}": value for name, value in small.items()})
    assert [
        name for name, step, _ in with_precomputed_branches(model, X)[0].transformers if hasattr(step, "steps")
    ] == ["mr_deep"]
    assert list(model.fit(X, y)[-1].views_)[-1] == "mr_deep"
