"""Cross-validation from which nothing leaks."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from skradiomics._parallel import backend_can_yield, progress
from skradiomics._typing import Array
from skradiomics.evaluation.calibrated import CalibratedModel, fit_calibrated
from skradiomics.evaluation.cohort import Cohort
from skradiomics.evaluation.inspection import omega_by_view, used_features, view_decisions
from skradiomics.evaluation.preflight import check_scans, check_sites
from skradiomics.evaluation.result import Evaluation, HeldOut
from skradiomics.evaluation.size import log_volumes, volume_scores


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
        Each row's patient. A patient's rows stay together in every fold, also in those of a search
        around the pipeline. By default, rows with the same index do.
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
    external = None if test is None else cohort.read_external(*test)
    patients = np.arange(len(cohort.y)) if cohort.groups is None else cohort.groups.to_numpy()
    if external is not None:
        check_sites([model], cohort.X, external[0], "the external cohort")
    for train, rows in cohort.splits:
        check_sites([model], cohort.X.iloc[train], cohort.X.iloc[rows], "a held-out fold")
    check_scans([model], cohort.X.set_axis(cohort.ids), patients, external and external[0])
    everyone = np.arange(len(cohort.y))
    trainings = [*(train for train, _ in cohort.splits), everyone]
    held_out = [*((cohort.X.iloc[rows], cohort.y[rows]) for _, rows in cohort.splits), external]
    fits = (delayed(_fit_and_score)(model, cohort, *fold, inner_cv) for fold in zip(trainings, held_out, strict=True))

    folds, omegas, features = [], [], []
    parallel = Parallel(n_jobs, return_as="generator" if backend_can_yield() else "list")
    for fitted, scored in progress(parallel(fits), len(trainings), "Folds", "fit"):
        folds.append(scored)
        omegas.append(omega_by_view(fitted.estimator))
        features.append(used_features(fitted.estimator, cohort.X.columns))

    volumes = log_volumes(cohort.X)
    for train, data, scored in zip(trainings, held_out, folds, strict=True):
        if data is not None and volumes is not None and (new := log_volumes(data[0])) is not None:
            scored.baselines["volume"] = volume_scores(volumes[train], cohort.y[train], new - volumes.mean())
    return Evaluation(cohort, folds[:-1], folds[-1], fitted, omegas[:-1], features[:-1], volumes)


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
