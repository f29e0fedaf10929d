"""Puts a study's report together."""

from skradiomics._spelling import in_words
from skradiomics.evaluation.report import results
from skradiomics.evaluation.report.assembly import example_scans, telling_of
from skradiomics.evaluation.report.document import Document, Paragraph, Section
from skradiomics.evaluation.report.lead import lead
from skradiomics.evaluation.report.telling import Telling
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
    return Document(study.settings.title, _lead(study, telling), sections)


def _lead(study: Study, telling: Telling) -> list[Paragraph]:
    paragraphs = [Paragraph(_question(study, telling)), *lead(telling), *sites.warnings_of_confounding(study, telling)]
    if caveats := _caveats(study):
        paragraphs.append(Paragraph(" ".join(caveats), opening="Limits."))
    return paragraphs


def _question(study: Study, telling: Telling) -> str:
    roles = study.roles
    sources = []
    if roles.scans:
        sources.append(f"scans ({', '.join(roles.scans)})")
    if roles.features:
        sources.append(f"{len(roles.features):,} ready features")
    sources += roles.clinical
    model = telling.findings.label(telling.findings.name)
    return f"A {model} predicted {study.target}, from {in_words(sources)}."


def _caveats(study: Study) -> list[str]:
    caveats = []
    if study.external is None:
        caveats.append("The model has not been tested on patients from elsewhere.")
    if n_excluded := cohort.count_exclusions(study.listed).total():
        caveats.append(f"Incomplete cases were left out: {n_excluded:,}.")
    unknown = [name for name, protocol in study.protocols.items() if protocol.modality is None and not protocol.params]
    if unknown:
        caveats.append(f"The modality of {in_words(unknown)} is unknown, so intensities were used as they were stored.")
    return caveats
