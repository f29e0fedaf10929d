import numpy as np
import pandas as pd
import pytest

from skradiomics import Scan, check_cohort
from tests.helpers import AFFINE, SPACING, random_arrays, to_nibabel, write
from tests.io.test_alignment import shifted


def test_one_row_per_scan(rng):
    mask = np.zeros((7, 12, 10), dtype=bool)
    mask[1:3, 2:5, 3:5] = mask[5, 9, 7] = True
    images = [random_arrays(rng)[0] for _ in range(6)]
    masks = [
        to_nibabel(mask),
        to_nibabel(mask[1:], shifted([1, 0, 0])),
        to_nibabel(mask.transpose(1, 0, 2), AFFINE[:, [1, 0, 2, 3]]),
        to_nibabel(mask.repeat(2, axis=0), shifted([-0.25, 0, 0]) @ np.diag([0.5, 1, 1, 1])),
        mask,
        0 * mask,
    ]
    scans = [Scan(to_nibabel(image), mask) for image, mask in zip(images, masks, strict=True)]
    report = check_cohort(pd.DataFrame({"t1": scans[::2], "age": 60, "pet": scans[1::2]}, index=list("abc")))
    assert (report.patient + report.column).tolist() == ["at1", "apet", "bt1", "bpet", "ct1", "cpet"]
    good = report[:5]
    assert good.alignment.str.split().str[0].tolist() == ["same", "placed", "flipped", "resampled", "no"]
    assert good[["region_voxels", "components", "problem"]].drop_duplicates().to_numpy().tolist() == [[13, 2, ""]]
    assert good.region_mm3.tolist() == pytest.approx([13 * np.prod(SPACING)] * 5)
    assert (good["size"][0], good.spacing[0]) == ((7, 12, 10), pytest.approx(SPACING))
    assert good[["minimum", "maximum"]].to_numpy().tolist() == [[i[mask].min(), i[mask].max()] for i in images[:5]]
    assert report.problem[5].startswith("Patient c, column 'pet'")
    assert "empty" in report.problem[5]


def test_the_same_image_under_two_patients_in_any_format(tmp_path, rng):
    image, mask = random_arrays(rng)
    turned = write(tmp_path / "b.nrrd", image.transpose(2, 0, 1).astype(np.int16), AFFINE[:, [2, 0, 1, 3]])
    scans = {"a": Scan(write(tmp_path / "a.nii", image), mask), "b": Scan(turned), "c": Scan(image + 1)}
    problems = check_cohort(pd.Series(scans)).problem
    assert "also listed under patient b" in problems[0]
    assert "also listed under patient a" in problems[1]
    assert problems[2] == ""
    assert (check_cohort(pd.DataFrame({"t1": [scans["a"]], "ring": [scans["a"]]})).problem == "").all()
