"""Puts a study's report together."""

from skradiomics._spelling import in_words
from skradiomics.evaluation.report import results
from skradiomics.evaluation.report.assembly import example_scans, telling_of
from skradiomics.evaluation.report.document import Document, Paragraph, Section
from skradiomics.evaluation.report.lead import lead
from skradiomics.evaluation.result import Evaluation
from skradiomics.study.preparing import Study
from skradiomics.study.report import cohort, sites
from skradiomics.study.report.checklist import still_to_write
from skradiomics.study.report.findings import findings_for
from skradiomics.study.report.methods import methods
from skradiomics.study.report.signature import signature_section


def study_report(study: Study, result: Evaluation) -> Document:
    findings = findings_for(study, result)
    telling = telling_of(findings)
    sections = [
        cohort.flow(study, telling),
        cohort.patients(study, telling),
        cohort.acquisition(study),
        results.side_by_side(telling),
        results.performance(telling),
        sites.by_site(study, telling),
        results.views(telling),
        signature_section(study, result),
        Section("Scans", example_scans(findings, study.settings.name_patients)),
        methods(study, telling),
        still_to_write(study),
    ]
    return Document(study.settings.title, study_lead(study, result), sections)


def study_lead(study: Study, result: Evaluation) -> list[Paragraph]:
    findings = findings_for(study, result)
    telling, roles = telling_of(findings), study.roles
    sources = [f"scans ({', '.join(roles.scans)})"] if roles.scans else []
    sources += [f"{len(roles.features):,} ready features"] if roles.features else []
    question = (
        f"A {findings.label(findings.name)} predicted {study.target}, from {in_words([*sources, *roles.clinical])}."
    )
    paragraphs = [Paragraph(question), *lead(telling), *sites.warnings_of_confounding(study, telling)]

    caveats = [] if len(study.cohorts) > 1 else ["The model has not been tested on patients from elsewhere."]
    if n_excluded := cohort.count_exclusions(study.listed).total():
        caveats.append(f"Incomplete cases were left out: {n_excluded:,}.")
    if unknown := [name for name, own in study.protocols.items() if own.modality is None and not own.params]:
        caveats.append(f"The modality of {in_words(unknown)} is unknown, so intensities were used as they were stored.")
    return paragraphs + ([Paragraph(" ".join(caveats), "Limits.")] if caveats else [])
