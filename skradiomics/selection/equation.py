"""A linear model as the equation that a paper prints."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from skradiomics._typing import Array, Estimator
from skradiomics.model_selection.calibrated import CalibratedModel
from skradiomics.model_selection.survival_model import SurvivalModel
from skradiomics.model_selection.walk import final_input_names, last_estimator, parts, transform_steps, walk
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.selection.lasso import Lasso

INTERCEPT = "(intercept)"


class NoEquation(ValueError):
    """The model's output is no linear function of its features."""


def lasso_equation(model: Estimator) -> pd.DataFrame:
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
    input_names = getattr(model, "feature_names_in_", [f"x{column}" for column in range(width)])
    names = final_input_names(model, input_names)
    scale, shift = _scaling_before(transform_steps(model), width)
    # The last estimator sees scale × feature + shift.
    coefficients = np.atleast_2d(last.coef_)
    slopes = coefficients * scale
    intercepts = np.atleast_1d(last.intercept_) + coefficients @ shift
    slopes, intercepts = _calibrated(model, slopes, intercepts)

    labels = [f"coefficient_{label}" for label in last.classes_] if len(slopes) > 1 else ["coefficient"]
    table = pd.DataFrame(slopes.T, index=names, columns=labels)
    if isinstance(last, Lasso):
        table["if_missing"] = (last.medians_ - shift) / scale
    first_row = pd.DataFrame([intercepts], index=[INTERCEPT], columns=labels)
    return pd.concat([first_row, table[slopes.any(axis=0)]]).rename_axis("feature")


def _scaling_before(steps: list[Estimator], width: int) -> tuple[Array, Array]:
    """The scale and the shift that take the features to the last estimator's inputs."""
    scale = np.ones(width)
    shift = np.zeros(width)
    columns = np.arange(width)  # Where those inputs are in the output of the step at hand, going backwards.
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
        factors, offsets = _factors_and_offsets(step)
        shift = shift + scale * offsets[columns]
        scale = scale * factors[columns]
    return scale, shift


def _factors_and_offsets(scaler: StandardScaler | MinMaxScaler) -> tuple[Array, Array]:
    """A scaler as factor × input + offset."""
    if isinstance(scaler, MinMaxScaler):
        return scaler.scale_, scaler.min_
    factors = 1 / scaler.scale_ if scaler.with_std else np.ones(scaler.n_features_in_)
    offsets = -scaler.mean_ * factors if scaler.with_mean else np.zeros_like(factors)
    return factors, offsets


def _give_own_units(steps: list[Estimator]) -> bool:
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
    return hasattr(last, "describe_features")  # An extractor, whose class this package cannot import.


def _calibrated(model: Estimator, slopes: Array, intercepts: Array) -> tuple[Array, Array]:
    """Fold the wrappers' calibrations into the equations, from the innermost outwards."""
    for wrapper in reversed(list(walk(model))):
        if isinstance(wrapper, SurvivalModel):
            slopes = wrapper.slope_ * slopes
            intercepts = wrapper.slope_ * intercepts + wrapper.intercept_
        elif isinstance(wrapper, CalibratedModel) and wrapper is model:
            slope, by_class = wrapper.calibration_
            if len(slopes) > 1:
                return slope * slopes, slope * intercepts + by_class
            # Scores speak for the second class, and the equation is for the positive one, which has the threshold.
            sign = 1 if wrapper.classes_[1] in wrapper.thresholds_ else -1
            return sign * slope * slopes, sign * (slope * intercepts + by_class[1] - by_class[0])
        elif hasattr(wrapper, "calibration_") or hasattr(wrapper, "calibrated_classifiers_"):
            raise NoEquation(
                f"The calibration of the inner {type(wrapper).__name__} cannot be folded into an equation."
            )
    return slopes, intercepts
