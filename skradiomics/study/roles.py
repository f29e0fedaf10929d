"""What each column of a study's table is for. None becomes a predictor by a guess."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_numeric_dtype

from skradiomics._choices import MODELS
from skradiomics._spelling import abridge, count
from skradiomics.cohort.table import CohortTable
from skradiomics.io.columns import ColumnNames
from skradiomics.study.feature_columns import find_pet_maximum, find_views, find_volume
from skradiomics.study.radiomics_model import view_name
from skradiomics.study.settings import StudySettings

_SCAN_VIEWS = ("", "shape", "firstorder", "texture", "filtered", "ring", "deep")
_OUR_NAMES = ("clinical", "site", "volume", "combined", "radiomics", "remainder", *MODELS)


@dataclass(frozen=True)
class Roles:
    """Columns, as the table spells them."""

    outcome: list[str]
    """The target, or the time and the event."""
    scans: list[str]
    views: dict[str, list[str]]
    """Of ready features."""
    clinical: list[str]
    site: str | None
    group: str | None
    volume: str | None
    pet_maximum: str | None
    unused: list[str]

    @property
    def features(self) -> list[str]:
        return [column for columns in self.views.values() for column in columns]

    @property
    def baselines(self) -> dict[str, str]:
        columns = {"volume": self.volume, "PET maximum": self.pet_maximum, "site": self.site}
        return {name: column for name, column in columns.items() if column}

    @property
    def numeric_baselines(self) -> list[str]:
        return [column for column in (self.volume, self.pet_maximum) if column]

    def describe(self) -> list[str]:
        views = [f"{name} ({count(len(columns), 'column')})" for name, columns in self.views.items()]
        parts = {
            "Scans": self.scans,
            "Features": views,
            "Clinical": self.clinical,
            "Only to compare with": [f"{column} as the {name}" for name, column in self.baselines.items()],
            "Kept in one fold": [self.group] if self.group else [],
            "Not used": self.unused,
        }
        return [f"{role}: {abridge(names, most=30)}." for role, names in parts.items() if names]


def assign_roles(table: CohortTable, settings: StudySettings) -> Roles:
    """Find the columns that the settings name, then the features and baselines among the rest."""
    data = table.X.drop(columns=list(table.scan_columns))
    names = ColumnNames(dict.fromkeys([*table.text, *data]), f"Beside its scans, {table.path}")

    def spell(name: str | None) -> str | None:
        return names.require(name) if name else name

    outcome = [names.require(name) for name in settings.outcome_columns]
    clinical = list(dict.fromkeys(names.require(name) for name in settings.clinical))
    site = spell(settings.site)
    group = spell(settings.group)
    volume = spell(settings.volume)
    ids = {*table.ids.names, table.row_names.name}
    if misused := ids.intersection(outcome):
        raise ValueError(f"{misused.pop()!r} holds the patients' IDs, so it is no outcome.")
    for name in (*clinical, site, volume):
        if name in outcome:
            raise ValueError(f"{name!r} is the outcome, so it cannot also predict it. Leave it out.")
        if name and name in ids:
            raise ValueError(f"{name!r} holds the patients' IDs, which predict nothing. Leave it out.")
    if volume and not is_numeric_dtype(data[volume]):
        raise ValueError(f"The volume {volume!r} must hold numbers only. Empty any cell that has none.")

    taken = {*outcome, *clinical, site, group, *ids}
    free = [name for name in data if name not in taken]
    candidates = [name for name in free if not _is_row_number(data[name])]
    views = _with_free_names(find_views(candidates, settings.features), table.scan_columns)
    if settings.harmonize and not (table.scan_columns or views):
        raise ValueError("--harmonize acts on radiomic features, and the study has none. Leave it out.")
    if settings.hold_out is not None and site in clinical:
        raise ValueError(f"A held-out site is new to the model, so {site!r} cannot be a clinical column. Leave it out.")
    if not (table.scan_columns or views or clinical):
        raise ValueError(
            f"{table.path} has no scans, and no columns with our or PyRadiomics' feature names. Say which columns are "
            f"features, as in --features 'T1_*'; or --features '*' for all of these: {abridge(free)}."
        )
    features = {column for columns in views.values() for column in columns}
    # A baseline only competes with the models, so a wrong guess here cannot leak into them.
    numbers = [name for name in (*free, *clinical) if _is_mostly_numbers(data[name])]
    has_masks = bool(table.scan_columns) and settings.masks is not False
    if not volume:
        volume = None if has_masks else find_volume(numbers, features)
    pet_maximum = find_pet_maximum(numbers)
    used = {*features, volume, pet_maximum}
    unused = [name for name in free if name not in used]
    return Roles(
        outcome=outcome,
        scans=list(table.scan_columns),
        views=views,
        clinical=clinical,
        site=site,
        group=group,
        volume=volume,
        pet_maximum=pet_maximum,
        unused=unused,
    )


def _with_free_names(views: dict[str, list[str]], scans: Iterable[str]) -> dict[str, list[str]]:
    """Rename the views whose names a model, a baseline or a scan's view may take."""
    reserved = {view_name(f"{scan}_{kind}") for scan in scans for kind in _SCAN_VIEWS}
    reserved.update(_OUR_NAMES)
    return {f"{name}_columns" if name in reserved else name: columns for name, columns in views.items()}


def _is_row_number(column: pd.Series) -> bool:
    """Whether it counts upwards. In a table that is sorted by outcome, such a column would predict it."""
    return column.dtype.kind == "i" and column.is_unique and column.is_monotonic_increasing


def _is_mostly_numbers(column: pd.Series) -> bool:
    """Whether it holds numbers, and has one for most patients."""
    return column.dtype.kind in "iuf" and column.count() > len(column) / 2
