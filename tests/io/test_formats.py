import gzip
import re
import zlib

import nibabel
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from skradiomics import IsotropicResampler, LaplacianOfGaussian, Scan, ScanError, WaveletBandPass, check_cohort
from tests.helpers import AFFINE, SPACING, apply, extract, random_arrays, to_nibabel, to_simpleitk, write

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
    with pytest.raises(ScanError, match=r"absent\.nii.*does not exist"):
        Scan(tmp_path / "absent.nii").load()
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ScanError, match="format is not supported"):
        Scan(tmp_path / "notes.txt").load()


@pytest.mark.parametrize("name", ["Größe 腫瘍.NII.GZ", "é.Nii", "naïve.NRRD", "ü.MHA"])
@pytest.mark.parametrize("dtype", ["i2", "i4", "f4", "f8"])
def test_letter_case_unicode_and_storage_types(tmp_path, rng, name, dtype):
    image, mask = random_arrays(rng)
    plain = write(tmp_path / f"i.{name.split('.', 1)[1].lower()}", image.astype(dtype))
    assert_loads_as(Scan(plain.rename(tmp_path / name), mask), image, mask)


def saved(tmp_path, image):
    nibabel.save(image, tmp_path / "i.nii")
    return tmp_path / "i.nii"


def test_slope_and_intercept(tmp_path, rng):
    image, mask = random_arrays(rng)
    nifti = to_nibabel((4 * (image + 1000)).astype(">u2"))
    nifti.header.set_slope_inter(0.25, -1000)
    assert_loads_as(Scan(saved(tmp_path, nifti), mask), image, mask)


def test_nan_inside_the_region_is_counted(tmp_path, rng):
    image, mask = random_arrays(rng)
    image[tuple(np.argwhere(mask)[:3].T)] = [np.nan, np.inf, np.nan]
    with pytest.raises(ScanError, match="NaN or infinite in 3 of the region's voxels"):
        extract(Scan(write(tmp_path / "i.nii", image), mask))


def test_nan_outside_the_region_is_filled_from_the_nearest_voxel(tmp_path, rng):
    image, mask = random_arrays(rng, margin=2)
    filled = np.pad(image[:, 2:], [(0, 0), (2, 0), (0, 0)], "edge")
    image[:, :2] = np.nan
    expected = extract(Scan(to_nibabel(filled), mask), LaplacianOfGaussian())
    assert_allclose(extract(Scan(write(tmp_path / "i.nii", image), mask), LaplacianOfGaussian()), expected, rtol=1e-5)


@pytest.mark.parametrize("extension", [".nii", ".nrrd", ".mha"])
def test_rounded_directions_pass_and_shear_does_not(tmp_path, rng, extension):
    image, mask = random_arrays(rng)
    affine = AFFINE.copy()
    affine[:3, :3] = (Rotation.from_euler("xyz", [0.3, 0.5, 0.2]).as_matrix() @ AFFINE[:3, :3]).round(3)
    scan = Scan(write(tmp_path / f"i{extension}", image, affine), write(tmp_path / "m.nii", mask, affine))
    assert_array_equal(extract(scan, features="glcm"), extract(Scan(image, mask), features="glcm"))
    affine = AFFINE.copy()
    affine[1, 0] = 2.5 * np.tan(np.radians(12))
    with pytest.raises(ScanError, match=r"sheared by 12\.00°"):
        Scan(write(tmp_path / f"i{extension}", image, affine)).load()


@pytest.mark.parametrize("sform_code", [0, 1, 2])
def test_the_sform_rules_if_it_is_set_for_image_and_mask_alike(tmp_path, rng, sform_code):
    image, mask = random_arrays(rng)
    right, wrong = AFFINE[:, [2, 1, 0, 3]], np.diag([3, 3, 3, 1])
    for name, voxels in {"i.nii": image, "m.nii": mask}.items():
        nifti = to_nibabel(voxels)
        nifti.set_qform(wrong if sform_code else right, code=1)
        nifti.set_sform(right if sform_code else wrong, code=sform_code)
        nibabel.save(nifti, tmp_path / name)
    assert_loads_as(Scan(tmp_path / "i.nii", to_nibabel(mask)), image, mask)
    assert_loads_as(Scan(to_nibabel(image), tmp_path / "m.nii"), image, mask)


@pytest.mark.parametrize(("unit", "symbol", "per_mm"), [("meter", "m", 1e-3), ("micron", "um", 1e3)])
def test_units_are_converted(tmp_path, rng, unit, symbol, per_mm):
    image, mask = random_arrays(rng)
    affine = np.diag([per_mm] * 3 + [1]) @ AFFINE
    nifti = to_nibabel(image, affine)
    nifti.header.set_xyzt_units(unit)
    assert_loads_as(Scan(saved(tmp_path, nifti), to_nibabel(mask)), image, mask)
    nrrd = write(tmp_path / "i.nrrd", image, affine)
    units = f'space units: "{symbol}" "{symbol}" "{symbol}"\nencoding'
    nrrd.write_bytes(nrrd.read_bytes().replace(b"encoding", units.encode(), 1))
    assert_loads_as(Scan(nrrd, to_nibabel(mask)), image, mask)


def test_extra_axes_and_channels(tmp_path, rng):
    image, mask = random_arrays(rng)
    image = image.clip(0, 255).astype(np.uint8)

    def stored_in_every_way(channels):
        stack = np.stack(channels)
        yield to_nibabel(stack)
        yield to_nibabel(stack[:, None])
        yield SimpleITK.JoinSeries([to_simpleitk(channel) for channel in channels])
        yield SimpleITK.Compose([to_simpleitk(channel) for channel in channels])
        if len(channels) == 3:
            yield to_nibabel(np.rec.fromarrays(stack, names="R,G,B").view(np.ndarray))

    def as_file(stored):
        if isinstance(stored, SimpleITK.Image):
            SimpleITK.WriteImage(stored, str(tmp_path / "i.nrrd"))
            return tmp_path / "i.nrrd"
        return saved(tmp_path, stored)

    for stored in [*stored_in_every_way([image]), *stored_in_every_way([image] * 3)]:
        assert_loads_as(Scan(as_file(stored), mask), image, mask)
    for stored in [*stored_in_every_way([image] * 2), *stored_in_every_way([image, image, image // 2])]:
        with pytest.raises(ScanError, match=r"shape \(7, 12, 10, .*[23]\)"):
            Scan(as_file(stored), mask).load()


@pytest.mark.parametrize("extension", [".nii", ".nrrd", ".mha"])
def test_2d_files(tmp_path, rng, extension):
    image, mask = random_arrays(rng, (12, 10))
    for name, voxels in {"i": image, "m": mask.astype(np.uint8)}.items():
        stored = SimpleITK.GetImageFromArray(voxels)
        stored.SetSpacing((1.25, 0.75))
        SimpleITK.WriteImage(stored, str(tmp_path / (name + extension)))
    steps = [IsotropicResampler(0.5), WaveletBandPass(), LaplacianOfGaussian()]
    volume = apply(Scan(tmp_path / f"i{extension}", tmp_path / f"m{extension}"), *steps)
    assert volume.image.shape == (1, 18, 25)
    assert_allclose(volume.image, apply(Scan(image[None], spacing=(7, 0.75, 1.25)), *steps).image, atol=1e-9)


def test_a_nifti_offset_of_0_means_right_after_the_header(tmp_path, rng):
    image, _ = random_arrays(rng)
    path = write(tmp_path / "i.nii", image)
    content = bytearray(path.read_bytes())
    content[108:112] = bytes(4)
    path.write_bytes(content)
    assert_array_equal(Scan(path).load().image, image)


def edited(path, pattern, replacement):
    content, count = re.subn(pattern, replacement, path.read_bytes(), count=1)
    assert count
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("extension", [".mha", ".mhd"])
@pytest.mark.parametrize("size", [b"", b"CompressedDataSize = 0\n", b"CompressedDataSize = 77\n"])
def test_compressed_metaimage_without_its_size(tmp_path, rng, extension, size):
    image, mask = random_arrays(rng)
    SimpleITK.WriteImage(to_simpleitk(image.astype(np.int16)), path := tmp_path / f"i{extension}", useCompression=True)
    assert_loads_as(Scan(edited(path, rb"CompressedDataSize = \d+\n", size), mask), image, mask)


def with_voxels(path, image, voxels):
    """A compressed file with the header of ``image`` and these bytes after it."""
    SimpleITK.WriteImage(to_simpleitk(image), path, useCompression=True)
    header = re.match(rb".*?(\n\n|LOCAL\n)", path.read_bytes(), re.DOTALL)[0]
    path.write_bytes(header + voxels)
    return path


@pytest.mark.parametrize(("name", "compress"), [("i.mha", zlib.compress), ("i.nrrd", gzip.compress)])
def test_a_whole_stream_with_too_few_voxels(tmp_path, rng, name, compress):
    image = random_arrays(rng)[0].astype(np.int16)
    with pytest.raises(ScanError, match="promises 1,680 bytes of voxels and it holds 1,440"):
        Scan(with_voxels(tmp_path / name, image, compress(image[:-1].tobytes()))).load()


def test_big_endian_metaimage_and_nrrd_in_two_streams(tmp_path, rng):
    image, mask = random_arrays(rng)
    image = image.astype(np.int16)
    path = with_voxels(tmp_path / "i.mha", image, zlib.compress(image.astype(">i2").tobytes()))
    assert_loads_as(Scan(edited(path, b"MSB = False", b"MSB = True"), mask), image, mask)
    streams = gzip.compress(image[:3].tobytes()) + gzip.compress(image[3:].tobytes())
    assert_loads_as(Scan(with_voxels(tmp_path / "i.nrrd", image, streams), mask), image, mask)


def write_plain_nrrd(path, voxels, *fields):
    sizes = " ".join(map(str, voxels.shape[::-1]))
    lines = ["NRRD0004", "type: short", "dimension: 3", f"sizes: {sizes}", "endian: little", "encoding: raw", *fields]
    path.write_bytes("\n".join([*lines, "", ""]).encode() + voxels.astype("<i2").tobytes())
    return path


def test_nrrd_units_and_metaimage_distance_units(tmp_path, rng):
    image, mask = random_arrays(rng)
    nrrd = write_plain_nrrd(tmp_path / "i.nrrd", image, "spacings: 0.11 0.08 2.5", 'units: "cm" "cm" "mm"')
    assert Scan(nrrd, mask).load().spacing == pytest.approx(SPACING)
    meta = write(tmp_path / "i.mha", image, np.diag([0.1, 0.1, 0.1, 1]) @ AFFINE)
    assert_loads_as(Scan(edited(meta, b"DimSize", b"DistanceUnits = cm\nDimSize"), to_nibabel(mask)), image, mask)
    with pytest.raises(ScanError, match="'furlong', is unknown"):
        Scan(edited(meta, b"= cm", b"= furlong")).load()


@pytest.mark.parametrize("extension", [".nrrd", ".mha"])
def test_a_mask_without_geometry_is_an_array(tmp_path, rng, extension):
    def bare(voxels):
        if extension == ".nrrd":
            return write_plain_nrrd(tmp_path / "m.nrrd", voxels)
        return edited(write(tmp_path / "m.mha", voxels), rb"(?s)TransformMatrix.*(?=DimSize)", b"")

    image, mask = random_arrays(rng, margin=2)
    around_the_origin = np.array([[0, 0, -1, 1], [0, -1, 0, 1], [1, 0, 0, -1], [0, 0, 0, 1]])
    assert_array_equal(Scan(to_nibabel(image, around_the_origin), bare(mask)).load().mask, mask)
    with pytest.raises(ScanError, match="no position to align it by"):
        Scan(to_nibabel(image, around_the_origin), bare(mask[:-1])).load()
    assert "no voxel size" in check_cohort([Scan(bare(image))])["flags"].item()
    assert Scan(bare(image), spacing=SPACING).load().spacing == pytest.approx(SPACING)
    with pytest.raises(ScanError, match="This image has one"):
        Scan(write(tmp_path / f"i{extension}", image), spacing=SPACING).load()


def test_an_identity_sform_beside_other_voxel_sizes(tmp_path, rng):
    nifti = nibabel.Nifti1Image(random_arrays(rng)[0], np.eye(4))
    assert Scan(saved(tmp_path, nifti)).load().spacing == (1, 1, 1)
    nifti.header.set_zooms((0.5, 0.5, 3))
    with pytest.raises(ScanError, match=r"1 × 1 × 1 in the sform and 0\.5 × 0\.5 × 3 in pixdim"):
        Scan(saved(tmp_path, nifti)).load()
    with pytest.raises(ScanError, match="two voxel sizes"):
        Scan(nifti)


@pytest.mark.parametrize("suffix", [".hdr", ".img", ".img.gz"])
@pytest.mark.parametrize(
    "kind", [nibabel.Nifti1Pair, nibabel.Nifti2Pair, nibabel.AnalyzeImage, nibabel.Spm2AnalyzeImage]
)
def test_pairs_of_header_and_voxels(tmp_path, rng, kind, suffix):
    image, mask = random_arrays(rng)
    for name, voxels in {"i": image, "m": mask}.items():
        kind(voxels.T.astype(np.int16), AFFINE[:, [2, 1, 0, 3]]).to_filename(tmp_path / (name + suffix))
    scan = Scan(tmp_path / f"i{suffix}", tmp_path / f"m{suffix}")
    assert_array_equal(scan.load().values, image[mask])
    assert scan.load().spacing == pytest.approx(SPACING)
    if "Nifti" in kind.__name__:
        assert_loads_as(scan, image, mask)

    assert extract(scan, features="firstorder_Mean").item() == pytest.approx(image[mask].mean())
    kind(image.T.astype(np.int16) + 1, AFFINE[:, [2, 1, 0, 3]]).to_filename(tmp_path / f"i{suffix}")
    assert extract(scan, features="firstorder_Mean").item() == pytest.approx(image[mask].mean() + 1)
    next(tmp_path.glob("i.img*" if suffix == ".hdr" else "i.hdr*")).unlink()
    with pytest.raises(ScanError, match="not beside it"):
        scan.load()


def test_valid_files_are_not_called_corrupt(tmp_path, rng):
    image, mask = random_arrays(rng)
    assert_loads_as(Scan(write(tmp_path / "i.nii", image).rename(tmp_path / "a.nii.gz"), mask), image, mask)
    assert_loads_as(Scan(write(tmp_path / "i.nii.gz", image).rename(tmp_path / "b.nii"), mask), image, mask)
    lone_header = write(tmp_path / "d.mhd", image)
    (tmp_path / "d.raw").unlink()
    for path, words in [
        (edited(write(tmp_path / "i.nrrd", image), b"encoding: raw", b"encoding: bzip2"), "bzip2"),
        (write(tmp_path / "c.nrrd", image.astype(np.complex64)), "complex"),
        (lone_header, r"d\.raw, is not beside it"),
    ]:
        with pytest.raises(ScanError, match=words) as error:
            Scan(path).load()
        assert "corrupt" not in str(error.value).split("): ")[-1]


def test_an_array_of_three_equal_channels_is_one_slice(rng):
    image, mask = random_arrays(rng, (20, 18))
    grey = (image % 256).astype(np.uint8)
    for given in (mask, np.dstack([mask] * 3)):
        volume = Scan(np.dstack([grey] * 3), given, spacing=(0.5, 0.7)).load()
        assert (volume.image.shape, volume.spacing) == ((1, 20, 18), (1, 0.5, 0.7))
        assert_array_equal(volume.values, grey[mask])
    with pytest.raises(ScanError, match="colours"):
        Scan(np.dstack([grey, grey, grey // 2]))
    narrow = rng.normal(size=(20, 18, 3))
    assert Scan(narrow, np.dstack([mask] * 3)).load().mask.shape == (20, 18, 3)
