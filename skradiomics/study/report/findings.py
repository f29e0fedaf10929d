"""An evaluation's findings, in a study's words."""

from dataclasses import replace

from skradiomics.evaluation.report.findings import Findings
from skradiomics.evaluation.result import Evaluation, findings_of
from skradiomics.study.preparing import Study

_BASELINES = {"volume": "tumour volume", "PET maximum": "the PET maximum", "site": "the site alone"}


def findings_for(study: Study, result: Evaluation) -> Findings:
    """Name an evaluation's models, baselines and cohorts as a study's report does."""
    variants = [name for name in study.lineup.models if name != "clinical"]
    findings = replace(
        findings_of(result), labels=study.lineup.labels | _BASELINES, variants=variants, adapts=study.settings.harmonize
    )
    if study.external is None or study.settings.hold_out is None:
        return findings
    validation, external = findings.cohorts
    site = study.external.X[study.roles.site].iloc[0]
    return replace(findings, cohorts=[validation, external._replace(title=f"Held-out site {site}")])
