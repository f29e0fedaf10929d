"""How much each feature weighs in a fitted model."""

from typing import Any

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.fusion.base import MultiKernelModel
from skradiomics.model_selection.walk import final_input_names, last_estimator
from skradiomics.selection.lasso import Lasso

_FEATURES_AT_ONCE = 256


def feature_weights(model: Any, columns: pd.Index) -> pd.Series:
    """For the features that reach a model's last estimator, in descending order.

    Of our models, it is how far one standard deviation of a feature moves the score of an average training patient.
    Of others, it is their own ``feature_importances_`` or the size of their ``coef_``.
    """
    estimator, names = last_estimator(model), final_input_names(model, columns)
    weights: Array | None
    if isinstance(estimator, MultiKernelModel):
        weights = _slopes_at_the_mean(estimator)
    elif isinstance(estimator, Lasso):
        weights = estimator.coef_ * estimator.scale_
    else:
        weights = getattr(estimator, "feature_importances_", getattr(estimator, "coef_", None))
    if weights is None or names is None:
        raise ValueError(
            f"Cannot tell which features weigh most in a model that ends in {type(estimator).__name__}. "
            "Name the features to map."
        )
    largest = np.abs(np.atleast_2d(weights)).max(axis=0)  # Over the classes.
    return pd.Series(largest, names).sort_values(ascending=False, kind="stable")


def _slopes_at_the_mean(estimator: Any) -> Array:
    rows = estimator.fused_kernel_.rows_
    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    score = getattr(estimator, "decision_function", estimator.predict)
    names = getattr(estimator, "feature_names_in_", None)

    def scores(table: Array) -> Array:
        return np.reshape(score(table if names is None else pd.DataFrame(table, columns=names)), (len(table), -1))

    slopes = []
    for start in range(0, len(mean), _FEATURES_AT_ONCE):
        steps = np.eye(min(_FEATURES_AT_ONCE, len(mean) - start), len(mean), start) * deviation
        # The χ² kernel takes no negative values, so neither step leaves the training range.
        higher, lower = np.minimum(mean + steps, rows.max(axis=0)), np.maximum(mean - steps, rows.min(axis=0))
        slopes.append((scores(higher) - scores(lower)) / 2)
    return np.concatenate(slopes).T
