"""Cross-validation from which nothing leaks."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length
from sklearn.utils.parallel import Parallel, delayed

from skradiomics._targets import encode_classes
from skradiomics.errors import ScanError
from skradiomics.evaluation.calibrated import CalibratedModel, fit_calibrated
from skradiomics.evaluation.inspection import omega_by_view, used_features, view_decisions
from skradiomics.evaluation.result import Evaluation, HeldOut
from skradiomics.features.extractor import TextureExtractor
from skradiomics.fusion.splits import Split, make_splits
from skradiomics.scan.runner import progress
from skradiomics.scan.table import scan_columns
from skradiomics.volume import Array


class Cohort(NamedTuple):
    """X under an index without repeats, with its outcomes, its patients, and its folds."""

    X: pd.DataFrame
    y: Array
    ids: pd.Index
    groups: pd.Series | None
    splits: list[Split]
    outcome: str
    positives: list[Any]
    """The classes that get metrics: the positive one, or all if there are more than two."""

    @classmethod
    def read(cls, model: Any, X: Any, y: Any, cv: Any, groups: Any, pos_label: Any, random_state: Any) -> "Cohort":
        classes, codes = encode_classes(model, y)
        X = _as_frame(X, y)
        ids = X.index
        if not ids.is_unique:
            X, groups = X.reset_index(drop=True), ids if groups is None else groups
        if groups is not None:
            groups = pd.Series(np.asarray(groups), index=X.index)
            if groups.isna().any():
                raise ValueError(f"The group of patient {ids[groups.isna()][0]} is missing.")
        splits = make_splits(cv, X, codes, groups, random_state)
        if np.bincount(np.concatenate([test for _, test in splits])).max() > 1:
            raise ValueError("cv holds some rows out more than once, which would make the intervals too narrow.")
        labels = classes.tolist()
        if pos_label is not None and (pos_label not in labels or len(labels) > 2):
            raise ValueError(f"pos_label must be one of two classes; got {pos_label!r} for {labels}.")
        positives = labels if len(labels) > 2 else [labels[1] if pos_label is None else labels[labels.index(pos_label)]]
        return cls(X, classes[codes], ids, groups, splits, str(getattr(y, "name", None) or "outcome"), positives)


def _as_frame(X: Any, y: Any) -> pd.DataFrame:
    frame = pd.DataFrame(X)
    check_consistent_length(frame, y)
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series):
        if not y.index.equals(X.index) and set(y.index) == set(X.index):
            raise ValueError("X and y list the patients in different orders. Pass y.loc[X.index].")
        if y.name in X and X[y.name].equals(y):
            raise ValueError(f"The outcome {y.name!r} is still a column of X. Take it out: y = X.pop({y.name!r}).")
    return frame


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    groups: Any = None,
    test: tuple[Any, Any] | None = None,
    *,
    pos_label: Any = None,
    inner_cv: Any = 3,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Evaluation:
    """Cross-validate a model, compare it with its views and with tumour volume, and fit it on all patients.

    Every step, any search included, is fitted on each fold's training patients alone. So are the
    calibration and the threshold, which come from inner held-out predictions of the whole pipeline.

    Parameters
    ----------
    model : classifier
        A pipeline, an :class:`OmegaSearchCV` or a ``GridSearchCV``, for example. It is not changed.
    X : DataFrame or array-like, with one row per sample
    y : array-like of shape (n_samples,)
        Two or more classes.
    cv : int, splitter or list of splits, default=5
        A number gives shuffled, stratified folds. No row may be held out twice.
    groups : array-like of shape (n_samples,), optional
        Each row's patient. A patient's rows stay together in every fold, inner ones included. By
        default, rows with the same index do.
    test : (X, y), optional
        An external cohort, scored by the model that was fitted on all of ``X``.
    pos_label : optional
        Of two classes, the one that sensitivity is about. By default the one that sorts last.
    inner_cv : int or splitter, default=3
        The folds for calibration and threshold. An :class:`OmegaSearchCV` uses its own.
    n_jobs : int, optional
        Folds to fit at once, in separate processes.
    random_state : int, RandomState instance or None, default=0
        Shuffles the folds.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> result = evaluate(LogisticRegression(), X, X[:, 0] > 0)
    >>> bool(result.metrics.loc["auc", "low"] > 0.9)
    True
    """
    cohort = Cohort.read(model, X, y, cv, groups, pos_label, random_state)
    external = None if test is None else _read_external(cohort, *test)
    everyone = np.arange(len(cohort.y))
    trainings = [*(train for train, _ in cohort.splits), everyone]
    held_out = [*((cohort.X.iloc[rows], cohort.y[rows]) for _, rows in cohort.splits), external]
    fits = (delayed(_fit_and_score)(model, cohort, *fold, inner_cv) for fold in zip(trainings, held_out, strict=True))

    folds, omegas, features = [], [], []
    for fitted, scored in progress(Parallel(n_jobs, return_as="generator")(fits), len(trainings), "Folds", "fit"):
        folds.append(scored)
        omegas.append(omega_by_view(fitted.estimator))
        features.append(used_features(fitted.estimator, cohort.X.columns))

    volumes = _log_volumes(cohort.X)
    for train, data, scored in zip(trainings, held_out, folds, strict=True):
        if data is not None and volumes is not None and (new := _log_volumes(data[0])) is not None:
            scored.baselines["volume"] = _volume_scores(volumes[train], cohort.y[train], new - volumes.mean())
    return Evaluation(cohort, folds[:-1], folds[-1], fitted, omegas[:-1], features[:-1], volumes)


def _read_external(cohort: Cohort, X: Any, y: Any) -> tuple[pd.DataFrame, Array]:
    X, y = _as_frame(X, y), np.asarray(y)
    if set(y.tolist()) != set(cohort.y.tolist()) or not set(cohort.X) <= set(X):
        raise ValueError(f"The test cohort needs the classes {np.unique(cohort.y).tolist()}, and all the columns of X.")
    if X.index.name and X.index.name == cohort.ids.name and len(shared := X.index.intersection(cohort.ids)):
        raise ValueError(f"Patient {shared[0]} is in both cohorts. Remove them from one, or tell their IDs apart.")
    return X[cohort.X.columns], y


def _fit_and_score(
    model: Any, cohort: Cohort, train: Array, held_out: tuple[pd.DataFrame, Array] | None, inner_cv: Any
) -> tuple[CalibratedModel, HeldOut | None]:
    fitted = fit_calibrated(model, cohort.X.iloc[train], cohort.y[train], cohort.groups, inner_cv, cohort.positives)
    if held_out is None:
        return fitted, None
    X, y = held_out
    probabilities = fitted.predict_proba(X)
    return fitted, HeldOut(
        y, probabilities, fitted.decide(probabilities), fitted.thresholds, view_decisions(fitted.estimator, X)
    )


def _log_volumes(X: pd.DataFrame) -> Array | None:
    """Of the regions in the first column of scans that has masks."""
    columns = [
        name for name in scan_columns(X) if all(getattr(getattr(s, "_source", None), "mask", None) for s in X[name])
    ]
    if not columns:
        return None
    try:
        extractor = TextureExtractor("shape_VoxelVolume").set_output(transform="default")
        return np.log(extractor.fit_transform(X[columns[0]])[:, 0])
    except ScanError as error:
        warnings.warn(f"There is no comparison with tumour volume. {error}", stacklevel=3)
        return None


def _volume_scores(volumes: Array, y: Array, new: Array) -> Array:
    """Volume as a score for each class, in the direction that the training patients show."""
    signs = [1 if volumes[y == label].mean() >= volumes[y != label].mean() else -1 for label in np.unique(y)]
    return np.outer(new, signs)
