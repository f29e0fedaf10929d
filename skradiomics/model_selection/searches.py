"""Fits a model so that the searches around its pipeline keep patients together too."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from skradiomics._typing import ArrayLike, Estimator, TableLike
from skradiomics.model_selection.folds import PatientFolds
from skradiomics.model_selection.walk import everything_in, holds_attributes, is_wrapper, stores, unwrap, walk


def _splits_by_index(estimator: Estimator) -> bool:
    """Whether a step of ours can look its rows up by their index, wherever it is in a pipeline."""
    return getattr(estimator, "splits_by_index", False)


def check_searches_see_patients(model: Estimator) -> None:
    """Refuse folds further inside, which get rows without their index."""
    for estimator in walk(unwrap(model)):
        if stores(estimator, "cv") and not _splits_by_index(estimator):
            raise ValueError(
                f"The folds of {type(estimator).__name__} cannot tell which rows are one patient's, so they would "
                "leak. Put the search around the whole pipeline, as in OmegaSearchCV(pipeline)."
            )


def fit_by_patient(model: Estimator, X: TableLike, y: ArrayLike, groups: ArrayLike | None) -> Estimator:
    """Fit a copy of a model, which afterwards keeps nothing of the groups."""
    model = clone(model)
    if groups is None:
        return model.fit(X, y)
    patients = np.asarray(groups).ravel()
    if pd.Index(patients).is_unique:  # Nothing can leak, but a group splitter still needs them.
        splitting = [model] if is_wrapper(model) else []
    else:
        check_searches_see_patients(model)
        splitting = [estimator for estimator in walk(model) if is_wrapper(estimator) or _splits_by_index(estimator)]
    if not splitting:
        return model.fit(X, y)

    # What is nested in a search gets only some of the rows, so its folds look their patients up by the index.
    table = pd.DataFrame(X)
    if not table.index.is_unique:
        table = table.reset_index(drop=True)
    patient_of_row = pd.Series(patients, index=table.index)
    for estimator in splitting:
        estimator.cv = PatientFolds(estimator.cv, patient_of_row, are_classes=is_classifier(model))
    model.fit(table, y)
    _forget_patients(model)
    return model


def _forget_patients(model: Estimator) -> None:
    """Put the user's ``cv`` back wherever a fitted model holds patients' IDs in its place."""
    for estimator in filter(holds_attributes, everything_in(model)):
        for name, value in list(vars(estimator).items()):
            if isinstance(value, PatientFolds):  # scikit-learn's searches keep a second reference beside cv.
                setattr(estimator, name, value.cv)
