"""Cross-validates a fusion model together with each of its views alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_auc_score


class ViewScores(NamedTuple):
    auc: pd.DataFrame
    """A row per fold; a column per view, then ``fused``."""
    models: list[Any]
    """Each fold's fitted model."""


def cross_validate_views(model: Any, X: pd.DataFrame, y: pd.Series, cv: Any) -> ViewScores:
    """Score a pipeline of views and a ``MultiKernelSVC``, reusing each fold's fitted views."""
    rows, models = [], []
    for train, test in cv.split(X, y):
        fitted = clone(model)
        views, svc = fitted[:-1], fitted[-1]
        features = views.fit_transform(X.iloc[train], y.iloc[train])
        held_out = views.transform(X.iloc[test])
        svc.fit(features, y.iloc[train])
        alone = {
            view: clone(svc).set_params(omega=omega).fit(features, y.iloc[train])
            for view, omega in zip(svc.views_, np.eye(len(svc.views_)), strict=True)
        }
        classifiers = {**alone, "fused": svc}
        rows.append({n: roc_auc_score(y.iloc[test], c.decision_function(held_out)) for n, c in classifiers.items()})
        models.append(fitted)
    return ViewScores(pd.DataFrame(rows), models)
