"""The permutation test: the whole cross-validation again, with outcomes moved between patients."""

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.parallel import delayed

from skradiomics._typing import Array, Estimator
from skradiomics.evaluation.running import Runner, design_of, held_out_rows
from skradiomics.evaluation.sample import Sample
from skradiomics.evaluation.splitting import Fold, Splitting

_MOST_DRAWS = 100


def permutation_scores(model: Estimator, runner: Runner, splitting: Splitting, n_permutations: int) -> Array:
    """The headline under each permutation."""
    seed = check_random_state(splitting.random_state).randint(2**31 - 1)
    rng = np.random.default_rng(seed)
    draws = (_draw(runner, splitting, rng) for _ in range(n_permutations))
    calls = (delayed(_headline)(model, runner, sample, folds) for sample, folds in draws)
    return np.fromiter(runner.run(calls, n_permutations, "Permutations"), dtype=float, count=n_permutations)


def permuted_rows(y: Array, patients: Array, rng: np.random.Generator) -> Array:
    """For each row, the row whose outcome it gets. A patient's outcomes move together.

    Patients with one outcome trade places freely. One whose rows differ trades with those like it
    that have as many rows, and its outcomes are also shuffled among its rows.
    """
    rows_of = [rows.to_numpy() for _, rows in pd.Series(np.arange(len(patients))).groupby(patients)]
    # Patients trade within a kind: 0 for those with one outcome, and else their number of rows.
    kinds = np.array([0 if (y[rows] == y[rows[0]]).all() else len(rows) for rows in rows_of])
    donors = np.empty(len(patients), dtype=int)
    for kind in np.unique(kinds):
        members = np.flatnonzero(kinds == kind)
        for receiver, donor in zip(members, rng.permutation(members), strict=True):
            if kind == 0:
                donors[rows_of[receiver]] = rows_of[donor][0]
            else:
                donors[rows_of[receiver]] = rng.permutation(rows_of[donor])
    return donors


def _draw(runner: Runner, splitting: Splitting, rng: np.random.Generator) -> tuple[Sample, list[Fold]]:
    """Permute the outcomes, and make folds as for the true ones. If fixed folds do not suit them, draw again."""
    sample = runner.sample
    for _ in range(_MOST_DRAWS):
        donors = permuted_rows(sample.y, sample.patient_codes, rng)
        permuted = sample._replace(y=sample.y[donors])
        try:
            return permuted, splitting.folds(permuted, runner.outcome)
        except ValueError as error:
            refusal = error
    raise ValueError(f"These folds do not suit permuted outcomes, so give cv as a number. {refusal}")


def _headline(model: Estimator, runner: Runner, sample: Sample, folds: list[Fold]) -> float:
    outcome = runner.outcome
    predictions = [
        outcome.fit_and_rank(model, sample.training(fold.train), sample.X.iloc[fold.test], runner.inner_cv)
        for fold in folds
    ]
    rows = held_out_rows(folds, sample.y, outcome).join(pd.concat(predictions, ignore_index=True))
    return outcome.headline_value(rows, design_of(rows, sample))
