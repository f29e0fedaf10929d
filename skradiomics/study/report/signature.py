"""A study's linear signature: its equation, and the nomogram of it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit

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
_PROBABILITIES = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])


def signature_of(study: Study, result: Evaluation) -> Evaluation | None:
    """The LASSO's results, if it has an equation."""
    lassos = [result[name] for name, kind in study.lineup.kinds.items() if kind == "lasso"]
    return next((lasso for lasso in lassos if lasso.coefficients is not None), None)


def signature_values(study: Study, linear: Evaluation) -> pd.DataFrame:
    """Each case's values of the equation's features, and what the final model makes of them."""
    assert linear.coefficients is not None
    X = pd.concat([cohort.X[study.cohorts[0].X.columns] for cohort in study.cohorts])
    coefficients = linear.coefficients.filter(like="coefficient")[1:]
    values = final_input(linear.model, X)[coefficients.index[coefficients.any(axis=1)]]
    predictions = linear.model.predict_table(X)
    table = pd.concat([values.reset_index(drop=True), predictions.reset_index(drop=True)], axis=1)
    return table.set_axis(X.index).rename(columns=partial(as_in_table, study))


def as_in_table(study: Study, feature: str) -> str:
    """A column of the user's table goes by its own name, without that of its view."""
    view, _, name = feature.partition("__")
    return name if view == "clinical" or view in study.roles.views else feature


def signature_section(study: Study, result: Evaluation) -> Section:
    if linear := signature_of(study, result):
        assert linear.coefficients is not None
        equation = linear.coefficients.rename(index=partial(as_in_table, study))
        findings = replace(findings_for(study, linear), coefficients=equation)
        return signature(telling_of(findings), _nomogram(study, linear))
    sparse = [name for name, kind in study.lineup.kinds.items() if kind != "kernel"]
    why = (
        "Harmonised features depend on each patient’s site, so the LASSO has no equation to work out by hand."
        if "lasso" in study.settings.models
        else "For an equation and a nomogram, add the LASSO to the study’s models."
    )
    selected = signature(telling_of(findings_for(study, result[sparse[0]]))).blocks if sparse else []
    return Section("The signature", [Paragraph(why), *selected])


def _nomogram(study: Study, linear: Evaluation) -> list[Block]:
    table = linear.coefficients
    assert table is not None
    if "coefficient" not in table:
        return [Paragraph("With more than two classes, there is no nomogram: each probability depends on all sums.")]
    intercept, table = table["coefficient"].iloc[0], table[1:]
    table = table[table["coefficient"] != 0]
    values = final_input(linear.model, study.cohorts[0].X)[table.index].replace([-np.inf, np.inf], np.nan)
    values = values.fillna(table["if_missing"])

    is_clinical = table.index.str.startswith("clinical__")
    radiomic, terms = table["coefficient"][~is_clinical], []
    note = "Read each value’s points off the top line, add them up, and go down from that total to the result."
    if len(radiomic) > (_MOST_SINGLE_FEATURES // 2 if is_clinical.any() else _MOST_SINGLE_FEATURES):
        terms.append(_number_ruler("Radiomic score", values[radiomic.index] @ radiomic, 1))
        note += " The radiomic score is the equation’s sum over the radiomic features, without the intercept."
    else:
        terms += [
            _number_ruler(as_in_table(study, str(name)).replace("__", ": "), values[name], slope)
            for name, slope in radiomic.items()
        ]
    terms += _clinical_rulers(study, table["coefficient"][is_clinical], values)
    if not terms:
        return []
    results = _result_rulers(study, linear, intercept + values @ table["coefficient"])
    draw = partial(plot_nomogram, intercept, terms, results)
    return [Figure("Nomogram", note, draw, size=(8, 0.3 + 0.58 * (len(terms) + len(results) + 2)))]


def _number_ruler(name: str, values: pd.Series, slope: float) -> Ruler:
    marks = np.unique(values) if values.nunique() <= 5 else round_marks(values.min(), values.max())
    return Ruler(name, [f"{mark:z.6g}" for mark in marks], slope * marks)


def _clinical_rulers(study: Study, slopes: pd.Series, values: pd.DataFrame) -> list[Ruler]:
    rulers = []
    for name in study.roles.clinical:
        term, column = f"clinical__{name}", study.cohorts[0].X[name]
        if term in slopes:
            rulers.append(_number_ruler(name, values[term], slopes[term]))
        elif len(own := slopes[slopes.index.str.startswith(f"{term}=")]):
            effects = {str(indicator).removeprefix(f"{term}="): slope for indicator, slope in own.items()}
            rest = [str(value) for value in column.dropna().unique() if str(value) not in effects]
            effects |= {rest[0] if len(rest) == 1 else "any other": 0} if rest else {}
            rulers.append(Ruler(name, list(effects), np.array(list(effects.values()))))
    return rulers


def _result_rulers(study: Study, linear: Evaluation, sums: Array) -> list[Ruler]:
    name, marks = study.target.columns[0], [f"{probability:g}" for probability in _PROBABILITIES]
    if study.target.kind == "classes":
        return [Ruler(f"Probability of {name} “{study.target.positive}”", marks, logit(_PROBABILITIES))]
    if study.target.kind == "continuous":
        return [_number_ruler(f"Predicted {name}", pd.Series(sums), 1)]
    model = linear.model
    baselines = model.baseline_hazard_.survival(np.zeros(1), np.array(model.times))[0]
    return [
        Ruler(f"Probability of no event by time {time:g}", marks, np.log(np.log(_PROBABILITIES) / np.log(baseline)))
        for time, baseline in zip(model.times, baselines, strict=True)
        if 0 < baseline < 1
    ]
