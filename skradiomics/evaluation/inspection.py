"""Finds the features that a fitted model uses."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import FeatureUnion

from skradiomics._typing import Array, Estimator
from skradiomics.fusion.base import MultiKernelModel
from skradiomics.model_selection.walk import final_input_names, last_estimator, parts


def describe_final_input(model: Estimator, columns: pd.Index) -> pd.DataFrame:
    """The features that reach a fitted model's last estimator, with what their extractors say of them."""
    names = final_input_names(model, columns)
    return pd.DataFrame() if names is None else descriptions_in(model).reindex(names)


def used_features(model: Estimator, columns: pd.Index) -> pd.DataFrame:
    """The rows of :func:`describe_final_input` that have a say in the model's predictions."""
    described = describe_final_input(model, columns)
    if not len(described):
        return described
    return described[_has_a_say(last_estimator(model), len(described))]


def _has_a_say(estimator: Estimator, n_features: int) -> Array:
    """False for a coefficient of 0, a feature that no tree splits on, and a view without weight."""
    if isinstance(estimator, MultiKernelModel) and hasattr(estimator, "views_"):
        views = zip(estimator.views_.values(), estimator.omega_, strict=True)
        weighted = np.concatenate([columns for columns, weight in views if weight])
        return np.isin(np.arange(n_features), weighted)
    if hasattr(estimator, "get_support"):
        return estimator.get_support()
    for name in ("coef_", "feature_importances_"):
        weights = getattr(estimator, name, None)
        if isinstance(weights, np.ndarray) and weights.shape[-1] == n_features:
            return np.count_nonzero(np.atleast_2d(weights), axis=0) > 0
    return np.ones(n_features, dtype=bool)


def descriptions_in(estimator: Estimator) -> pd.DataFrame:
    """What the extractors within a fitted estimator say of their features, under the names that those leave it with."""
    if hasattr(estimator, "describe_features"):
        return estimator.describe_features()
    is_prefixed = isinstance(estimator, ColumnTransformer | FeatureUnion) and estimator.verbose_feature_names_out
    tables = []
    for part in parts(estimator):
        try:
            table = descriptions_in(part.estimator)
        except NotFittedError:  # The pattern of an ensemble's members.
            continue
        if len(table):
            tables.append(table.add_prefix(f"{part.name}__", axis=0) if is_prefixed else table)
    described = pd.concat(tables) if tables else pd.DataFrame()
    return described[~described.index.duplicated()]
