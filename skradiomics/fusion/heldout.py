"""Scores held-out patients under any ω, without fitting the views again."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from skradiomics._typing import Array
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.model_selection.calibration import Calibration, per_class
from skradiomics.model_selection.walk import last_estimator

_GRID_STEPS = 20
_MAX_GRID_VIEWS = 6


Fold = Callable[[Array], Array]
"""Gives a fold's held-out decision values under any ω."""


def omega_by_view(model: Any) -> pd.Series:
    """A fitted fusion model's ω; empty for any other model."""
    svc = last_estimator(model)
    is_fused = isinstance(svc, MultiKernelSVC) and hasattr(svc, "omega_")
    return pd.Series(svc.omega_, list(svc.views_)) if is_fused else pd.Series(dtype=float)


def decisions_by_view(svc: MultiKernelSVC, X: Any) -> dict[Any, Array]:
    """What an SVM on each view alone says of new rows, a column per class. Only the SVM is fitted again."""
    decisions = svc.decisions_by_omega(X)
    return {view: per_class(decisions(omega)) for view, omega in zip(svc.views_, np.eye(len(svc.views_)), strict=True)}


class Choice(NamedTuple):
    omega: Array
    view_scores: Array
    calibration: Calibration
    probabilities: Array
    """Of all folds' held-out rows in turn, each under the ω that the other folds would choose."""


def choose_omega(folds: Sequence[Fold], classes: Sequence[Array], n_views: int, strategy: str) -> Choice:
    """Set ω, and calibrate, on the folds' held-out rows, whose classes are given."""
    alone = _Scores(folds, classes, np.eye(n_views))
    grid = _Scores(folds, classes, simplex_grid(n_views)) if strategy == "grid" else None

    def choose(used: Array) -> Array:
        if grid is not None:
            return grid.omegas[grid.auc(used).round(12).argmax()]
        return weigh_views(alone.auc(used), np.concatenate([classes[fold] for fold in used]))

    # Scores under an ω that was chosen on the same rows would make the probabilities overconfident.
    everything = np.arange(len(folds))
    omega = choose(everything)
    omegas = [choose(np.delete(everything, fold)) for fold in everything] if len(folds) > 1 else [omega]
    decisions = np.concatenate([fold(weights) for fold, weights in zip(folds, omegas, strict=True)])
    calibration = Calibration.fit(decisions, np.concatenate(classes))
    return Choice(omega, alone.auc(everything), calibration, calibration.probabilities(decisions))


def weigh_views(auc: Array, classes: Array) -> Array:
    """Weigh each view by how far its AUC exceeds chance by more than the standard error of a useless view's."""
    sizes = np.bincount(classes)
    pairs = sizes * (len(classes) - sizes)
    standard_error = np.sqrt((len(classes) + 1) / (12 * pairs[pairs > 0].mean())) if pairs.any() else 0
    weights = np.maximum(auc - 0.5 - standard_error, 0)
    return weights / weights.sum() if weights.any() else np.full(len(auc), 1 / len(auc))


def simplex_grid(n_views: int) -> Array:
    """Every ω in steps of 0.05, the most even first so that it wins ties."""
    slots = _GRID_STEPS + n_views - 1
    if n_views > _MAX_GRID_VIEWS:
        raise ValueError(
            f'strategy="grid" would try {math.comb(slots, n_views - 1):,} weightings of {n_views} views. '
            f"Use the default strategy above {_MAX_GRID_VIEWS} views."
        )
    dividers = [(-1, *chosen, slots) for chosen in itertools.combinations(range(slots), n_views - 1)]
    steps = np.diff(dividers, axis=1) - 1
    return steps[np.argsort((steps**2).sum(axis=1), kind="stable")] / _GRID_STEPS


class _Scores:
    """Held-out decision values under several ω."""

    def __init__(self, folds: Sequence[Fold], classes: Sequence[Array], omegas: Array) -> None:
        self.omegas, self._classes = omegas, classes
        self._decisions = [np.array([per_class(fold(omega)) for omega in omegas]) for fold in folds]
        counts = [_count_wins(decisions, known) for decisions, known in zip(self._decisions, classes, strict=True)]
        self._wins = np.array([wins for wins, _ in counts])
        self._pairs = np.array([pairs for _, pairs in counts])

    def auc(self, used: Array) -> Array:
        """One-against-rest, averaged over classes. Pairs of patients are compared within a fold if there are any."""
        wins, pairs = self._wins[used].sum(axis=0), self._pairs[used].sum(axis=0)
        if not pairs.any():
            decisions = np.concatenate([self._decisions[fold] for fold in used], axis=1)
            wins, pairs = _count_wins(decisions, np.concatenate([self._classes[fold] for fold in used]))
        return (wins[:, pairs > 0] / pairs[pairs > 0]).mean(axis=1) if pairs.any() else np.full(len(wins), 0.5)


def _count_wins(decisions: Array, classes: Array) -> tuple[Array, Array]:
    """For decisions of shape (ω, row, class): how many pairs of a member and a non-member are in order, of how many."""
    members = np.eye(decisions.shape[2])[classes]
    sizes = members.sum(axis=0)
    wins = (rankdata(decisions, axis=1) * members).sum(axis=1) - sizes * (sizes + 1) / 2
    return wins, sizes * (len(classes) - sizes)
