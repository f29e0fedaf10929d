import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skradiomics import Quantizer, Scan
from skradiomics.plotting import plot_scan
from tests.helpers import AFFINE, random_arrays, to_nibabel


def test_planes_are_true_to_size_whatever_the_order_of_the_axes(rng):
    image, _ = random_arrays(rng)
    mask = np.zeros(image.shape, dtype=bool)
    mask[1:4, 2:7, 3:6] = True
    axial, coronal, sagittal = plot_scan(Scan(to_nibabel(image), mask))
    assert_array_equal(
        axial.images[0].get_array()[::-1], image[2]
    )  # Front at the top, the patient's right at the left.
    for axes, extent, outline in [
        (axial, (11, 9.6), (3.3, 4)),
        (coronal, (11, 17.5), (3.3, 7.5)),
        (sagittal, (9.6, 17.5), (4, 7.5)),
    ]:
        assert axes.get_aspect() == 1
        assert_allclose(axes.images[0].get_extent()[1::2], extent)
        assert_allclose(np.ptp(np.vstack(axes.collections[0].get_segments()), axis=0), outline)

    turned = plot_scan(Scan(to_nibabel(image.transpose(1, 2, 0), AFFINE[:, [1, 2, 0, 3]]), to_nibabel(mask)))
    for a, b in zip(turned, (axial, coronal, sagittal), strict=True):
        assert_array_equal(a.images[0].get_array(), b.images[0].get_array())


@pytest.mark.parametrize("shape", [(7, 12, 10), (12, 10)])
def test_a_quantized_scan_shows_its_levels(rng, shape):
    (scan,) = Quantizer("equal", 3).fit_transform([Scan(*random_arrays(rng, shape))])[0]
    assert set(plot_scan(scan)[0].images[0].get_array().ravel()) == {0, 1, 2, 3}
