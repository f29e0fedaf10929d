"""Looks inside fitted models."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from skradiomics._pipelines import final_input, final_step
from skradiomics._typing import Array
from skradiomics.fusion.calibration import per_class
from skradiomics.fusion.heldout import Fold
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.scan.extractor import Extractor


def best_estimator(model: Any, stop_at: Any = ()) -> Any:
    """What a search, or a search of searches, has refitted."""
    while hasattr(model, "best_estimator_") and not isinstance(model, stop_at):
        model = model.best_estimator_
    return model


def set_extractors(model: Any, **parameters: Any) -> None:
    """Set parameters of every extractor in a model, fitted or not."""
    model = best_estimator(model)
    if isinstance(model, Extractor):
        model.set_params(**parameters)
    elif isinstance(model, Pipeline | ColumnTransformer):
        parts = model.steps if isinstance(model, Pipeline) else getattr(model, "transformers_", model.transformers)
        for _, step, *_ in parts:
            set_extractors(step, **parameters)


def omega_by_view(model: Any) -> pd.Series:
    """A fitted fusion model's ω; empty for any other model."""
    svc = final_step(best_estimator(model))
    return pd.Series(svc.omega_, list(svc.views_)) if isinstance(svc, MultiKernelSVC) else pd.Series(dtype=float)


def view_decisions(model: Any, X: Any) -> dict[Any, Array]:
    """What an SVM on each view alone says of new rows, a column per class. Only the SVM is fitted again."""
    if len(omega_by_view(model)) < 2:
        return {}
    pipeline = best_estimator(model)
    fold = Fold(final_step(pipeline), final_input(pipeline, X))
    return {
        view: per_class(fold.decisions(omega)) for view, omega in zip(fold.views, np.eye(len(fold.views)), strict=True)
    }


def used_features(model: Any, columns: pd.Index) -> pd.DataFrame:
    """The features that reach a fitted model's last step, with what their extractors say of them."""
    pipeline = best_estimator(model)
    steps = (
        [step for _, step in pipeline.steps[:-1] if hasattr(step, "transform")]
        if isinstance(pipeline, Pipeline)
        else []
    )
    names = getattr(final_step(pipeline), "feature_names_in_", None)
    if names is None:
        if not all(hasattr(step, "get_feature_names_out") for step in steps):
            return pd.DataFrame()
        try:
            names = (
                Pipeline([(str(n), step) for n, step in enumerate(steps)]).get_feature_names_out() if steps else columns
            )
        except AttributeError:  # A step further inside does not name its outputs.
            return pd.DataFrame()
    return _descriptions(pipeline).reindex(names)


def _descriptions(estimator: Any) -> pd.DataFrame:
    if hasattr(estimator, "describe_features"):
        return estimator.describe_features()
    tables = []
    if isinstance(estimator, Pipeline):
        tables = [_descriptions(step) for _, step in estimator.steps]
    elif isinstance(estimator, ColumnTransformer):
        for name, step in estimator.named_transformers_.items():
            table = _descriptions(step)
            tables.append(table.add_prefix(f"{name}__", axis=0) if estimator.verbose_feature_names_out else table)
    tables = [table for table in tables if len(table)]
    return pd.concat(tables).pipe(lambda t: t[~t.index.duplicated()]) if tables else pd.DataFrame()
