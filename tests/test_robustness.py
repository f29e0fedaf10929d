import numpy as np
import pandas as pd
import pingouin
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skradiomics import Quantizer, RobustnessSelector, Scan, TextureExtractor
from skradiomics.boxes import whole_box
from skradiomics.features.robustness import Perturbation, intraclass_correlation

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # From within pingouin.


def reference_icc(values):
    long = pd.DataFrame(values).stack().rename_axis(["repeat", "patient"]).reset_index(name="value")
    return pingouin.intraclass_corr(long, "patient", "repeat", "value")["ICC"][1]


@pytest.mark.parametrize("n_repeats", [2, 5])
def test_icc_equals_pingouins(rng, n_repeats):
    values = (
        rng.normal(size=(n_repeats, 12, 3)) + rng.normal(0, [0, 1, 5], (12, 3)) + rng.normal(size=(n_repeats, 1, 3))
    )
    assert_allclose(intraclass_correlation(values), [reference_icc(values[..., f]) for f in range(3)], rtol=1e-9)
    assert np.isnan(intraclass_correlation(np.full((2, 3, 1), 0.1)))


def test_perturbations_shift_grow_shrink_and_add_noise(cohort):
    loaded = cohort[0].iloc[0, 0].source.load()
    whole = whole_box(loaded.image.voxels.shape)
    mask = loaded.mask(whole)
    grown, shrunk = (Perturbation(0, 0, margin, 0)(loaded).mask(whole) for margin in (1, -1))
    assert (shrunk <= mask).all()
    assert (mask <= grown).all()
    assert shrunk.sum() < mask.sum() < grown.sum()
    shifted = Perturbation(0, 4, 0, 0)(loaded).mask(whole)
    assert shifted.sum() == mask.sum()
    assert (shifted != mask).any()
    noise = Perturbation(0, 0, 0, 0.5)(loaded).image.voxels - loaded.image.voxels
    assert noise.std() == pytest.approx(0.5 * loaded.image.voxels[mask].std(), rel=0.03)


def test_it_keeps_the_robust_features_of_a_pipeline(cohort):
    X, _ = cohort
    extractor = make_pipeline(
        Quantizer(n_levels=[8, 16]), TextureExtractor(["firstorder_Median", "firstorder_Minimum", "glcm_Id"])
    )
    selector = RobustnessSelector(extractor).set_output(transform="pandas")
    kept = selector.fit_transform(X)
    assert "flair__original_firstorder_Median" in kept
    assert "flair__original_firstorder_Minimum" not in kept
    assert_array_equal(kept, extractor.set_output(transform="pandas").fit_transform(X)[kept.columns])
    assert (selector.describe_features().icc > 0.75).all()
    assert_allclose(RobustnessSelector(extractor).fit(X[::-1]).icc_, selector.icc_)
    assert not np.allclose(RobustnessSelector(extractor, random_state=1).fit(X).icc_, selector.icc_)


def test_a_second_reader_on_some_patients(cohort):
    X = cohort[0][["flair"]]
    volumes = [scan.load() for scan in X["flair"][:6]]
    second = [Scan(v.image, np.roll(v.mask, 2, axis=1), spacing=v.spacing) for v in volumes]
    extractor = TextureExtractor(["firstorder_Median", "firstorder_Minimum"])
    selector = RobustnessSelector(extractor, second_reader="other").fit(X.assign(other=[*second, None, None]))
    both = np.array([extractor.fit_transform(scans) for scans in (X["flair"][:6].tolist(), second)])
    assert_allclose(selector.icc_, [reference_icc(both[..., f]) for f in range(2)])
    assert selector.transform(X).shape == (8, 1)
