"""How much each feature weighs in a fitted model."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from skradiomics._typing import Array, Estimator
from skradiomics.fusion.base import MultiKernelModel
from skradiomics.model_selection.walk import final_input_names, last_estimator, walk
from skradiomics.selection.lasso import Lasso
from skradiomics.selection.ranks import RankNormalizer

_FEATURES_AT_ONCE = 256
_SCALERS = (MinMaxScaler, RankNormalizer, RobustScaler, StandardScaler)


def feature_weights(model: Estimator, columns: pd.Index) -> pd.Series:
    """The weights of the features that reach a model's last estimator, in descending order.

    Of our models, it is how far one standard deviation of a feature moves the score of an average training patient.
    Of others, it is their own ``feature_importances_``, or the size of their ``coef_`` on scaled features.
    """
    estimator = last_estimator(model)
    names = final_input_names(model, columns)
    weights: Array | None
    if isinstance(estimator, MultiKernelModel):
        weights = _slopes_at_the_mean(estimator)
    elif isinstance(estimator, Lasso):
        weights = estimator.coef_ * estimator.scale_
    elif hasattr(estimator, "coef_") and any(isinstance(step, _SCALERS) for step in walk(model)):
        weights = estimator.coef_  # Without scaling, a coefficient would mostly tell its feature's unit.
    else:
        weights = getattr(estimator, "feature_importances_", None)
    if weights is None or names is None:
        raise ValueError(
            "Cannot tell which features weigh most in this model. That needs steps that name their outputs, and one "
            "of our models, importances, or coefficients of scaled features. Name the features to map, with --features."
        )
    largest = np.abs(np.atleast_2d(weights)).max(axis=0)  # Over the classes.
    return pd.Series(largest, names).sort_values(ascending=False, kind="stable")


def _slopes_at_the_mean(estimator: MultiKernelModel) -> Array:
    """Central differences of the score over one standard deviation of each feature, with a row per class."""
    rows = estimator.fused_kernel_.rows_
    mean = rows.mean(axis=0)
    deviation = rows.std(axis=0)
    score = estimator.decision_function if hasattr(estimator, "decision_function") else estimator.predict
    names = getattr(estimator, "feature_names_in_", None)

    def scores(table: Array) -> Array:
        X = table if names is None else pd.DataFrame(table, columns=names)
        return np.reshape(score(X), (len(table), -1))

    slopes = []
    for start in range(0, len(mean), _FEATURES_AT_ONCE):
        n_steps = min(_FEATURES_AT_ONCE, len(mean) - start)
        steps = np.eye(n_steps, len(mean), k=start) * deviation  # Each row moves one feature.
        # The χ² kernel takes no negative values, so neither step leaves the training range.
        higher = np.minimum(mean + steps, rows.max(axis=0))
        lower = np.maximum(mean - steps, rows.min(axis=0))
        slopes.append((scores(higher) - scores(lower)) / 2)
    return np.concatenate(slopes).T
