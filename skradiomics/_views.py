"""Finds each view's columns. Nothing is guessed: a wrong guess would go unnoticed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from skradiomics._typing import Array


def resolve_views(views: Any, names: Array | None, n_features: int) -> dict[Any, Array]:
    """Map each view's name to the positions of its columns."""
    if views is None:
        return {"all": np.arange(n_features)}
    if isinstance(views, str):  # "prefix"
        if names is None or not all("__" in name for name in names):
            raise ValueError(
                'views="prefix" needs columns named <view>__<feature>, as a ColumnTransformer gives under '
                'set_output(transform="pandas").'
            )
        codes, prefixes = pd.factorize(np.array([name.partition("__")[0] for name in names], dtype=object))
        return {prefix: np.flatnonzero(codes == code) for code, prefix in enumerate(prefixes)}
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
        unused = (np.arange(n_features) if names is None else names)[~used].tolist()
        raise ValueError(f"{len(unused)} columns belong to no view, such as {unused[:3]}. {_suggest(names)}")
    return columns


def _by_prefix(views: list[Any], names: Array | None) -> dict[Any, Array]:
    if not all(isinstance(view, str) for view in views) or len(set(views)) < len(views):
        raise ValueError(f"views must be different names, or map names to columns; got {views!r}. {_suggest(names)}")
    if names is None:
        raise ValueError(
            f"views={views!r} are matched to column names, and X has none. Call "
            f'.set_output(transform="pandas") on the pipeline, or give positions. {_suggest(names)}'
        )
    # Where one view's name starts with another's, the longer takes the column.
    owners = [max((v for v in views if name.startswith(f"{v}__")), key=len, default=None) for name in names]
    return {view: np.flatnonzero([owner == view for owner in owners]) for view in views}


def _positions(view: Any, spec: Any, names: Array | None, n_features: int) -> Array:
    items = [] if isinstance(spec, slice) else np.atleast_1d(spec).tolist()
    if any(isinstance(item, str) for item in items):
        known = {} if names is None else {name: position for position, name in enumerate(names)}
        if missing := [item for item in items if item not in known]:
            raise ValueError(f"The view {view!r} names columns that X lacks: {missing[:3]}. {_suggest(names)}")
        items = [known[item] for item in items]
    try:
        return np.unique(np.arange(n_features)[spec if isinstance(spec, slice) else items])
    except (IndexError, TypeError) as error:
        raise ValueError(f"The view {view!r} does not fit the {n_features} columns of X: {error}.") from None


def _suggest(names: Array | None) -> str:
    if names is not None and all("__" in name for name in names):
        prefixes = list(dict.fromkeys(name.split("__")[0] for name in names))
        return f"For this X, call MultiKernelSVC(views={prefixes!r})."
    return 'List all columns of each view, as in MultiKernelSVC(views={"a": [0, 1], "b": slice(2, None)}).'
