"""Refuses what would make a study's result look better than it is."""

import numpy as np
import pandas as pd

from skradiomics._spelling import count, in_words
from skradiomics._survival import is_survival
from skradiomics.cohort.joining import Say
from skradiomics.evaluation.patients import find_patients
from skradiomics.harmonization import FEWEST_TO_ADOPT, is_recoding
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.study.outcomes import Target
from skradiomics.study.roles import Roles
from skradiomics.study.roster import Roster

_MOST_CODES = 10
_FEWEST_TO_TELL_A_COPY = 4


def check_predictors(roster: Roster, roles: Roles, target: Target) -> None:
    """None may be the outcome in disguise. Of the features, only those that look like codes can be."""
    has_outcome = roster.outcome.notna().all(axis=1).to_numpy()
    y, X = target.read(roster.outcome[has_outcome]), roster.X[has_outcome].reset_index(drop=True)
    codes = [name for name, n_values in X[roles.features].nunique().items() if 1 < n_values <= _MOST_CODES]
    for name in [*roles.clinical, *codes]:
        values = X[name].dropna()
        if values.empty:
            raise ValueError(f"The clinical column {name!r} is empty. Leave it out.")
        for truth in (y["time"], y["event"]) if is_survival(y) else (y,):
            if is_recoding(values, pd.Series(list(truth))[values.index]):
                raise ValueError(f"The column {name!r} is the outcome, or a recoding of it. Leave it out.")


def check_categories(encoder: ClinicalEncoder, training: pd.DataFrame, external: pd.DataFrame, say: Say) -> None:
    """A category that training lacks counts as missing, which a whole column must not for its spelling alone."""
    encoder.transform(external)  # Refuses words among numbers.
    for name, is_unknown in encoder.is_unknown(external).items():
        new = in_words(map(repr, external[name][is_unknown.to_numpy()].unique().tolist()[:_MOST_CODES]))
        if is_unknown.sum() > external[name].count() / 2:
            known = in_words(map(repr, training[name].dropna().unique().tolist()[:_MOST_CODES]))
            raise ValueError(
                f"In {name!r}, the external cohort has {new}, and the first has {known}. Spell them alike."
            )
        if new:
            say(f"In {name!r}, only the external cohort has {new}, which counts as missing.")


def check_copies(cohorts: list[Roster], roles: Roles) -> None:
    """Two patients with the very same measurements are one, as are two with the same image."""
    features = pd.concat([cohort.X[roles.features] for cohort in cohorts])
    is_measured = (features % 1 > 0).sum(axis=1).to_numpy() >= _FEWEST_TO_TELL_A_COPY
    if not is_measured.any():
        return
    owners = np.array(
        [f"{number} {name}" for number, own in enumerate(cohorts) for name in find_patients(own.X, own.groups)]
    )
    first: dict[int, int] = {}
    for row, digest in enumerate(pd.util.hash_pandas_object(features, index=False)):
        twin = first.setdefault(digest, row)
        if is_measured[row] and owners[twin] != owners[row]:
            raise ValueError(
                f"Patients {features.index[twin]} and {features.index[row]} have the very same features, which would "
                "leak. Remove one, or give both rows one ID and one cohort."
            )


def check_sites(training: pd.Series, external: pd.Series | None) -> None:
    """Harmonising takes sites that are large enough for their effects to be told from chance."""
    sizes = training.astype(object).value_counts()
    new = (
        pd.Series(dtype=int)
        if external is None
        else external.astype(object).value_counts().drop(sizes.index, errors="ignore")
    )
    for site, size in new[new < FEWEST_TO_ADOPT].items():
        raise ValueError(
            f"The external site {site!r} has {count(size, 'row')}, and harmonising a new site takes "
            f"{FEWEST_TO_ADOPT}. Merge it with another, or leave out --harmonize."
        )
    if (sizes >= FEWEST_TO_ADOPT).sum() < (1 if len(new) else 2):
        raise ValueError(
            f"Harmonising takes two or more sites of at least {FEWEST_TO_ADOPT} rows. "
            "Merge small sites, or leave out --harmonize."
        )
