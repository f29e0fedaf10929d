"""From a study's settings to cohorts that are ready for the folds."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from skradiomics._spelling import abridge, bullets, count
from skradiomics.cohort.joining import Say
from skradiomics.cohort.protocols import Protocol, settle, with_labels_of
from skradiomics.cohort.table import CohortTable
from skradiomics.features.extractor import TextureExtractor
from skradiomics.scan.cache import CacheOption
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.study.guards import check_categories, check_copies, check_predictors, check_sites
from skradiomics.study.lineup import Lineup
from skradiomics.study.outcomes import Target, find_target
from skradiomics.study.roles import Roles, assign_roles
from skradiomics.study.roster import (
    Reason,
    Roster,
    enroll,
    hold_out,
    read_table,
    with_columns_of,
    with_one_spelling_of_sites,
)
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
    listed = with_one_spelling_of_sites(listed, roles.site) if roles.site else listed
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
    check_predictors(listed[0], roles, target)
    for roster in listed[1:]:
        target.read(roster.outcome.dropna())
    listed = _with_clinical_types(listed, roles.clinical, say) if roles.clinical else listed

    protocols = settle(listed[0].X[roles.scans], table.scan_columns, settings.scan_choices, settings.jobs, cache)
    for name, protocol in protocols.items():
        say(f"{name}: {protocol}." if settings.uses_protocols else f"{name}: under the sweep of the model ning.")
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
        find_target(
            cohorts[0].outcome, replace(settings, outcome=None if settings.time else target.kind)
        )  # Enough are left.

    check_copies(cohorts, roles)
    if settings.harmonize:
        check_sites(cohorts[0].X[roles.site], cohorts[1].X[roles.site] if len(cohorts) > 1 else None)
    roles, cohorts = _with_pet_maximum(roles, cohorts, protocols, settings.jobs, cache)
    cohorts[1:] = [replace(cohort, X=with_columns_of(cohorts[0].X, cohort.X)) for cohort in cohorts[1:]]
    resolved = replace(
        settings,
        outcome=None if settings.time else target.kind,
        positive=target.positive,
        repeats=settings.n_repeats,
        volume=roles.volume,
        modality={name: own.modality or "unknown" for name, own in protocols.items()} or None,
        spacing={name: own.spacing for name, own in protocols.items() if own.spacing and settings.uses_protocols}
        or None,
        params={name: own.params for name, own in protocols.items() if own.params} or None,
    )
    return Study(resolved, roles, target, protocols, table.scan_columns, lineup, cache, listed, cohorts)


def _enroll_all(table: CohortTable, roles: Roles, settings: StudySettings, say: Say) -> list[Roster]:
    roster = enroll(table, roles, needs_sites=settings.harmonize or settings.hold_out is not None)
    if settings.hold_out is not None and roles.site:
        return list(hold_out(roster, roles.site, settings.hold_out))
    if settings.test is None:
        return [roster]
    external = read_table(settings.test, settings, say, first=roles)
    tested = enroll(external, roles, needs_sites=settings.harmonize, is_external=True)
    if roles.group and tested.groups is None:
        say(f"The external table has no {roles.group!r}, so nothing checks that the cohorts share none.")
    return [roster, tested]


def _incomplete(listed: list[Roster], roles: Roles, can_exclude: bool = True) -> ValueError:
    lines = [reason.message for roster in listed for reasons in roster.reasons for reason in reasons]
    n_rows = sum((~roster.is_usable).sum() for roster in listed)
    fix = "Correct them, or go on without them by --exclude-incomplete" if can_exclude else "Correct them"
    if roles.scans and roles.views:
        fix += "; or use only the table's features by --no-scans"
    return ValueError(f"{count(n_rows, 'row')} cannot be used. {fix}:{bullets(lines, most=len(lines))}")


def _with_clinical_types(listed: list[Roster], clinical: list[str], say: Say) -> list[Roster]:
    """Whether a column holds numbers or categories is settled on all rows, or folds could disagree."""
    encoder = ClinicalEncoder().fit(listed[0].X[clinical])
    for roster in listed[1:]:
        check_categories(encoder, listed[0].X[clinical], roster.X[clinical], say)
    return [replace(own, X=own.X.assign(**encoder.as_categories(own.X[clinical]))) for own in listed]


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
