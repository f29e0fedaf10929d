"""What becomes of the scans that were found: regions, gaps, provenance and joined tables."""

import hashlib
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skradiomics import extract_cohort, find_cohort, load_cohort
from tests.finding.folders import IDS, image, listed, mask, mean, means, paths, write
from tests.test_cli import run


def test_ids_with_dates_and_a_workbook_that_shows_leading_zeros_are_joined(root):
    listed(root, paths("{}/ct", "{}/mask", ids="007_20200101 007_20210101 070_20200303 700"))
    workbook = openpyxl.Workbook()
    for row in [("Nr.", "age"), (700, 63), (70, 8), (7, 51)]:
        workbook.active.append(row)
    for cell in workbook.active["A"]:
        cell.number_format = "000"
    workbook.save("clinical.xlsx")
    with pytest.raises(ValueError, match=r"--id\. It has Nr\., age"):
        find_cohort(root, join="clinical.xlsx", say=None)
    X = find_cohort(root, join="clinical.xlsx", id_column="Nr.", say=None)
    assert X["age"].to_dict() == {"007_20200101": 51, "007_20210101": 51, "070_20200303": 8, "700": 63}
    assert X["patient_id"]["007_20200101"] == X["patient_id"]["007_20210101"]


def test_several_organs(root):
    for row, patient in enumerate(IDS):
        write(image(row), root / patient / "ct.nii.gz")
        for number, organ in enumerate(["liver", "spleen", "kidney_left"]):
            write(mask(row + number), root / patient / "segmentations" / f"{organ}.nii.gz")
    assert "kidney_left, liver, spleen. Choose one or more with --mask" in run("table", root, "-o", "c.csv").stderr
    assert means(find_cohort(root, masks="spleen", say=None)) == {
        "ct": {patient: mean(row, row + 1) for row, patient in enumerate(IDS)}
    }
    assert run("table", root, "--mask", "liver", "--mask", "Spleen", "-o", "c.csv").exit_code == 0
    found = means(load_cohort("c.csv"))
    assert (found["ct_liver"]["p10"], found["ct_spleen"]["p10"]) == (mean(1, 1), mean(1, 2))
    assert "same voxels" not in run("check", "c.csv").stdout


@pytest.fixture
def with_gaps(root):
    for row, patient in enumerate(["007", "008", "009"]):
        labels = mask(row) * np.arange(1, 5, dtype=np.uint8)[:, None, None]
        write(labels, root / patient / "seg.nii")
        for number, name in enumerate(["t1", "t2"][: 1 if row == 1 else 2]):
            write(image(row + 4 * number), root / patient / f"{name}.nii")
    assert (
        "t2: 2 scans, such as 007/t2.nii with the mask 007/seg.nii; 1 without it: 008"
        in run("table", root, "-o", "c.csv").stderr
    )
    return "c.csv"


def test_regions_and_gaps_from_the_command_line_and_from_python(with_gaps):
    result = run(
        "extract",
        with_gaps,
        "--region",
        "core=2",
        "--region",
        "whole=2,3",
        "--features",
        "firstorder_Mean",
        "-o",
        "f.csv",
    )
    assert (result.exit_code, "1 patient without 't2_core', left empty: 008" in result.stderr) == (0, True)
    written = pd.read_csv("f.csv").drop(columns="id")
    assert written.columns.str.split("__").str[0].tolist() == ["t1_core", "t1_whole", "t2_core", "t2_whole"]
    assert_allclose(written.iloc[:, 3], [mean(4, 0).expected, np.nan, mean(6, 2).expected])
    assert written.iloc[0, 0] == pytest.approx(image(0)[1][mask(0)[1] > 0].mean())
    in_python = extract_cohort(with_gaps, features="firstorder_Mean", regions={"core": 2, "whole": [2, 3]})
    assert_allclose(in_python.drop(columns="id"), written)
    assert "t2. Scans: 2, and 1 missing." in run("check", with_gaps, "--label", "all").stdout


def test_provenance(with_gaps, root):
    Path("p.yaml").write_text(
        "setting: {binWidth: 100, resampledPixelSpacing: [0.5, 0.5, 0.5]}\nfeatureClass: {glcm: [Contrast]}"
    )
    result = run("extract", with_gaps, "--label", "all", "--params", "p.yaml", "-o", "f.csv")
    assert "Most regions of 't1' have fewer than 8 grey levels" in result.stderr
    record = json.loads(Path("f.csv.provenance.json").read_text())
    first = record["scans"][0]
    assert (len(record["scans"]), first["patient"], first["column"]) == (5, "007", "t1")
    assert first["image_sha256"] == hashlib.sha256((root / "007/t1.nii").read_bytes()).hexdigest()
    assert (first["voxel_size_mm"], first["region_voxels"]) == ([1, 1, 1], mask(0).sum())
    assert first["after_steps"] == {"voxel_size_mm": [0.5] * 3, "region_voxels": 8 * mask(0).sum()}
    assert 4 <= first["grey_levels"] <= 7
    assert "bin_width=100" in str(record["recipes"])


def test_joining_a_table_with_the_scans_names_and_other_spellings(with_gaps, root):
    Path("clinical.csv").write_text("ID,T1,mask,grade\n007,3,yes,1\n8,4,no,0\n009,5,no,0")
    said = run("table", root, "--join", "clinical.csv", "-o", "joined.csv").stderr
    assert "Are these the same: '8' and '008'?" in said
    X = load_cohort("joined.csv")
    assert X.columns.tolist() == ["T1_clinical", "mask_clinical", "grade", "t1", "t2"]
    assert X["T1_clinical"].to_dict() == {"007": 3, "009": 5}
