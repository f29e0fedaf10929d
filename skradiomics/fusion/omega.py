"""The views' weights ω, as given or learned from the training rows."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.optimize import minimize

from skradiomics._typing import Array, ArrayLike
from skradiomics.fusion.formulas import Kernel, fuse, nonzero_scale

Omega: TypeAlias = str | ArrayLike | Mapping[Any, float]
"""An estimator's ``omega``: a word, or the weights in the views' order or by their names."""
_SHRINKAGE = 2.0


def given_omega(omega: Omega, views: Sequence[Any]) -> Array:
    """Check weights in the views' order or by name, and scale them to a sum of 1."""
    if isinstance(omega, Mapping):
        names_match = set(omega) == set(views)
        weights = np.array([omega[view] for view in views], dtype=float) if names_match else np.empty(0)
    else:
        weights = np.array(omega, dtype=float)
    are_valid = np.isfinite(weights).all() and (weights >= 0).all() and weights.sum() > 0
    if weights.shape != (len(views),) or not are_valid:
        raise ValueError(
            f"omega must give one non-negative weight, not all 0, to each of the {len(views)} views "
            f"{list(views)}; got {omega!r}."
        )
    return weights / weights.sum()


def learn_omega(blocks: Sequence[Array], kernel: Kernel, classes: Array) -> Array:
    """Maximise the centred alignment of the fused kernel with the classes, shrunk toward uniform.

    The objective is −log alignment + 2 ‖ω − uniform‖². Features that were selected or trained on
    these very rows look informative even when they are noise, hence the shrinkage.
    """
    uniform = np.full(len(blocks), 1 / len(blocks))
    if len(blocks) == 1:
        return uniform
    indicators = np.eye(classes.max() + 1)[classes]
    indicators -= indicators.mean(axis=0)
    # The ideal kernel is indicators @ indicators.T. It is never formed, as this has the same norm.
    target_norm = np.linalg.norm(indicators.T @ indicators)

    def objective(omega: Array) -> float:
        fused = fuse(blocks, omega)
        gram = kernel.scaled_to(fused)(fused)
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
        alignment = np.vdot(indicators, gram @ indicators) / (nonzero_scale(np.linalg.norm(gram)) * target_norm)
        return -np.log(np.maximum(alignment, 1e-12)) + _SHRINKAGE * np.sum((omega - uniform) ** 2)

    on_simplex = {"type": "eq", "fun": lambda omega: omega.sum() - 1}
    best = minimize(objective, uniform, method="SLSQP", bounds=[(0, 1)] * len(blocks), constraints=on_simplex).x
    best = best.clip(min=0)
    return best / best.sum()
