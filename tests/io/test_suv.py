"""SUV against IBSI's reference series and a real one, and each refusal."""

import json
import math
import zipfile

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pydicom import uid
from sklearn.pipeline import make_pipeline

from skradiomics import (
    IsotropicResampler,
    Scan,
    ScanError,
    SUVConverter,
    TextureExtractor,
    load_cohort,
    load_model,
    save_model,
)
from tests.io.dicom_files import item, make_enhanced, make_slices, save, save_bare, write_series

HALF_LIFE = 6586.2
TRACER = {"RadionuclideTotalDose": 3.5e8, "RadionuclideHalfLife": HALF_LIFE, "RadiopharmaceuticalStartTime": "100000"}
HEADER = {
    "Modality": "PT",
    "Units": "BQML",
    "CorrectedImage": ["ATTN", "DECY"],
    "DecayCorrection": "START",
    "PatientWeight": 70,
    "SeriesDate": "20200101",
    "SeriesTime": "110000",
    "AcquisitionDate": "20200101",
    "AcquisitionTime": "110500",
}
STORED = np.arange(1000.0, 1120).reshape(3, 5, 8)


def suv_after(seconds, weight=70):
    return STORED * 1000 * weight / (3.5e8 * 0.5 ** (seconds / HALF_LIFE))


def pet_slices(tracer=None, **header):
    def given(attributes):
        return {key: value for key, value in attributes.items() if value is not None}

    slices = make_slices(STORED)
    for dataset in slices:
        dataset.RadiopharmaceuticalInformationSequence = [item(**given(TRACER | (tracer or {})))]
        dataset.update(given(HEADER | header))
    return slices


def pet(folder, tracer=None, **header):
    return Scan(write_series(folder, pet_slices(tracer, **header)))


def test_the_reference_series(data, tmp_path):
    with zipfile.ZipFile(data / "suv/dro.zip") as archive:
        archive.extractall(tmp_path)
    expected = pd.read_csv(data / "suv/expected.csv", index_col="id").filter(like="computed")
    assert len(expected) == 17
    extractor = TextureExtractor(["firstorder_Minimum", "firstorder_Median", "firstorder_Maximum"], cache=False)
    with pytest.warns(UserWarning, match="DRO_3_0.*MBq") as caught:
        found = extractor.fit_transform(
            [Scan(tmp_path / name / "PT", data / "suv/dro_mask.nii.gz") for name in expected.index]
        )
    assert len(caught) == 1
    assert_allclose(found, expected, atol=1e-5)


def test_a_real_series(data, tmp_path):
    with zipfile.ZipFile(data / "suv/STS_001_bqml.zip") as archive:
        archive.extractall(tmp_path)
    volume = Scan(tmp_path / "STS_001").load()
    expected = nibabel.load(data / "suv/STS_001_suv.nii.gz").get_fdata()
    assert_allclose(volume.image.T[59:100, 45:88], expected, atol=1e-3)
    assert volume.acquisition[:3] == ("PT", "SUV", "GE MEDICAL SYSTEMS")


def mean_delay(seconds):
    """By brute force: when the activity equals its mean over a frame."""
    return -HALF_LIFE * math.log2(np.mean(0.5 ** ((np.arange(10**5) + 0.5) / 10**5 * seconds / HALF_LIFE)))


FRAME = {"ActualFrameDuration": 600_000, "FrameReferenceTime": 200_000}


@pytest.mark.parametrize(
    ("tracer", "header", "seconds"),
    [
        ({}, {}, 3600),
        ({}, {"PatientWeight": 70_000}, 3600),
        ({}, {"SeriesDate": None, "AcquisitionDate": None}, 3600),
        ({"RadiopharmaceuticalStartDateTime": "20200101"}, {}, 3600),
        ({"RadiopharmaceuticalStartDateTime": "20200101103000+0100"}, {}, 1800),
        ({"RadiopharmaceuticalStartDateTime": "20200101090000+0000"}, {"TimezoneOffsetFromUTC": "+0100"}, 3600),
        ({"RadionuclideHalfLife": None, "RadiopharmaceuticalStartTime": None}, {"DecayCorrection": "ADMIN"}, 0),
        ({}, {"DecayCorrection": "NONE", **FRAME}, 3900 + mean_delay(600)),
        ({}, {"SeriesTime": "150000", **FRAME}, 3700 + mean_delay(600)),
        ({}, {"SeriesTime": "150000", "Manufacturer": "GE MEDICAL SYSTEMS", **FRAME}, 3700),
    ],
)
def test_times(tmp_path, tracer, header, seconds):
    assert_allclose(pet(tmp_path, tracer, **header).load().image, suv_after(seconds), rtol=1e-8)


@pytest.mark.parametrize("tag", [0x0009100D, 0x00711022])
def test_a_private_scan_time_under_implicit_vr(tmp_path, tag):
    for number, dataset in enumerate(pet_slices()):
        dataset.add_new(tag, "DT", "20200101104500")
        save_bare(dataset, tmp_path / f"{number}.dcm")
    assert_allclose(Scan(tmp_path).load().image, suv_after(2700))


def test_anonymised_dates_leave_the_times_of_day(tmp_path):
    with pytest.warns(UserWarning, match="only the times of day"):
        image = pet(tmp_path, {"RadiopharmaceuticalStartDateTime": "19991224100000"}).load().image
    assert_allclose(image, suv_after(3600))


@pytest.mark.parametrize(
    ("kind", "sex", "mass"),
    [("LBM", "M", 57.8), ("LBM", "F", 51.22), ("LBMJANMA", "M", 55.857), ("LBMJANMA", "F", 45.197)],
)
def test_lean_masses_of_70_kg_and_175_cm(tmp_path, kind, sex, mass):
    scan = pet(tmp_path, Units="GML", SUVType=kind, PatientSex=sex, PatientSize=1.75)
    assert_allclose(scan.load().image, STORED * 70 / mass, rtol=1e-5)


LEAN = {"Units": "GML", "SUVType": "LBM"}


@pytest.mark.parametrize(
    ("tracer", "header", "tag"),
    [
        *(({}, {"Units": units}, "Units") for units in ("CPS", "PROPCNTS", "1CM", "CNTS", None)),
        ({}, {"Units": "GML", "SUVType": "OTHER"}, "SUVType"),
        *(({}, {"DecayCorrection": decay}, "DecayCorrection") for decay in ("END", None)),
        ({}, {"CorrectedImage": "DECY"}, "CorrectedImage lacks ATTN"),
        *(({}, {"CorrectedImage": "ATTN", "DecayCorrection": decay}, "lacks DECY") for decay in ("START", "ADMIN")),
        *(({}, {"PatientWeight": weight}, "PatientWeight") for weight in (None, 0, -70)),
        ({}, {**LEAN, "PatientSex": "M"}, "PatientSize"),
        ({}, {"Units": "CM2ML"}, "PatientSize"),
        ({}, {**LEAN, "PatientSize": 1.75}, "PatientSex"),
        ({}, {**LEAN, "PatientSize": 0.3, "PatientSex": "F"}, "no positive mass"),
        *(({key: value}, {}, key) for key in ("RadionuclideTotalDose", "RadionuclideHalfLife") for value in (None, 0)),
        ({"RadiopharmaceuticalStartTime": None}, {}, "RadiopharmaceuticalStartTime"),
        ({}, {"SeriesTime": None, "AcquisitionTime": None}, "AcquisitionTime"),
        ({}, {"DecayCorrection": "NONE"}, "ActualFrameDuration"),
        ({}, {"SeriesTime": "150000"}, "FrameReferenceTime"),
        ({}, {"RescaleIntercept": 3}, "RescaleIntercept"),
        ({}, {"RadiopharmaceuticalInformationSequence": [item(**TRACER)] * 2}, "Sequence has 2 items"),
        ({"RadiopharmaceuticalStartTime": "123000"}, {}, "22.5 hours"),
        ({"RadiopharmaceuticalStartTime": "070000"}, {}, "4.0 hours"),
        ({"RadiopharmaceuticalStartTime": "230000", "RadionuclideHalfLife": 36_000}, {}, "12.0 hours"),
        ({"RadionuclideHalfLife": 282_276}, {}, "RadiopharmaceuticalStartDateTime"),
        ({}, {"RealWorldValueMappingSequence": [item(RealWorldValueSlope=2.0)]}, "RealWorldValueMapping"),
    ],
)
def test_refusals_name_the_tag_and_the_way_on(tmp_path, tracer, header, tag):
    scan = pet(tmp_path, tracer, **header)
    with pytest.raises(ScanError, match=rf'{tag}.*SUVConverter\(to="stored"\)'):
        scan.load()
    assert SUVConverter("stored").fit_transform([scan])[0, 0].load().image.min() >= 1000


def test_mixed_units_and_enhanced_pet_are_refused(tmp_path):
    slices = pet_slices()
    enhanced = make_enhanced(slices)
    enhanced.update(HEADER | {"SOPClassUID": uid.EnhancedPETImageStorage})
    slices[1].Units = "GML"
    with pytest.raises(ScanError, match="differ in Units"):
        Scan(write_series(tmp_path / "mixed", slices)).load()
    with pytest.raises(ScanError, match="Enhanced"):
        Scan(save(enhanced, tmp_path / "enhanced.dcm")).load()


def test_a_long_half_life_with_full_dates(tmp_path):
    scan = pet(tmp_path, {"RadionuclideHalfLife": 86_400, "RadiopharmaceuticalStartDateTime": "20191231110000"})
    assert_allclose(scan.load().image, 2 * suv_after(0))


def test_a_steps_weight_fills_a_gap_and_a_tables_corrects_the_header(tmp_path):
    scans = [pet(tmp_path / "a"), pet(tmp_path / "b", PatientWeight=None)]
    extractor = TextureExtractor(["firstorder_Mean", "shape_VoxelVolume"])
    means = make_pipeline(SUVConverter(weight=90), extractor).fit_transform(scans)[:, 0]
    assert_allclose(means, [suv_after(3600).mean(), suv_after(3600, 90).mean()])
    (tmp_path / "c.csv").write_text("id;pet;pet_weight\n1;a;55\n2;b;90,0")
    means = extractor.fit_transform(load_cohort(tmp_path / "c.csv", masks=False)[["pet"]])[:, 0]
    assert_allclose(means, [suv_after(3600, 55).mean(), suv_after(3600, 90).mean()])


def test_cropping_is_invisible_where_slices_differ(tmp_path):
    slices = pet_slices(DecayCorrection="NONE", **FRAME)
    for number, dataset in enumerate(slices):
        dataset.AcquisitionTime = f"11{number}000"
    scan = Scan(write_series(tmp_path, slices[::-1]), STORED > 1100)
    expected = suv_after(4800 + mean_delay(600))[STORED > 1100].mean()
    assert TextureExtractor("firstorder_Mean").fit_transform([scan])[0, 0] == pytest.approx(expected)


def test_it_must_come_first(tmp_path):
    with pytest.raises(ValueError, match="first step"):
        make_pipeline(IsotropicResampler(), SUVConverter()).fit([pet(tmp_path)])


def test_a_column_is_of_one_kind(tmp_path):
    scans = pd.Series(
        [pet(tmp_path / "a"), pet(tmp_path / "b", Units="GML"), Scan(STORED)], ["a", "b", "c"], name="pet"
    )
    ct = Scan(write_series(tmp_path / "ct", make_slices(STORED)))
    extractor = TextureExtractor("firstorder_Mean").fit(scans)
    with pytest.raises(ValueError, match=r"Patient b.*It is PT in SUV.*PT in BQML"):
        make_pipeline(SUVConverter("stored"), TextureExtractor()).fit(scans)
    with pytest.raises(ValueError, match="It is CT in HU, and the column's other scans are PT"):
        TextureExtractor().fit([*scans, ct])
    path = save_model(extractor, tmp_path / "model.skr")
    with pytest.raises(ValueError, match="the training scans are PT in SUV"):
        load_model(path).transform(pd.Series([ct], name="pet"))
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("manifest.json"))["inputs"]["pet"]["units"] == "SUV"


def test_a_model_fitted_on_stored_units_keeps_them(tmp_path):
    pet(tmp_path / "a")
    (tmp_path / "c.csv").write_text("id,pet\n1,a")
    fitted = TextureExtractor("firstorder_Mean").fit(load_cohort(tmp_path / "c.csv", masks=False, stored_units=True))
    loaded = load_model(save_model(fitted, tmp_path / "model.skr"))
    assert loaded.transform(load_cohort(tmp_path / "c.csv", masks=False))[0, 0] == STORED.mean()
