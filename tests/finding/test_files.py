"""Finding patients, scans and masks by the names of files and folders."""

import numpy as np
import pytest
from PIL import Image

from skradiomics import find_cohort, load_cohort
from tests.finding.folders import IDS, image, listed, mask, mean, means, paths, write
from tests.test_cli import run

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


def test_visits_of_one_patient_stay_together(root):
    listed(root, paths("{}_ct", "{}_mask", ids="p1_20200101 p1_20210101 p2_20200303"))
    assert find_cohort(root, say=None)["patient_id"].tolist() == ["p1", "p1", "p2"]


@pytest.mark.parametrize("ids", ["p1_post p1_pre p2_pre", "p1-baseline p1-FU2 p2", "p1_visit1 p1_visit2 p2_visit1"])
def test_folders_that_differ_in_a_word_for_the_visit_stay_together(root, ids):
    listed(root, paths("{}/ct", "{}/mask", ids=ids))
    assert sorted(find_cohort(root, say=None)["patient_id"]) == ["p1", "p1", "p2"]


@pytest.mark.parametrize("above", ["", "data"])
def test_pictures(root, above):
    root = root / above
    for row, patient in enumerate(IDS):
        for folder, voxels in [("images", image(row) // 2), ("masks", 255 * mask(row))]:
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(voxels[1].astype(np.uint8)).save(root / folder / f"{patient}.png")
    expected = {patient: (image(row) // 2)[1][mask(row)[1] > 0].mean() for row, patient in enumerate(IDS)}
    assert means(find_cohort(root.parent if above else root, say=None)) == {"image": pytest.approx(expected)}
