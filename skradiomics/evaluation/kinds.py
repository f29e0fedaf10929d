"""Which kind of outcome an evaluation has. It follows from ``y`` and from the models, which must agree."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from skradiomics._survival import HOW_TO_CALL, is_survival
from skradiomics.evaluation.classes import Classes
from skradiomics.evaluation.continuous import Continuous
from skradiomics.evaluation.outcome import Outcome
from skradiomics.evaluation.survival import Survival
from skradiomics.model_selection.survival_mixin import CoxMixin
from skradiomics.model_selection.walk import last_estimator, used_columns


def read_outcome(models: dict[Any, Any], X: pd.DataFrame, y: Any, pos_label: Any, times: Any) -> Outcome:
    kinds = {name: _kind_of(model) for name, model in models.items()}
    if np.ndim(y) == 2 and np.shape(y)[1] == 2:
        raise ValueError(f"y has two columns. If they are times and events, call {HOW_TO_CALL}.")
    kind = "survival model" if is_survival(y) else next(filter(None, kinds.values()), "classifier")
    if kind == "survival model" and not is_survival(y):
        raise ValueError(f"The model is a survival model, and y has no events. Call {HOW_TO_CALL}.")
    for name, own in kinds.items():
        if own not in (None, kind):
            advice = f"For times with events, call {HOW_TO_CALL}." if is_survival(y) else "Evaluate them apart."
            raise ValueError(f"The model {name!r} is a {own}, where a {kind} is needed. {advice}")
    for option, value, needed in [("pos_label", pos_label, "classifier"), ("times", times, "survival model")]:
        if value is not None and kind != needed:
            raise ValueError(f"{option} is for a {needed}, and this is a {kind}. Leave it out.")

    if kind == "classifier":
        return Classes(next(iter(models.values())), y, X.index, pos_label)
    outcome = Continuous(y, X.index) if kind == "regressor" else Survival(y, times)
    _refuse_outcome_among_inputs(outcome, X, list(models.values()))
    return outcome


def _kind_of(model: Any) -> str | None:
    last = last_estimator(model)
    if isinstance(last, CoxMixin) or type(last).__module__.startswith("sksurv."):
        return "survival model"
    if not hasattr(model, "__sklearn_tags__"):
        return None
    return "classifier" if is_classifier(model) else "regressor" if is_regressor(model) else None


def _refuse_outcome_among_inputs(outcome: Outcome, X: pd.DataFrame, models: list[Any]) -> None:
    """By value, as a time has no name by which it could be found."""
    is_used = np.any([X.columns.isin(used_columns(model, X.columns)) for model in models], axis=0)
    numbers = X.loc[:, is_used].select_dtypes(["number", "bool"])
    values = numbers.to_numpy(dtype=float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, np.nan)
    for truth in (column.astype(float) for column in outcome.truth(outcome.y).values()):
        is_copy = (values == truth[:, None]).all(axis=0)
        if isinstance(outcome, Survival) and len(truth) >= 20:  # Also in months, or as "alive".
            centered, own = values - values.mean(axis=0), truth - truth.mean()
            is_copy |= (own @ centered) ** 2 > 0.999 * (own @ own) * (centered**2).sum(axis=0)
        copies = [name for name in numbers.columns[is_copy] if isinstance(name, str)]
        if copies and np.ptp(truth):
            raise ValueError(
                f"The column {copies[0]!r} of X holds the outcome. Take it out: X.drop(columns={copies[0]!r})."
            )
