"""What the report says of sites: whether the model works within each, or only tells them apart."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skradiomics._spelling import count
from skradiomics._typing import Array
from skradiomics.evaluation.report.document import Block, Paragraph, Section, Table
from skradiomics.evaluation.report.findings import Scored
from skradiomics.evaluation.report.numbers import estimate, percent, score
from skradiomics.evaluation.report.telling import Telling
from skradiomics.evaluation.running import design_of
from skradiomics.study.preparing import Study


def _sites_of_rows(study: Study, cohort: Scored) -> Array:
    return cohort.sample.X[study.roles.site].astype(str).to_numpy()[cohort.rows["row"]]


class _Standing(NamedTuple):
    """Of one set of metrics, in cross-validation."""

    subject: str
    site_alone: pd.Series
    within_sites: pd.Series


def _standings(study: Study, telling: Telling) -> list[_Standing]:
    validation = telling.findings.cohorts[0]
    outcome = telling.findings.outcome
    if not study.roles.site or "site" not in validation.comparisons.index.get_level_values(-1):
        return []
    within = outcome.headlines_within(validation.rows, validation.design, _sites_of_rows(study, validation))
    standings = []
    for part, (_, within_sites) in zip(telling.parts(validation), within.iterrows(), strict=True):
        site_alone = part.comparisons.loc["site"].rename({outcome.headline: "value"})
        standings.append(_Standing(telling.subject(part), site_alone, within_sites))
    return standings


def warnings_of_confounding(study: Study, telling: Telling) -> list[Paragraph]:
    """Warn, in the report's lead, where the site alone predicts the outcome."""
    paragraphs = []
    for subject, alone, within in _standings(study, telling):
        beats_chance = alone["low"] > telling.chance  # False too where there is no interval.
        if not beats_chance:
            continue
        text = f"The {study.roles.site} alone gives {telling.headline} {score(alone['value'])}"
        if subject:
            text += f" for {subject}"
        text += ", so the model may be recognising a hospital’s scanners or patients, and not the disease. "
        if pd.isna(within["value"]):
            text += (
                "No site has enough patients of different outcomes to compare, so these data cannot tell the two apart."
            )
        else:
            text += f"Among patients of one site, its {telling.headline} is {estimate(within)}."
        if study.settings.harmonize:
            text += " Harmonising such sites also removes true differences between the outcomes."
        paragraphs.append(Paragraph(text, "Confounded by site."))
    return paragraphs


def by_site(study: Study, telling: Telling) -> Section:
    if not study.roles.site:
        return Section("Results by site", [])
    blocks: list[Block] = []
    for subject, alone, within in _standings(study, telling):
        text = f"The site alone gives {telling.headline} {estimate(alone)}. "
        if pd.isna(within["value"]):
            text += "No two patients of one site can be compared, so there is no result within sites."
        else:
            text += f"Comparing only patients of one site, the model gives {estimate(within)}."
        blocks.append(Paragraph(text, f"{subject}." if subject else ""))

    for cohort in telling.findings.cohorts:
        sites = _sites_of_rows(study, cohort)
        records = [
            {study.roles.site: site} | _results_of(telling, cohort, cohort.rows[sites == site])
            for site in np.unique(sites)
        ]
        note = "A dash means that the site has no pair of patients to compare."
        if len(records) > 1:
            blocks.append(Table(f"{cohort.title}: {count(len(records), 'site')}", pd.DataFrame(records), note))
    return Section("Results by site", blocks)


def _results_of(telling: Telling, cohort: Scored, rows: pd.DataFrame) -> dict[str, str]:
    """Word the size and the results of one site's rows of the long table."""
    outcome = telling.findings.outcome
    y = cohort.sample.y[rows["row"].unique()]
    cells = {"Cases": f"{len(y):,}"} | telling.tally(y)
    headlines = outcome.headlines(rows, design_of(rows, cohort.sample))
    for part, (_, headline) in zip(telling.parts(cohort), headlines.iterrows(), strict=True):
        title = f"{telling.headline} (95% CI)"
        if telling.subject(part):
            title += f", “{part.label}”"
        cells[title] = estimate(headline)
    if outcome.are_classes:
        cells["Called right"] = percent((rows["true"] == rows["predicted"]).mean())
    return cells
