"""Fits a model so that the searches around its pipeline keep patients together too."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from skradiomics.model_selection.folds import PatientFolds
from skradiomics.model_selection.walk import everything_in, holds_attributes, is_wrapper, unwrap, walk


def _splits_by_index(estimator: Any) -> bool:
    """Whether a step of ours can look its rows up by their index, wherever it is in a pipeline."""
    return getattr(estimator, "splits_by_index", False)


def check_searches_see_patients(model: Any) -> None:
    """Refuse folds further inside, which get rows without their index."""
    for estimator in walk(unwrap(model)):
        if "cv" in getattr(estimator, "__dict__", ()) and not _splits_by_index(estimator):
            raise ValueError(
                f"The folds of {type(estimator).__name__} cannot tell which rows are one patient's, so they would "
                "leak. Put the search around the whole pipeline, as in OmegaSearchCV(pipeline)."
            )


def fit_by_patient(model: Any, X: Any, y: Any, groups: Any) -> Any:
    """A fitted copy, which keeps nothing of the groups."""
    model = clone(model)
    if groups is None:
        return model.fit(X, y)
    if pd.Index(np.asarray(groups).ravel()).is_unique:  # Nothing can leak, but a group splitter still needs them.
        splitting = [model] if is_wrapper(model) else []
    else:
        check_searches_see_patients(model)
        splitting = [estimator for estimator in walk(model) if is_wrapper(estimator) or _splits_by_index(estimator)]
    if not splitting:
        return model.fit(X, y)

    table = pd.DataFrame(X)
    table = table if table.index.is_unique else table.reset_index(drop=True)
    patients = pd.Series(np.asarray(groups).ravel(), table.index)
    for estimator in splitting:
        estimator.cv = PatientFolds(estimator.cv, patients, is_classifier(model))
    model.fit(table, y)
    for estimator in filter(holds_attributes, everything_in(model)):
        for name, value in list(vars(estimator).items()):
            if isinstance(value, PatientFolds):  # scikit-learn's searches keep a second reference beside cv.
                setattr(estimator, name, value.cv)
    return model
