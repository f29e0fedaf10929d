"""Scores held-out patients under any ω, without fitting the views again."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from skradiomics._typing import Array
from skradiomics.fusion.calibration import Calibration, per_class
from skradiomics.fusion.kernels import fuse
from skradiomics.fusion.svc import MultiKernelSVC

_GRID_STEPS = 20
_MAX_GRID_VIEWS = 6


class Fold:
    """A fitted SVM's training rows and some held-out rows, with each view's blocks computed once."""

    def __init__(self, svc: MultiKernelSVC, held_out: Any, *, kernel: str | None = None) -> None:
        self._svc = svc
        self._kernel = svc._unscaled_kernel()._replace(name=kernel or svc.kernel)
        self.views = list(svc.views_)
        self._training = list(svc._blocks(svc._rows, svc._rows, self._kernel))
        self._held_out = list(svc._blocks(svc._read(held_out), svc._rows, self._kernel))

    def decisions(self, omega: Array) -> Array:
        """What the SVM would say of the held-out rows had it been fitted with this ω."""
        fused = fuse(self._training, omega)
        kernel = self._kernel.scaled_to(fused)
        svc = self._svc._fit_svc(kernel(fused), self._svc._classes)
        return svc.decision_function(kernel(fuse(self._held_out, omega)))


class Choice(NamedTuple):
    omega: Array
    view_scores: Array
    calibration: Calibration
    probabilities: Array
    """Of all folds' held-out rows in turn, each under the ω that the other folds would choose."""


def choose_omega(folds: Sequence[Fold], classes: Sequence[Array], strategy: str) -> Choice:
    """Set ω, and calibrate, on the folds' held-out rows, whose classes are given."""
    n_views = len(folds[0].views)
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
    decisions = np.concatenate([fold.decisions(weights) for fold, weights in zip(folds, omegas, strict=True)])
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
        self._decisions = [np.array([per_class(fold.decisions(omega)) for omega in omegas]) for fold in folds]
        self._wins, self._pairs = map(np.array, zip(*map(_count_wins, self._decisions, classes), strict=True))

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
