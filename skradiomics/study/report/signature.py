"""A study's linear signature: its equation, and the nomogram of it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from skradiomics._typing import Array
from skradiomics.evaluation.report.assembly import telling_of
from skradiomics.evaluation.report.document import Block, Figure, Paragraph, Section
from skradiomics.evaluation.report.signature import signature
from skradiomics.evaluation.result import Evaluation
from skradiomics.model_selection.walk import final_input
from skradiomics.plotting.nomogram import Ruler, plot_nomogram, round_marks
from skradiomics.study.preparing import Study
from skradiomics.study.report.findings import findings_for

_MOST_SINGLE_FEATURES = 8
_FEWEST_MARKS = 4
_PROBABILITIES = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])


def signature_of(study: Study, result: Evaluation) -> Evaluation | None:
    """Return the LASSO's results, if it has an equation."""
    for name, kind in study.lineup.kinds.items():
        if kind == "lasso" and result[name].coefficients is not None:
            return result[name]
    return None


def equation_of(study: Study, linear: Evaluation) -> pd.DataFrame:
    """Return the coefficients, under the names that the user knows."""
    assert linear.coefficients is not None
    return linear.coefficients.rename(index=partial(_as_in_table, study))


def signature_values(study: Study, linear: Evaluation) -> pd.DataFrame:
    """List each case's values of the equation's features, and what the final model makes of them."""
    assert linear.coefficients is not None
    X = pd.concat([cohort.X[study.training.X.columns] for cohort in study.cohorts])
    slopes = linear.coefficients.filter(like="coefficient").iloc[1:]  # The first row is the intercept.
    used = slopes.index[slopes.any(axis=1)]
    values = final_input(linear.model, X)[used]
    predictions = linear.model.predict_table(X)
    table = pd.concat([values.reset_index(drop=True), predictions.reset_index(drop=True)], axis=1)
    return table.set_axis(X.index).rename(columns=partial(_as_in_table, study))


def _as_in_table(study: Study, feature: str) -> str:
    """Call a column of the user's table by its own name, without that of its view."""
    view, _, name = feature.partition("__")
    return name if view == "clinical" or view in study.roles.views else feature


def signature_section(study: Study, result: Evaluation) -> Section:
    if linear := signature_of(study, result):
        findings = replace(findings_for(study, linear), coefficients=equation_of(study, linear))
        return signature(telling_of(findings), _nomogram(study, linear))
    if "lasso" in study.settings.models:
        why = "Harmonised features depend on each patient’s site, so the LASSO has no equation to work out by hand."
    else:
        why = "For an equation and a nomogram, add the LASSO to the study’s models."
    blocks: list[Block] = [Paragraph(why)]
    # A model that selects features can at least list them.
    if sparse := [name for name, kind in study.lineup.kinds.items() if kind != "kernel"]:
        findings = findings_for(study, result[sparse[0]])
        blocks += signature(telling_of(findings)).blocks
    return Section("The signature", blocks)


def _nomogram(study: Study, linear: Evaluation) -> list[Block]:
    equation = linear.coefficients
    assert equation is not None
    if "coefficient" not in equation:
        return [Paragraph("With more than two classes, there is no nomogram: each probability depends on all sums.")]
    intercept = equation["coefficient"].iloc[0]
    features = equation.iloc[1:]
    features = features[features["coefficient"] != 0]
    slopes = features["coefficient"]
    values = final_input(linear.model, study.training.X)[slopes.index]
    values = values.replace([-np.inf, np.inf], np.nan).fillna(features["if_missing"])

    is_clinical = slopes.index.str.startswith("clinical__")
    radiomic = slopes[~is_clinical]
    most_radiomic_rulers = _MOST_SINGLE_FEATURES // 2 if is_clinical.any() else _MOST_SINGLE_FEATURES
    note = "Read each value’s points off the top line, add them up, and go down from that total to the result."
    terms = []
    if len(radiomic) > most_radiomic_rulers:
        terms.append(_number_ruler("Radiomic score", values[radiomic.index] @ radiomic, slope=1))
        note += " The radiomic score is the equation’s sum over the radiomic features, without the intercept."
    else:
        for name, slope in radiomic.items():
            title = _as_in_table(study, str(name))
            if "__" in title:  # One of ours, and long: spaces let it break between words.
                title = title.replace("__", ": ").replace("_", " ")
            terms.append(_number_ruler(title, values[name], slope))
    terms += _clinical_rulers(study, slopes[is_clinical], values)
    if not terms:
        return []
    results = _result_rulers(study, linear, sums=intercept + values @ slopes)
    draw = partial(plot_nomogram, intercept, terms, results)
    n_rulers = len(terms) + len(results) + 2  # With those of the points and of their total.
    return [Figure("Nomogram", note, draw, size=(8, 0.3 + 0.58 * n_rulers))]


def _number_ruler(name: str, values: pd.Series, slope: float) -> Ruler:
    marks = np.unique(values) if values.nunique() <= 5 else round_marks(values.min(), values.max())
    return Ruler(name, [f"{mark:z.6g}" for mark in marks], slope * marks)


def _clinical_rulers(study: Study, slopes: pd.Series, values: pd.DataFrame) -> list[Ruler]:
    rulers = []
    for name in study.roles.clinical:
        term = f"clinical__{name}"
        if term in slopes:
            rulers.append(_number_ruler(name, values[term], slopes[term]))
            continue
        # A column of categories has an indicator for each, named <term>=<category>.
        indicators = slopes[slopes.index.str.startswith(f"{term}=")]
        if len(indicators):
            effects = {str(indicator).removeprefix(f"{term}="): slope for indicator, slope in indicators.items()}
            rulers.append(_category_ruler(name, study.training.X[name], effects))
    return rulers


def _category_ruler(name: str, column: pd.Series, effects: dict[str, float]) -> Ruler:
    """Mark each category that has an effect, and all others together at 0."""
    others = [str(value) for value in column.dropna().unique() if str(value) not in effects]
    if others:
        mark = others[0] if len(others) == 1 else "any other"
        effects = effects | {mark: 0}
    return Ruler(name, list(effects), np.array(list(effects.values())))


def _result_rulers(study: Study, linear: Evaluation, sums: pd.Series) -> list[Ruler]:
    """Mark results at the sums of the equation that give them."""
    name = study.target.columns[0]
    if study.target.kind == "classes":
        marks, probabilities = probability_marks(expit(sums))
        return [Ruler(f"Probability of {name} “{study.target.positive}”", marks, logit(probabilities))]
    if study.target.kind == "continuous":
        return [_number_ruler(f"Predicted {name}", sums, slope=1)]
    model = linear.model
    baselines = model.baseline_hazard_.survival(np.zeros(1), np.array(model.times))[0]
    rulers = []
    for time, baseline in zip(model.times, baselines, strict=True):
        if 0 < baseline < 1:
            # Cox's model has S(t) = S₀(t) ** exp(sum), here solved for the sum.
            marks, probabilities = probability_marks(baseline ** np.exp(sums))
            positions = np.log(np.log(probabilities) / np.log(baseline))
            rulers.append(Ruler(f"Probability of no event by time {time:g}", marks, positions))
    return rulers


def probability_marks(predicted: pd.Series) -> tuple[list[str], Array]:
    """Choose a ruler's marks, as text and as numbers. A weak model spans too few of the usual ones to be read."""
    low, high = predicted.min(), predicted.max()
    marks = _PROBABILITIES
    if np.count_nonzero((low <= marks) & (marks <= high)) < _FEWEST_MARKS:
        marks = round_marks(low, high)
        marks = marks[(marks > 0) & (marks < 1)]
    return [f"{mark:g}" for mark in marks], marks
