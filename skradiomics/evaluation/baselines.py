"""Single columns that a model has to beat, such as tumour volume or the site."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from skradiomics._spelling import suggest, word_key
from skradiomics._typing import Array
from skradiomics.evaluation.outcome import Outcome
from skradiomics.evaluation.running import design_of, held_out_rows
from skradiomics.evaluation.sample import Sample
from skradiomics.evaluation.splitting import Fold


def check_baselines(baselines: Mapping[Any, Hashable], X: pd.DataFrame) -> None:
    for name, column in baselines.items():
        if not isinstance(column, Hashable):
            raise TypeError(f"The baseline {name!r} must be the name of a column of X. Put its values into X.")
        if column not in X:
            raise ValueError(f"The baseline {name!r} needs the column {column!r} of X.{suggest(column, X.columns)}")


def predict_baselines(
    baselines: Mapping[Any, Hashable],
    volumes: Array | None,
    training: Sample,
    scored: Sample,
    folds: list[Fold],
    outcome: Outcome,
) -> dict[Hashable, pd.DataFrame]:
    """Each baseline's predictions for the held-out rows of each fold in turn.

    A column with one value throughout is left out.
    """
    held_out = held_out_rows(folds, scored.y, outcome)
    rows = held_out["row"].to_numpy()
    design = design_of(held_out, scored)

    found: dict[Hashable, pd.DataFrame] = {}
    if volumes is not None and "volume" not in baselines:
        found["volume"] = outcome.predict_from_number(np.log(volumes)[rows], scored.y[rows], design)
    for name, column in baselines.items():
        values = scored.X[column]
        if values.nunique() < 2:
            continue
        if is_numeric_dtype(values):
            found[name] = outcome.predict_from_number(_as_numbers(values)[rows], scored.y[rows], design)
            continue
        known = _as_categories(training.X[column])
        new = _as_categories(values)
        if np.isin(new, known).any():
            scores = [
                _by_category(known[fold.train], training.y[fold.train], new[fold.test], outcome) for fold in folds
            ]
            found[name] = outcome.predict_from_scores(np.concatenate(scores))
    return found


def _as_numbers(column: pd.Series) -> Array:
    """A column's values, with the median in any gap."""
    values = column.to_numpy(dtype=float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, np.median(values[np.isfinite(values)]))
    # Sizes and uptakes are skewed, so a line is fitted to their logarithms.
    return np.log(values) if values.min() > 0 else values


def _as_categories(column: pd.Series) -> Array:
    return np.array([word_key(str(cell)) for cell in column])


def _by_category(known: Array, y: Array, new: Array, outcome: Outcome) -> Array:
    """The typical outcome of each new row's category among the training rows, or else that of them all."""
    typical = {category: outcome.typical(y[known == category]) for category in np.unique(known)}
    return np.array([typical.get(category, outcome.typical(y)) for category in new])
