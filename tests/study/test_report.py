"""The report, the workbook and the figures, and the models that go with them."""

import html
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from skradiomics import StudySettings, describe_model, evaluate, load_model, predict_cohort, run_study
from skradiomics.evaluation.report.assembly import telling_of
from skradiomics.evaluation.report.lead import lead
from skradiomics.evaluation.result import findings_of
from skradiomics.plotting.nomogram import Ruler, plot_nomogram
from skradiomics.study.report.signature import probability_marks
from tests.test_cli import run

OUTCOMES = {
    "classes": {"target": "grade"},
    "continuous": {"target": "score"},
    "survival": {"time": "days", "event": "died", "times": [300]},
}


def text_of(page):
    return html.unescape(re.sub("<[^>]*>", "", Path(page).read_text(encoding="utf-8")))


def sheet(title):
    contents = pd.read_excel("out/tables.xlsx", "Contents")
    return pd.read_excel("out/tables.xlsx", contents["Sheet"][contents["Title"].str.contains(title)].iloc[0])


@pytest.mark.parametrize("kind", OUTCOMES)
def test_from_a_table_to_predictions_and_the_printed_equation(table, kind):
    table[:60].to_csv("c.csv", index=False)
    settings = StudySettings(
        "c.csv", output="out", clinical=["age", "sex"], site="hospital", folds=2, repeats=1, **OUTCOMES[kind]
    )
    result = run_study(settings)
    page = text_of("out/report.html")
    value, low, high = (f"{number:.2f}" for number in result.metrics.iloc[0])
    assert f"from {low} to {high} (95% confidence interval)" in page
    assert f"{value} (95% CI {low} to {high})" in describe_model("out/model.skr")
    assert all(part in page for part in ("Nomogram", "Results by site", "What each view adds", "TRIPOD+AI"))
    assert "Confounded" not in page
    pictures = sorted(Path("out/figures").glob("*.png"))
    assert len(pictures) == len(re.findall(r"Figure \d+\.", page)) == len(list(Path("out/figures").glob("*.svg")))
    with Image.open(pictures[0]) as picture:
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    ages = sheet("by outcome").set_index("Unnamed: 0").loc["age", "All"]
    assert ages.startswith(f"{table.age[:60].median():.3g} (")

    # Only what the model needs, in another letter case, with a gap.
    new = table[60:].filter(regex="^(id|age|sex|ct__)").assign(age=[np.nan, *table.age[61:]])
    new.rename(columns={"age": "AGE"}).to_csv("new.csv", index=False)
    for file, name in [("model.skr", "combined"), ("model_lasso.skr", "lasso")]:
        assert run("predict", "new.csv", "--model", f"out/{file}", "-o", "p.csv", "--overwrite").exit_code == 0
        expected = result[name].model.predict_table(new).select_dtypes("number")
        predicted = pd.read_csv("p.csv")
        assert_allclose(predicted[expected.columns], expected, rtol=1e-12)

    equation = sheet("The equation").set_index("Feature")
    printed = re.findall(
        r"<tr><td>([^<]*)</td><td>([-\d.e]+)</td>", Path("out/report.html").read_text().split("The equation")[1]
    )
    coefficients = {name: float(number) for name, number in printed}
    assert_allclose(list(coefficients.values()), equation["Coefficient"], rtol=1e-9)
    total = coefficients.pop("(intercept)")
    for name, coefficient in coefficients.items():
        column, _, category = name.partition("=")
        values = new[column] == category if category else new[column]
        total = total + coefficient * values.fillna(equation.loc[name, "Value if missing"]).to_numpy(dtype=float)
    if kind == "survival":
        baseline = float(re.search(r"by time 300 is ([\d.]+) to the power", page)[1])
        assert_allclose(baseline ** np.exp(total), predicted["event_free_300"], rtol=1e-7)
    else:
        found = (expit(total), predicted["probability_high"]) if kind == "classes" else (total, predicted["predicted"])
        assert_allclose(*found, atol=1e-7)


def test_users_text_stays_text_and_no_patient_is_named(table):
    marked = {"stage": "<script>alert(1)</script>", "age": "=1+1", "hospital": "<b>$site$"}
    table = table.assign(stage="=" + table.stage + "<i>", sex=table.sex + "\x07&amp;").rename(columns=marked)
    table.assign(**{"<b>$site$": "@" + table["<b>$site$"]}).to_csv("c.csv", index=False)
    options = {"clinical": ["=1+1", "sex"], "site": "<b>$site$", "hold_out": "@east", "title": "<u>Ours"}
    run_study(StudySettings("c.csv", marked["stage"], "out", folds=2, repeats=1, models=["lasso"], **options))
    page = Path("out/report.html").read_text(encoding="utf-8")
    for markup in ("<script", "<i>", "<u>", "<b>$"):
        assert markup not in page
        assert html.escape(markup) in page
    cells = [cell for sheet in openpyxl.load_workbook("out/tables.xlsx") for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert not any(cell.data_type == "f" or "person" in str(cell.value) for cell in cells)
    assert "person" not in page


def test_the_lead_claims_no_more_than_was_shown(table):
    with pytest.raises(TypeError, match="must be the name of a column"):
        evaluate(LogisticRegression(), table[["days"]], table.grade, cv=2, baselines={"rival": table.days})
    result = evaluate(LogisticRegression(), table[["days"]], table.grade, cv=2, baselines={"rival": "days"})
    findings = findings_of(result)
    [cohort] = findings.cohorts

    def lead_with(low, threshold):
        cohort.metrics.loc["auc", "low"] = low
        cohort.comparisons[["difference", "pvalue"]] = 0.3, 0.001
        findings.model.thresholds_ = dict.fromkeys(findings.model.thresholds_, threshold)
        return " ".join(paragraph.text for paragraph in lead(telling_of(findings)))

    usual = result.predictions["threshold"].iloc[0]
    assert "did better than rival" in lead_with(0.55, usual)
    assert "not shown to beat rival" in lead_with(0.45, usual)
    assert "need not hold" not in lead_with(0.55, usual)
    assert "its threshold, 0.01, is unlike the folds’" in lead_with(0.55, 0.01)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(("n_mixed", "words"), [(0, "cannot tell the two apart"), (6, "Among patients of one site")])
def test_confounding_by_site_is_in_the_lead(table, n_mixed, words):
    is_high = (table.grade == "high") ^ (table.index < n_mixed)
    table.assign(hospital=np.where(is_high, "north", "south")).to_csv("c.csv", index=False)
    run_study(StudySettings("c.csv", "grade", "out", site="hospital", folds=2, repeats=1, models=["kernel"]))
    opening = text_of("out/report.html").split("Patient flow")[0]
    assert "Confounded by site" in opening
    assert words in opening


@pytest.mark.parametrize(("low", "high"), [(0.76, 0.84), (0.001, 0.004), (0.02, 0.97), (0.97, 0.999)])
def test_a_nomogram_marks_several_probabilities_however_weak_the_model(low, high):
    texts, marks = probability_marks(pd.Series([low, high]))
    assert np.count_nonzero((low <= marks) & (marks <= high)) >= 4
    assert 0 < marks.min() < marks.max() < 1
    assert list(map(float, texts)) == pytest.approx(marks)


def test_a_nomogram_read_with_a_ruler_gives_the_sum():
    from matplotlib.figure import Figure

    terms = [
        Ruler("age", ["20", "50", "80"], -0.05 * np.array([20, 50, 80])),
        Ruler("sex", ["F", "M"], np.array([0, 1.2])),
    ]
    result = Ruler("sum", ["the patient’s"], np.array([0.7 - 0.05 * 50 + 1.2]))
    ax = plot_nomogram(0.7, terms, [result], ax=Figure().subplots())
    places = {(round(text.get_position()[1]), text.get_text()): text.get_position()[0] for text in ax.texts}
    totals = {float(mark): place for (row, mark), place in places.items() if row == 3}
    points = places[1, "50"] + places[2, "M"]
    assert np.interp(points, list(totals), list(totals.values())) == pytest.approx(places[4, "the patient’s"])


@pytest.mark.usefixtures("no_figures")
def test_predict_refuses_or_marks_what_the_model_cannot_know(table):
    settings = StudySettings(
        "c.csv",
        "grade",
        "out",
        clinical=["age", "sex"],
        site="hospital",
        harmonize=True,
        folds=2,
        repeats=1,
        models=["kernel"],
    )
    run_study(settings)
    assert "sex: F or M" in run("describe", "out/model.skr").stdout
    table.drop(columns=["age", "sex"]).to_csv("new.csv", index=False)
    with pytest.raises(ValueError, match="lacks: age, sex"):
        predict_cohort("out/model.skr", "new.csv")

    new = table[:12].assign(hospital=["west"] * 6 + ["far"] + ["north"] * 5, age=60.0)
    new.loc[7, "age"], new.loc[8, "sex"] = 21_900, "male"
    new.loc[9, ["ct__original_firstorder_Mean", "ct__original_firstorder_Median"]] += 1000
    new.loc[10, table.filter(like="ct__").columns] = np.nan
    new.to_csv("new.csv", index=False)
    printed = run("predict", "new.csv", "--model", "out/model.skr", "-o", "p.csv")
    assert "person06 is from the new site 'far'" in printed.stderr
    found = pd.read_csv("p.csv")
    assert found.index[found["predicted"].isna()].tolist() == [6, 10]
    assert found["unusual"][7:10].tolist() == ["clinical", "clinical", "ct_firstorder"]
    together = load_model("out/model.skr").predict_table(new[:6])
    assert_allclose(found["probability_high"][:6], together["probability_high"])
