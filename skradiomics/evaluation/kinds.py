"""Which kind of outcome an evaluation has. It follows from ``y`` and from the models, which must agree."""

from collections.abc import Hashable
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from skradiomics._survival import HOW_TO_CALL, is_survival
from skradiomics._typing import Array, ArrayLike, Estimator
from skradiomics.evaluation.classes import Classes
from skradiomics.evaluation.continuous import Continuous
from skradiomics.evaluation.outcome import Outcome
from skradiomics.evaluation.survival import Survival
from skradiomics.model_selection.survival_mixin import CoxMixin
from skradiomics.model_selection.walk import last_estimator, used_columns

Kind = Literal["classifier", "regressor", "survival model"]
_FEWEST_TO_CORRELATE = 20


def read_outcome(
    models: dict[Hashable, Estimator],
    X: pd.DataFrame,
    y: ArrayLike,
    pos_label: Hashable,
    times: float | ArrayLike | None,
) -> Outcome:
    """Read ``y`` as the kind of outcome that the models are for."""
    kind = _common_kind(models, y)
    if pos_label is not None and kind != "classifier":
        raise ValueError(f"pos_label is for a classifier, and this is a {kind}. Leave it out.")
    if times is not None and kind != "survival model":
        raise ValueError(f"times is for a survival model, and this is a {kind}. Leave it out.")

    if kind == "classifier":
        return Classes(next(iter(models.values())), y, X.index, pos_label)
    outcome = Continuous(y, X.index) if kind == "regressor" else Survival(y, times)
    _refuse_outcome_among_inputs(outcome, X, list(models.values()))
    return outcome


def _common_kind(models: dict[Hashable, Estimator], y: ArrayLike) -> Kind:
    """The kind that ``y`` and all models agree on. Models that do not say are taken to be classifiers."""
    kinds = {name: _kind_of(model) for name, model in models.items()}
    if np.ndim(y) == 2 and np.shape(y)[1] == 2:
        raise ValueError(f"y has two columns. If they are times and events, call {HOW_TO_CALL}.")
    known = [own for own in kinds.values() if own is not None]
    kind: Kind = known[0] if known else "classifier"
    if is_survival(y):
        kind = "survival model"
    elif kind == "survival model":
        raise ValueError(f"The model is a survival model, and y has no events. Call {HOW_TO_CALL}.")
    for name, own in kinds.items():
        if own not in (None, kind):
            advice = f"For times with events, call {HOW_TO_CALL}." if is_survival(y) else "Evaluate them apart."
            raise ValueError(f"The model {name!r} is a {own}, where a {kind} is needed. {advice}")
    return kind


def _kind_of(model: Estimator) -> Kind | None:
    last = last_estimator(model)
    if isinstance(last, CoxMixin) or type(last).__module__.startswith("sksurv."):
        return "survival model"
    if not hasattr(model, "__sklearn_tags__"):
        return None
    if is_classifier(model):
        return "classifier"
    if is_regressor(model):
        return "regressor"
    return None


def _refuse_outcome_among_inputs(outcome: Outcome, X: pd.DataFrame, models: list[Estimator]) -> None:
    """Look for the outcome among X's columns by value, as a time has no name by which it could be found."""
    is_used = np.any([X.columns.isin(used_columns(model, X.columns)) for model in models], axis=0)
    numbers = X.loc[:, is_used].select_dtypes(["number", "bool"])
    values = numbers.to_numpy(dtype=float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, np.nan)
    for column in outcome.truth(outcome.y).values():
        truth = column.astype(float)
        is_copy = (values == truth[:, None]).all(axis=0)
        if isinstance(outcome, Survival) and len(truth) >= _FEWEST_TO_CORRELATE:  # Also in months, or as "alive".
            is_copy |= _are_on_a_line(values, truth)
        copies = [name for name in numbers.columns[is_copy] if isinstance(name, str)]
        if copies and np.ptp(truth) > 0:
            raise ValueError(
                f"The column {copies[0]!r} of X holds the outcome. Take it out: X.drop(columns={copies[0]!r})."
            )


def _are_on_a_line(columns: Array, truth: Array) -> Array:
    """Which columns have a squared correlation with the truth above 0.999, found without dividing by any spread."""
    columns = columns - columns.mean(axis=0)
    truth = truth - truth.mean()
    return (truth @ columns) ** 2 > 0.999 * (truth @ truth) * (columns**2).sum(axis=0)
