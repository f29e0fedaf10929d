"""Gives a study's final models what others need in order to use them."""

from typing import Any

import pandas as pd

from skradiomics.evaluation.patients import find_patients
from skradiomics.evaluation.report.assembly import telling_of
from skradiomics.evaluation.report.telling import Telling
from skradiomics.evaluation.result import Evaluation
from skradiomics.model_selection.walk import set_running
from skradiomics.persistence.record import ScanFacts, StudyFacts, StudyRecord
from skradiomics.selection.training_range import TrainingRange
from skradiomics.study.preparing import Study
from skradiomics.study.report.findings import findings_for


def hand_over(study: Study, result: Evaluation) -> None:
    """Give each model that is saved its record, as ``study_``."""
    X = study.training.X
    patients, _ = pd.factorize(find_patients(X, study.training.groups))
    training_range = TrainingRange(study.lineup.plain_views()).fit(X, groups=patients)
    for name, kind in study.lineup.kinds.items():
        result[name].model.study_ = StudyRecord(_facts(study, result[name], kind), training_range)


def release_cache(study: Study, result: Evaluation) -> None:
    """Have the models forget the study's own cache folder, which the next prediction would make again."""
    for name in study.lineup.models:
        set_running(result[name].model, cache=True)
    set_running(result.model.study_.training_range, cache=True)


def _facts(study: Study, result: Evaluation, kind: str) -> StudyFacts:
    findings = findings_for(study, result)
    scans = {
        name: ScanFacts(
            image=study.images[name], modality=protocol.modality, spacing=None if kind == "ning" else protocol.spacing
        )
        for name, protocol in study.protocols.items()
    }
    return {
        "title": study.settings.title,
        "model": findings.label(findings.name),
        "predicts": str(study.target),
        "reading": {name: value for name, value in vars(study.settings.reading).items() if name != "join"},
        "scans": scans,
        "features": {view: len(columns) for view, columns in study.roles.views.items()},
        "clinical": {name: _values_of(study.training.X[name]) for name in study.roles.clinical},
        "site": study.roles.site if study.settings.harmonize else None,
        "scores": _scores(telling_of(findings)),
    }


def _scores(telling: Telling) -> list[dict[str, Any]]:
    """List the headline of each cohort and class, beside those of the other models and the baselines."""
    findings = telling.findings
    scores = []
    for cohort in findings.cohorts:
        for part in telling.parts(cohort):
            others = {
                findings.label(name, row["kind"]): row[findings.outcome.headline]
                for name, row in part.comparisons.iterrows()
                if row["kind"] != "view"
            }
            scores.append(
                {
                    "cohort": part.title,
                    "patients": telling.size(part),
                    "subject": telling.subject(part),
                    "measure": telling.headline,
                    **part.headline.to_dict(),
                    "others": others,
                }
            )
    return scores


def _values_of(column: pd.Series) -> dict[str, list[Any]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return {"categories": sorted(map(str, column.dropna().unique()))}
    return {"range": [float(column.min()), float(column.max())]}
