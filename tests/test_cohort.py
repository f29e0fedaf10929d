import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from sklearn.preprocessing import StandardScaler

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
    "bars": CLEAN.replace(",", "|"),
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
    X = load(
        "t1,code,n,flag,note\nscans/all.mha,007,NA,TRUE,=1+1\nscans/all.mha,010,-3,FALSE,~5 <script>\n", masks=False
    )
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


def test_an_outcome_named_label_never_picks_the_region(load):
    table = "image,mask,label\n" + "".join(f"scans/é.nii.gz,scans/m.nrrd,{n}\n" for n in (1, 2))
    X = load(table, label="all")
    assert (sizes(X["image"]), X["label"].tolist()) == ([14, 14], [1, 2])
    with pytest.raises(ValueError, match="several labels"):
        load(table)["image"][0].load()
    with pytest.raises(ValueError, match="you have given a label too"):
        load(table.replace("label", "Label"), label="all")


def test_a_pyradiomics_batch_file_and_its_labels(load):
    table = "Image,Mask,Label\n" + "".join(f"scans/é.nii.gz,scans/m.nrrd,{n}\n" for n in ("1", "2.0", "all", ""))
    assert sizes(load(table, label=1)["Image"]) == [10, 4, 14, 10]
    assert sizes(load(table.replace("Label", "roi"), label=1, label_column="ROI")["Image"]) == [10, 4, 14, 10]
    X = load(table, label=2, label_column=False)
    assert X.columns.tolist() == ["Image", "Label"]
    assert sizes(X["Image"]) == [4] * 4
    with pytest.raises(ValueError, match=r"Patient in row 5, column 'Image'.*several labels"):
        load(table)["Image"][3].load()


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
        ("t1\nscans/all.mha\n", {}, "'t1' has no mask.*--whole-image or masks=False"),
        ("liver,ct\nscans/half.nii,scans/all.mha\n", {}, "has no mask"),
        ("tumor,ct\nscans/half.nii,scans/all.mha\n", {}, "'ct' has no mask.*--mask tumor"),
        ("image,mask,Label\nscans/all.mha,scans/half.nii,0\n", {}, "0 is the background.*label_column=False"),
        ("Image,Mask,Label_channel\nscans/all.mha,scans/half.nii,1\n", {}, "Label_channel in .* is not supported"),
        (CLEAN.replace("NY", "N\0Y"), {}, "Line 3 of .* null character"),
        (CLEAN.replace("Zürich", '"Zürich\nx').replace("NY", 'NY"'), {}, "Line 2 of .* runs over 3 whole rows"),
        ("id t1 mask\na scans/all.mha scans/half.nii\n", {}, "only spaces as separators"),
        (CLEAN.replace("Zürich", '"Zürich'), {}, "Line 2 of .* opens a quote"),
        (CLEAN.replace("NY\n", '"NY'), {}, "Line 3 of .* opens a quote"),
        (CLEAN.replace("Zürich", '"Zürich').replace("NY", '"NY'), {}, "Line 2 of .* opens a quote"),
        (CLEAN.replace("Zürich", '"Zürich').replace("NY", 'NY"'), {}, "Line 2 of .* runs over 2 whole rows"),
        ("t1,seg\nscans/all.mha,scans/half.nii\n", {}, r"'t1' has no mask.*masks=\{'t1': 'seg'\}"),
        ("t1,t2_mask\nscans/all.mha,scans/half.nii\n", {}, "'t1' has no mask"),
        ("t1\nscans/all.mha\n", {"label": 1, "masks": False}, "has no mask column"),
        (CLEAN, {"label_column": "roi"}, r"no column 'roi'\. It has id"),
    ],
)
def test_tables_that_are_refused(load, table, options, message):
    with pytest.raises(ValueError, match=message):
        load(table, **options)


def test_whole_images_have_to_be_asked_for(load):
    table = "ct,tumor\nscans/é.nii.gz,scans/half.nii\n"
    assert sizes(load(table, masks="tumor").iloc[0]) == [12]
    assert sizes(load(table, masks=False)["ct"]) == [24]
    assert sizes(load(table, images="ct", masks={"ct": None})["ct"]) == [24]


def test_a_second_column_of_masks_is_not_taken_for_images(load):
    X = load("ct,mask,liver,preview,oxygen_mask\nscans/é.nii.gz,scans/all.mha,scans/m.nrrd,absent.png,yes\n")
    assert X.iloc[0, 2:].to_dict() == {"preview": "absent.png", "oxygen_mask": "yes"}
    with pytest.raises(ValueError, match=r"column 'liver'.*it is a mask.*--image"):
        sizes(X["liver"])
    assert sizes(load("liver,mask\nscans/m.nrrd,scans/half.nii\n", images="liver")["liver"]) == [12]


def test_a_line_break_within_a_cell(load):
    note = "big lesion\nleft, upper, anterior, medial, deep"
    assert load(CLEAN.replace("Zürich", f'"{note}"'))["site"].tolist() == [note, "NY"]


def workbook(path, *extra_cells):
    book = openpyxl.Workbook()
    book.active.append(["id", "t1", "mask"])
    book.active.append(["old", "scans/all.mha", "scans/all.mha"])
    book.active.sheet_state = "hidden"
    book.active = sheet = book.create_sheet("now")
    for line in CLEAN.splitlines():
        sheet.append(line.split(","))
    for address, value in extra_cells:
        sheet[address] = value
    book.save(path)
    return path


@pytest.mark.usefixtures("load")
def test_workbooks_with_a_hidden_sheet_error_cells_or_a_stray_cell(tmp_path):
    assert_clean(load_cohort(workbook(tmp_path / "c.xlsx")))
    for error in ("#N/A", "#DIV/0!"):
        assert load_cohort(workbook(tmp_path / "c.xlsx", ("D2", error)))["suv"].fillna(-1).tolist() == [-1, 10]
    with pytest.raises(ValueError, match="row 1048576: the ID is empty"):
        load_cohort(workbook(tmp_path / "c.xlsx", ("XFD1048576", "x")))


def column(load, separator, *cells):
    rows = [["t1", "mask", "value"], *(["scans/all.mha", "scans/all.mha", f'"{cell}"'] for cell in cells)]
    return load("\n".join(map(separator.join, rows)))["value"]


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["1.234", "2"], [1.234, 2]),
        (";", ["1,234", "2"], [1.234, 2]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        (";", ["1.234", "1.234,5"], [1234, 1234.5]),
        (";", ["1 234,5", "2,5", "1\N{NO-BREAK SPACE}000"], [1234.5, 2.5, 1000]),
        (";", ["2.5", "2,5"], [2.5, 2.5]),
        (",", ["1,234", "1,234,567"], [1234, 1234567]),
        (",", ["1,234", "0.5", "#DIV/0!"], [1234, 0.5, -1]),
        ("\t", ["1'234.5", "-3"], [1234.5, -3]),
        (",", ["123456789012345678", "123456789012345679", ""], ["123456789012345678", "123456789012345679", -1]),
        (",", ["High", "high", "high ", "low"], ["high", "high", "high", "low"]),
        (",", ["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (",", ["+", "'-", "'=1+1", "''=x", "'tis"], ["+", "-", "=1+1", "'=x", "'tis"]),
    ],
)
def test_what_cells_mean(load, separator, cells, expected):
    assert [-1 if pd.isna(cell) else cell for cell in column(load, separator, *cells)] == expected


@pytest.mark.parametrize(("separator", "cell"), [(";", "1.234"), (",", "1,234"), ("\t", "1,234")])
def test_an_ambiguous_number_is_an_error_only_where_it_is_used(load, separator, cell):
    values = column(load, separator, "987", cell)
    assert values.tolist() == ["987", cell]
    for use in (lambda: values.astype(float), lambda: StandardScaler().fit(values.to_frame())):
        with pytest.raises(ValueError, match=f"'value', {cell} may have a decimal mark or group thousands"):
            use()


@pytest.mark.parametrize("name", ["id", "Patient ID", "subject"])
def test_ids_are_text_and_may_repeat(load, name):
    rows = [f"{patient},scans/all.mha,scans/all.mha" for patient in ("1.1", "1.10", "1.1")]
    assert load("\n".join([f"{name},t1,mask", *rows])).index.tolist() == ["1.1", "1.10", "1.1"]


def test_the_table_gives_the_voxel_size_that_a_picture_lacks(load, tmp_path):
    Image.fromarray(IMAGE[0].astype(np.uint8)).save(tmp_path / "i.png")
    rows = ["i.png;0,5", "i.png;3mm x 5e-1mm x 0,25mm", "i.png;", "scans/all.mha;9"]
    X = load("\n".join(["us;Spacing", *rows]), masks=False)
    expected = [(0.5, 0.5, 0.5), (3, 0.5, 0.25), (1, 1, 1), (2.5, 0.8, 1.1)]
    assert [scan.load().spacing for scan in X["us"]] == [pytest.approx(sizes) for sizes in expected]
