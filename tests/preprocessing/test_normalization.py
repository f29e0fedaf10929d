import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import interp1d
from sklearn.pipeline import make_pipeline

from skradiomics import (
    FailedScansWarning,
    FilterBank,
    IntensityNormalizer,
    Quantizer,
    Scan,
    ScanError,
    TextureExtractor,
)
from tests.helpers import apply, random_arrays

PERCENTILES = [1, *range(10, 100, 10), 99]


@pytest.mark.parametrize("over", ["image", "region", "nonzero"])
def test_z_scores(rng, over):
    image, mask = random_arrays(rng)
    image[:2] = 0
    reference = {"image": image, "region": image[mask], "nonzero": image[image != 0]}[over]
    scores = (image - reference.mean()) / reference.std(ddof=1)
    assert_allclose(apply(Scan(image, mask), IntensityNormalizer(over=over)).image, scores)
    assert_allclose(
        apply(Scan(image, mask), IntensityNormalizer(over=over, scale=9, clip=1)).image, 9 * scores.clip(-1, 1)
    )


def test_nyul_learns_each_columns_landmarks_from_the_training_scans_alone(rng):
    images = {"t1": rng.gamma(2, 50, (4, 5, 9, 8)), "t2": rng.normal(size=(4, 5, 9, 8))}
    X = pd.DataFrame({name: [Scan(image) for image in stack] for name, stack in images.items()})
    (new,) = IntensityNormalizer("nyul", scale=100).fit(X[:3]).transform(X[3:])
    for scan, stack in zip(new, images.values(), strict=True):
        *training, own = (np.percentile(image, PERCENTILES) for image in stack)
        standard = np.mean([100 * (p - p[0]) / (p[-1] - p[0]) for p in training], axis=0)
        assert_allclose(scan.load().image, interp1d(own, standard, fill_value="extrapolate")(stack[3]), atol=1e-9)


def test_nyul_with_a_background_of_zeros(rng):
    image = rng.gamma(2, 50, (5, 9, 8)) * (rng.random((5, 9, 8)) < 0.5)
    normalized = apply(Scan(image), IntensityNormalizer("nyul")).image
    assert (np.diff(normalized.ravel()[np.argsort(image, axis=None)]) >= 0).all()
    with pytest.raises(ScanError, match="no landmarks"):
        apply(Scan(image == image.max()), IntensityNormalizer("nyul"))


@pytest.mark.parametrize("in_a_bank", [False, True])
def test_nyul_follows_the_extractors_handling_of_bad_scans(rng, tmp_path, in_a_bank):
    scans = [Scan(*random_arrays(rng)) for _ in range(3)]
    step = FilterBank([IntensityNormalizer("nyul")]) if in_a_bank else IntensityNormalizer("nyul")
    model = make_pipeline(step, Quantizer(), TextureExtractor("firstorder", on_error="nan"))
    expected = model.fit_transform(scans)
    with pytest.warns(FailedScansWarning, match="1 of 4") as caught:
        found = model.fit_transform([*scans, Scan(tmp_path / "absent.nii", tmp_path / "absent.nii")])
    assert len(caught) == 1
    assert_allclose(found, [*expected, np.nan * expected[0]])
    assert b"absent" not in pickle.dumps(model)
    with pytest.raises(ScanError, match="does not exist"):
        model.set_params(textureextractor__on_error="raise").fit([*scans, Scan(tmp_path / "absent.nii")])


def test_nyul_follows_the_extractors_cache_and_threads(rng, tmp_path, computed, monkeypatch):
    scans = [Scan(*random_arrays(rng)) for _ in range(4)]

    def readings_in_fit(**options):
        computed.clear()
        make_pipeline(IntensityNormalizer("nyul"), TextureExtractor(**options)).fit(scans)
        return computed.total()

    assert [readings_in_fit(cache=False), readings_in_fit(cache=False)] == [4, 4]
    assert [readings_in_fit(cache=tmp_path), readings_in_fit(cache=tmp_path), readings_in_fit()] == [4, 0, 4]
    threads, percentile = set(), np.percentile
    monkeypatch.setattr(np, "percentile", lambda *a: threads.add(threading.get_ident()) or percentile(*a))
    readings_in_fit(cache=False, n_jobs=2)
    assert threads
    assert threading.get_ident() not in threads
