import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose, assert_array_equal

from skradiomics import Scan, WaveletBandPass
from tests.helpers import apply


def band_pass(image, ratio, wavelet):
    bands = pywt.dwtn(image, wavelet, "symmetric")
    for name in bands:
        bands[name] *= (4 * ratio if len(set(name)) == 2 else 4) / (3 * ratio + 1)
    return pywt.idwtn(bands, wavelet, "symmetric")[tuple(map(slice, image.shape))]


@pytest.mark.parametrize("shape", [(8, 20, 14), (5, 41, 9), (2, 3, 37), (13, 10)])
@pytest.mark.parametrize("wavelet", ["sym8", "haar", "coif1", "bior3.5"])
@pytest.mark.parametrize("ratio", [0.5, 2 / 3, 2])
def test_equals_the_definition(rng, shape, wavelet, ratio):
    image = rng.normal(100, 50, shape)
    filtered = apply(Scan(image), WaveletBandPass(ratio, wavelet)).image
    assert_allclose(filtered.reshape(shape), band_pass(image, ratio, wavelet), atol=1e-8, rtol=0)


def test_a_ratio_of_one_changes_nothing(rng):
    image = rng.normal(size=(5, 9, 8))
    assert_array_equal(apply(Scan(image), WaveletBandPass(1)).image, image)


def test_a_flat_image_stays_exactly_flat():
    filtered = apply(Scan(np.full((5, 9, 8), 0.1)), WaveletBandPass(2)).image
    assert np.ptp(filtered) == 0
    assert filtered[0, 0, 0] == pytest.approx(0.1 * 4 / 7)
