"""Scores held-out patients under any ω, without fitting the views again."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from skradiomics._survival import is_survival
from skradiomics._typing import Array, Estimator, TableLike
from skradiomics.fusion.base import MultiKernelModel
from skradiomics.metrics.concordance import survival_pairs, value_pairs
from skradiomics.model_selection.calibration import per_class
from skradiomics.model_selection.walk import last_estimator

_GRID_STEPS = 20
_MAX_GRID_VIEWS = 6
Fold = Callable[[Array], Array]
"""Gives a fold's held-out decision values under any ω."""


def omega_by_view(model: Estimator) -> pd.Series:
    """A fitted fusion model's ω; empty for any other model."""
    last = last_estimator(model)
    if isinstance(last, MultiKernelModel) and hasattr(last, "omega_"):
        return pd.Series(last.omega_, index=list(last.views_))
    return pd.Series(dtype=float)


def decisions_by_view(fused: MultiKernelModel, X: TableLike) -> dict[Any, Array]:
    """What the same estimator on each view alone says of new rows. Only that estimator is fitted again."""
    decisions = fused.decisions_by_omega(X)
    return {view: decisions(omega) for view, omega in zip(fused.views_, np.eye(len(fused.views_)), strict=True)}


class Choice(NamedTuple):
    """What the held-out rows say."""

    omega: Array
    view_scores: Array
    """The AUC or C of each view alone."""
    decisions: Array
    """Of all folds' held-out rows in turn, each under the ω that the other folds would choose."""


def choose_omega(folds: Sequence[Fold], outcomes: Sequence[Array], n_views: int, strategy: str) -> Choice:
    """Set ω on the folds' held-out rows. Their outcomes are classes as whole numbers from 0, floats, or survival."""
    alone = _Scores(folds, outcomes, np.eye(n_views))
    grid = _Scores(folds, outcomes, simplex_grid(n_views)) if strategy == "grid" else None

    def choose(used: Array) -> Array:
        if grid is not None:  # Rounded, so that of equal ones the most even wins.
            return grid.omegas[grid.auc(used).round(12).argmax()]
        return weigh_views(alone.auc(used), np.concatenate([outcomes[fold] for fold in used]))

    everything = np.arange(len(folds))
    omega = choose(everything)
    # Scores under an ω that was chosen on the same rows would make the probabilities overconfident.
    omegas = [choose(np.delete(everything, fold)) for fold in everything] if len(folds) > 1 else [omega]
    decisions = np.concatenate([fold(weights) for fold, weights in zip(folds, omegas, strict=True)])
    return Choice(omega, alone.auc(everything), decisions)


def weigh_views(auc: Array, y: Array) -> Array:
    """Weigh each view by how far its AUC or C exceeds chance by more than the standard error of a useless view's."""
    weights = np.maximum(auc - 0.5 - _error_at_chance(y), 0)
    return weights / weights.sum() if weights.any() else np.full(len(auc), 1 / len(auc))


def _error_at_chance(y: Array) -> float:
    """The standard error of the AUC or C of scores that know nothing."""
    if not _are_classes(y):  # Half of that of Kendall's τ.
        n_informative = max(y["event"].sum(), 1) if is_survival(y) else len(y)
        return 1 / (3 * np.sqrt(n_informative))
    sizes = np.bincount(y)
    pairs = sizes * (len(y) - sizes)
    if not pairs.any():
        return 0
    return np.sqrt((len(y) + 1) / (12 * pairs[pairs > 0].mean()))  # That of Mann and Whitney's U, per pair.


def _are_classes(y: Array) -> bool:
    return y.dtype.kind == "i"


def simplex_grid(n_views: int) -> Array:
    """Every ω in steps of 0.05, the most even first so that it wins ties."""
    slots = _GRID_STEPS + n_views - 1
    if n_views > _MAX_GRID_VIEWS:
        raise ValueError(
            f'strategy="grid" would try {math.comb(slots, n_views - 1):,} weightings of {n_views} views. '
            f"Use the default strategy above {_MAX_GRID_VIEWS} views."
        )
    # Stars and bars: the slots that lie between two dividers are one view's steps.
    dividers = [(-1, *chosen, slots) for chosen in itertools.combinations(range(slots), n_views - 1)]
    steps = np.diff(dividers, axis=1) - 1
    unevenness = (steps**2).sum(axis=1)
    return steps[np.argsort(unevenness, kind="stable")] / _GRID_STEPS


class _Tally(NamedTuple):
    """How many pairs of rows are in the right order, of how many. A tie counts half."""

    wins: Array
    """Of shape (n_omegas, n_classes). Any other outcome has one column."""
    pairs: Array
    """Of shape (n_classes,)."""


class _Scores:
    """Held-out decision values under several ω."""

    def __init__(self, folds: Sequence[Fold], outcomes: Sequence[Array], omegas: Array) -> None:
        self.omegas = omegas
        self._outcomes = outcomes
        self._decisions = [np.array([fold(omega) for omega in omegas]) for fold in folds]
        tallies = [_count_wins(decisions, known) for decisions, known in zip(self._decisions, outcomes, strict=True)]
        self._wins = np.array([tally.wins for tally in tallies])
        self._pairs = np.array([tally.pairs for tally in tallies])

    def auc(self, used: Array) -> Array:
        """The share of rightly ranked pairs, averaged over classes. Pairs are those within a fold if there are any."""
        wins = self._wins[used].sum(axis=0)
        pairs = self._pairs[used].sum(axis=0)
        if not pairs.any():  # As when each fold holds out one patient.
            decisions = np.concatenate([self._decisions[fold] for fold in used], axis=1)
            wins, pairs = _count_wins(decisions, np.concatenate([self._outcomes[fold] for fold in used]))
        if not pairs.any():
            return np.full(len(wins), 0.5)
        has_pairs = pairs > 0
        return (wins[:, has_pairs] / pairs[has_pairs]).mean(axis=1)


def _count_wins(decisions: Array, y: Array) -> _Tally:
    if not _are_classes(y):
        rows = np.arange(len(y))
        comparable = survival_pairs(y) if is_survival(y) else value_pairs(y)
        higher, lower = np.nonzero(comparable(rows, rows))  # The first of each pair should score higher.
        wins = [(np.sign(scores[higher] - scores[lower]) + 1).sum() / 2 for scores in decisions]
        return _Tally(wins=np.array(wins)[:, None], pairs=np.array([len(higher)]))

    # Mann and Whitney's U of each class against the rest, from the sum of its members' ranks.
    by_class = np.array([per_class(scores) for scores in decisions])
    members = np.eye(by_class.shape[2])[y]
    sizes = members.sum(axis=0)
    rank_sums = (rankdata(by_class, axis=1) * members).sum(axis=1)
    return _Tally(wins=rank_sums - sizes * (sizes + 1) / 2, pairs=sizes * (len(y) - sizes))
