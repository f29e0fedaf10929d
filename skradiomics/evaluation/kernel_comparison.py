"""Compares the six kernels on one cohort."""

import tempfile
from collections.abc import Hashable

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skradiomics._spelling import word_key
from skradiomics._typing import ArrayLike, Estimator, Seed, Splitter, TableLike
from skradiomics.evaluation.evaluate import evaluate
from skradiomics.evaluation.result import Evaluation
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.model_selection.walk import final_step

_KERNELS = ("linear", "poly", "sigmoid", "rbf", "intersection", "chi2")


def compare_kernels(
    model: Estimator,
    X: TableLike,
    y: ArrayLike,
    cv: Splitter = 5,
    groups: ArrayLike | None = None,
    *,
    repeats: int = 1,
    pos_label: Hashable | None = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Give each of the six kernels its own ω, and score it on patients that had no part in that.

    This is the last table of Ning et al. (2021), for any cohort of two classes. The views are
    fitted once per fold and shared by all kernels. The best row is optimistic, having been picked
    on the patients that score it.

    Parameters
    ----------
    model : OmegaSearchCV, or what it takes
        The search's ``cv`` and ``strategy`` say how ω and the threshold are chosen within each training set.
    X, y, cv, groups, repeats, pos_label, random_state
        As in :func:`evaluate`. For one fixed test cohort, give ``cv=[(training_rows, test_rows)]``.

    Returns
    -------
    DataFrame
        A row per kernel: ``omega_<view>``, averaged over folds; ``auc`` with ``auc_low`` and
        ``auc_high``; ``sensitivity`` and ``specificity``.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> compare_kernels(MultiKernelSVC(views={"a": [0], "b": [1]}), X, X[:, 0] > 0.5, cv=2).shape
    (6, 7)
    """
    search = model if isinstance(model, OmegaSearchCV) else OmegaSearchCV(model)
    if not isinstance(final_step(search.estimator), MultiKernelSVC):
        raise ValueError("compare_kernels needs a pipeline that ends in MultiKernelSVC.")
    if len(set(map(word_key, np.ravel(y).tolist()))) > 2:
        raise ValueError("compare_kernels needs two classes. Pass y == label for one against the rest.")
    with tempfile.TemporaryDirectory() as fitted_views:
        searches = {kernel: _with_kernel(search, kernel, fitted_views) for kernel in _KERNELS}
        result = evaluate(
            searches, X, y, cv, groups, repeats=repeats, pos_label=pos_label, refit=False, random_state=random_state
        )
    rows = {kernel: _summarize(result[kernel]) for kernel in _KERNELS}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("kernel")


def _with_kernel(search: OmegaSearchCV, kernel: str, fitted_views: str) -> OmegaSearchCV:
    """A copy with another kernel, whose pipeline takes its fitted steps from the folder that all copies share."""
    search = clone(search)
    final_step(search.estimator).set_params(kernel=kernel)
    if isinstance(search.estimator, Pipeline):
        search.estimator.set_params(memory=fitted_views)
    return search


def _summarize(result: Evaluation) -> dict[str, float]:
    auc, low, high = result.metrics.loc["auc"]
    at_threshold = result.metrics.loc[["sensitivity", "specificity"], "value"]
    omega = result.omega.mean().add_prefix("omega_")
    return {**omega, "auc": auc, "auc_low": low, "auc_high": high, **at_threshold}
