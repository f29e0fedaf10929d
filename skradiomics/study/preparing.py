"""From a study's settings to cohorts that are ready for the folds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from skradiomics._spelling import abridge, bullets, count
from skradiomics._typing import Array, Say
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


class Arguments(NamedTuple):
    """One cohort, as :func:`evaluate` takes it."""

    X: pd.DataFrame
    y: pd.Series | Array
    groups: pd.Series | None


@dataclass(frozen=True, eq=False)
class Study:
    """All that is settled before the first fold."""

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

    @property
    def training(self) -> Roster:
        return self.cohorts[0]

    @property
    def external(self) -> Roster | None:
        return self.cohorts[1] if len(self.cohorts) > 1 else None

    def arguments(self, cohort: Roster) -> Arguments:
        return Arguments(cohort.X, self.target.read(cohort.outcome), cohort.groups)


def prepare(settings: StudySettings, cache: CacheOption, say: Say) -> Study:
    """Read and check a study's tables and scans. Whatever is wrong shows here, and as early as it can."""
    table = read_table(settings.cohort, settings, say)
    roles = assign_roles(table, settings)
    listed = _enroll_all(table, roles, settings, say)
    if roles.site:
        listed = with_one_spelling_of_sites(listed, roles.site)
    target = _target_of(listed, roles, settings)
    is_presumed = target.kind == "classes" and target.positive is not None and settings.positive is None
    say(f"Predicting {target}. For the other class, give --positive." if is_presumed else f"Predicting {target}.")
    for line in roles.describe():
        say(line)
    check_predictors(listed[0], roles, target)
    for roster in listed[1:]:
        target.read(roster.outcome.dropna())  # Refuses an external outcome that cannot be read.
    if roles.clinical:
        listed = _with_clinical_types(listed, roles.clinical, say)

    # Only from here on are scans read, which is the slow part.
    protocols = settle(listed[0].X[roles.scans], table.scan_columns, settings.scan_choices, settings.jobs, cache)
    for name, protocol in protocols.items():
        say(f"{name}: {protocol}." if settings.uses_protocols else f"{name}: under the sweep of the model ning.")
    lineup = Lineup(settings, roles, protocols, target.kind, cache)
    if protocols and not (settings.exclude_incomplete or all(roster.is_usable.all() for roster in listed)):
        say("Some rows are incomplete. To list them all, the scans are tried too; their features are kept.")
    listed = _screen_scans(listed, protocols, lineup, settings.jobs)
    cohorts = _usable_rows(listed, roles, settings, say)
    resolved = _with_defaults(settings, roles, target, protocols)
    if not all(roster.is_usable.all() for roster in listed):
        # Refuses an outcome of which too little is left.
        find_target(cohorts[0].outcome, replace(settings, outcome=resolved.outcome))

    check_copies(cohorts, roles)
    if settings.harmonize:
        external_sites = cohorts[1].X[roles.site] if len(cohorts) > 1 else None
        check_sites(cohorts[0].X[roles.site], external_sites)
    roles, cohorts = _with_pet_maximum(roles, cohorts, protocols, settings.jobs, cache)
    if len(cohorts) > 1:
        training, external = cohorts
        cohorts = [training, replace(external, X=with_columns_of(training.X, external.X))]
    return Study(resolved, roles, target, protocols, table.scan_columns, lineup, cache, listed, cohorts)


def _target_of(listed: list[Roster], roles: Roles, settings: StudySettings) -> Target:
    first = listed[0]
    if not first.is_usable.any():
        raise _incomplete(listed, roles, can_exclude=False)
    try:
        return find_target(first.outcome.dropna(), settings)
    except ValueError:
        if settings.exclude_incomplete or first.is_usable.all():
            raise
        raise _incomplete(listed, roles, can_exclude=True) from None  # Filling the gaps may cure it.


def _usable_rows(listed: list[Roster], roles: Roles, settings: StudySettings, say: Say) -> list[Roster]:
    """Leave out the incomplete rows, or refuse them if the settings do not allow that."""
    cohorts = [roster.take(roster.is_usable) for roster in listed]
    left_out = [str(patient) for roster in listed for patient, _ in roster.excluded()]
    if left_out:
        can_exclude = all(len(cohort.X) > 0 for cohort in cohorts)
        if not (settings.exclude_incomplete and can_exclude):
            raise _incomplete(listed, roles, can_exclude=can_exclude)
        say(f"Left out, as incomplete: {count(len(left_out), 'row')} ({abridge(left_out)}).")
    return cohorts


def _with_defaults(
    settings: StudySettings, roles: Roles, target: Target, protocols: dict[str, Protocol]
) -> StudySettings:
    """Fill in what the data have decided, so that ``study.toml`` repeats this very study."""
    modalities = {name: protocol.modality or "unknown" for name, protocol in protocols.items()}
    files = {name: protocol.params for name, protocol in protocols.items() if protocol.params}
    spacings = {}
    if settings.uses_protocols:
        spacings = {name: protocol.spacing for name, protocol in protocols.items() if protocol.spacing}
    return replace(
        settings,
        outcome=None if settings.time else target.kind,
        positive=target.positive,
        repeats=settings.n_repeats,
        volume=roles.volume,
        modality=modalities or None,
        spacing=spacings or None,
        params=files or None,
    )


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


def _incomplete(listed: list[Roster], roles: Roles, *, can_exclude: bool) -> ValueError:
    lines = [reason.message for roster in listed for reasons in roster.reasons for reason in reasons]
    n_rows = sum((~roster.is_usable).sum() for roster in listed)
    fix = "Correct them, or go on without them by --exclude-incomplete" if can_exclude else "Correct them"
    if roles.scans and roles.views:
        fix += "; or use only the table's features by --no-scans"
    return ValueError(f"{count(n_rows, 'row')} cannot be used. {fix}:{bullets(lines, most=len(lines))}")


def _with_clinical_types(listed: list[Roster], clinical: list[str], say: Say) -> list[Roster]:
    """Settle on all rows whether a column holds numbers or categories, or folds could disagree."""
    encoder = ClinicalEncoder().fit(listed[0].X[clinical])
    for roster in listed[1:]:
        check_categories(encoder, listed[0].X[clinical], roster.X[clinical], say)
    return [roster.with_columns(encoder.as_categories(roster.X[clinical])) for roster in listed]


def _screen_scans(listed: list[Roster], protocols: dict[str, Protocol], lineup: Lineup, n_jobs: int) -> list[Roster]:
    """Extract all scans' features, and note the failures as reasons."""
    own_steps = {name: protocol.own_steps(ring=None) for name, protocol in protocols.items() if protocol.params}
    listed = [replace(roster, X=with_labels_of(roster.X, own_steps)) for roster in listed]
    pipelines = extractions([*lineup.models.values(), lineup.plain_views()])
    modalities = {name: protocol.modality for name, protocol in protocols.items()}
    failures_by_cohort = screen([roster.X for roster in listed], pipelines, modalities, n_jobs)
    screened = []
    for roster, failures in zip(listed, failures_by_cohort, strict=True):
        reasons = {
            row: [Reason(f"The scan of {column} failed", problem) for column, problem in problems.items()]
            for row, problems in failures.items()
        }
        screened.append(roster.with_reasons(reasons))
    return screened


def _with_pet_maximum(
    roles: Roles, cohorts: list[Roster], protocols: dict[str, Protocol], n_jobs: int, cache: CacheOption
) -> tuple[Roles, list[Roster]]:
    """Measure the maximum of the first PET, as it was read, in place of any column that the table has for it."""
    pet = next((name for name, protocol in protocols.items() if protocol.modality == "PET"), None)
    if pet is None:
        return roles, cohorts
    extractor = TextureExtractor("firstorder_Maximum", n_jobs=n_jobs, cache=cache).set_output(transform="default")
    name = f"Maximum of {pet}, SUV"
    cohorts = [cohort.with_columns({name: extractor.fit_transform(cohort.X[[pet]])[:, 0]}) for cohort in cohorts]
    return replace(roles, pet_maximum=name), cohorts
