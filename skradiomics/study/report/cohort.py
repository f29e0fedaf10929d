"""The sections on who was studied, and how they were scanned."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from skradiomics._spelling import count
from skradiomics.evaluation.report.document import Block, Figure, Section, Table
from skradiomics.evaluation.report.numbers import measurement
from skradiomics.evaluation.report.patients import by_outcome, characteristics, variables_of
from skradiomics.evaluation.report.telling import Telling
from skradiomics.plotting.flow import plot_flow
from skradiomics.scan.cache import open_store
from skradiomics.scan.survey import survey
from skradiomics.study.preparing import Study
from skradiomics.study.roster import Roster

_NOT_IN_HEADERS = "not in the headers"
_MOST_REASONS = 6


def count_exclusions(rosters: Iterable[Roster]) -> Counter[str]:
    """Each row counts once, under its first reason."""
    return Counter(reasons[0].kind for roster in rosters for reasons in roster.reasons if reasons)


def flow(study: Study, telling: Telling) -> Section:
    cohorts = telling.findings.cohorts
    excluded = count_exclusions(study.listed)
    rows = [["Listed", *(len(roster.X) for roster in study.listed)]]
    rows += [
        [f"Left out: {kind[0].lower()}{kind[1:]}", *(count_exclusions([own])[kind] for own in study.listed)]
        for kind in excluded
    ]
    rows.append(["Analysed", *(len(roster.X) for roster in study.cohorts)])
    if any(cohort.sample.groups is not None for cohort in cohorts):
        rows.append(
            ["Patients or groups among them", *(int(cohort.sample.patient_codes.max()) + 1 for cohort in cohorts)]
        )
    blocks: list[Block] = [
        Table("Cases listed, left out and analysed", pd.DataFrame(rows, columns=["", *(c.title for c in cohorts)]))
    ]

    reasons = [f"{n:,}: {kind[0].lower()}{kind[1:]}" for kind, n in excluded.most_common(_MOST_REASONS)]
    if rest := excluded.total() - sum(n for _, n in excluded.most_common(_MOST_REASONS)):
        reasons.append(f"{rest:,}: other reasons")
    draw = partial(
        plot_flow,
        f"{count(sum(len(roster.X) for roster in study.listed), 'case')} listed",
        [f"{excluded.total():,} left out", *reasons] if excluded else ["None left out"],
        [f"{cohort.title}: {count(len(cohort.sample.y), 'case')}" for cohort in cohorts],
    )
    note = "Those who were never listed, as they were not eligible, are for the author to add."
    blocks.append(Figure("Patient flow", note, draw, size=(6.4, 2.3 + 0.25 * len(reasons))))
    if study.settings.name_patients and excluded:
        who = [
            (str(patient), reasons[0].kind)
            for roster in study.listed
            for patient, reasons in zip(roster.X.index, roster.reasons, strict=True)
            if reasons
        ]
        blocks.append(Table("Who was left out", pd.DataFrame(who, columns=["Patient", "Reason"])))
    return Section("Patient flow", blocks)


def patients(study: Study, telling: Telling) -> Section:
    roles = study.roles
    columns = list(dict.fromkeys(filter(None, [*roles.clinical, roles.volume, roles.pet_maximum])))
    columns = [name for name in columns if name != roles.site]
    variables = []
    for cohort, roster in zip(telling.findings.cohorts, study.cohorts, strict=True):
        more = roster.X[columns].copy()
        if roles.features and any(own.X[roles.features].isna().any(axis=None) for own in study.cohorts):
            more[f"Missing features, of {len(roles.features):,}"] = roster.X[roles.features].isna().sum(axis=1)
        variables.append(variables_of(telling, cohort._replace(volumes=None) if roles.volume else cohort, more))
    blocks: list[Block] = [*by_outcome(telling, variables)]
    if roles.site:
        sites = np.concatenate([roster.X[roles.site].astype(str) for roster in study.cohorts])
        everyone = pd.concat(variables)
        blocks += characteristics(
            f"Patients, by {roles.site}", {site: everyone[sites == site] for site in np.unique(sites)}
        )
    return Section("Patients", blocks)


def acquisition(study: Study) -> Section:
    columns = {}
    for name, protocol in study.protocols.items():
        if study.images[name] in columns:  # Another region of the same images.
            continue
        sources = [scan.source for roster in study.cohorts for scan in roster.X[name]]
        headers = [source.acquisition() for source in sources]
        findings = survey(sources, study.settings.jobs, open_store(study.cache))
        columns[study.images[name]] = {
            "Modality": f"{protocol.modality or 'unknown'} ({protocol.reason})",
            "Scans": f"{len(headers):,}",
            "Pixel size, mm": _spread([min(finding.spacing[1:]) for finding in findings]),
            "Slice distance, mm": _spread([finding.spacing[0] for finding in findings if not finding.is_one_slice]),
            "Scanners": _tally(header.scanner for header in headers),
            "Reconstruction kernels": _tally(header.kernel for header in headers),
        }
    if not columns:
        return Section("Acquisition", [])
    cells = pd.DataFrame(columns).rename_axis("").reset_index()
    return Section(
        "Acquisition",
        [Table("The scans, as their headers describe them", cells, "Sizes are medians (range).", has_prose=True)],
    )


def _spread(sizes: list[float]) -> str:
    if not sizes:
        return "one slice"
    low, median, high = map(measurement, np.percentile(sizes, [0, 50, 100]))
    return median if low == high else f"{median} ({low} to {high})"


def _tally(names: Iterable[str]) -> str:
    counts = Counter(name or _NOT_IN_HEADERS for name in names)
    return (
        _NOT_IN_HEADERS
        if set(counts) == {_NOT_IN_HEADERS}
        else "; ".join(f"{name} ({n})" for name, n in counts.most_common())
    )
