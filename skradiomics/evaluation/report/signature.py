"""The section on the features that a model uses: its equation if it has one."""

from collections.abc import Sequence

import pandas as pd

from skradiomics.evaluation.report.document import Block, Paragraph, Section, Table
from skradiomics.evaluation.report.findings import Findings
from skradiomics.evaluation.report.numbers import percent
from skradiomics.evaluation.report.telling import Telling

_SHOWN_FEATURES = 15
_MOST_FEATURES = 500
_SETTINGS = {
    "ibsi_id": "IBSI",
    "ratio": "Band-pass ratio",
    "spacing": "Voxels, mm",
    "method": "Method",
    "n_levels": "Levels",
}


def signature(telling: Telling, more: Sequence[Block] = ()) -> Section:
    """The model's equation followed by ``more``, or without one the features that it selected."""
    findings = telling.findings
    if findings.coefficients is None:
        return Section("Selected features", _selected(findings))
    cells = _equation(findings.coefficients)
    text = (
        "Multiply each feature, in its own unit, by its coefficient, and add them all to the intercept. "
        f"{telling.equation_gives()}"
    )
    note = (
        "A name such as sex=M is 1 for that category and 0 for the others of the training cohort; "
        "any further one counts as missing. "
        "A feature that few folds chose is unlikely to be chosen in another cohort."
    )
    title = f"The equation: {findings.label(findings.name)}"
    return Section("The signature", [Paragraph(text), Table(title, cells, note), *more])


def _equation(table: pd.DataFrame) -> pd.DataFrame:
    """The cells of the intercept, which is the first row, and of the features that the final model uses."""
    coefficients = table.filter(like="coefficient")
    is_intercept = table.index == table.index[0]
    table = table[is_intercept | coefficients.any(axis=1)]
    cells = pd.DataFrame({"Feature": table.index.map(str)})
    for name in coefficients:
        title = name.replace("coefficient", "Coefficient", 1).replace("_", ", ", 1)  # Any class follows the comma.
        cells[title] = table[name].to_numpy()
    if "if_missing" in table:
        cells["Value if missing"] = table["if_missing"].to_numpy()
    cells["Chosen in folds"] = ["", *map(percent, table["chosen"].iloc[1:])]
    return cells


def _selected(findings: Findings) -> list[Block]:
    features = findings.features
    if features.empty:
        return []
    if len(features) > _MOST_FEATURES and features["folds"].min() == findings.n_folds:
        return []  # It weighs them all.
    shown = features[:_MOST_FEATURES]
    names = shown.index.to_series().map(str)
    if "feature" in shown:  # The settings have columns of their own.
        views = names.str.extract(r"^(.*__)", expand=False).fillna("").str.replace("__", ": ")
        names = (views + shown["family"].str.upper() + " " + shown["feature"]).fillna(names.str.replace("__", ": "))
    settings = shown.drop(columns=["column", "family", "feature", "folds"], errors="ignore").dropna(axis=1, how="all")
    cells = settings.map(_show_setting, na_action="ignore").fillna("").rename(columns=_SETTINGS)
    cells.insert(0, "Folds", [f"{n} of {findings.n_folds}" for n in shown["folds"]])
    cells.insert(0, "Feature", names)
    text = (
        f"{len(features):,} different features were used in some fold. "
        "One that few folds chose is unlikely to be chosen in another cohort."
    )
    blocks: list[Block] = [Paragraph(text), Table("The features that most folds chose", cells[:_SHOWN_FEATURES])]
    rest = cells[_SHOWN_FEATURES:]
    if len(rest):
        blocks.append(Table(f"The next {len(rest)}", rest, is_folded=True))
    return blocks


def _show_setting(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
