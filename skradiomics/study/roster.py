"""The rows of a study's tables: which can be used, and why the others cannot."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from skradiomics._spelling import in_words, suggest
from skradiomics._typing import Array, ArrayLike, FilePath, Say
from skradiomics.cohort.joining import NoneInCommon
from skradiomics.cohort.loading import interpret, read_cells
from skradiomics.cohort.pattern import check_numbers
from skradiomics.cohort.table import CohortTable
from skradiomics.evaluation.patients import patient_of_rows
from skradiomics.io.cells import is_missing
from skradiomics.io.columns import ColumnNames
from skradiomics.selection.harmonized_ranks import site_keys
from skradiomics.study.roles import Roles
from skradiomics.study.settings import StudySettings

_UNKNOWN_SITE = "(not given)"
_NO_FILE_OR_ID = "A file or the ID is missing"


class Reason(NamedTuple):
    """Why a row cannot be used."""

    kind: str
    """What the report counts it under. It names no patient."""
    message: str


@dataclass(frozen=True, eq=False)
class Roster:
    """One cohort's rows. All is by position."""

    X: pd.DataFrame
    """Predictors, baselines and IDs."""
    outcome: pd.DataFrame
    groups: pd.Series | None
    reasons: list[list[Reason]]

    @property
    def is_usable(self) -> Array:
        return np.array([not reasons for reasons in self.reasons], dtype=bool)

    def excluded(self) -> Iterator[tuple[Hashable, list[Reason]]]:
        """Yield the name of each row that cannot be used, with its reasons."""
        for patient, reasons in zip(self.X.index, self.reasons, strict=True):
            if reasons:
                yield patient, reasons

    def take(self, is_kept: Array) -> "Roster":
        groups = None if self.groups is None else self.groups[is_kept]
        reasons = [self.reasons[row] for row in np.flatnonzero(is_kept)]
        return Roster(self.X[is_kept], self.outcome[is_kept], groups, reasons)

    def with_columns(self, columns: Mapping[str, ArrayLike | pd.Categorical]) -> "Roster":
        return replace(self, X=self.X.assign(**columns))

    def with_reasons(self, more: dict[int, list[Reason]]) -> "Roster":
        return replace(self, reasons=[reasons + more.get(row, []) for row, reasons in enumerate(self.reasons)])


def read_table(path: FilePath, settings: StudySettings, say: Say, first: Roles | None = None) -> CohortTable:
    """Read a study's table. An external one has the ``first`` one's roles, and is joined only if it lacks columns."""
    if first is None:
        needed = [*settings.outcome_columns, *settings.clinical]
    else:
        needed = [*first.outcome, *first.clinical, *first.features]
    cells = read_cells(path, needed)
    with_scans = settings.scans and (bool(settings.images) or cells.has_images)
    if first is None:
        return interpret(cells, settings.reading, say, with_scans)

    names = ColumnNames(cells.frame, cells.path)
    has_needed = all(names.find(name) for name in needed)
    has_optional = all(names.find(name) for name in [first.group, *first.baselines.values()] if name)
    alone = replace(settings.reading, join=None)
    if has_needed and has_optional:
        return interpret(cells, alone, say, with_scans)
    try:
        return interpret(cells, settings.reading, say, with_scans)
    except NoneInCommon:
        if not has_needed:
            raise
        return interpret(cells, alone, say, with_scans)


def enroll(table: CohortTable, roles: Roles, *, needs_sites: bool, is_external: bool = False) -> Roster:
    """Take each role's columns from a table, and note the gaps that rule out a row.

    An external table need not have the columns that only baselines, sites and groups come from.
    """
    if is_external and table.ids.row is None:
        table = replace(table, row_names=table.row_names.map("{} of the external table".format))
    names = ColumnNames(table.text, table.path)
    reasons: list[list[Reason]] = [[] for _ in range(len(table.X))]
    for row, lines in table.problems.items():
        kind = "Not in the joined table" if row in table.unjoined else _NO_FILE_OR_ID
        reasons[row] += [Reason(kind, line) for line in lines]

    def note_gaps(is_empty: Array | pd.Series, kind: str, what: str) -> None:
        for row in np.flatnonzero(is_empty):
            if row not in table.problems:  # Those have their reasons, and their gaps follow from them.
                reasons[row].append(Reason(kind, f"{what} empty for patient {table.row_names[row]}."))

    def as_text(name: str) -> pd.Series:
        text = table.text[names.require(name)].set_axis(table.row_names).rename(name)
        return text.mask(text.map(is_missing).astype(bool))

    outcome = table.data(roles.outcome)
    for name, values in outcome.items():
        note_gaps(values.isna(), "No outcome", f"{name!r} is")
    scans = table.scans(roles.scans)
    for name, values in scans.items():
        note_gaps(values.isna(), f"No scan of {name}", f"The scan {name!r} is")
    features = table.data(roles.features)
    check_numbers(features, "is among the features")
    features = pd.DataFrame(
        features.to_numpy(dtype=float, na_value=np.nan), index=features.index, columns=features.columns
    )
    if roles.features:
        note_gaps(features.isna().all(axis=1), "No features", "All features are")

    X = pd.concat([scans, features, table.data(roles.clinical)], axis=1)
    for name in roles.numeric_baselines:
        X[name] = table.data([name])[name] if names.find(name) else np.nan
        check_numbers(X[[name]], "is a baseline")
    if roles.site:
        has_sites = names.find(roles.site) or needs_sites
        sites = as_text(roles.site) if has_sites else pd.Series(_UNKNOWN_SITE, index=table.row_names)
        if needs_sites:
            note_gaps(sites.isna(), "No site", f"{roles.site!r} is")
        X[roles.site] = sites.fillna(_UNKNOWN_SITE)
    for name in table.ids.patient:
        if name in table.X:
            X[name] = table.X[name].array
            note_gaps(table.X[name].isna(), _NO_FILE_OR_ID, f"{name!r} is")
    groups = None
    if roles.group and names.find(roles.group):
        groups = as_text(roles.group)
        note_gaps(groups.isna(), "No group", f"{roles.group!r} is")
    return Roster(X, outcome, groups, reasons)


def with_one_spelling_of_sites(rosters: list[Roster], column: str) -> list[Roster]:
    """Spell each site as the first of its rows does, in all cohorts."""
    every = pd.concat([roster.X[column] for roster in rosters])
    spellings: dict[Hashable, str] = {}
    for key, site in zip(site_keys(every), every, strict=True):
        spellings.setdefault(key, site)
    respelled = []
    for roster in rosters:
        sites = pd.Categorical([spellings[key] for key in site_keys(roster.X[column])])
        respelled.append(roster.with_columns({column: sites}))
    return respelled


def hold_out(roster: Roster, column: str, site: object) -> tuple[Roster, Roster]:
    """Split a roster into the other sites' rows, and this one's."""
    sites = roster.X[column]
    is_held_out = site_keys(sites) == site_keys([site])[0]
    if is_held_out.all() or not is_held_out.any():
        known = sites.unique().tolist()
        raise ValueError(
            f"--hold-out must name one of two or more sites in {column!r}; got {site!r}.{suggest(site, known)} "
            f"There are {in_words(known[:30])}."
        )
    return roster.take(~is_held_out), roster.take(is_held_out)


def with_columns_of(training: pd.DataFrame, external: pd.DataFrame) -> pd.DataFrame:
    """Give an external table the first one's columns of IDs, which two tables may name differently."""
    lacking = training.columns.difference(external.columns)
    return external.assign(**dict.fromkeys(lacking, patient_of_rows(external)))
