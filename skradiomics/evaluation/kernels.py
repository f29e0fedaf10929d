"""Compares the six kernels on one cohort."""

from typing import Any

import numpy as np
import pandas as pd

from skradiomics._parallel import progress
from skradiomics.evaluation.calibrated import with_patient_folds
from skradiomics.evaluation.cohort import Cohort
from skradiomics.evaluation.diagnostics import diagnostic_report, youden_threshold
from skradiomics.fusion.heldout import Fold, choose_omega
from skradiomics.fusion.search import OmegaSearchCV, fit_fold, fit_folds

_KERNELS = ("linear", "poly", "sigmoid", "rbf", "intersection", "chi2")
_METRICS = ["auc", "auc_low", "auc_high", "sensitivity", "specificity"]


def compare_kernels(
    model: Any, X: Any, y: Any, cv: Any = 5, groups: Any = None, *, pos_label: Any = None, random_state: Any = 0
) -> pd.DataFrame:
    """Give each of the six kernels its own ω, and score it on patients that had no part in that.

    This is the last table of Ning et al. (2021), for any cohort of two classes. The views are
    fitted once per fold and shared by all kernels. The best row is optimistic, having been picked
    on the patients that score it.

    Parameters
    ----------
    model : OmegaSearchCV, or what it takes
        The search's ``cv`` and ``strategy`` say how ω and the threshold are chosen within each training set.
    X, y, cv, groups, pos_label, random_state
        As in :func:`evaluate`. For one fixed test cohort, give ``cv=[(training_rows, test_rows)]``.

    Returns
    -------
    DataFrame
        A row per kernel: ``omega_<view>``, averaged over folds; ``auc`` with ``auc_low`` and
        ``auc_high``; ``sensitivity`` and ``specificity``.

    Examples
    --------
    >>> from skradiomics import MultiKernelSVC
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> compare_kernels(MultiKernelSVC(views={"a": [0], "b": [1]}), X, X[:, 0] > 0.5, cv=2).shape
    (6, 7)
    """
    cohort = Cohort.read(model, X, y, cv, groups, pos_label, random_state)
    if len(cohort.positives) > 1:
        raise ValueError("compare_kernels needs two classes. Pass y == label for one against the rest.")
    search = with_patient_folds(model if isinstance(model, OmegaSearchCV) else OmegaSearchCV(model), cohort.groups)
    labels, classes = np.unique(cohort.y, return_inverse=True)
    positive = labels.tolist().index(cohort.positives[0])

    found: dict[str, list[Any]] = {kernel: [] for kernel in _KERNELS}
    for train, test in progress(cohort.splits, len(cohort.splits), "Folds", "fold"):
        inner, held_out = fit_folds(search, cohort.X.iloc[train], cohort.y[train], classes[train], None)
        known = [classes[train][rows] for rows in held_out]
        outer = fit_fold(search.estimator, cohort.X, cohort.y, train, test)
        for kernel, folds in found.items():
            choice = choose_omega([Fold(*fold, kernel=kernel) for fold in inner], known, search.strategy)
            threshold = youden_threshold(np.concatenate(known), choice.probabilities[:, positive], positive)
            scores = choice.calibration.probabilities(Fold(*outer, kernel=kernel).decisions(choice.omega))[:, positive]
            folds.append((choice.omega, np.column_stack([classes[test], scores, np.full(len(test), threshold)])))

    rows = {}
    for kernel, folds in found.items():
        omegas, predictions = zip(*folds, strict=True)
        truth, scores, thresholds = np.concatenate(predictions).T
        report = diagnostic_report(truth, scores, thresholds, positive)
        rows[kernel] = [
            *np.mean(omegas, axis=0),
            *report.loc["auc"],
            *report.loc[["sensitivity", "specificity"], "value"],
        ]
    columns = [f"omega_{view}" for view in outer[0].views_] + _METRICS
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("kernel")
