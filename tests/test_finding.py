"""Folders as exports leave them. Each scan's region has its own mean, so a wrong pairing shows."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import SimpleITK
from click.testing import CliRunner
from numpy.testing import assert_allclose
from PIL import Image
from pydicom import uid

from skradiomics import Scan, TextureExtractor, extract_cohort, find_cohort, load_cohort
from skradiomics.cli import main
from skradiomics.io.dicom import catalog
from tests.io.dicom_files import make_rtstruct, make_seg, make_slices, rectangle, save, write_series

IDS = ["p1", "p10", "p1 b", "Müller 7"]
SHAPE = (4, 12, 14)


def image(number):
    return np.random.default_rng(number).integers(50, 500, SHAPE).astype(np.int16)


def mask(number):
    region = np.zeros(SHAPE, np.uint8)
    region[1:3, 2 : 6 + number % 5, 3 : 7 + number // 5] = 1
    return region


def mean(image_number, mask_number):
    return pytest.approx(image(image_number)[mask(mask_number) > 0].mean())


def write(voxels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(voxels), path)


def means(X):
    extractor = TextureExtractor("firstorder_Mean", cache=False)
    return {
        name: dict(zip(scans.dropna().index, extractor.fit_transform(scans.dropna())[:, 0], strict=True))
        for name, scans in X.items()
    }


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "my scans"
    folder.mkdir()
    (folder / "notes.txt").write_text("stray")
    (folder / ".DS_Store").write_text("hidden")
    return folder


LAYOUTS = [
    ({"ct": "{}/ct.nii.gz"}, "{}/tumor.nii.gz"),
    ({"ct_image": "{}/CT_image.nrrd"}, "{}/CT_mask.nrrd"),
    ({"t1c": "{0}/{0}-t1c.nii.gz", "t2w": "{0}/{0}-t2w.nii.gz"}, "{0}/{0}-seg.nii.gz"),
    ({"t1": "{}/t1.mhd", "t2": "{}/t2.mhd"}, "{}/{scan}_roi.nii"),
    ({"ct": "study/{}/CT/image.nii"}, "study/{}/CT/mask.nii"),
    ({"image": "images/{}.nrrd"}, "masks/{}.nrrd"),
    ({"ct": "ct/{}.nii", "pet": "pet/{}.nii"}, "outlines/{}.nii"),
    ({"image_0000": "imagesTr/{}_0000.nii.gz", "image_0001": "imagesTr/{}_0001.nii.gz"}, "labelsTr/{}.nii.gz"),
    ({"image": "{}.nii"}, "{}_mask.nii"),
    ({"ct": "{}_ct.nii", "pet": "{}_pet.nii"}, "{}_{scan}_tumour.nii"),
    ({"flair": "flair/{}.nii", "t1": "t1/{}.nii"}, "{scan}/{}_mask.nii"),
    ({"t1w": "{0}/anat/{0}_T1w.nii"}, "derivatives/{0}/anat/{0}_mask.nii"),
    ({"ct": "export_2024/{}/ct.nii"}, "export_2024/{}/mask.nii"),
    ({"image": "Task01_Lung/imagesTr/{}.nii"}, "Task01_Lung/labelsTr/{}.nii"),
    ({"ph1": "{}_ph1.nii", "ph2": "{}_ph2.nii"}, "{}_lesion1.nii"),
    ({"pre_ct": "{}/pre/ct.nii"}, "{}/pre/mask.nii"),
    ({"volume": "volume-{}.nii"}, "segmentation-{}.nii"),
]


@pytest.mark.parametrize(("images", "masks"), LAYOUTS, ids=[masks for _, masks in LAYOUTS])
def test_layouts_of_files(root, images, masks):
    expected = {column: {} for column in images}
    for row, patient in enumerate(IDS):
        for number, (column, pattern) in enumerate(images.items()):
            own = row + 4 * number * ("{scan}" in masks)
            write(image(row + 4 * number), root / pattern.format(patient))
            write(mask(own), root / masks.format(patient, scan=column))
            expected[column][patient] = mean(row + 4 * number, own)
    said = []
    assert means(find_cohort(root, say=said.append)) == expected
    assert "Left out, no image (1): notes.txt" in said
    assert run("table", root, "-o", "c.csv").exit_code == 0
    assert means(load_cohort("c.csv")) == expected


def test_folders_that_sort_patients_make_no_columns(root):
    for row, path in enumerate(["HGG/a1", "HGG/a2", "LGG/b1"]):
        write(image(row), root / path / "t1.nii")
        write(mask(row), root / path / "seg.nii")
    assert means(find_cohort(root, say=None)) == {"t1": {"a1": mean(0, 0), "a2": mean(1, 1), "b1": mean(2, 2)}}


def listed(root, paths, **options):
    """Each row's image and mask by column, for files of which those named as a region are masks."""
    for number, path in enumerate(paths):
        write(mask(number) if re.search("mask|tumor|liver|label", path) else image(number), root / path)
    X = find_cohort(root, say=None, **options)
    scans = X.drop(columns="patient_id", errors="ignore").stack().dropna()
    return {
        key: tuple(file.relative_to(root).as_posix() for file in (scan.source.image, scan.source.mask))
        for key, scan in scans.items()
    }


def paths(*patterns, ids="p1 p2 p3", without=()):
    return [
        path
        for patient in ids.split()
        for pattern in patterns
        if (path := pattern.format(patient) + ".nii") not in without
    ]


@pytest.mark.parametrize(
    ("files", "options", "kept"),
    [
        (paths("{}/pre/ct", "{}/pre/mask", "{}/post/ct", "{}/post/mask", without=["p3/post/mask.nii"]), {}, ["pre_ct"]),
        (
            paths(
                "{}/pre/ct", "{}/pre/mask", "{}/post/ct", "{}/post/mask", without=["p3/post/mask.nii", "p3/pre/ct.nii"]
            ),
            {},
            [],
        ),
        (paths("{}/t1", "{}/t1_mask", "{}/t2", "{}/t2_mask", without=["p3/t1_mask.nii", "p3/t2.nii"]), {}, []),
        (paths("{}/t1", "{}/t1_mask", "{}/t2", "{}/t2_mask", without=["p3/t1_mask.nii"]), {"images": "t1"}, []),
        (paths("{}/t1", "{}/t1_mask", "{}/t2", "{}/t2_mask", without=["p3/t1_mask.nii"]), {"masks": "*mask*"}, ["t2"]),
        (paths("{}/t1", "{}/t1_mask", "{}/t2"), {"masks": "t1_mask"}, ["t1", "t2"]),
        (paths("{}/t1", "{}/tumor_mr", "{}/pet", "{}/tumor_pet", without=["p3/tumor_pet.nii"]), {}, ["t1"]),
        (paths("{}/t1", "{}/tumor_mr", "{}/pet", "{}/tumor_pet", without=["p3/tumor_pet.nii"]), {"masks": "*"}, ["t1"]),
    ],
)
def test_no_image_takes_anothers_mask_unasked(root, files, options, kept):
    assert [column for patient, column in listed(root, files, **options) if patient == "p3"] == kept


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        (paths("{}/ct", "{}/mask", ids="fold1/a1 fold1/a2 fold2/a3 fold2/a4"), "a1 a2 a3 a4"),
        (paths("{}/ct", "{}/mask", ids="HGG/anna HGG/bob LGG/carl"), "anna bob carl"),
        (paths("{}", "{}_mask", ids="site1/a1 site1/a2 site2/a3"), "a1 a2 a3"),
        (paths("{}/ct", "{}/mask", ids="anna bob"), "anna bob"),
        (paths("{}", "{}_mask", ids="jones_john smith_john smith_mary"), "jones_john smith_john smith_mary"),
        (
            paths("{}", "{}_mask", ids="TCGA-02-AA TCGA-06-AA TCGA-07-BB TCGA-08-CC"),
            "TCGA-02-AA TCGA-06-AA TCGA-07-BB TCGA-08-CC",
        ),
        (paths("ct_{}", "mask_{}", ids="BRAIN_01 LUNG_01"), "BRAIN_01 LUNG_01"),
        (paths("{}", "{}_mask", ids="B100 T1 T3"), "B100 T1 T3"),
        (paths("image{}", "label{}", ids="1 10"), "1 10"),
        (paths("{}", "{}mask"), "p1 p2 p3"),
        (paths("ct", "tumor", ids="-"), "my_scans"),
    ],
)
def test_ids(root, files, ids):
    assert [patient.replace(" ", "_") for patient, _ in listed(root, files)] == ids.split()


def test_what_is_open_is_asked(root):
    files = paths("{}/ct", "{}/mask", ids="test/1 train/1 train/2")
    with pytest.raises(ValueError, match=r"'1' is under both test and train.*--patients paths.*--patients 2"):
        listed(root / "a", files)
    assert listed(root / "a", files, patients="paths")["test_1", "ct"] == ("test/1/ct.nii", "test/1/mask.nii")
    with pytest.raises(ValueError, match=r"different names: liver \(p4\), tumor \(p1, p2, p3\)"):
        listed(root / "b", [*paths("{}/ct", "{}/tumor"), "p4/ct.nii", "p4/liver.nii"])
    with pytest.raises(ValueError, match="could be paired"):
        listed(root / "c", ["a1.nii", "b1_mask.nii"])
    assert (
        listed(root / "d", paths("{}/ct", "{}/tumor", "{}/peri_tumor"), masks="tumor")["p1", "ct"][1] == "p1/tumor.nii"
    )


def test_series_numbers_and_dates_that_a_few_share_make_no_columns(root):
    visits = {"p1": (4, "2020-06-16"), "p2": (601, "2020-06-16"), "p3": (4, "2019-01-02"), "p4": (3, "2018-11-30")}
    files = {
        (patient, "mrt_t1_tse"): (f"{patient}/{day} MRT/{n} t1_tse.nii", f"{patient}/{day} MRT/{n} t1_tse-label.nii")
        for patient, (n, day) in visits.items()
    }
    assert listed(root, [path for pair in files.values() for path in pair]) == files


def test_numbers_and_dates_that_tell_a_patients_scans_apart_stay(root):
    numbered = listed(root / "a", paths("{}/1 dce", "{}/2 dce", "{}/mask"))
    assert numbered["p2", "2 dce"] == ("p2/2 dce.nii", "p2/mask.nii")
    outlined = listed(root / "c", paths("{}/4 t1", "{}/7 t1", "{}/7 t1-label"))
    assert [column for patient, column in outlined if patient == "p2"] == ["7 t1"]
    dated = listed(root / "b", paths("{}/ct_20200101", "{}/ct_20200601", "{}/mask"))
    assert dated["p2", "ct_20200601"] == ("p2/ct_20200601.nii", "p2/mask.nii")


def test_images_of_several_names_go_into_the_column_that_is_asked_for(root):
    files = ["p1/T1.nii", "p1/T1_mask.nii", "p1/b=800.nii", "p2/T1w.nii", "p2/T1w_mask.nii"]
    assert listed(root / "a", files, images="before=*T1*") == {
        ("p1", "before"): ("p1/T1.nii", "p1/T1_mask.nii"),
        ("p2", "before"): ("p2/T1w.nii", "p2/T1w_mask.nii"),
    }
    assert list(listed(root / "a", files, images="b=800", masks="t1_mask")) == [("p1", "b=800")]
    said = []
    find_cohort(root / "a", say=said.append)
    assert any("No patient has both t1 and t1w" in line for line in said)
    with pytest.raises(ValueError, match="p1 has several images for the column 'all'"):
        listed(root / "b", paths("{}/a", "{}/b", "{}/mask"), images="all=*")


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


def test_visits_of_one_patient_stay_together(root):
    listed(root, paths("{}_ct", "{}_mask", ids="p1_20200101 p1_20210101 p2_20200303"))
    assert find_cohort(root, say=None)["patient_id"].tolist() == ["p1", "p1", "p2"]


@pytest.mark.parametrize("ids", ["p1_post p1_pre p2_pre", "p1-baseline p1-FU2 p2", "p1_visit1 p1_visit2 p2_visit1"])
def test_folders_that_differ_in_a_word_for_the_visit_stay_together(root, ids):
    listed(root, paths("{}/ct", "{}/mask", ids=ids))
    assert sorted(find_cohort(root, say=None)["patient_id"]) == ["p1", "p1", "p2"]


@pytest.mark.parametrize("header_ids", [["ANON"] * 3, ["2", "3", "4"], ["x", "y", "z"]])
@pytest.mark.parametrize("layout", [("export/{}/CT", "export/{}/mask.nii"), ("images/{}", "masks/{}.nii")])
def test_folders_name_the_patients_whatever_the_headers_say(root, header_ids, layout):
    for number, patient in enumerate(header_ids, start=1):
        write_series(root / layout[0].format(number), series(number, patient))
        write(mask(number), root / layout[1].format(number))
    scans = find_cohort(root, say=None).iloc[:, 0]
    found = {patient: (scan.source.image, scan.source.mask) for patient, scan in scans.items()}
    assert found == {patient: tuple(root / pattern.format(patient) for pattern in layout) for patient in "123"}


@pytest.mark.parametrize("above", ["", "data"])
def test_pictures(root, above):
    root = root / above
    for row, patient in enumerate(IDS):
        for folder, voxels in [("images", image(row) // 2), ("masks", 255 * mask(row))]:
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(voxels[1].astype(np.uint8)).save(root / folder / f"{patient}.png")
    expected = {patient: (image(row) // 2)[1][mask(row)[1] > 0].mean() for row, patient in enumerate(IDS)}
    assert means(find_cohort(root.parent if above else root, say=None)) == {"image": pytest.approx(expected)}


def series(number, patient, modality="CT", description="", frame="1.2.4"):
    slices, series_uid = make_slices(image(number)), uid.generate_uid()
    for dataset in slices:
        dataset.SpecificCharacterSet = "ISO_IR 192"
        dataset.update({"PatientID": patient, "Modality": modality, "SeriesInstanceUID": series_uid})
        dataset.update({"SeriesDescription": description, "FrameOfReferenceUID": frame, "Units": "GML"})
    return slices


def structures(number, slices):
    contours = [rectangle(plane, (2, 6 + number % 5), (3, 7 + number // 5)) for plane in (1, 2)]
    dataset = make_rtstruct({"GTV": contours}, drawn_on=slices)
    dataset.update({key: slices[0].get(key) for key in ("SpecificCharacterSet", "PatientID", "FrameOfReferenceUID")})
    return dataset


DICOM_LAYOUTS = {
    "named folders": ("{patient}/{name}/image/{slice}.dcm", "{patient}/{name}/mask/RS.dcm"),
    "TCIA": (
        "manifest-1603/LUNG/{patient}/01-0{row}-2001-NA-{row}4471/{number}.000000-NA-{number}9021/1-{slice}.dcm",
        "manifest-1603/LUNG/{patient}/01-0{row}-2001-NA-{row}4471/30{number}.000000-NA-{number}7733/1-1.dcm",
    ),
    "loose in each patient's": ("{patient}/IM{number}{slice}", "{patient}/RS.1.2.840.{number}1234.dcm"),
    "dump": ("{random}", "{random}"),
    "dump in folders": ("DICOM/{slice}/{random}", "DICOM/9/{random}"),
}


@pytest.mark.parametrize("layout", DICOM_LAYOUTS)
def test_layouts_of_dicom(root, rng, layout):
    images, masks = DICOM_LAYOUTS[layout]
    expected = {"ct": {}, "mr": {}}
    for row, patient in enumerate(IDS):
        for number, name in [(row, "CT"), (row + 4, "MR")]:
            slices, words = (
                series(number, patient, name),
                {"patient": patient, "name": name, "row": row, "number": number},
            )
            for index, dataset in enumerate(slices):
                save(dataset, root / images.format(**words, slice=index, random=rng.integers(10**9)))
            save(structures(number, slices), root / masks.format(**words, random=rng.integers(10**9)))
            expected[name.lower()][patient] = mean(number, number)
    before = sorted(root.rglob("*"))
    assert run("table", root, "-o", "c.csv").exit_code == 0
    assert means(load_cohort("c.csv")) == expected
    assert sorted(root.rglob("*")) == before


def test_a_pet_ct_with_a_localizer_and_a_second_reconstruction(root):
    for row, patient in enumerate(IDS[:2]):
        outlined, localizer = series(row, patient), series(9, patient)[:1]
        localizer[0].ImageType = ["ORIGINAL", "PRIMARY", "LOCALIZER"]
        files = [*series(8, patient), *outlined, *series(row + 4, patient, "PT"), *localizer]
        files.append(make_seg(outlined, {"GTV": mask(row)}) if row else structures(row, outlined))
        for number, dataset in enumerate(files):
            save(dataset, root / f"{row}_{number}.dcm")
    said = []
    found = means(find_cohort(root, say=said.append))
    assert found == {"ct": {"p1": mean(0, 0), "p10": mean(1, 1)}, "pet": {"p1": mean(4, 0), "p10": mean(5, 1)}}
    assert any("a localizer (2)" in line for line in said)
    assert any("not the series that was outlined (2)" in line for line in said)


def test_two_outlined_series_are_asked_about(root):
    for number, description in enumerate(["Arterial", "Venous"]):
        slices = series(number, "p1", description=description)
        for index, dataset in enumerate([*slices, structures(number, slices)]):
            save(dataset, root / f"{number}_{index}.dcm")
    with pytest.raises(ValueError, match=r"several images for the column 'ct'.*Arterial.*--image"):
        find_cohort(root, say=None)
    assert means(find_cohort(root, images="venous", say=None)) == {"ct": {"p1": mean(1, 1)}}


def test_a_series_among_others_follows_its_folder(root):
    for number, dataset in enumerate([*series(0, "a"), *series(1, "b")]):
        save(dataset, root / f"{number}.dcm")
    scan = find_cohort(root, say=None)["ct"]["a"]
    assert scan.load().image.shape == SHAPE
    (root / "3.dcm").unlink()
    assert_allclose(scan.load().image, image(0)[:3])


def test_a_folder_that_has_just_changed_is_indexed_once_and_costs_no_other_its_index(root, monkeypatch):
    paths = {}
    for number, name in enumerate(["old", "new"]):
        slices = series(number, name)
        paths[name] = catalog.series_path(write_series(root / name, slices), slices[0].SeriesInstanceUID)
    os.utime(root / "old", (1e9, 1e9))
    monkeypatch.setattr("skradiomics.io.timestamps._COARSEST_TIMESTAMP_NS", 3600 * 10**9)
    read, read_tags = [], catalog.read_tags
    monkeypatch.setattr(catalog, "read_tags", lambda file, tags: read.append(file) or read_tags(file, tags))

    def count_headers_read(name):
        read.clear()
        assert catalog.files_of_series(paths[name]) == sorted((root / name).iterdir())
        return len(read)

    n_slices = SHAPE[0]
    assert [count_headers_read(name) for name in ["old", "new", "old", "new"]] == [n_slices, n_slices, 0, n_slices]
    (root / "old" / "000.dcm").unlink()
    assert count_headers_read("old") == n_slices - 1


def test_two_folders_of_one_person_stay_together(root):
    for number, (folder, patient) in enumerate([("a1", "A"), ("a2", "A"), ("b1", "B"), ("c1", "C")]):
        for index, dataset in enumerate(series(number, patient)):
            save(dataset, root / folder / f"{index}.dcm")
    assert find_cohort(root, say=None)["patient_id"].tolist() == ["A", "A", "B", "C"]


def test_the_real_series_shuffled_into_one_folder(data, root, rng):
    for file in (data / "dicom").rglob("*.dcm"):
        shutil.copy(file, root / str(rng.integers(10**12)))
    X, extractor = find_cohort(root, say=None), TextureExtractor("pyradiomics", cache=False)
    for column, name in [("mr", "t1"), ("pet", "pet")]:
        before = Scan(data / "dicom" / name / "series", data / "dicom" / name / "rtstruct.dcm")
        np.testing.assert_array_equal(extractor.fit_transform(X[column]), extractor.fit_transform([before]))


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
