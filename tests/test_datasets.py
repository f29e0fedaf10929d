import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from skradiomics import TextureExtractor, load_cohort
from skradiomics.datasets import make_glioma_cohort


def test_grade_shows_in_texture_with_overlap_and_not_in_size_or_mean():
    X, y = make_glioma_cohort(200, random_state=0, separation=1.3)
    features = TextureExtractor(["firstorder_Mean", "firstorder_Variance", "glcm_Correlation"]).fit_transform(X)
    auc = [roc_auc_score(y, column) for column in features.T]
    volumes = [scan.load() for scan in X["flair"]]
    assert roc_auc_score(y, [v.mask.sum() * np.prod(v.spacing) for v in volumes]) == pytest.approx(0.5, abs=0.12)
    assert_allclose(np.take(auc, [0, 1, 3, 4]), 0.5, atol=0.12)
    assert 0.7 < auc[2] < 0.99
    assert all(volume.spacing[0] > 2.5 * volume.spacing[1] for volume in volumes)


def test_by_default_texture_is_far_from_telling_the_grade():
    X, y = make_glioma_cohort(200, random_state=0)
    correlation = TextureExtractor("glcm_Correlation").fit_transform(X[["flair"]])
    assert 0.55 < roc_auc_score(y, correlation) < 0.8


def test_the_files_hold_the_same_cohort(tmp_path):
    X, y = make_glioma_cohort(3, random_state=0)
    written, _ = make_glioma_cohort(3, random_state=0, folder=tmp_path)
    table = load_cohort(tmp_path / "cohort.csv")
    assert_array_equal(table.pop("grade"), y)
    assert table.index.equals(X.index)
    for files in (written, table):
        assert_allclose(TextureExtractor().fit_transform(files), TextureExtractor().fit_transform(X), rtol=1e-6)
    with pytest.raises(FileExistsError, match="not empty"):
        make_glioma_cohort(3, folder=tmp_path)
