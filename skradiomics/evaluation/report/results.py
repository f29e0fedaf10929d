"""The sections on how well the models did."""

from functools import partial

import pandas as pd

from skradiomics.evaluation.report.document import Block, Figure, Heading, Paragraph, Section, Table
from skradiomics.evaluation.report.findings import Scored
from skradiomics.evaluation.report.numbers import estimate, interval, pvalue, score
from skradiomics.evaluation.report.telling import Telling
from skradiomics.metrics.design import Estimate
from skradiomics.plotting.comparisons import plot_intervals
from skradiomics.plotting.models import plot_omega

_MOST_GROUPS = 20


def side_by_side(telling: Telling) -> Section:
    """The model against the other models and the baselines, as a table and a forest plot."""
    blocks: list[Block] = []
    for part in _all_parts(telling):
        rivals = part.comparisons[part.comparisons["kind"] != "view"]
        if len(rivals):
            note = "The difference is the first row’s lead on the same patients, and p is that of the paired test."
            blocks.append(Table(_title(telling, part, "all models"), _comparisons(telling, part, rivals), note))
            blocks.append(_forest(telling, part, rivals))
    return Section("All models side by side", blocks)


def performance(telling: Telling) -> Section:
    """The model's own measures and curves in each cohort."""
    findings = telling.findings
    blocks: list[Block] = []
    for cohort in findings.cohorts:
        if len(findings.cohorts) > 1:
            blocks.append(Heading(cohort.title))
        for part in telling.parts(cohort):
            blocks.append(Table(_title(telling, part, findings.label(findings.name)), _metrics(telling, part)))
        blocks += telling.curves(cohort)
    return Section("Measures and curves", blocks)


def views(telling: Telling) -> Section:
    """What each view and each family of features contributes, in cross-validation."""
    findings = telling.findings
    blocks: list[Block] = []
    for part in telling.parts(findings.cohorts[0]):
        explained = findings.explanation
        if explained is not None and telling.subject(part):
            explained = explained.loc[part.label]
        for kind, title in [("view", "views"), ("family", "families of features")]:
            cells = _contributions(telling, part, explained, kind)
            if len(cells):
                blocks.append(Table(_title(telling, part, title), cells[:_MOST_GROUPS]))
            if len(cells) > _MOST_GROUPS:
                blocks.append(Table(_title(telling, part, f"other {title}"), cells[_MOST_GROUPS:], is_folded=True))
    if findings.explanation is not None:
        text = (
            "A view is one group of features, such as one scan’s texture. What it adds is how far the held-out result "
            "falls when its values are replaced by other patients’. Groups that say the same can each add little, "
            "however good they are alone."
        )
        blocks.insert(0, Paragraph(text))
    has_unequal_weights = findings.omega.round(9).nunique(axis=1).max() > 1
    if has_unequal_weights:
        size = (6, 1 + 0.45 * findings.omega.shape[1])
        blocks.append(
            Figure("Weights of the views", "Bars are means, and dots are folds.", partial(plot_omega, findings), size)
        )
    return Section("What each view adds", blocks)


def _all_parts(telling: Telling) -> list[Scored]:
    return [part for cohort in telling.findings.cohorts for part in telling.parts(cohort)]


def _title(telling: Telling, part: Scored, what: str) -> str:
    subject = telling.subject(part)
    return f"{part.title}, {subject}: {what}" if subject else f"{part.title}: {what}"


def _comparisons(telling: Telling, part: Scored, rivals: pd.DataFrame) -> pd.DataFrame:
    findings = telling.findings
    rows = [[findings.label(findings.name), estimate(part.headline), "", ""]]
    for name, row in rivals.iterrows():
        rows.append(
            [
                findings.label(name, row["kind"]),
                estimate(row, findings.outcome.headline),
                interval(row["difference"], row["difference_low"], row["difference_high"]),
                pvalue(row["pvalue"]),
            ]
        )
    return pd.DataFrame(rows, columns=["Model", f"{telling.headline} (95% CI)", "Difference (95% CI)", "p"])


def _forest(telling: Telling, part: Scored, rivals: pd.DataFrame) -> Figure:
    findings = telling.findings
    names = [findings.label(findings.name)]
    estimates = [Estimate(part.headline["value"], part.headline["low"], part.headline["high"])]
    for name, row in rivals.iterrows():
        names.append(findings.label(name, row["kind"]))
        estimates.append(Estimate(row[findings.outcome.headline], row["low"], row["high"]))
    draw = partial(plot_intervals, names, estimates, telling.headline, telling.chance)
    note = "Bars are 95% intervals, and the dotted line is chance."
    return Figure(_title(telling, part, telling.headline), note, draw, size=(7, 0.9 + 0.36 * len(names)))


def _metrics(telling: Telling, part: Scored) -> pd.DataFrame:
    names = telling.metric_names()
    cells = pd.DataFrame(
        {"Measure": names.values(), "Value (95% CI)": [estimate(part.metrics.loc[key]) for key in names]}
    )
    if part.fold_metrics is not None and part.design.is_cross_validated:
        by_fold = part.fold_metrics.drop(columns="calibration_slope", errors="ignore").dropna(axis=1, how="all")
        ranges = {key: f"{score(values.min())} to {score(values.max())}" for key, values in by_fold.items()}
        cells["Range over folds"] = [ranges.get(key, "") for key in names]
    return cells


def _contributions(telling: Telling, part: Scored, explained: pd.DataFrame | None, kind: str) -> pd.DataFrame:
    """Of each group: its result alone, if it is a view of a fused model, and what it adds to the others."""
    rows: dict[str, dict[str, str]] = {}
    if explained is not None and kind in explained.index:
        for name, row in explained.loc[kind].iterrows():
            rows[str(name)] = {
                "Model without it": score(row["without"]),
                "It adds (95% CI)": estimate(row, "adds"),
                "p": pvalue(row["pvalue"]),
            }
    for name, row in part.comparisons[part.comparisons["kind"] == kind].iterrows():
        view = str(name).removesuffix(" (view)")
        alone = estimate(row, telling.findings.outcome.headline)
        rows[view] = {f"{telling.headline} alone (95% CI)": alone, **rows.get(view, {})}
    return pd.DataFrame.from_dict(rows, orient="index").fillna("").rename_axis(kind.capitalize()).reset_index()
