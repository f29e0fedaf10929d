import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skradiomics import Scan, ScanError
from tests.helpers import AFFINE, SPACING, random_arrays, to_nibabel, to_simpleitk, write

FORMATS = [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"]


def assert_loads_as(scan, image, mask):
    volume = scan.load()
    assert_array_equal(volume.image, image)
    assert_array_equal(volume.mask, mask)
    assert_allclose(volume.spacing, SPACING, rtol=1e-6)
    assert_allclose(volume.affine, AFFINE, atol=1e-5)


@pytest.mark.parametrize("image_format", FORMATS)
@pytest.mark.parametrize("mask_format", [".nii.gz", ".nrrd"])
def test_formats_agree_on_voxels_and_geometry(tmp_path, rng, image_format, mask_format):
    image, mask = random_arrays(rng)
    scan = Scan(write(tmp_path / f"i{image_format}", image), write(tmp_path / f"m{mask_format}", mask))
    assert_loads_as(scan, image, mask)


@pytest.mark.parametrize("convert", [to_nibabel, to_simpleitk])
def test_images_in_memory(rng, convert):
    image, mask = random_arrays(rng)
    assert_loads_as(Scan(convert(image), convert(mask)), image, mask)
    assert_loads_as(Scan(convert(image), mask), image, mask)


def test_nifti_2(tmp_path, rng):
    image, mask = random_arrays(rng)
    nibabel.save(nibabel.Nifti2Image.from_image(to_nibabel(image)), tmp_path / "i.nii.gz")
    assert_loads_as(Scan(tmp_path / "i.nii.gz", mask), image, mask)


def test_a_2d_array_is_one_slice():
    volume = Scan(np.ones((3, 4)), spacing=(0.5, 0.7)).load()
    assert volume.image.shape == (1, 3, 4)
    assert volume.spacing == (1, 0.5, 0.7)


def test_missing_and_unknown_files(tmp_path):
    with pytest.raises(ScanError, match=r"absent\.nii does not exist"):
        Scan(tmp_path / "absent.nii").load()
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ScanError, match="format is not supported"):
        Scan(tmp_path / "notes.txt").load()
