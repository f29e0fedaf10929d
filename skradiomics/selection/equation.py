"""A linear model as the equation that a paper prints."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from skradiomics._typing import Array
from skradiomics.model_selection.calibrated import CalibratedModel
from skradiomics.model_selection.survival_model import SurvivalModel
from skradiomics.model_selection.walk import final_input_names, last_estimator, parts, transform_steps, walk
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.selection.lasso import Lasso

INTERCEPT = "(intercept)"


class NoEquation(ValueError):
    """The model's output is no linear function of its features."""


def lasso_equation(model: Any) -> pd.DataFrame:
    """The equation that gives a fitted LASSO's output exactly, in the features' own units and with any calibration.

    The intercept plus each coefficient times its feature is the log-odds of the positive class, the
    predicted number, or the risk score. With more than two classes, each has such a sum, and a
    :class:`CalibratedModel`'s probabilities are their softmax.

    Parameters
    ----------
    model : fitted estimator
        Such as an evaluation's ``model``. It ends in one of our LASSOs or in ``LogisticRegression``. Between
        the features and that, there may be selectors, ``StandardScaler`` and ``MinMaxScaler`` without clipping.

    Returns
    -------
    DataFrame
        The row ``(intercept)``, then one for each feature that counts. The columns are ``coefficient``, or
        ``coefficient_<class>``, and for our LASSOs what stands in ``if_missing``.

    Examples
    --------
    >>> from skradiomics import LassoRegressor
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["size", "noise"])
    >>> lasso_equation(LassoRegressor().fit(X, 5 + 2 * X["size"]))["coefficient"].round(1).to_dict()
    {'(intercept)': 5.0, 'size': 2.0}
    """
    last = last_estimator(model)
    if not isinstance(last, Lasso | LogisticRegression) or not hasattr(last, "coef_"):
        raise NoEquation(f"lasso_equation needs a fitted LASSO or LogisticRegression; got {last!r}.")
    width = last.n_features_in_
    names = final_input_names(model, getattr(model, "feature_names_in_", [f"x{column}" for column in range(width)]))
    scale, shift = _scaling_before(transform_steps(model), width)
    slopes, intercepts = np.atleast_2d(last.coef_), np.atleast_1d(last.intercept_)
    slopes, intercepts = _calibrated(model, slopes * scale, intercepts + slopes @ shift)

    labels = [f"coefficient_{label}" for label in last.classes_] if len(slopes) > 1 else ["coefficient"]
    table = pd.DataFrame(slopes.T, names, labels)
    if isinstance(last, Lasso):
        table["if_missing"] = (last.medians_ - shift) / scale
    terms = [pd.DataFrame([intercepts], [INTERCEPT], labels), table[slopes.any(axis=0)]]
    return pd.concat(terms).rename_axis("feature")


def _scaling_before(steps: list[Any], width: int) -> tuple[Array, Array]:
    """The scale and the shift that take the features to the last estimator's inputs."""
    scale, shift, columns = np.ones(width), np.zeros(width), np.arange(width)
    steps = steps.copy()
    while not _give_own_units(steps):
        step = steps.pop()
        if isinstance(step, SelectorMixin):
            columns = step.get_support(indices=True)[columns]
            continue
        if not isinstance(step, StandardScaler | MinMaxScaler) or getattr(step, "clip", False):
            raise NoEquation(
                f"Up to its {type(step).__name__}, the model changes features, so no equation holds in their units."
            )
        if isinstance(step, MinMaxScaler):
            factors, offsets = step.scale_, step.min_
        else:
            factors = 1 / step.scale_ if step.with_std else np.ones(step.n_features_in_)
            offsets = -step.mean_ * factors if step.with_mean else 0 * factors
        scale, shift = scale * factors[columns], shift + scale * offsets[columns]
    return scale, shift


def _give_own_units(steps: list[Any]) -> bool:
    """Whether what leaves these steps are features as they were extracted or given."""
    if not steps:
        return True
    *earlier, last = steps
    if isinstance(last, ColumnTransformer | FeatureUnion):
        return all(_give_own_units([*earlier, part.estimator]) for part in parts(last))
    if isinstance(last, Pipeline):
        return _give_own_units(earlier + [part.estimator for part in parts(last)])
    is_identity = last == "passthrough" or (isinstance(last, FunctionTransformer) and last.func is None)
    if is_identity or isinstance(last, ClinicalEncoder | SelectorMixin):
        return _give_own_units(earlier)
    return hasattr(last, "describe_features")


def _calibrated(model: Any, slopes: Array, intercepts: Array) -> tuple[Array, Array]:
    for wrapper in reversed(list(walk(model))):
        if isinstance(wrapper, SurvivalModel):
            slopes, intercepts = wrapper.slope_ * slopes, wrapper.slope_ * intercepts + wrapper.intercept_
        elif isinstance(wrapper, CalibratedModel) and wrapper is model:
            slope, by_class = wrapper.calibration_
            if len(slopes) > 1:
                return slope * slopes, slope * intercepts + by_class
            sign = 1 if wrapper.classes_[1] in wrapper.thresholds_ else -1
            return sign * slope * slopes, sign * (slope * intercepts + by_class[1] - by_class[0])
        elif hasattr(wrapper, "calibration_") or hasattr(wrapper, "calibrated_classifiers_"):
            raise NoEquation(
                f"The calibration of the inner {type(wrapper).__name__} cannot be folded into an equation."
            )
    return slopes, intercepts
