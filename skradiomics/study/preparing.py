"""From a study's settings to cohorts that are ready for the folds."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from skradiomics._spelling import abridge, bullets, count, in_words
from skradiomics._survival import is_survival
from skradiomics.cohort.joining import Say
from skradiomics.cohort.protocols import Protocol, settle, with_labels_of
from skradiomics.cohort.table import CohortTable
from skradiomics.features.extractor import TextureExtractor
from skradiomics.harmonization import FEWEST_TO_ADOPT, is_recoding
from skradiomics.scan.cache import CacheOption
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.selection.harmonized_ranks import site_keys
from skradiomics.study.lineup import Lineup
from skradiomics.study.outcomes import Target, find_target
from skradiomics.study.roles import Roles, assign_roles
from skradiomics.study.roster import Reason, Roster, enroll, hold_out, read_table, with_columns_of
from skradiomics.study.screening import extractions, screen
from skradiomics.study.settings import StudySettings


@dataclass(frozen=True, eq=False)
class Study:
    settings: StudySettings
    """With all defaults resolved."""
    roles: Roles
    target: Target
    protocols: dict[str, Protocol]
    images: dict[str, str]
    """Each column of scans, with its column of images."""
    lineup: Lineup
    cache: CacheOption
    listed: list[Roster]
    """All rows of the cohort for cross-validation, and of any external one."""
    cohorts: list[Roster]
    """Their usable rows."""

    def arguments(self, cohort: int) -> tuple[pd.DataFrame, Any, pd.Series | None]:
        """X, y and the groups."""
        roster = self.cohorts[cohort]
        return roster.X, self.target.read(roster.outcome), roster.groups


def prepare(settings: StudySettings, cache: CacheOption, say: Say) -> Study:
    """Whatever is wrong shows here, and as early as it can."""
    table = read_table(settings.cohort, settings, say)
    roles = assign_roles(table, settings)
    listed = _enroll_all(table, roles, settings, say)
    if not listed[0].is_usable.any():
        raise _incomplete(listed, roles, can_exclude=False)
    known = listed[0].outcome.dropna()
    try:
        target = find_target(known, settings)
    except ValueError:
        if settings.exclude_incomplete or listed[0].is_usable.all():
            raise
        raise _incomplete(listed, roles) from None  # Filling the gaps may cure it.
    say(f"Predicting {target}.")
    for line in roles.describe():
        say(line)
    listed = _with_clinical_types(listed, roles, target, say)

    protocols = settle(listed[0].X[roles.scans], table.scan_columns, settings.scan_choices, settings.jobs, cache)
    for name, protocol in protocols.items():
        say(f"{name}: {protocol}.")
    lineup = Lineup(settings, roles, protocols, target.kind, cache)
    listed = _screen_scans(listed, protocols, lineup, settings.jobs)
    n_incomplete = sum((~roster.is_usable).sum() for roster in listed)
    cohorts = [roster.take(roster.is_usable) for roster in listed]
    can_go_on = all(len(cohort.X) for cohort in cohorts)
    if n_incomplete and not (settings.exclude_incomplete and can_go_on):
        raise _incomplete(listed, roles, can_go_on)
    if n_incomplete:
        names = [str(name) for roster in listed for name in roster.X.index[~roster.is_usable]]
        say(f"Left out, as incomplete: {count(n_incomplete, 'row')} ({abridge(names)}).")
        target = find_target(cohorts[0].outcome, replace(settings, outcome=None if settings.time else target.kind))

    if settings.harmonize and roles.site and len(cohorts) > 1:
        _check_new_sites(*(cohort.X[roles.site] for cohort in cohorts))
    roles, cohorts = _with_pet_maximum(roles, cohorts, protocols, settings.jobs, cache)
    cohorts[1:] = [replace(cohort, X=with_columns_of(cohorts[0].X, cohort.X)) for cohort in cohorts[1:]]
    resolved = replace(
        settings,
        outcome=None if settings.time else target.kind,
        positive=target.positive,
        repeats=settings.n_repeats,
        volume=roles.volume,
        modality={name: own.modality or "unknown" for name, own in protocols.items()} or None,
        spacing={name: own.spacing for name, own in protocols.items() if own.spacing} or None,
        params={name: own.params for name, own in protocols.items() if own.params} or None,
    )
    return Study(resolved, roles, target, protocols, table.scan_columns, lineup, cache, listed, cohorts)


def _enroll_all(table: CohortTable, roles: Roles, settings: StudySettings, say: Say) -> list[Roster]:
    roster = enroll(table, roles, needs_sites=settings.harmonize or settings.hold_out is not None)
    if settings.hold_out is not None and roles.site:
        return list(hold_out(roster, roles.site, settings.hold_out))
    if settings.test is None:
        return [roster]
    external = read_table(settings.test, settings, say, needed=[*roles.outcome, *roles.clinical])
    return [roster, enroll(external, roles, needs_sites=settings.harmonize, is_external=True)]


def _incomplete(listed: list[Roster], roles: Roles, can_exclude: bool = True) -> ValueError:
    lines = [reason.message for roster in listed for reasons in roster.reasons for reason in reasons]
    n_rows = sum((~roster.is_usable).sum() for roster in listed)
    fix = "Correct them, or go on without them by --exclude-incomplete" if can_exclude else "Correct them"
    if roles.scans and roles.views:
        fix += "; or use only the table's features by --no-scans"
    return ValueError(f"{count(n_rows, 'row')} cannot be used. {fix}:{bullets(lines, most=len(lines))}")


def _with_clinical_types(listed: list[Roster], roles: Roles, target: Target, say: Say) -> list[Roster]:
    """Whether a column holds numbers or categories is settled on all rows, or folds could disagree."""
    if not roles.clinical:
        return listed
    encoder = ClinicalEncoder().fit(listed[0].X[roles.clinical])
    for roster in listed[1:]:
        encoder.transform(roster.X[roles.clinical])  # Refuses words among numbers.
        for name, is_unknown in encoder.is_unknown(roster.X[roles.clinical]).items():
            new = in_words(map(repr, roster.X[name][is_unknown.to_numpy()].unique().tolist()[:10]))
            if is_unknown.sum() > roster.X[name].count() / 2:
                known = in_words(map(repr, listed[0].X[name].dropna().unique().tolist()[:10]))
                raise ValueError(
                    f"In {name!r}, the external cohort has {new}, and the first has {known}. Spell them alike."
                )
            if new:
                say(f"In {name!r}, only the external cohort has {new}, which counts as missing.")
    has_outcome = listed[0].outcome.notna().all(axis=1).to_numpy()
    y = target.read(listed[0].outcome[has_outcome])
    for name in roles.clinical:
        values = listed[0].X[name][has_outcome].reset_index(drop=True)
        if values.isna().all():
            raise ValueError(f"The clinical column {name!r} is empty. Leave it out.")
        for truth in (y["time"], y["event"]) if is_survival(y) else (y,):
            if is_recoding(values.dropna(), pd.Series(list(truth))[values.notna()]):
                raise ValueError(f"The clinical column {name!r} is the outcome, or a recoding of it. Leave it out.")
    types = {name: "category" for name, found in zip(roles.clinical, encoder.categories_, strict=True) if found}
    return [replace(roster, X=roster.X.astype(types)) for roster in listed]


def _screen_scans(listed: list[Roster], protocols: dict[str, Protocol], lineup: Lineup, n_jobs: int) -> list[Roster]:
    own_steps = {name: protocol.own_steps(None) for name, protocol in protocols.items() if protocol.params}
    listed = [replace(roster, X=with_labels_of(roster.X, own_steps)) for roster in listed]
    pipelines = extractions([*lineup.models.values(), lineup.plain_views()])
    modalities = {name: protocol.modality for name, protocol in protocols.items()}
    screened = []
    for roster, failures in zip(
        listed, screen([roster.X for roster in listed], pipelines, modalities, n_jobs), strict=True
    ):
        reasons = {
            row: [Reason(f"The scan of {column} failed", problem) for column, problem in problems.items()]
            for row, problems in failures.items()
        }
        screened.append(roster.with_reasons(reasons))
    return screened


def _check_new_sites(training: pd.Series, external: pd.Series) -> None:
    new = external[~pd.Index(site_keys(external)).isin(site_keys(training))].astype(object).value_counts()
    for site, size in new[new < FEWEST_TO_ADOPT].items():
        raise ValueError(
            f"The external site {site!r} has {count(size, 'row')}, and harmonising a new site takes "
            f"{FEWEST_TO_ADOPT}. Merge it with another, or leave out --harmonize."
        )


def _with_pet_maximum(
    roles: Roles, cohorts: list[Roster], protocols: dict[str, Protocol], n_jobs: int, cache: CacheOption
) -> tuple[Roles, list[Roster]]:
    """That of the first PET, as it was read. It takes the place of any column that the table has for it."""
    pet = next((name for name, protocol in protocols.items() if protocol.modality == "PET"), None)
    if pet is None:
        return roles, cohorts
    extractor = TextureExtractor("firstorder_Maximum", n_jobs=n_jobs, cache=cache).set_output(transform="default")
    name = f"Maximum of {pet}, SUV"
    cohorts = [replace(own, X=own.X.assign(**{name: extractor.fit_transform(own.X[[pet]])[:, 0]})) for own in cohorts]
    return replace(roles, pet_maximum=name), cohorts
