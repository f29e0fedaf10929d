import nibabel
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_array_equal

from skradiomics import Scan, ScanError, check_cohort
from tests.helpers import random_arrays, to_nibabel, to_simpleitk

LABELS = np.array([[0, 1, 2, 4, 2]])


@pytest.mark.parametrize("value", [1, 2, 255, True, np.float32(1 / 255)])
def test_one_foreground_value(rng, value):
    image, mask = random_arrays(rng)
    assert_array_equal(Scan(image, mask * value).load().mask, mask)
    assert Scan(image, np.full(mask.shape, value)).load().mask.all()


@pytest.mark.parametrize(("label", "region"), [(2, [2, 4]), ([1, 4], [1, 3]), ("all", [1, 2, 3, 4])])
def test_several_labels(label, region):
    assert np.flatnonzero(Scan(LABELS, LABELS, label=label).load().mask).tolist() == region


@pytest.mark.parametrize("label", [None, 3, [3, 5], 0, "tumour"])
def test_no_label_or_an_absent_one(label):
    with pytest.raises(ScanError, match=r"1, 2, 4\. Choose with Scan\(image, mask, label=1\)"):
        Scan(LABELS, LABELS, label=label).load()


def test_a_list_of_labels_joins_those_that_are_present():
    scan = Scan(LABELS, LABELS, label=[1, 3, 4])
    assert np.flatnonzero(scan.load().mask).tolist() == [1, 3]
    assert "no label 3" in check_cohort([scan])["flags"].item()


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2"])
@pytest.mark.parametrize("highest", [1, 4, 37])
def test_labels_that_nibabel_has_scaled(tmp_path, rng, dtype, highest):
    image, mask = random_arrays(rng)
    labels = mask * rng.integers(1, highest + 1, mask.shape)
    nifti = to_nibabel(labels.astype(float))
    nifti.set_data_dtype(dtype)
    nibabel.save(nifti, tmp_path / "m.nii")
    assert (nibabel.load(tmp_path / "m.nii").get_fdata() % 1).any()
    assert_array_equal(Scan(to_nibabel(image), tmp_path / "m.nii", label=1).load().mask, labels == 1)
    assert_array_equal(Scan(to_nibabel(image), tmp_path / "m.nii", label="all").load().mask, mask)


@pytest.mark.parametrize("label", [312_782_561, "312782561"])
def test_labels_above_a_million(label):
    labels = np.array([[0, 312_782_560, 312_782_561, 1_000_001]], dtype=np.uint32)
    assert np.flatnonzero(Scan(labels, labels, label=label).load().mask).tolist() == [2]
    with pytest.raises(ScanError, match="1000001, 312782560, 312782561"):
        Scan(labels, labels).load()


def test_one_label_of_an_atlas(rng):
    atlas = np.arange(1, 501).reshape(5, 10, 10).repeat(3, axis=2)
    image = rng.normal(size=atlas.shape)
    assert_array_equal(Scan(image, atlas, label=321).load().mask, atlas == 321)
    with pytest.raises(ScanError, match=r"500 different values.*label of an atlas"):
        Scan(image, atlas).load()


def test_an_image_is_no_atlas_though_it_has_the_label(rng):
    noise, tissue = rng.integers(0, 8, (10, 30, 30)), rng.integers(100, 700, (10, 30, 30))
    head = np.where(rng.random(noise.shape) < 0.5, noise, tissue)
    for image, mask in [(tissue, head), (noise > 3, tissue - 100)]:
        with pytest.raises(ScanError, match="swapped"):
            Scan(image, mask, label=1).load()


def test_masks_that_are_images(rng):
    image, mask = random_arrays(rng)
    for wrong in (image, rng.random(image.shape), (mask + rng.integers(2, size=mask.shape)) / 2):
        with pytest.raises(ScanError, match=r"probability map or an image.*swapped"):
            Scan(mask, wrong, label="all").load()


def test_empty_mask():
    with pytest.raises(ScanError, match="empty: 0 voxels"):
        Scan(LABELS, 0 * LABELS).load()


def write_slicer(path, layers, segments):
    image = SimpleITK.Compose([to_simpleitk(layer) for layer in layers]) if len(layers) > 1 else to_simpleitk(*layers)
    for n, fields in enumerate(segments):
        for key, value in fields.items():
            image.SetMetaData(f"Segment{n}_{key}", str(value))
    SimpleITK.WriteImage(image, str(path), useCompression=True)
    if len(layers) > 1:  # Slicer calls the axis of layers a list.
        path.write_bytes(path.read_bytes().replace(b"kinds: vector", b"kinds: list"))
    return path


def test_slicer_segments_by_name(tmp_path, rng):
    image, liver = random_arrays(rng)
    first = liver * rng.integers(1, 3, liver.shape).astype(np.uint8)
    tumour = (rng.random(liver.shape) < 0.2).astype(np.uint8)
    segments = [
        {"Name": "left lobe", "LabelValue": 1, "Layer": 0},
        {"Name": "right lobe", "LabelValue": 2, "Layer": 0},
        {"Name": "Tumör", "LabelValue": 1, "Layer": 1},
    ]
    files = to_simpleitk(image), write_slicer(tmp_path / "m.seg.nrrd", [first, tumour], segments)
    cases = [("Tumör", tumour), (2, first == 2), (["left lobe", "right lobe"], liver), ("all", liver | (tumour > 0))]
    for label, expected in cases:
        assert_array_equal(Scan(*files, label=label).load().mask, expected)
    with pytest.raises(ScanError, match=r"more than one label 1.*'left lobe' \(1\).*'Tumör' \(1\)"):
        Scan(*files, label=1).load()

    one_layer = write_slicer(tmp_path / "one.seg.nrrd", [first], segments[:2])
    assert_array_equal(Scan(files[0], one_layer, label="right lobe").load().mask, first == 2)
    old = write_slicer(tmp_path / "old.seg.nrrd", [liver, tumour], [{"Name": "liver"}, {"Name": "tumour"}])
    assert_array_equal(Scan(files[0], old, label="tumour").load().mask, tumour)
