import io

import numpy as np
import pydicom
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from skradiomics import Scan, ScanError
from tests.helpers import AFFINE, random_arrays, to_nibabel
from tests.io.dicom_files import decimals, instance, make_seg, make_slices, save, write_series
from tests.io.test_alignment import shifted


def without(seg, *keywords):
    for keyword in keywords:
        del seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0][keyword]
    return seg


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("reverse", [False, True])
def test_seg_with_omitted_and_reversed_frames(tmp_path, rng, image, affine, kind, reverse):
    core, edema = np.zeros((2, *image.shape), dtype=bool)
    core[[1, 5]] = rng.random((2, 12, 10)) < 0.4
    edema[[1, 3]] = rng.random((2, 12, 10)) < 0.4
    edema &= ~core if kind == "LABELMAP" else True
    slices = make_slices(image, affine)
    step = -1 if reverse else 1
    seg = make_seg(slices[::step], {"core": core[::step], "edema": edema[::step]}, kind)
    assert seg.NumberOfFrames <= 4
    if reverse:
        del seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices
    files = write_series(tmp_path / "ct", slices), save(seg, tmp_path / "seg.dcm")
    for label, expected in [("core", core), (2, edema), ("all", core | edema)]:
        assert_array_equal(Scan(*files, label=label).load().mask, expected)
    with pytest.raises(ScanError, match=r"several labels: 'core' \(1\), 'edema' \(2\)\."):
        Scan(*files).load()


def test_a_fractional_seg_is_not_thresholded_silently(tmp_path, rng, image):
    seg = make_seg(make_slices(image), {"core": rng.random(image.shape)}, "FRACTIONAL")
    with pytest.raises(ScanError, match="probability map"):
        Scan(to_nibabel(image), save(seg, tmp_path / "seg.dcm")).load()


@pytest.mark.parametrize("planes", [[1, 2, 3], [1, 3, 5], [4]])
def test_seg_without_thickness_or_spacing(tmp_path, image, affine, planes):
    mask = np.zeros(image.shape, dtype=bool)
    mask[planes, 2:7, 3:8] = True
    slices = make_slices(image, affine)
    seg = without(make_seg(slices, {"gtv": mask}), "SliceThickness", "SpacingBetweenSlices")
    assert_array_equal(Scan(write_series(tmp_path / "ct", slices), save(seg, tmp_path / "seg.dcm")).load().mask, mask)


def test_seg_with_rounded_positions(tmp_path, rng, affine):
    image, mask = random_arrays(rng, (40, 12, 10))
    affine = affine @ np.diag([1.308, 1, 1, 1])
    seg = make_seg(make_slices(image, affine), {"gtv": mask})
    for frame in seg.PerFrameFunctionalGroupsSequence:
        position = frame.PlanePositionSequence[0]
        position.ImagePositionPatient = decimals(position.ImagePositionPatient, 1)
    assert_array_equal(Scan(to_nibabel(image, affine), save(seg, tmp_path / "seg.dcm")).load().mask, mask)


@pytest.mark.parametrize("shape", [(7, 12, 10), (7, 11, 9), (9, 91, 83)])
@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", pydicom.uid.ExplicitVRLittleEndian),
        ("BINARY", pydicom.uid.DeflatedExplicitVRLittleEndian),
        ("FRACTIONAL", pydicom.uid.RLELossless),
        ("LABELMAP", pydicom.uid.RLELossless),
    ],
)
def test_compressed_seg_and_frames_that_end_within_a_byte(tmp_path, rng, shape, kind, syntax):
    image, mask = random_arrays(rng, shape)
    seg = pydicom.dcmread(save(make_seg(make_slices(image), {"gtv": mask}, kind), tmp_path / "seg.dcm"))
    if syntax.is_compressed:
        seg.compress(syntax)
    seg.file_meta.TransferSyntaxUID = syntax
    assert_array_equal(Scan(to_nibabel(image), save(seg, tmp_path / "seg.dcm")).load().mask, mask)


@pytest.mark.parametrize("absent", [(), ("SpacingBetweenSlices",), ("SpacingBetweenSlices", "SliceThickness")])
@pytest.mark.parametrize("start", [0, -0.25])
def test_seg_of_a_thicker_series_is_not_striped(tmp_path, image, absent, start):
    mask = np.zeros(image.shape, dtype=bool)
    mask[[1, 2, 5], 2:7, 3:8] = True
    seg = without(make_seg(make_slices(image), {"gtv": mask}), *absent)
    thin = write_series(
        tmp_path / "ct", make_slices(np.zeros((14, 12, 10)), shifted([start, 0, 0]) @ np.diag([0.5, 1, 1, 1]))
    )
    found = Scan(thin, save(seg, tmp_path / "seg.dcm")).load().mask
    assert_array_equal(found, Scan(thin, to_nibabel(mask, AFFINE)).load().mask)
    assert found.sum() == 2 * mask.sum()


def test_seg_of_a_picture_without_a_position(tmp_path, rng):
    image, mask = random_arrays(rng, (12, 10))
    picture = instance(pydicom.uid.ComputedRadiographyImageStorage, Modality="CR", PixelSpacing=[0.2, 0.2])
    del picture.FrameOfReferenceUID
    picture.set_pixel_data(image.astype(np.int16), "MONOCHROME2", 16)
    files = save(picture, tmp_path / "i.dcm"), save(make_seg([picture], {"gtv": mask[None]}), tmp_path / "seg.dcm")
    assert_array_equal(Scan(*files).load().mask[0], mask)


def test_binary_seg_as_jpeg_2000(tmp_path, rng):
    image, mask = random_arrays(rng, (7, 40, 36))
    seg = pydicom.dcmread(save(make_seg(make_slices(image), {"gtv": mask}), tmp_path / "seg.dcm"))
    streams = [io.BytesIO() for _ in seg.pixel_array]
    for frame, stream in zip(seg.pixel_array, streams, strict=True):
        Image.fromarray(frame).save(stream, "JPEG2000", no_jp2=True)
    seg.PixelData = pydicom.encaps.encapsulate([stream.getvalue() for stream in streams])
    seg.file_meta.TransferSyntaxUID = pydicom.uid.JPEG2000Lossless
    assert_array_equal(Scan(to_nibabel(image), save(seg, tmp_path / "seg.dcm")).load().mask, mask)
