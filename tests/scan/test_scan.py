import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from skradiomics import IsotropicResampler, Quantizer, Scan, TextureExtractor
from tests.helpers import random_arrays, random_scan, write


def test_a_scan_does_not_share_its_arrays():
    image = np.ones((2, 3, 4))
    scan = Scan(image)
    image[:] = 5
    scan.load().image[:] = 7
    assert (scan.load().image == 1).all()


def test_a_scan_of_files_is_small_and_hashes_their_content(tmp_path, rng):
    image, mask = random_arrays(rng)
    scan = Scan(write(tmp_path / "i.nii", image), write(tmp_path / "m.nii", mask))
    before = joblib.hash(scan)
    scan.load()
    assert joblib.hash(scan) == before
    assert len(pickle.dumps(scan)) < 1000
    write(tmp_path / "m.nii", ~mask)
    assert joblib.hash(scan) != before


def test_relative_paths_survive_a_change_of_folder(tmp_path, monkeypatch):
    write(tmp_path / "i.nii", np.full((2, 3, 4), 3.0))
    monkeypatch.chdir(tmp_path)
    scan = Scan("i.nii")
    monkeypatch.chdir(tmp_path.parent)
    assert scan.load().image.mean() == 3


def test_steps_read_nothing(tmp_path):
    (scan,) = IsotropicResampler(2).fit_transform([Scan(tmp_path / "absent.nii")])[0]
    assert "absent.nii; Resample(spacing=2.0" in repr(scan)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": "i.nii", "spacing": (1, 1, 1)}, "spacing is for arrays"),
        ({"image": "i.nii", "label": 1}, "out of a mask"),
        ({"image": np.ones((2, 2, 2)), "spacing": (1, 1)}, "3 positive sizes"),
        ({"image": np.ones((2, 2, 2)), "spacing": (1, 0, 1)}, "3 positive sizes"),
        ({"image": np.ones((2, 2, 2), dtype=complex)}, "real numbers"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        Scan(**arguments)


def test_cells_that_are_not_scans(rng):
    scan = random_scan(rng)
    with pytest.raises(ValueError, match="Column 'age' holds 61 for patient p1"):
        TextureExtractor().fit(pd.DataFrame({"t1": [scan], "age": [61]}, index=["p1"]))
    with pytest.raises(ValueError, match="None for patient 1"):
        TextureExtractor().fit([scan, None])
    with pytest.raises(ValueError, match=r"Scan\(image, mask\)"):
        TextureExtractor().fit(pd.DataFrame({"t1": ["a.nii"]}))
    with pytest.raises(TypeError, match=r"pass \[scan\]"):
        TextureExtractor().fit(scan)


def test_recipes_must_agree_among_rows_and_with_fit(rng):
    scan = random_scan(rng)
    quantized = Quantizer(n_levels=8).fit_transform([scan])
    with pytest.raises(ValueError, match="different steps"):
        TextureExtractor().fit([scan, quantized[0, 0]])
    with pytest.raises(ValueError, match="was fitted on scans that went through"):
        TextureExtractor().fit(quantized).transform([scan])


def test_pipeline_memory_follows_an_edited_file(tmp_path):
    X = [Scan(write(tmp_path / "i.nii", np.full((2, 3, 4), 3.0)))]
    pipeline = make_pipeline(TextureExtractor("firstorder_Mean"), "passthrough", memory=str(tmp_path / "memory"))
    assert pipeline.fit_transform(X) == 3
    write(tmp_path / "i.nii", np.full((2, 3, 4), 4.0))
    assert pipeline.fit_transform(X) == 4


def test_what_was_fitted_on_masks_refuses_a_scan_without_one(rng):
    image, mask = random_arrays(rng)
    model = make_pipeline(Quantizer(), TextureExtractor()).fit([Scan(image, mask)])
    with pytest.raises(ValueError, match=r"in row 1 .* no mask"):
        model.transform([Scan(image, mask), Scan(image)])
