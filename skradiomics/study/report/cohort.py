"""The sections on who was studied, and how they were scanned."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from skradiomics._spelling import count
from skradiomics.evaluation.report.document import Block, Figure, Section, Table
from skradiomics.evaluation.report.findings import Scored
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
    """Count the rows that cannot be used, each once, under its first reason."""
    return Counter(reasons[0].kind for roster in rosters for _, reasons in roster.excluded())


def lower_first(text: str) -> str:
    """Make a title fit within a sentence. The names in it keep their capitals."""
    return text[0].lower() + text[1:]


def flow(study: Study, telling: Telling) -> Section:
    cohorts = telling.findings.cohorts
    blocks: list[Block] = [_flow_table(study, cohorts), _flow_chart(study, cohorts)]
    who = [(str(patient), reasons[0].kind) for roster in study.listed for patient, reasons in roster.excluded()]
    if study.settings.name_patients and who:
        blocks.append(Table("Who was left out", pd.DataFrame(who, columns=["Patient", "Reason"])))
    return Section("Patient flow", blocks)


def _flow_table(study: Study, cohorts: list[Scored]) -> Table:
    counts = {"Listed": [len(roster.X) for roster in study.listed]}
    exclusions = [count_exclusions([roster]) for roster in study.listed]
    for kind in count_exclusions(study.listed):
        counts[f"Left out: {lower_first(kind)}"] = [of_cohort[kind] for of_cohort in exclusions]
    counts["Analysed"] = [len(roster.X) for roster in study.cohorts]
    if any(cohort.sample.groups is not None for cohort in cohorts):
        counts["Patients or groups among them"] = [int(cohort.sample.patient_codes.max()) + 1 for cohort in cohorts]
    rows = [[title, *numbers] for title, numbers in counts.items()]
    header = ["", *(cohort.title for cohort in cohorts)]
    return Table("Cases listed, left out and analysed", pd.DataFrame(rows, columns=header))


def _flow_chart(study: Study, cohorts: list[Scored]) -> Figure:
    excluded = count_exclusions(study.listed)
    commonest = excluded.most_common(_MOST_REASONS)
    reasons = [f"{n:,}: {lower_first(kind)}" for kind, n in commonest]
    if n_others := excluded.total() - sum(n for _, n in commonest):
        reasons.append(f"{n_others:,}: other reasons")
    n_listed = sum(len(roster.X) for roster in study.listed)
    left_out = [f"{excluded.total():,} left out", *reasons] if excluded else ["None left out"]
    analyzed = [f"{cohort.title}: {count(len(cohort.sample.y), 'case')}" for cohort in cohorts]
    draw = partial(plot_flow, f"{count(n_listed, 'case')} listed", left_out, analyzed)
    note = "Those who are not in the cohort table, as they were not eligible or lacked data, are for the author to add."
    return Figure("Patient flow", note, draw, size=(6.4, 2.3 + 0.25 * len(reasons)))


def patients(study: Study, telling: Telling) -> Section:
    roles = study.roles
    columns = [name for name in dict.fromkeys([*roles.clinical, *roles.numeric_baselines]) if name != roles.site]
    lacks_features = any(roster.X[roles.features].isna().any(axis=None) for roster in study.cohorts)
    variables = []
    for cohort, roster in zip(telling.findings.cohorts, study.cohorts, strict=True):
        more = roster.X[columns].copy()
        if lacks_features:
            more[f"Missing features, of {len(roles.features):,}"] = roster.X[roles.features].isna().sum(axis=1)
        if roles.volume:  # The table's volume takes the place of the masks'.
            cohort = cohort._replace(volumes=None)
        variables.append(variables_of(telling, cohort, more))
    blocks: list[Block] = [*by_outcome(telling, variables)]
    if roles.site:
        sites = np.concatenate([roster.X[roles.site].astype(str) for roster in study.cohorts])
        everyone = pd.concat(variables)
        by_site = {site: everyone[sites == site] for site in np.unique(sites)}
        blocks += characteristics(f"Patients, by {roles.site}", by_site)
    return Section("Patients", blocks)


def acquisition(study: Study) -> Section:
    columns = {}
    for name in study.protocols:
        image = study.images[name]
        if image not in columns:  # Several regions may share their images.
            columns[image] = _describe_headers(study, name)
    if not columns:
        return Section("Acquisition", [])
    cells = pd.DataFrame(columns).rename_axis("").reset_index()
    table = Table("The scans, as their headers describe them", cells, note="Sizes are medians (range).", has_prose=True)
    return Section("Acquisition", [table])


def _describe_headers(study: Study, column: str) -> dict[str, str]:
    protocol = study.protocols[column]
    sources = [scan.source for roster in study.cohorts for scan in roster.X[column]]
    headers = [source.acquisition() for source in sources]
    findings = survey(sources, study.settings.jobs, open_store(study.cache))
    return {
        "Modality": f"{protocol.modality or 'unknown'} ({protocol.reason})",
        "Scans": f"{len(headers):,}",
        "Pixel size, mm": _spread([min(finding.spacing[1:]) for finding in findings]),
        "Slice distance, mm": _spread([finding.spacing[0] for finding in findings if not finding.is_one_slice]),
        "Scanners": _tally(header.scanner for header in headers),
        "Reconstruction kernels": _tally(header.kernel for header in headers),
    }


def _spread(sizes: list[float]) -> str:
    if not sizes:
        return "one slice"
    low, median, high = map(measurement, np.percentile(sizes, [0, 50, 100]))
    return median if low == high else f"{median} ({low} to {high})"


def _tally(names: Iterable[str]) -> str:
    counts = Counter(name or _NOT_IN_HEADERS for name in names)
    if set(counts) == {_NOT_IN_HEADERS}:
        return _NOT_IN_HEADERS
    return "; ".join(f"{name} ({n})" for name, n in counts.most_common())
