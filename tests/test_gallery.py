"""Planted faults, and the page that shows them."""

import base64
import io
import re
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from skradiomics import Scan, check_cohort
from skradiomics.plotting import plot_scan
from tests.io.dicom_files import make_slices, write_series

SHAPE = (16, 30, 30)
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
ODD_NAME = '<b>"p"</b>'


def ball(radius=5, center=(8, 15, 15)):
    return radius >= np.linalg.norm(np.indices(SHAPE).T - center, axis=-1).T


@pytest.fixture
def planted(rng):
    def scan(mask=None, scale=1, spacing=(1, 1, 1)):
        return Scan(
            scale * (rng.normal(100, 5, SHAPE) + 50 * ball()), ball() if mask is None else mask, spacing=spacing
        )

    faults = {
        "edge": scan(ball(center=(2, 15, 15))),
        "tiny size": scan(ball(1)),
        "scattered": scan(np.pad(rng.random((12, 26, 26)) < 0.05, 2)),
        "intensity": scan(scale=3000),
        "spacing": scan(spacing=(4, 1, 1)),
        "copy": scan(),
    }
    X = pd.DataFrame({"t1": [scan() for _ in range(4)] + list(faults.values())}, [ODD_NAME, "p1", "p10", "p2", *faults])
    X["t2"] = [scan() for _ in range(9)] + [faults["copy"]]
    X.loc["p2", "t2"] = None
    return X


def test_each_fault_gets_its_flag_and_no_other_scan_any(planted):
    report = check_cohort(planted)
    flagged = report[report["flags"] != ""]
    expected = [(name, "t1", name) for name in planted.index[4:]] + [("copy", "t2", "copy")]
    assert list(zip(flagged["patient"], flagged["column"], flagged["flag_names"], strict=True)) == expected
    assert not report["problem"].any()


def test_scanners_modalities_and_suv(tmp_path, rng):
    def scan(name, **header):
        slices = make_slices(rng.integers(900, size=(3, 8, 8)))
        for dataset in slices:
            dataset.update({"Manufacturer": "A", "ConvolutionKernel": ["B30f", "2"]} | header)
        return Scan(write_series(tmp_path / name, slices))

    report = check_cohort(
        [scan("a"), scan("b"), scan("c", Manufacturer="B"), scan("d", Modality="MR"), scan("e", Modality="PT")]
    )
    assert report["flag_names"].tolist() == ["", "", "scanner", "", ""]
    assert report.loc[0, ["kind", "scanner", "kernel"]].tolist() == ["CT in HU", "A", "B30f 2"]
    assert "It is MR, and the column's other scans are CT in HU" in report["problem"][3]
    assert "SUV cannot be computed" in report["problem"][4]


def test_the_outline_lies_on_the_lesion_in_every_plane(tmp_path):
    lesion = ball(4, (5, 10, 20)) | ball(2, (8, 14, 20))
    check_cohort([Scan(100.0 * lesion, lesion, spacing=(3, 1, 2))], tmp_path / "check.html")
    (encoded,) = re.findall(r"base64,([^\"]+)", (tmp_path / "check.html").read_text())
    for panel in np.split(np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))), dtype=int), 3, axis=1):
        white, outline = panel[:, :-4].min(axis=2) > 200, panel[..., 2] - panel[..., 0] > 120
        for inner, outer in zip(white.nonzero(), outline.nonzero(), strict=True):
            assert (outer.min(), outer.max()) == pytest.approx((inner.min() - 1, inner.max() + 1), abs=1)


@pytest.mark.parametrize(("lesion", "window"), [(40, (-160, 240)), (-500, (-1350, 150)), (600, (-450, 1050))])
def test_ct_gets_the_window_of_its_region(rng, lesion, window):
    image = np.where(ball(), lesion, np.where(ball(11), 30, -1000)) + rng.normal(0, 10, SHAPE)
    assert plot_scan(Scan(image, ball()), ax=Figure().subplots(1, 3))[0].images[0].get_clim() == window


def test_a_window_of_ones_own_and_a_colour_bar():
    figure = Figure()
    axes = plot_scan(Scan(1.0 * ball(), ball()), 3.0 * ball(), window=(-1, 2), ax=figure.subplots(1, 3))
    assert (axes[0].images[0].get_clim(), figure.axes[3].get_ylim()) == ((-1, 2), (0, 3))


DRIVER = """<script>
function choose(values) {
  for (const [id, value] of Object.entries({patient: "", column: "", flag: "", ...values})) {
    document.getElementById(id).value = value;
    document.getElementById(id).dispatchEvent(new Event("input", {bubbles: true}));
  }
  const seen = [...document.querySelectorAll("article")].filter(scan => scan.checkVisibility());
  return seen.map(scan => scan.querySelector("h2").textContent).join(",");
}
const choices = [{patient: "P1"}, {patient: "p1", column: "t2"}, {flag: "copy"}, {flag: "any"}, {patient: "<b>"}];
document.title = encodeURIComponent(choices.map(choose).join("|"));
</script></body>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome")
def test_the_filter_in_a_browser(planted, tmp_path):
    page = tmp_path / "check.html"
    check_cohort(planted, page)
    assert not re.search(r"https?:|src=\"(?!data:)", page.read_text())
    page.write_text(page.read_text().replace("</body>", DRIVER))
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    command = [BROWSER, *options, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    document = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert unquote(re.search(r"<title>(.*)</title>", document)[1]).split("|") == [
        "p1 t1,p1 t2,p10 t1,p10 t2",
        "p1 t2,p10 t2",
        "copy t1,copy t2",
        "edge t1,tiny size t1,scattered t1,intensity t1,spacing t1,copy t1,copy t2",
        f"{ODD_NAME} t1,{ODD_NAME} t2",
    ]
