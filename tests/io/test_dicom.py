import copy

import numpy as np
import pydicom
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal

from skradiomics import Scan, ScanError, check_cohort
from tests.helpers import AFFINE, extract, random_arrays, to_nibabel
from tests.io.dicom_files import (
    instance,
    item,
    make_enhanced,
    make_rtstruct,
    make_slices,
    rectangle,
    save,
    save_bare,
    write_series,
)


@pytest.mark.parametrize("modality", ["t1", "pet"])
def test_public_series_equal_their_nifti_copies(data, modality):
    folder = data / "dicom" / modality
    found = Scan(folder / "series", folder / "rtstruct.dcm").load()
    expected = Scan(folder / "image.nii.gz", folder / "mask.nii.gz").load()
    assert_allclose(found.image, expected.image, rtol=1e-6)  # The copy is in single precision.
    assert_allclose(found.affine, expected.affine, atol=1e-4)
    assert_array_equal(found.mask, expected.mask)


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
        (lambda s: [make_rtstruct({})], "no DICOM images, only RT Structure Set"),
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


@pytest.mark.parametrize("name", ["IM{:04}", "1.2.840.{}", "{}.IMA", "slice-{}a7f{}"])
def test_an_empty_file_among_the_slices(tmp_path, image, name):
    for k, dataset in enumerate(make_slices(image)):
        last = save(dataset, tmp_path / name.format(k, "abcdefg"[k]))
    for stray in ("LOCKFILE", "_SUCCESS", "notes.txt", ".keep"):
        (tmp_path / stray).touch()
    (tmp_path / name.format(2024, "g")).write_text("exported")
    scan = Scan(tmp_path)
    assert extract(scan, features="firstorder_Mean").item() == pytest.approx(image.mean())
    last.write_bytes(b"")
    with pytest.raises(ScanError, match=f"{last.name} is empty"):
        extract(scan, features="firstorder_Mean")


@pytest.mark.parametrize("implicit", [True, False])
@pytest.mark.parametrize("name", ["{}.dcm", "IM{}"])
def test_files_without_a_preamble(tmp_path, image, implicit, name):
    for k, dataset in enumerate(make_slices(image)):
        save_bare(dataset, tmp_path / "ct" / name.format(k), implicit)
    mask = save_bare(make_rtstruct({"gtv": [rectangle(1, (1, 3), (1, 4))]}), tmp_path / name.format(9), implicit)
    volume = Scan(tmp_path / "ct", mask).load()
    assert_array_equal(volume.image, image)
    assert volume.mask.sum() == 6


@pytest.mark.parametrize("absent", ["SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "Modality", "RescaleSlope"])
def test_optional_fields_that_are_absent(tmp_path, image, absent):
    for k, dataset in enumerate(make_slices(image)):
        del dataset[absent]
        save_bare(dataset, tmp_path / f"{k}.dcm")
    assert_array_equal(Scan(tmp_path).load().image, image)


def test_deflated_files(tmp_path, rng):
    image = random_arrays(rng, (3, 70, 60))[0]  # Large enough for the pixels to be read later than the header.
    slices = make_slices(image)
    for dataset in slices:
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    assert_array_equal(Scan(write_series(tmp_path, slices)).load().image, image)


def test_an_unsupported_encoding_is_named(tmp_path, image):
    (dataset,) = make_slices(image[:1])
    dataset.compress(pydicom.uid.RLELossless)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.MPEG2MPML
    with pytest.raises(ScanError, match="encoded as MPEG2") as error:
        Scan(save(dataset, tmp_path / "i.dcm")).load()
    assert "corrupt" not in str(error.value)


def mapped(slices, *mappings, rescaled=False):
    for dataset in slices:
        dataset.RealWorldValueMappingSequence = [item(**mapping) for mapping in mappings]
        if not rescaled:
            del dataset.RescaleSlope, dataset.RescaleIntercept
    return slices


LINEAR = {"RealWorldValueSlope": 1.75, "RealWorldValueIntercept": -3.0}


def test_a_real_world_value_mapping(tmp_path, image):
    def read(slices):
        return Scan(write_series(tmp_path, slices)).load().image

    assert_array_equal(read(mapped(make_slices(image), LINEAR)), 1.75 * image - 3)
    squares = {"RealWorldValueLUTData": [float(n * n) for n in range(9)], "RealWorldValueFirstValueMapped": 2}
    assert_array_equal(read(mapped(make_slices(image % 9 + 2), squares)), (image % 9) ** 2)
    # A slice whose slope happens to be 1 keeps the units of the others.
    assert_array_equal(
        read(mapped(make_slices(image, slopes=[1, 0.5] * 4, intercepts=[0] * 7), LINEAR, rescaled=True)), image
    )
    with pytest.raises(ScanError, match="2 real-world value mappings"):
        read(mapped(make_slices(image), LINEAR, LINEAR | {"RealWorldValueSlope": 2.0}))


@pytest.mark.parametrize(("dtype", "bits"), [("u1", 8), ("u2", 12), ("u2", 16), ("i2", 16)])
def test_monochrome1_is_inverted_as_itk_does(tmp_path, rng, dtype, bits):
    dataset = instance(pydicom.uid.CTImageStorage, Modality="CT", RescaleSlope=2, RescaleIntercept=-10)
    dataset.set_pixel_data(rng.integers(-100 * (dtype == "i2"), 250, (5, 6)).astype(dtype), "MONOCHROME1", bits)
    path = save(dataset, tmp_path / "i.dcm")
    assert_array_equal(Scan(path).load().image, SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path)))


def test_palette_colour_is_refused(tmp_path, image):
    dataset = instance(pydicom.uid.UltrasoundImageStorage)
    dataset.set_pixel_data((image[0] % 256).astype(np.uint8), "PALETTE COLOR", 8)
    with pytest.raises(ScanError, match="palette colour"):
        Scan(save(dataset, tmp_path / "i.dcm")).load()


def ultrasound_region(across, down, unit=3):
    units = {"PhysicalUnitsXDirection": unit, "PhysicalUnitsYDirection": 3}
    return item(PhysicalDeltaX=across, PhysicalDeltaY=down, **units)


@pytest.mark.parametrize(
    ("kind", "tags"),
    [
        (
            "UltrasoundImageStorage",
            {"SequenceOfUltrasoundRegions": [ultrasound_region(0.011, 0.013), ultrasound_region(1, 1, 4)]},
        ),
        (
            "DigitalMammographyXRayImageStorageForPresentation",
            {"ImagerPixelSpacing": [0.13, 0.11], "PixelSpacing": [0, 0]},
        ),
        ("ComputedRadiographyImageStorage", {"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.13, 0.11]}),
    ],
)
def test_pictures_with_a_pixel_size_and_no_position(tmp_path, rng, kind, tags):
    image, mask = random_arrays(rng, (12, 10))
    dataset = instance(getattr(pydicom.uid, kind), **tags)
    dataset.set_pixel_data(np.dstack([image % 256] * 3).astype(np.uint8), "RGB", 8)
    drawn_in_a_viewer = SimpleITK.GetImageFromArray(mask[None].astype(np.uint8))
    for given in (mask, drawn_in_a_viewer):
        volume = Scan(save(dataset, tmp_path / "i.dcm"), given).load()
        assert_array_equal(volume.values, image[mask] % 256)
        assert volume.spacing == pytest.approx((1, 0.13, 0.11))
    with pytest.raises(ScanError, match="shape"):
        Scan(tmp_path / "i.dcm", mask.T).load()


def test_a_picture_without_a_pixel_size(tmp_path, image):
    dataset = instance(pydicom.uid.SecondaryCaptureImageStorage)
    dataset.set_pixel_data(image[0].astype(np.int16), "MONOCHROME2", 16)
    path = save(dataset, tmp_path / "i.dcm")
    assert "no voxel size" in check_cohort([Scan(path)])["flags"].item()
    assert Scan(path, spacing=(0.2, 0.3)).load().spacing == pytest.approx((1, 0.2, 0.3))
    dataset.set_pixel_data(image.astype(np.int16), "MONOCHROME2", 16)
    with pytest.raises(ScanError, match="cine loop"):
        Scan(save(dataset, path)).load()


@pytest.mark.parametrize("first_offset", [0, 7])
def test_a_dose_grid_is_read_in_gray(tmp_path, image, first_offset):
    slices = make_slices(image)
    geometry = {
        name: slices[0].get(name) for name in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    }
    offsets = [first_offset + 2.5 * k for k in range(7)]
    dose = instance(pydicom.uid.RTDoseStorage, Modality="RTDOSE", DoseGridScaling=0.25, GridFrameOffsetVector=offsets)
    dose.update(geometry | {"SeriesInstanceUID": "1.9"})
    dose.set_pixel_data((image + 1000).astype(np.uint16), "MONOCHROME2", 16)
    volume = Scan(save(dose, tmp_path / "RD.dcm")).load()
    assert_array_equal(volume.image, (image + 1000) / 4)
    assert_allclose(volume.affine, AFFINE, atol=1e-5)
    assert_array_equal(Scan(write_series(tmp_path, slices)).load().image, image)  # Beside its CT, it is passed over.


@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
def test_a_parametric_map_is_read_in_its_units(tmp_path, image, affine, dtype):
    dataset = make_enhanced(make_slices(image + 1000, affine))
    dataset.SOPClassUID = pydicom.uid.ParametricMapStorage
    dataset.SharedFunctionalGroupsSequence[0].RealWorldValueMappingSequence = [item(**LINEAR)]
    if dtype != "u2":
        del dataset.PixelData, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation
        dataset.BitsAllocated = 8 * int(dtype[1])
        setattr(
            dataset,
            "FloatPixelData" if dtype == "f4" else "DoubleFloatPixelData",
            (image + 1000).astype(dtype).tobytes(),
        )
    volume = Scan(save(dataset, tmp_path / "adc.dcm")).load()
    assert_array_equal(volume.image, 1.75 * (image + 1000) - 3)
    assert_allclose(volume.affine, affine, atol=1e-5)
