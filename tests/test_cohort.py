import numpy as np
import pandas as pd
import pytest

from skradiomics import load_cohort
from tests.helpers import write
from tests.io.dicom_files import make_rtstruct, make_slices, rectangle, save, write_series

IMAGE = np.arange(24.0).reshape(2, 3, 4)
CLEAN = "id,t1,mask,suv,site\n007,scans/é.nii.gz,scans/all.mha,2.5,Zürich\n1e5,scans/é.nii.gz,scans/half.nii,10,NY\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    (tmp_path / "scans").mkdir()
    write(tmp_path / "scans/é.nii.gz", IMAGE)
    write(tmp_path / "scans/m.nrrd", (IMAGE // 20 + (IMAGE > 9)).astype(np.uint8))
    write(tmp_path / "scans/all.mha", IMAGE >= 0)
    write(tmp_path / "scans/half.nii", IMAGE >= 12)
    monkeypatch.chdir(tmp_path / "scans")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))

    def load(content, **options):
        (tmp_path / "c.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_cohort("../c.csv", **options)

    return load


def sizes(scans):
    return [scan.load().mask.sum() for scan in scans]


def assert_clean(X):
    assert X.columns.str.lower().tolist() == ["t1", "suv", "site"]
    assert (X.index.name, X.index.tolist()) == ("id", ["007", "1e5"])
    assert sizes(X.iloc[:, 0]) == [24, 12]
    assert X.iloc[:, 1:].to_numpy().tolist() == [[2.5, "Zürich"], [10, "NY"]]


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons with decimal commas": CLEAN.replace(",", ";").replace("2.5", "2,5"),
    "semicolons with decimal points": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , ").replace("NY", '"NY"'),
    "header case": CLEAN.replace("id,t1,mask", "ID,T1,Mask"),
    "empty rows and columns": "\n,,,,,\n" + CLEAN.replace("\n", ",\n\n,,,,,\n"),
    "title": "Glioma study; 2024, final\nExported,2024-01-02,,,\n\n" + CLEAN,
    "backslashes": CLEAN.replace("/", "\\"),
    "home": CLEAN.replace("scans/", "~/scans/"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_result(load, variant):
    assert_clean(load(VARIANTS[variant]))


def test_xlsx(load, tmp_path):
    rows = [["Glioma study", *[None] * 4], [None] * 5, *(line.split(",") for line in CLEAN.splitlines())]
    rows[3][3], rows[4][3] = 2.5, 10
    pd.DataFrame(rows).to_excel(tmp_path / "c.xlsx", header=False, index=False, startcol=1)
    assert_clean(load_cohort(tmp_path / "c.xlsx"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_told_how_to_save(load, encoding):
    with pytest.raises(ValueError, match=r'not UTF-8.*"CSV UTF-8"'):
        load(CLEAN.encode(encoding))


def test_data_columns(load):
    X = load("t1,code,n,flag,note\nscans/all.mha,007,NA,TRUE,=1+1\nscans/all.mha,010,-3,FALSE,~5 <script>\n")
    assert X.index.tolist() == [0, 1]
    expected = {"code": ["007", "010"], "n": [0, -3], "flag": [True, False], "note": ["=1+1", "~5 <script>"]}
    assert X.drop(columns="t1").fillna({"n": 0}).to_dict("list") == expected
    assert X.n.isna().tolist() == [True, False]


def test_which_mask_goes_with_which_image(load):
    table = "id,t1,pet,PET_mask,mask\na,scans/é.nii.gz,scans/é.nii.gz,scans/all.mha,scans/half.nii\n"
    assert sizes(load(table).loc["a"]) == [12, 24]
    assert sizes(load(table, images="PET").loc["a", ["pet"]]) == [24]
    table = "id,t1,pet,inner,outer\na,scans/é.nii.gz,scans/é.nii.gz,scans/half.nii,scans/all.mha\n"
    assert sizes(load(table, masks=["inner", "outer"]).loc["a"]) == [12, 24]
    assert sizes(load(table, images=["t1", "pet"], masks="inner").loc["a", ["t1", "pet"]]) == [12, 12]
    assert sizes(load(table, images=["t1", "pet"], masks={"t1": None, "pet": "inner"}).loc["a", ["t1", "pet"]]) == [
        24,
        12,
    ]


def test_a_pyradiomics_batch_file_and_its_labels(load):
    table = "Image,Mask,Label\n" + "".join(f"scans/é.nii.gz,scans/m.nrrd,{n}\n" for n in ("1", "2.0", "all", ""))
    X = load(table, label=2)
    assert X.columns.tolist() == ["Image", "Label"]
    assert sizes(X["Image"]) == [4] * 4
    assert sizes(load(table, label=1, label_column="label")["Image"]) == [10, 4, 14, 10]
    with pytest.raises(ValueError, match=r"Patient in row 2, column 'Image'.*several labels"):
        load(table)["Image"][0].load()


def test_dicom_folders(load, tmp_path):
    write_series(tmp_path / "p1/ct", make_slices(IMAGE))
    save(
        make_rtstruct({"GTV": [rectangle(1, (0, 2), (0, 3))], "cord": [rectangle(0, (0, 1), (0, 1))]}),
        tmp_path / "p1/RS",
    )
    X = load("patient,ct,mask,roi\np1,p1/ct,p1/RS,GTV\n", label_column="roi")
    assert X["patient"].tolist() == ["p1"]
    assert sizes(X["ct"]) == [6]


def test_one_error_lists_every_bad_row(load):
    rows = ["a,,", "b,x.nii,scans/m.nrrd", "c,scans/all.mha,scans/m.nrrd", "c,scans/all.mha,", ",scans/all.mha,y.nii"]
    with pytest.raises(ValueError, match="Correct or delete") as error:
        load("\n".join(["id,t1,mask", *rows]))
    assert [line.split(": ")[0] + ": " + line.split()[-1] for line in str(error.value).splitlines()[1:]] == [
        "- row 2, patient a, column 't1': empty",
        "- row 2, patient a, column 'mask': empty",
        "- row 3, patient b, column 't1': exist",
        "- row 5, patient c: 4",
        "- row 5, patient c, column 'mask': empty",
        "- row 6: empty",
        "- row 6, column 'mask': exist",
    ]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("", {}, "needs a row of column names"),
        ("id,t1\n", {}, "needs a row of column names"),
        ("a,scans/all.mha\nb,scans/all.mha\n", {}, "needs a row of column names"),
        ("id,age\na,61\n", {}, "paths of image files"),
        ("t1,T1\nscans/all.mha,scans/all.mha\n", {}, "more than one column named 'T1'"),
        ("t1,suv\nscans/all.mha,2,5\nscans/all.mha,3\n", {}, "Row 2 .* more cells than the header"),
        ("t1;count\nscans/all.mha;1.234\n", {}, r"1\.234 may have a decimal mark or group thousands"),
        ("t1;count\nscans/all.mha;1 234,5\nscans/all.mha;2,5\n", {}, "1 234,5 may have a decimal mark or group"),
        ("t1,seg\nscans/all.mha,scans/half.nii\n", {}, r"'t1' has no mask.*masks=\{'t1': 'seg'\}"),
        ("t1,t2_mask\nscans/all.mha,scans/half.nii\n", {}, "'t1' has no mask"),
        ("t1\nscans/all.mha\n", {"label": 1}, "has no mask column"),
        (CLEAN, {"label_column": "roi"}, r"no column 'roi'\. It has \['id'"),
    ],
)
def test_tables_that_are_refused(load, table, options, message):
    with pytest.raises(ValueError, match=message):
        load(table, **options)
