"""Refuses what would make a study's result look better than it is."""

import pandas as pd

from skradiomics._spelling import count, in_words
from skradiomics._survival import is_survival
from skradiomics._typing import Say
from skradiomics.evaluation.patients import find_patients
from skradiomics.harmonization import FEWEST_TO_ADOPT, is_recoding
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.study.outcomes import Target
from skradiomics.study.roles import Roles
from skradiomics.study.roster import Roster

_MOST_CODES = 10
_FEWEST_TO_TELL_A_COPY = 4


def check_predictors(roster: Roster, roles: Roles, target: Target) -> None:
    """Refuse a predictor that is the outcome in disguise. Of the features, only those that look like codes can be."""
    has_outcome = roster.outcome.notna().all(axis=1).to_numpy()
    X = roster.X[has_outcome].reset_index(drop=True)
    y = target.read(roster.outcome[has_outcome])
    outcomes = [y["time"], y["event"]] if is_survival(y) else [y]
    truths = [pd.Series(list(outcome)) for outcome in outcomes]  # By position, as X is.
    codes = [name for name, n_values in X[roles.features].nunique().items() if 1 < n_values <= _MOST_CODES]
    for name in [*roles.clinical, *codes]:
        values = X[name].dropna()
        if values.empty:
            raise ValueError(f"The clinical column {name!r} is empty. Leave it out.")
        if any(is_recoding(values, truth[values.index]) for truth in truths):
            raise ValueError(f"The column {name!r} is the outcome, or a recoding of it. Leave it out.")


def check_categories(encoder: ClinicalEncoder, training: pd.DataFrame, external: pd.DataFrame, say: Say) -> None:
    """Refuse an external column that is mostly spelled otherwise, since unknown categories count as missing."""
    encoder.transform(external)  # Refuses words among numbers.
    for name, is_unknown in encoder.is_unknown(external).items():
        new = _list_categories(external[name][is_unknown.to_numpy()])
        if is_unknown.sum() > external[name].count() / 2:
            known = _list_categories(training[name].dropna())
            raise ValueError(
                f"In {name!r}, the external cohort has {new}, and the first has {known}. Spell them alike."
            )
        if new:
            say(f"In {name!r}, only the external cohort has {new}, which counts as missing.")


def _list_categories(values: pd.Series) -> str:
    return in_words(repr(category) for category in values.unique().tolist()[:_MOST_CODES])


def check_copies(cohorts: list[Roster], roles: Roles) -> None:
    """Refuse two patients with the very same measurements, who are one, as two with the same image are."""
    features = pd.concat([cohort.X[roles.features] for cohort in cohorts])
    # Whole numbers, such as counts and codes, can agree by chance.
    n_fractions = (features % 1 > 0).sum(axis=1).to_numpy()
    is_measured = n_fractions >= _FEWEST_TO_TELL_A_COPY
    if not is_measured.any():
        return
    owners = []
    for number, cohort in enumerate(cohorts):
        owners += [(number, str(patient)) for patient in find_patients(cohort.X, cohort.groups)]
    first_rows: dict[int, int] = {}
    for row, digest in enumerate(pd.util.hash_pandas_object(features, index=False)):
        twin = first_rows.setdefault(digest, row)
        if is_measured[row] and owners[twin] != owners[row]:
            raise ValueError(
                f"Patients {features.index[twin]} and {features.index[row]} have the very same features, which would "
                "leak. Remove one, or give both rows one ID and one cohort."
            )


def check_sites(training: pd.Series, external: pd.Series | None) -> None:
    """Refuse sites that are too small for harmonising to tell their effects from chance."""
    sizes = training.astype(object).value_counts()
    new_sizes = {}
    if external is not None:
        new_sizes = external.astype(object).value_counts().drop(sizes.index, errors="ignore").to_dict()
    for site, size in new_sizes.items():
        if size < FEWEST_TO_ADOPT:
            raise ValueError(
                f"The external site {site!r} has {count(size, 'row')}, and harmonising a new site takes "
                f"{FEWEST_TO_ADOPT}. Merge it with another, or leave out --harmonize."
            )
    n_needed = 1 if new_sizes else 2  # A new site can be the second.
    if (sizes >= FEWEST_TO_ADOPT).sum() < n_needed:
        raise ValueError(
            f"Harmonising takes two or more sites of at least {FEWEST_TO_ADOPT} rows. "
            "Merge small sites, or leave out --harmonize."
        )
