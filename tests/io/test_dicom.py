import copy

import numpy as np
import pydicom
import pytest
from matplotlib.path import Path as Polygon
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from skradiomics import Scan, ScanError
from tests.helpers import AFFINE, extract, random_arrays, to_nibabel
from tests.io.dicom_files import (
    make_enhanced,
    make_rtstruct,
    make_seg,
    make_slices,
    rectangle,
    save,
    write_series,
)

ROTATIONS = {"axial": [0, 0, 0], "coronal": [90, 0, 0], "sagittal": [0, 90, 0], "oblique": [20, -35, 10]}


@pytest.fixture(params=ROTATIONS)
def affine(request):
    rotation = np.eye(4)
    rotation[:3, :3] = Rotation.from_euler("xyz", ROTATIONS[request.param], degrees=True).as_matrix()
    return rotation @ AFFINE


@pytest.fixture
def image(rng):
    return random_arrays(rng)[0] - 200


@pytest.mark.parametrize("modality", ["t1", "pet"])
def test_public_series_equal_their_nifti_copies(data, modality):
    folder = data / "dicom" / modality
    found = Scan(folder / "series", folder / "rtstruct.dcm").load()
    expected = Scan(folder / "image.nii.gz", folder / "mask.nii.gz").load()
    assert_allclose(found.image, expected.image, rtol=1e-6)  # The copy is in single precision.
    assert_allclose(found.affine, expected.affine, atol=1e-4)
    assert 2 * np.sum(found.mask & expected.mask) / (found.mask.sum() + expected.mask.sum()) >= 0.99


def test_rescaled_signed_and_turned_series_equal_their_nifti_copies(tmp_path, rng, affine):
    image, mask = random_arrays(rng)
    slopes, intercepts = rng.choice([1, 0.5, 0.1], len(image)), rng.integers(-900, 900, len(image)).tolist()
    scan = Scan(write_series(tmp_path, make_slices(image, affine, slopes, intercepts)), to_nibabel(mask, affine))
    assert_allclose(scan.load().image, image, atol=1e-9)
    assert_allclose(scan.load().affine, affine, atol=1e-5)
    assert_allclose(extract(scan), extract(Scan(to_nibabel(image, affine), to_nibabel(mask, affine))), rtol=1e-6)


def test_untidy_folders(tmp_path, rng, image):
    slices = make_slices(image)
    for dataset, name, number in zip(slices, rng.permutation(7), rng.permutation(7), strict=True):
        dataset.InstanceNumber = int(number)
        save(dataset, tmp_path / f"IM{name}")
    save(slices[3], tmp_path / "copy" / "again.DCM")
    save(make_rtstruct({"gtv": [rectangle(1, (1, 3), (1, 4))]}), tmp_path / "RS.dcm")
    (tmp_path / "notes.txt").write_text("stray")
    (tmp_path / "._IM0.dcm").write_bytes(b"\0" * 200)
    volume = Scan(tmp_path, tmp_path).load()
    assert_array_equal(volume.image, image)
    assert volume.mask.sum() == 6


def test_editing_one_slice_changes_the_features(tmp_path, image):
    scan = Scan(write_series(tmp_path, make_slices(image)))
    before = extract(scan, features="firstorder_Mean").item()
    save(make_slices(image + 7)[2], tmp_path / "002.dcm")
    assert extract(scan, features="firstorder_Mean").item() == pytest.approx(before + 1)


def test_enhanced_multi_frame_and_single_slice(tmp_path, image, affine):
    slices = make_slices(image, affine, [1, 0.5] * 4, range(8))
    volume = Scan(save(make_enhanced(slices[::-1]), tmp_path / "all.dcm")).load()
    assert_array_equal(volume.image, image)
    assert_allclose(volume.affine, affine, atol=1e-5)
    assert_allclose(Scan(save(slices[0], tmp_path / "one.dcm")).load().affine, affine, atol=1e-5)


@pytest.mark.parametrize("syntax", [pydicom.uid.RLELossless, pydicom.uid.JPEGLSLossless])
def test_compressed_pixels(tmp_path, image, syntax):
    slices = make_slices(image, slopes=[1] * 7, intercepts=[-1000] * 7)
    for dataset in slices:
        dataset.compress(syntax)
    assert_array_equal(Scan(write_series(tmp_path, slices)).load().image, image)


def test_a_missing_decoder_is_named(tmp_path, image):
    syntax = pydicom.uid.JPEGLosslessSV1
    if pydicom.pixels.get_decoder(syntax).is_available:
        pytest.skip("a decoder is installed")
    (dataset,) = make_slices(image[:1])
    dataset.compress(pydicom.uid.RLELossless)
    dataset.file_meta.TransferSyntaxUID = syntax
    with pytest.raises(ScanError, match=r"JPEG Lossless.*pip install.*pylibjpeg"):
        Scan(save(dataset, tmp_path / "i.dcm")).load()


def test_pet_values_are_not_converted(tmp_path, image):
    slices = make_slices(image)
    for dataset in slices:
        dataset.update({"Modality": "PT", "Units": "BQML", "PatientWeight": 70})
    assert_array_equal(Scan(write_series(tmp_path, slices)).load().image, image)


def changed(slices, index, **attributes):
    dataset = copy.deepcopy(slices[index])
    dataset.update(attributes)
    return dataset


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s[:3] + s[4:], r"slice is missing.*12\.00 and 17\.00 mm are 5\.00 mm apart"),
        (lambda s: [*s, changed(s, 2, SOPInstanceUID="1.9")], r"several different slices at the position 12\.00"),
        (lambda s: [*s, changed(s, 2, RescaleSlope=2)], "several different slices"),
        (lambda s: [*s, changed(s, 2, SeriesInstanceUID="1.9", SeriesDescription="T2")], r"2 series.*'T2' \(1 files"),
        (lambda s: [changed(s, k, ImagePositionPatient=None) for k in range(7)], "no ImagePositionPatient"),
        (lambda s: [changed(s, k, PixelSpacing=None) for k in range(7)], "no PixelSpacing"),
        (lambda s: [changed(s, 0, SliceThickness=None)], "no SliceThickness"),
        (lambda s: [*s[1:], changed(s, 0, ImageOrientationPatient=[0, 1, 0, 0, 0, 1])], "differ in orientation"),
        (lambda s: [changed(s, k, ImagePositionPatient=[0, k, 2.5 * k]) for k in range(7)], r"sheared by 21\.80°"),
        (lambda s: [make_rtstruct({})], "no DICOM images"),
    ],
)
def test_series_that_are_refused(tmp_path, image, spoil, message):
    with pytest.raises(ScanError, match=message):
        Scan(write_series(tmp_path, spoil(make_slices(image)))).load()


@pytest.mark.parametrize("size", [0, 100, 188, 200, 500, -10])
def test_a_truncated_end_slice_is_not_taken_for_a_stray_file(tmp_path, image, size):
    last = write_series(tmp_path, make_slices(image)) / "006.dcm"
    last.write_bytes(last.read_bytes()[:size])
    with pytest.raises(ScanError, match="truncated"):
        Scan(tmp_path).load()


def test_rtstruct_with_holes_and_several_structures(tmp_path, image, affine):
    ring = [rectangle(k, *box) for k in (2, 3) for box in [((1, 10), (2, 9)), ((3, 8), (4, 7)), ((5, 6), (5, 6))]]
    structures = {"GTV": ring, "isocentre": [[(3, 3, 3)]], "node": [rectangle(3, (0, 4), (0, 3))]}
    gtv, node = np.zeros((2, *image.shape), dtype=bool)
    gtv[2:4, 1:10, 2:9], gtv[2:4, 3:8, 4:7], gtv[2:4, 5, 5], node[3, :4, :3] = True, False, True, True
    files = (
        write_series(tmp_path / "ct", make_slices(image, affine)),
        save(make_rtstruct(structures, affine), tmp_path / "rs"),
    )
    for label, expected in [("GTV", gtv), (3, node), (["GTV", "node"], gtv | node), ("all", gtv | node)]:
        assert_array_equal(Scan(*files, label=label).load().mask, expected)
    for label in (None, "gtv", "isocentre"):
        with pytest.raises(
            ScanError, match=r"'GTV' \(1\), 'node' \(3\)\. Choose with Scan\(image, mask, label='GTV'\)"
        ):
            Scan(*files, label=label).load()


@pytest.mark.parametrize("seed", range(5))
def test_contours_fill_as_matplotlibs_polygons_on_any_axis(tmp_path, image, seed):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.uniform(0, 2 * np.pi, 15))
    corners = [5.5, 4.5] + rng.uniform(1, 4.4, (15, 1)) * np.column_stack([np.sin(angles), np.cos(angles)])
    expected = np.zeros(image.shape, dtype=bool)
    expected[4] = Polygon(corners).contains_points(np.argwhere(np.ones((12, 10)))).reshape(12, 10)
    rtstruct = save(make_rtstruct({"gtv": [np.insert(corners, 0, 4, axis=1)]}), tmp_path / "rs.dcm")
    order = rng.permutation(3)
    turned = to_nibabel(image.transpose(order), AFFINE[:, [*order, 3]])
    assert_array_equal(Scan(turned, rtstruct).load().mask, expected.transpose(order))


@pytest.mark.parametrize(
    ("contours", "message"),
    [
        ([rectangle(2.5, (1, 5), (1, 5))], "another series"),
        ([rectangle(k, (1, 5), (1, 5)) for k in (0, 2, 4)], "another series"),
        ([rectangle(k, (1, 5), (1, 5)) for k in (6, 7)], "50% of the region lies outside"),
        ([rectangle(2, (1.6, 1.9), (1, 5))], "empty"),
    ],
)
def test_contours_that_are_refused(tmp_path, image, contours, message):
    with pytest.raises(ScanError, match=message):
        Scan(to_nibabel(image), save(make_rtstruct({"gtv": contours}), tmp_path / "rs.dcm")).load()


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
