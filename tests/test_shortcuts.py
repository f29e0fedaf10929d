"""What exists only for speed, against the plain way of getting the same."""

import subprocess
import sys

import nibabel
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_array_equal
from scipy import ndimage, stats

from skradiomics import CorrelationSelector, Quantizer, Scan, ScanError
from skradiomics.distances import is_within, steps_out
from skradiomics.features import mcc
from skradiomics.io.dicom import stack
from tests.helpers import AFFINE, extract, random_arrays
from tests.io.dicom_files import make_slices, write_series


@pytest.mark.parametrize(("n_levels", "smoothing"), [(300, 0), (300, 1.5), (700, 1), (4096, 1)])
def test_the_mcc_of_many_levels_equals_that_from_all_eigenvalues(rng, monkeypatch, n_levels, smoothing):
    shape = (2, 12, 12) if n_levels == 4096 else (2, 40, 40)
    scan = Scan(ndimage.gaussian_filter(rng.normal(size=shape), smoothing))
    found = extract(scan, Quantizer("equal", n_levels), features="glcm_MCC", dimension="2.5d", cache=False)
    monkeypatch.setattr(mcc, "_MOST_DENSE_LEVELS", 10**6)
    expected = extract(scan, Quantizer("equal", n_levels), features="glcm_MCC", dimension="2.5d", cache=False)
    assert found.item() == pytest.approx(expected.item(), rel=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_distances_equal_scipys(seed):
    rng = np.random.default_rng(seed)
    mask = random_arrays(rng, tuple(rng.integers(2, 14, 3)), margin=seed % 2)[1]
    spacing, reach = tuple(rng.uniform(0.5, 3, 3)), rng.uniform(0.4, 9)
    assert_array_equal(
        is_within(mask, spacing, reach, [True] * 3), ndimage.distance_transform_edt(~mask, spacing) <= reach
    )
    assert_array_equal(
        steps_out(mask, [True] * 3), ndimage.distance_transform_cdt(np.pad(mask, 1), "taxicab")[1:-1, 1:-1, 1:-1]
    )


@pytest.mark.parametrize("threshold", [0.6, 0.9, 0.99])
def test_bounding_correlations_by_their_first_rows_misses_none(rng, threshold):
    X = rng.normal(size=(150, 1500))
    X[:, 700:] = X[:, rng.integers(700, size=800)] * rng.choice([-1, 1], 800) + rng.uniform(0, 1.5, 800) * X[:, 700:]
    X[:60, ::7] = 0  # Their first rows say nothing.
    correlations, kept = np.abs(stats.spearmanr(X).statistic), []
    for column in range(X.shape[1]):
        kept += [column] if (correlations[column, kept] <= threshold).all() else []
    assert CorrelationSelector(threshold).fit(X).get_support(indices=True).tolist() == kept


def test_only_the_slices_that_are_needed_are_decoded_and_damage_elsewhere_is_noticed(rng, tmp_path, monkeypatch):
    image, mask = rng.integers(2000, size=(12, 50, 50)), np.zeros((12, 50, 50), dtype=np.uint8)
    mask[5:8, 3:9, 20:31] = 1
    scan = Scan(write_series(tmp_path, make_slices(image)), nibabel.Nifti1Image(mask.T, AFFINE[:, [2, 1, 0, 3]]))
    decoded, take_pixels = [], stack.take_pixels
    monkeypatch.setattr(stack, "take_pixels", lambda frame, is_last: decoded.append(1) or take_pixels(frame, is_last))
    assert extract(scan, features="firstorder_Mean", cache=False).item() == pytest.approx(image[mask > 0].mean())
    assert len(decoded) == 3
    for file in tmp_path.iterdir():
        content = file.read_bytes()
        file.write_bytes(content[:-2])
        with pytest.raises(ScanError, match="truncated"):
            extract(scan, features="firstorder_Mean", cache=False)
        file.write_bytes(content)


@pytest.mark.parametrize("endian", ["little", "big"])
def test_a_compressed_nrrd_that_we_inflate_equals_itks_reading(rng, tmp_path, endian):
    import gzip

    voxels = rng.integers(-900, 900, size=(3, 4, 5)).astype(np.dtype(np.int16).newbyteorder(endian))
    header = f"NRRD0004\ntype: short\ndimension: 3\nsizes: 5 4 3\nendian: {endian}\nencoding: gzip\n\n"
    (tmp_path / "a.nrrd").write_bytes(header.encode() + gzip.compress(voxels.tobytes()))
    assert_array_equal(
        Scan(tmp_path / "a.nrrd").load().image, SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / "a.nrrd"))
    )


def test_changing_a_loaded_volume_leaves_its_scan_as_it_is(rng):
    scan = Scan(rng.normal(size=(3, 4, 5)), np.ones((3, 4, 5), dtype=bool))
    volume = scan.load()
    volume.image[:], volume.mask[0] = 0, False
    assert scan.load().image.all()
    assert scan.load().mask.all()


def test_help_imports_no_numerical_library():
    code = "import sys, skradiomics.cli; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("damage", [{"BitsStored": 20}, {"SamplesPerPixel": 3}, {"PixelRepresentation": None}])
def test_a_wrong_header_in_a_slice_that_is_not_needed_is_noticed(rng, tmp_path, damage):
    image, mask = rng.integers(100, size=(9, 6, 7)), np.zeros((9, 6, 7), dtype=bool)
    mask[4, 2:4, 2:4] = True
    slices = make_slices(image)
    slices[0].update(damage)
    with pytest.raises(ScanError):
        extract(Scan(write_series(tmp_path, slices), mask), features="firstorder_Mean")
