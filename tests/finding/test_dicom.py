"""Finding them by DICOM headers."""

import os
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydicom import uid

from skradiomics import Scan, TextureExtractor, find_cohort, load_cohort
from skradiomics.io.dicom import catalog
from tests.finding.folders import IDS, SHAPE, image, mask, mean, means, write
from tests.io.dicom_files import make_rtstruct, make_seg, make_slices, rectangle, save, write_series
from tests.test_cli import run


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


@pytest.mark.parametrize("header_ids", [["ANON"] * 3, ["2", "3", "4"], ["x", "y", "z"]])
@pytest.mark.parametrize("layout", [("export/{}/CT", "export/{}/mask.nii"), ("images/{}", "masks/{}.nii")])
def test_folders_name_the_patients_whatever_the_headers_say(root, header_ids, layout):
    for number, patient in enumerate(header_ids, start=1):
        write_series(root / layout[0].format(number), series(number, patient))
        write(mask(number), root / layout[1].format(number))
    scans = find_cohort(root, say=None).iloc[:, 0]
    found = {patient: (scan.source.image, scan.source.mask) for patient, scan in scans.items()}
    assert found == {patient: tuple(root / pattern.format(patient) for pattern in layout) for patient in "123"}
