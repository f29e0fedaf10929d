import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import interp1d

from skradiomics import IntensityNormalizer, Scan, ScanError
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
