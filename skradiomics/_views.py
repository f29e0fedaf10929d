"""Finds each view's columns. Nothing is guessed: a wrong guess would go unnoticed."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from skradiomics._typing import Array

Columns: TypeAlias = int | str | slice | Sequence[int] | Sequence[str] | Array | pd.Index
"""One view's columns, by position or by name."""
Views: TypeAlias = str | Sequence[str] | Array | Mapping[Any, Columns] | None
"""``"prefix"``, the views' names, or each view's columns. None is one view of all columns."""


def resolve_views(views: Views, names: Array | None, n_features: int) -> dict[Any, Array]:
    """Map each view's name to the positions of its columns."""
    if views is None:
        return {"all": np.arange(n_features)}
    if isinstance(views, str):  # The only word allowed is "prefix".
        return _all_prefixes(names)
    if isinstance(views, Mapping):
        columns = {view: _positions(view, spec, names, n_features) for view, spec in views.items()}
    else:
        columns = _by_prefix(list(views), names)

    used = np.zeros(n_features, dtype=bool)
    for view, positions in columns.items():
        if not len(positions):
            raise ValueError(f"The view {view!r} has no columns. {_suggest(names)}")
        used[positions] = True
    if not used.all():
        labels = np.arange(n_features) if names is None else names
        unused = labels[~used].tolist()
        raise ValueError(f"{len(unused)} columns belong to no view, such as {unused[:3]}. {_suggest(names)}")
    return columns


def _all_prefixes(names: Array | None) -> dict[str, Array]:
    if names is None or not all("__" in name for name in names):
        raise ValueError(
            'views="prefix" needs columns named <view>__<feature>, as a ColumnTransformer gives under '
            'set_output(transform="pandas").'
        )
    codes, prefixes = pd.factorize(np.array([name.partition("__")[0] for name in names], dtype=object))
    return {prefix: np.flatnonzero(codes == code) for code, prefix in enumerate(prefixes)}


def _by_prefix(views: list[str], names: Array | None) -> dict[str, Array]:
    if not all(isinstance(view, str) for view in views) or len(set(views)) < len(views):
        raise ValueError(f"views must be different names, or map names to columns; got {views!r}. {_suggest(names)}")
    if names is None:
        raise ValueError(
            f"views={views!r} are matched to column names, and X has none. Call "
            f'.set_output(transform="pandas") on the pipeline, or give positions. {_suggest(names)}'
        )
    owners = []
    for name in names:
        matching = [view for view in views if name.startswith(f"{view}__")]
        # Where one view's name starts with another's, the longer takes the column.
        owners.append(max(matching, key=len, default=None))
    return {view: np.flatnonzero([owner == view for owner in owners]) for view in views}


def _positions(view: object, spec: Columns, names: Array | None, n_features: int) -> Array:
    index = spec if isinstance(spec, slice) else np.atleast_1d(spec).tolist()
    if isinstance(index, list) and any(isinstance(item, str) for item in index):
        known = {} if names is None else {name: position for position, name in enumerate(names)}
        if missing := [item for item in index if item not in known]:
            raise ValueError(f"The view {view!r} names columns that X lacks: {missing[:3]}. {_suggest(names)}")
        index = [known[item] for item in index]
    try:
        return np.unique(np.arange(n_features)[index])
    except (IndexError, TypeError) as error:
        raise ValueError(f"The view {view!r} does not fit the {n_features} columns of X: {error}.") from None


def _suggest(names: Array | None) -> str:
    if names is not None and all("__" in name for name in names):
        prefixes = list(dict.fromkeys(name.split("__")[0] for name in names))
        return f"For this X, call MultiKernelSVC(views={prefixes!r})."
    return 'List all columns of each view, as in MultiKernelSVC(views={"a": [0, 1], "b": slice(2, None)}).'
