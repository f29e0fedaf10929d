"""Puts an evaluation's report together."""

import itertools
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
    if isinstance(findings.outcome, Survival):
        return SurvivalTelling(findings)
    return ContinuousTelling(findings)


def evaluation_report(title: str, findings: Findings, name_patients: bool) -> Document:
    telling = telling_of(findings)
    variables = [variables_of(telling, cohort) for cohort in findings.cohorts]
    methods: list[Block] = [
        Paragraph(validation_methods(telling)),
        Paragraph(f"{list_steps(findings.model.estimator_)}.", opening="Steps."),
        Paragraph(f"{describe_versions()}.", opening="Software."),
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
    """The paragraph of the methods on folds, measures and tests."""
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
    sentences.append("There was no correction for multiple comparisons.")
    return " ".join(sentences)


def example_scans(findings: Findings, name_patients: bool) -> list[Block]:
    """Pictures of the first patient of each stratum, column by column."""
    sample = findings.cohorts[0].sample
    _, first_rows = np.unique(strata_of(sample.y, findings.outcome.are_classes), return_index=True)
    columns = scan_columns(sample.X)
    if not columns:
        return []
    rows = first_rows[: max(1, _MOST_SCANS // len(columns))]
    figures: list[Block] = []
    for column, row in itertools.product(columns[:_MOST_SCANS], rows):
        scan = sample.X[column].iloc[row]
        if not isinstance(scan, Scan):
            continue
        whose = f"Patient {sample.X.index[row]}" if name_patients else "One patient"
        note = f"{whose}: {findings.outcome.caption(sample.y[row])}. The outline is the region."
        figure = Figure(f"A scan of {column}", note, partial(plot_scan, scan), size=(8, 2.9), panels=3)
        try:
            _ = figure.drawn  # Drawing reads the scan.
        except ScanError:
            continue  # The model gets by without it, or labels it in a step of its own.
        figures.append(figure)
    return figures
