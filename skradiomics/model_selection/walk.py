"""The one walk over a nested model, fitted or not."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

_FITTED_PARTS = ("best_estimator_", "estimator_", "extractor_")
"""Where searches, calibrated models and selectors keep the fitted copy of what they were given."""


class Part(NamedTuple):
    """An estimator directly inside another, or the word ``"passthrough"``."""

    name: str
    estimator: Any
    columns: Any = None
    """What a ``ColumnTransformer`` hands it."""


def parts(model: Any) -> list[Part]:
    """What a model is made of: the fitted copies if it has them, and nothing that is dropped."""
    if isinstance(model, Pipeline):
        return [Part(name, step) for name, step in model.steps if step not in (None, "passthrough")]
    if isinstance(model, FeatureUnion):
        return [Part(name, step) for name, step in model.transformer_list if step != "drop"]
    if isinstance(model, ColumnTransformer):
        branches = getattr(model, "transformers_", [*model.transformers, ("remainder", model.remainder, None)])
        return [Part(*branch) for branch in branches if branch[1] != "drop"]
    for name in _FITTED_PARTS:
        if name in getattr(model, "__dict__", ()):
            return [Part(name, getattr(model, name))]
    parameters = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    return [Part(name, estimator) for name, value in parameters.items() for estimator in _estimators_in(value)]


def _estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _estimators_in(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value


def walk(model: Any) -> Iterator[Any]:
    """The model and every estimator within it, in the order in which data reach them."""
    yield model
    for part in parts(model):
        yield from walk(part.estimator)


def find(model: Any, kind: type) -> list[Any]:
    """The estimators of one kind within a model."""
    return [estimator for estimator in walk(model) if isinstance(estimator, kind)]


def is_wrapper(model: Any) -> bool:
    """Whether a model only hands X on to one other, as a search does."""
    has_estimator = "estimator" in getattr(model, "__dict__", ())
    return has_estimator and hasattr(model, "cv") and not hasattr(model, "get_support") and len(parts(model)) >= 1


def unwrap(model: Any) -> Any:
    """The pipeline or the estimator within any searches and calibration."""
    while is_wrapper(model):
        inner = parts(model)[0]
        model = inner.estimator if inner.name in _FITTED_PARTS else model.estimator
    return model


def used_columns(model: Any, columns: pd.Index) -> pd.Index:
    """Those of X's columns that a model may read: all, unless it starts by picking them by name."""
    model = unwrap(model)
    if isinstance(model, Pipeline) and parts(model):
        return used_columns(parts(model)[0].estimator, columns)
    if isinstance(model, FeatureUnion):
        return columns[columns.isin([name for part in parts(model) for name in used_columns(part.estimator, columns)])]
    if not isinstance(model, ColumnTransformer):
        return columns
    picked: list[Any] = []
    for part in parts(model):
        names = [part.columns] if isinstance(part.columns, str) else part.columns
        if not (isinstance(names, list | tuple | pd.Index) and all(isinstance(name, str) for name in names)):
            return columns
        picked += list(names)
    return columns[columns.isin(picked)]
