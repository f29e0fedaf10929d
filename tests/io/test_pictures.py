import numpy as np
import pytest
import SimpleITK
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from skradiomics import Scan, ScanError, check_cohort
from tests.helpers import extract, random_arrays


@pytest.fixture
def grey(image):
    return (image % 256).astype(np.uint8)


def picture(path, pixels, **options):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


@pytest.mark.parametrize("name", ["i.png", "i.TIF", "i.bmp", "i.jpg"])
@pytest.mark.parametrize("n_channels", [1, 3])
def test_a_picture_and_its_mask(tmp_path, rng, grey, name, n_channels):
    _, mask = random_arrays(rng, (12, 10))
    path = picture(tmp_path / name, np.dstack([grey[0]] * n_channels).squeeze(), dpi=(72, 72))
    expected = np.asarray(Image.open(path).convert("L")) if name.endswith("jpg") else grey[0]
    for stored in (mask, mask.astype(np.uint8) * 255):
        scan = Scan(path, picture(tmp_path / "m.png", stored))
        assert_array_equal(scan.load().values, expected[mask])
    assert scan.load().spacing == (1, 1, 1)
    assert "no voxel size" in check_cohort([scan])["flags"].item()


@pytest.mark.parametrize(("name", "dtype"), [("i.png", "u2"), ("i.tif", "u2"), ("i.tif", "i2"), ("i.tif", "f4")])
def test_deep_pixels_and_a_stated_size(tmp_path, image, name, dtype):
    pixels = (image[0] * 20 + (30000 if dtype == "u2" else 0)).astype(dtype)
    stored = SimpleITK.GetImageFromArray(pixels)
    stored.SetSpacing((0.7, 0.9))
    SimpleITK.WriteImage(stored, tmp_path / name)
    volume = Scan(tmp_path / name).load()
    assert_array_equal(volume.image[0], pixels)
    assert volume.spacing == pytest.approx((1, 0.9, 0.7))
    assert check_cohort([Scan(tmp_path / name)])["flags"].item() == ""


def test_a_given_spacing_changes_the_features(tmp_path, grey):
    path = picture(tmp_path / "i.png", grey[0])
    for spacing, size in [(None, 1), ((0.5, 0.2), 0.1), ((3, 0.5, 0.2), 0.3)]:
        assert extract(Scan(path, spacing=spacing), features="shape_VoxelVolume").item() == pytest.approx(120 * size)


def test_an_imagej_stack(tmp_path, grey):
    metadata = {"unit": "um", "spacing": 40, "axes": "ZYX"}
    tifffile.imwrite(tmp_path / "i.tif", grey, imagej=True, resolution=(1 / 20, 1 / 25), metadata=metadata)
    volume = Scan(tmp_path / "i.tif").load()
    assert_array_equal(volume.image, grey)
    assert volume.spacing == pytest.approx((0.04, 0.025, 0.02))
    tifffile.imwrite(tmp_path / "i.tif", grey[:6].reshape(3, 2, 12, 10), imagej=True, metadata={"axes": "ZCYX"})
    with pytest.raises(ScanError, match="channels"):
        Scan(tmp_path / "i.tif").load()


@pytest.mark.parametrize("dtype", [">i2", ">f4", "i1", "f8"])
@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
def test_tiff_in_any_type_and_compression(tmp_path, image, dtype, compression):
    pixels = (image % 256 - 128).astype(dtype)
    tifffile.imwrite(tmp_path / "i.tif", pixels, compression=compression, byteorder=">" if ">" in dtype else "<")
    tifffile.imwrite(tmp_path / "m.tif", pixels > 0)
    assert_array_equal(Scan(tmp_path / "i.tif", tmp_path / "m.tif").load().values, pixels[pixels > 0])


def test_tiff_stacks_however_they_were_written(tmp_path, grey):
    tifffile.imwrite(tmp_path / "a.tif", grey, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    for plane in grey:
        tifffile.imwrite(tmp_path / "b.tif", plane, append=True)
    Image.fromarray(grey[0]).save(tmp_path / "c.tif", save_all=True, append_images=list(map(Image.fromarray, grey[1:])))
    for name in "abc":
        assert_array_equal(Scan(tmp_path / f"{name}.tif").load().image, grey)
    tifffile.imwrite(tmp_path / "d.tif", grey[:6].reshape(3, 2, 12, 10), photometric="minisblack")
    with pytest.raises(ScanError, match="channels"):
        Scan(tmp_path / "d.tif").load()


def test_masks_with_an_optimised_palette_or_transparency(tmp_path, grey):
    mask = grey[0] > 99
    Image.fromarray(mask * np.uint8(255)).convert("RGB").quantize(2).save(tmp_path / "a.png")
    picture(tmp_path / "b.png", np.dstack([np.full_like(grey[0], 255)] * 3 + [mask * np.uint8(255)]))
    for name in "ab":
        assert_array_equal(Scan(grey[0], tmp_path / f"{name}.png").load().mask[0], mask)


def test_a_folder_of_numbered_slices(tmp_path, rng):
    image, mask = random_arrays(rng, (12, 9, 8))
    image = (image % 256).astype(np.uint8)
    for k in range(12):
        picture(tmp_path / "ct" / f"p07_slice{k + 1}.png", image[k])
        picture(tmp_path / "mask" / f"{k:03}.png", mask[k])
    scan = Scan(tmp_path / "ct", tmp_path / "mask", spacing=(3, 0.5, 0.5))
    assert_array_equal(scan.load().image, image)
    assert_array_equal(scan.load().mask, mask)
    assert scan.load().spacing == (3, 0.5, 0.5)

    (tmp_path / "ct/p07_slice12.png").write_bytes(b"")
    with pytest.raises(ScanError, match=r"p07_slice12\.png is empty"):
        scan.load()
    (tmp_path / "ct/p07_slice5.png").unlink()
    with pytest.raises(ScanError, match=r"missing after p07_slice4\.png"):
        scan.load()
    picture(tmp_path / "ct/overview.png", image[0])
    with pytest.raises(ScanError, match="not one numbered series"):
        scan.load()


def test_a_palette_holds_a_masks_labels_and_an_images_greys(tmp_path, grey):
    indexed = Image.fromarray(grey[0] % 3)
    indexed.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    indexed.save(tmp_path / "m.png")
    assert_array_equal(Scan(grey[0], tmp_path / "m.png", label=2).load().mask[0], grey[0] % 3 == 2)
    indexed.putpalette([9, 9, 9, 50, 50, 50, 200, 200, 200])
    indexed.save(tmp_path / "i.png")
    assert_array_equal(Scan(tmp_path / "i.png").load().image[0], np.array([9, 50, 200])[grey[0] % 3])


def test_pictures_that_are_refused(tmp_path, grey):
    turned = Image.Exif()
    turned[274] = 3
    deep = SimpleITK.GetImageFromArray(np.dstack([grey[0].astype(np.uint16) + 300] * 3), isVector=True)
    SimpleITK.WriteImage(deep, tmp_path / "deep.png")
    for scan, words in [
        (Scan(picture(tmp_path / "colour.png", grey[:3].T.copy())), "colours"),
        (Scan(picture(tmp_path / "turned.jpg", grey[0], exif=turned)), "turns or mirrors"),
        (Scan(tmp_path / "deep.png"), "several channels of 16 bits"),
        (Scan(grey[0], picture(tmp_path / "m.jpg", (grey[0] > 99) * np.uint8(255)), label="all"), "blurred its labels"),
    ]:
        with pytest.raises(ScanError, match=words):
            scan.load()
