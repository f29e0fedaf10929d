"""Puts an evaluation's report together."""

from functools import partial

import numpy as np

from skradiomics.errors import ScanError
from skradiomics.evaluation.classes import Classes
from skradiomics.evaluation.methods import describe_versions, list_steps
from skradiomics.evaluation.report import results
from skradiomics.evaluation.report.classes import ClassesTelling
from skradiomics.evaluation.report.continuous import ContinuousTelling
from skradiomics.evaluation.report.document import Block, Document, Figure, Paragraph, Section
from skradiomics.evaluation.report.findings import Findings
from skradiomics.evaluation.report.lead import lead
from skradiomics.evaluation.report.patients import by_outcome, variables_of
from skradiomics.evaluation.report.signature import signature
from skradiomics.evaluation.report.survival import SurvivalTelling
from skradiomics.evaluation.report.telling import Telling
from skradiomics.evaluation.survival import Survival
from skradiomics.model_selection.folds import strata_of
from skradiomics.plotting.scans import plot_scan
from skradiomics.scan.scan import Scan
from skradiomics.scan.table import scan_columns

_MOST_SCANS = 6


def telling_of(findings: Findings) -> Telling:
    if isinstance(findings.outcome, Classes):
        return ClassesTelling(findings)
    return SurvivalTelling(findings) if isinstance(findings.outcome, Survival) else ContinuousTelling(findings)


def evaluation_report(title: str, findings: Findings, name_patients: bool) -> Document:
    telling = telling_of(findings)
    variables = [variables_of(telling, cohort) for cohort in findings.cohorts]
    methods: list[Block] = [
        Paragraph(validation_methods(telling)),
        Paragraph(f"{list_steps(findings.model.estimator_)}.", "Steps."),
        Paragraph(f"{describe_versions()}.", "Software."),
    ]
    sections = [
        Section("Patients", [*by_outcome(telling, variables)]),
        results.side_by_side(telling),
        results.performance(telling),
        results.views(telling),
        signature(telling),
        Section("Scans", example_scans(findings, name_patients)),
        Section("Methods", methods),
    ]
    return Document(title, lead(telling), sections)


def validation_methods(telling: Telling) -> str:
    findings = telling.findings
    validation, *external = findings.cohorts
    repeats = validation.n_repeats
    folds = f"{findings.n_folds} folds"
    if repeats > 1:
        folds = f"{findings.n_folds / repeats:.3g} folds, repeated {repeats} times"
    together = "" if validation.sample.groups is None else f", with each {validation.unit}’s cases kept in one fold"
    applied = f", and applied to the external cohort {findings.manner}" if external else ""
    sentences = [
        f"Models were cross-validated on {len(validation.sample.y):,} cases in {folds}{together}.",
        "Every step, including feature selection and any search, was fitted on each fold’s training cases alone.",
        *telling.statistics(),
        f"The final model was fitted on all those cases{applied}.",
    ]
    if (validation.comparisons["kind"] == "baseline").any():
        sentences.append(
            "A baseline that is one number, such as tumour volume, was taken in whichever direction suited the very "
            "cases that score it, which favours it; any gap in it got the median."
        )
    if findings.pvalue is not None:
        sentences.append(
            f"For the permutation test, the cross-validation was run {findings.n_permutations} more times with the "
            "outcomes moved between patients."
        )
    return " ".join([*sentences, "There was no correction for multiple comparisons."])


def example_scans(findings: Findings, name_patients: bool) -> list[Block]:
    """The first patient of each stratum."""
    X, y = findings.cohorts[0].sample.X, findings.cohorts[0].sample.y
    rows = np.unique(strata_of(y, findings.outcome.are_classes), return_index=True)[1]
    columns = scan_columns(X)
    n_rows = max(1, _MOST_SCANS // max(len(columns), 1))
    figures: list[Block] = []
    for row, column in [(row, column) for column in columns for row in rows[:n_rows]][:_MOST_SCANS]:
        if isinstance(scan := X[column].iloc[row], Scan):
            whose = f"Patient {X.index[row]}" if name_patients else "One patient"
            note = f"{whose}: {findings.outcome.caption(y[row])}. The outline is the region."
            figure = Figure(f"A scan of {column}", note, partial(plot_scan, scan), size=(8, 2.9), panels=3)
            try:
                _ = figure.drawn
            except ScanError:
                continue  # The model gets by without it, or labels it in a step of its own.
            figures.append(figure)
    return figures
