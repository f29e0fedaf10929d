import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skradiomics._native.lanes import LANES, load, store, where, widen


@numba.njit
def mix_integers(a, b, start, narrow, wide):
    x, y = load(a, start), load(b, 0)
    store(narrow, start, where(x < y, x - y, 7) + (x == y) + 3 * y)
    store(wide, start, where(x == 0, y, widen(x) * 70_000 + y))


@numba.njit
def mix_floats(a, b, out):
    store(out, 0, 0.3 * load(a, 0) + (load(b, 0) - 2) * load(a, 1))


@pytest.mark.parametrize("start", [0, 1, 5])
def test_integers_wrap_around_and_widen_as_in_numpy(rng, start):
    a, b = rng.choice(np.array([0, 1, 300, 40_000, 65_535], dtype=np.uint16), (2, LANES + 9))
    narrow, wide = np.full(len(a), 9, dtype=np.uint16), np.full(len(a), 9, dtype=np.uint32)
    mix_integers(a, b, start, narrow, wide)

    window = slice(start, start + LANES)
    x, y = a[window], b[:LANES]
    assert_array_equal(narrow[window], np.where(x < y, x - y, 7) + (x == y) + 3 * y)
    assert_array_equal(wide[window], np.where(x == 0, y, x.astype(np.uint32) * 70_000 + y))
    assert set(np.delete(narrow, window)) == set(np.delete(wide, window)) == {9}


def test_floats_equal_numpy(rng):
    a, b, out = rng.normal(size=(3, LANES + 1))
    mix_floats(a, b, out)
    assert_allclose(out[:-1], 0.3 * a[:-1] + (b[:-1] - 2) * a[1:], atol=1e-14)
