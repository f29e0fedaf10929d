"""The one walk over a nested model, fitted or not."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from skradiomics._typing import Array, ArrayLike, Estimator, TableLike

_FITTED_COPIES = ("best_estimator_", "estimator_", "extractor_")
"""Where searches, calibrated models and selectors keep the fitted copy of what they were given."""


class Part(NamedTuple):
    """An estimator directly inside another, or the word ``"passthrough"``."""

    name: str
    estimator: Estimator
    columns: Any = None
    """What a ``ColumnTransformer`` hands it."""


def parts(model: Estimator) -> list[Part]:
    """What a model is made of: the fitted copies if it has them, and nothing that is dropped."""
    if isinstance(model, Pipeline):
        return [Part(name, step) for name, step in model.steps if step not in (None, "passthrough")]
    if isinstance(model, FeatureUnion):
        return [Part(name, step) for name, step in model.transformer_list if step != "drop"]
    if isinstance(model, ColumnTransformer):
        branches = getattr(model, "transformers_", [*model.transformers, ("remainder", model.remainder, None)])
        return [Part(name, step, columns) for name, step, columns in branches if step != "drop"]
    name = fitted_copy_name(model)
    if name:
        return [Part(name, getattr(model, name))]
    return _given_parts(model)


def fitted_copy_name(model: Estimator) -> str | None:
    """The attribute in which a model keeps the estimator that it has fitted, if it does."""
    if hasattr(model, "estimators_"):  # An ensemble's estimator_ is only the pattern of its members.
        return None
    for name in _FITTED_COPIES:
        if stores(model, name):
            return name
    return None


def stores(model: Estimator, name: str) -> bool:
    """Whether a model has an attribute of its own. Unlike ``hasattr``, it runs no property."""
    return name in getattr(model, "__dict__", ())


def _given_parts(model: Estimator) -> list[Part]:
    parameters = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    return [Part(name, estimator) for name, value in parameters.items() for estimator in _estimators_in(value)]


def _estimators_in(value: object) -> Iterator[Estimator]:
    """The value itself if it is an estimator, or those among its items."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _estimators_in(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value


def walk(model: Estimator) -> Iterator[Estimator]:
    """The model and every estimator within it, in the order in which data reach them."""
    yield model
    for part in parts(model):
        yield from walk(part.estimator)


def holds_attributes(value: object) -> bool:
    """Whether it is an estimator, or one of the helpers in which scikit-learn's keep fitted copies."""
    if isinstance(value, BaseEstimator):
        return True
    home = type(value).__module__
    if not home.startswith(("sklearn.", "imblearn.")) or home.startswith("sklearn.utils"):
        return False
    return hasattr(value, "__dict__") and not callable(value)


def everything_in(value: object) -> Iterator[Any]:
    """The value and all that it stores, also in private attributes and in no particular order."""
    yield value
    held: Iterable[object] = ()
    if holds_attributes(value):
        held = list(vars(value).values())
    elif isinstance(value, dict):
        held = value.values()
    elif isinstance(value, list | tuple):
        held = value
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        held = value.flat
    for item in held:
        if not isinstance(item, str | float):  # Thousands of names would cost more than all the rest.
            yield from everything_in(item)


def find(model: Estimator, kind: type) -> list[Estimator]:
    """The estimators of one kind within a model."""
    return [estimator for estimator in walk(model) if isinstance(estimator, kind)]


def is_wrapper(model: Estimator) -> bool:
    """Whether a model cross-validates one other, to which it hands X as it is, as a search does."""
    return stores(model, "estimator") and hasattr(model, "cv") and not hasattr(model, "get_support")


def unwrap(model: Estimator) -> Estimator:
    """The pipeline or the estimator within any searches and calibration."""
    while is_wrapper(model):
        name = fitted_copy_name(model)
        model = model.estimator if name is None else getattr(model, name)
    return model


def final_step(model: Estimator) -> Estimator:
    """The last step of a pipeline, however nested."""
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def last_estimator(model: Estimator) -> Estimator:
    """The estimator that makes a model's predictions, within any pipelines and searches."""
    inner = final_step(unwrap(model))
    return inner if inner is model else last_estimator(inner)


def transform_steps(model: Estimator) -> list[Estimator]:
    """The steps that new rows pass through on their way to :func:`last_estimator`. Samplers act only in training."""
    model = unwrap(model)
    if not isinstance(model, Pipeline):
        return []
    steps = [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
    return steps + transform_steps(model[-1])


def final_input(model: Estimator, X: TableLike) -> Any:
    """What a fitted model hands its last estimator for new rows."""
    for step in transform_steps(model):
        X = step.transform(X)
    return X


def final_input_names(model: Estimator, columns: ArrayLike) -> Array | None:
    """The names of :func:`final_input`, given those of X. None if some step does not name its outputs."""
    names = getattr(last_estimator(model), "feature_names_in_", None)
    if names is not None:
        return names
    steps = [(str(number), step) for number, step in enumerate(transform_steps(model))]
    try:
        return np.asarray(Pipeline(steps).get_feature_names_out() if steps else columns)
    except AttributeError:
        return None


def without_transforms(model: Estimator) -> Estimator:
    """A shallow copy of a fitted model that predicts from :func:`final_input`, with its calibration and threshold."""
    if isinstance(model, Pipeline):
        return without_transforms(model[-1])
    name = fitted_copy_name(model) if is_wrapper(model) else None
    if name is None:
        return model
    shallow = copy.copy(model)
    setattr(shallow, name, without_transforms(getattr(model, name)))
    return shallow


def used_columns(model: Estimator, columns: pd.Index) -> pd.Index:
    """Those of X's columns that a model may read: all, unless it starts by picking them by name."""
    model = unwrap(model)
    if isinstance(model, Pipeline) and parts(model):
        return used_columns(parts(model)[0].estimator, columns)
    if isinstance(model, FeatureUnion):
        used = [name for part in parts(model) for name in used_columns(part.estimator, columns)]
        return columns[columns.isin(used)]
    if not isinstance(model, ColumnTransformer):
        return columns
    picked: list[str] = []
    for part in parts(model):
        names = [part.columns] if isinstance(part.columns, str) else part.columns
        if hasattr(names, "among"):  # A pattern of ours.
            names = names.among(columns)
        if not (isinstance(names, list | tuple | pd.Index) and all(isinstance(name, str) for name in names)):
            return columns
        picked += list(names)
    return columns[columns.isin(picked)]


def set_running(model: Estimator, **parameters: object) -> None:
    """Set ``n_jobs`` or ``cache`` on every estimator that reads scans."""
    for estimator in walk(model):
        if stores(estimator, "cache"):
            estimator.set_params(**parameters)
