"""The permutation test: the whole cross-validation again, with outcomes moved between patients."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.parallel import delayed

from skradiomics._typing import Array
from skradiomics.evaluation.running import Runner, design_of, held_out_rows
from skradiomics.evaluation.sample import Sample
from skradiomics.evaluation.splitting import Fold, Splitting

_MOST_DRAWS = 100


def permutation_scores(model: Any, runner: Runner, splitting: Splitting, n_permutations: int) -> Array:
    """The headline under each permutation."""
    rng = np.random.default_rng(check_random_state(splitting.random_state).randint(2**31 - 1))
    draws = (_draw(runner, splitting, rng) for _ in range(n_permutations))
    calls = (delayed(_headline)(model, runner, *draw) for draw in draws)
    return np.fromiter(runner.run(calls, n_permutations, "Permutations"), float, n_permutations)


def permuted_rows(y: Array, patients: Array, rng: np.random.Generator) -> Array:
    """For each row, the row whose outcome it gets. A patient's outcomes move together.

    Patients with one outcome trade places freely. One whose rows differ trades with those like it
    that have as many rows, and its outcomes are also shuffled among its rows.
    """
    rows_of = [rows.to_numpy() for _, rows in pd.Series(np.arange(len(patients))).groupby(patients)]
    kinds = np.array([0 if (y[rows] == y[rows[0]]).all() else len(rows) for rows in rows_of])
    donors = np.empty(len(patients), dtype=int)
    for kind in np.unique(kinds):
        members = np.flatnonzero(kinds == kind)
        for receiver, donor in zip(members, rng.permutation(members), strict=True):
            donors[rows_of[receiver]] = rng.permutation(rows_of[donor]) if kind else rows_of[donor][0]
    return donors


def _draw(runner: Runner, splitting: Splitting, rng: np.random.Generator) -> tuple[Sample, list[Fold]]:
    """Folds are made as for the true outcomes. Fixed folds may not suit a permutation, which is then drawn again."""
    sample = runner.sample
    for _ in range(_MOST_DRAWS):
        donors = permuted_rows(sample.y, sample.patient_codes, rng)
        permuted = sample._replace(y=sample.y[donors])
        try:
            return permuted, splitting.folds(permuted, runner.outcome)
        except ValueError as error:
            refusal = error
    raise ValueError(f"These folds do not suit permuted outcomes, so give cv as a number. {refusal}")


def _headline(model: Any, runner: Runner, sample: Sample, folds: list[Fold]) -> float:
    outcome = runner.outcome
    predictions = [
        outcome.fit_and_rank(model, sample.training(fold.train), sample.X.iloc[fold.test], runner.inner_cv)
        for fold in folds
    ]
    where = held_out_rows(folds, sample.y, outcome)
    return outcome.headline_value(where.join(pd.concat(predictions, ignore_index=True)), design_of(where, sample))
