"""Fits a model so that the searches around its pipeline keep patients together too."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skradiomics.model_selection.folds import PatientFolds
from skradiomics.model_selection.walk import is_wrapper, unwrap, walk


def check_searches_see_patients(model: Any) -> None:
    """Refuse folds further inside, which get rows without their index."""
    for estimator in walk(unwrap(model)):
        if "cv" in getattr(estimator, "__dict__", ()):
            raise ValueError(
                f"The folds of {type(estimator).__name__} cannot tell which rows are one patient's, so they would "
                "leak. Put the search around the whole pipeline, as in OmegaSearchCV(pipeline)."
            )


def fit_by_patient(model: Any, X: Any, y: Any, groups: Any) -> Any:
    """A fitted copy, which keeps nothing of the groups."""
    model = clone(model)
    if groups is None:
        return model.fit(X, y)
    check_searches_see_patients(model)
    if not is_wrapper(model):
        return model.fit(X, y)

    table = pd.DataFrame(X)
    table = table if table.index.is_unique else table.reset_index(drop=True)
    patients = pd.Series(np.asarray(groups).ravel(), table.index)
    search = model
    while is_wrapper(search):
        search.cv = PatientFolds(search.cv, patients)
        search = search.estimator
    model.fit(table, y)
    for estimator in walk(model, templates=True):
        for name, value in list(getattr(estimator, "__dict__", {}).items()):
            if isinstance(value, PatientFolds):  # scikit-learn's searches keep a second reference beside cv.
                setattr(estimator, name, value.cv)
    return model
