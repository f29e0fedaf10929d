"""A plain table of numbers as one-dimensional scans, which is what scikit-learn's checks pass."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.utils.validation import validate_data

from skradiomics._spelling import abridge
from skradiomics._typing import Array, Estimator, TableLike
from skradiomics.boxes import whole_box
from skradiomics.io.source import Source
from skradiomics.scan.recipe import Branch, Grid, Recipe
from skradiomics.scan.scan import make_scan


def read_signals(estimator: Estimator, X: TableLike, reset: bool) -> list[Source]:
    """Make a scan of each row of numbers.

    Named columns and single ones are refused, since those are surely data such as ages, sent here by mistake.
    """
    name = type(estimator).__name__
    advice = "Give it only columns of scans, for example through a ColumnTransformer."
    if columns := [repr(column) for column in getattr(X, "columns", ()) if isinstance(column, str)]:
        raise ValueError(f"{name} takes scans, and there are none in {abridge(columns, most=5)}. {advice}")
    signals = validate_data(estimator, X, reset=reset, dtype=np.float64)
    if signals.shape[1] == 1:
        raise ValueError(f"{name} takes scans, and got one column of numbers (n_features=1). {advice}")
    warnings.warn(
        f"{name} got a table of numbers, not scans, and reads its rows as "
        f"{len(signals)} one-dimensional signals. To pass images, wrap each one: "
        "X = [Scan(image, mask, spacing=(3, 1, 1)), ...].",
        stacklevel=4,
    )
    return [Source.of(signal, mask=None, label=None, spacing=None) for signal in signals]


def transform_signals(sources: Sequence[Source], branches: Sequence[Branch]) -> Array:
    """Numbers again: each signal after each branch, side by side."""
    rows = []
    for source in sources:
        volumes = (make_scan(source, Recipe(branch)).load() for branch in branches)
        outputs = [volume.image if volume.levels is None else volume.levels for volume in volumes]
        rows.append(np.concatenate(outputs, axis=None))
    return np.array(rows, dtype=np.float64)


def signal_outputs(names: Array, branches: Sequence[Branch]) -> Iterator[tuple[str, Branch]]:
    """The name and the branch of each column of :func:`transform_signals`."""
    for branch in branches:
        grid = Grid(shape=(1, 1, len(names)), spacing=(1.0, 1.0, 1.0))
        for stage in branch:
            grid, _ = stage.operation.forward(grid, whole_box(grid.shape))
        length = grid.shape[2]
        for sample in range(length):
            # A resampled signal has other samples than the input's.
            name = names[sample] if length == len(names) else f"sample{sample}"
            yield name, branch
