"""A plain table of numbers as one-dimensional scans, which is what scikit-learn's checks pass."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from skradiomics._spelling import abridge
from skradiomics._typing import Array
from skradiomics.boxes import whole_box
from skradiomics.io.source import Source
from skradiomics.scan.recipe import Branch, Grid, Recipe
from skradiomics.scan.scan import make_scan


def read_signals(estimator: BaseEstimator, X: Any, reset: bool) -> list[Source]:
    """Named columns and single ones are refused, since those are surely data such as ages, sent here by mistake."""
    name = type(estimator).__name__
    advice = "Give it only columns of scans, for example through a ColumnTransformer."
    if columns := [column for column in getattr(X, "columns", ()) if isinstance(column, str)]:
        raise ValueError(f"{name} takes scans, and there are none in {abridge(list(map(repr, columns)), 5)}. {advice}")
    signals = validate_data(estimator, X, reset=reset, dtype=np.float64)
    if signals.shape[1] == 1:
        raise ValueError(f"{name} takes scans, and got one column of numbers (n_features=1). {advice}")
    warnings.warn(
        f"{name} got a table of numbers, not scans, and reads its rows as "
        f"{len(signals)} one-dimensional signals. To pass images, wrap each one: "
        "X = [Scan(image, mask, spacing=(3, 1, 1)), ...].",
        stacklevel=4,
    )
    return [Source.of(signal, None, None, None) for signal in signals]


def transform_signals(sources: Sequence[Source], branches: Sequence[Branch]) -> Array:
    """Numbers again: each signal after each branch, side by side."""
    rows = []
    for source in sources:
        volumes = (make_scan(source, Recipe(branch)).load() for branch in branches)
        rows.append(np.concatenate([v.image if v.levels is None else v.levels for v in volumes], axis=None))
    return np.array(rows, dtype=np.float64)


def signal_outputs(names: Array, branches: Sequence[Branch]) -> Iterator[tuple[str, Branch]]:
    """The name and the branch of each column of :func:`transform_signals`."""
    for branch in branches:
        grid = Grid((1, 1, len(names)), (1.0, 1.0, 1.0))
        for stage in branch:
            grid, _ = stage.operation.forward(grid, whole_box(grid.shape))
        for name in names if grid.shape[2] == len(names) else (f"sample{i}" for i in range(grid.shape[2])):
            yield name, branch
