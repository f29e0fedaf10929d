"""Cross-validation from which nothing leaks."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from skradiomics._typing import Array, ArrayLike, Estimator, Seed, Splitter, TableLike
from skradiomics.evaluation.baselines import check_baselines, predict_baselines
from skradiomics.evaluation.kinds import read_outcome
from skradiomics.evaluation.patients import find_patients
from skradiomics.evaluation.permutation import permutation_scores
from skradiomics.evaluation.precomputing import with_precomputed_branches
from skradiomics.evaluation.preflight import check_models, check_scans
from skradiomics.evaluation.result import Evaluation, Predicted, Run
from skradiomics.evaluation.running import Runner, long_table, predictions_by_fold
from skradiomics.evaluation.sample import ExternalCohort, Sample, as_frame, read_external
from skradiomics.evaluation.splitting import Fold, Splitting


def evaluate(
    model: Estimator | Mapping[Any, Estimator],
    X: TableLike,
    y: ArrayLike,
    cv: Splitter = 5,
    groups: ArrayLike | None = None,
    test: ExternalCohort | None = None,
    *,
    repeats: int = 1,
    permutations: int = 0,
    pos_label: Hashable | None = None,
    times: float | ArrayLike | None = None,
    baselines: Mapping[Any, Hashable] | None = None,
    explain: bool = False,
    inner_cv: Splitter = 3,
    refit: bool = True,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> Evaluation:
    """Cross-validate models on the same folds, compare them with their views and tumour volume, and fit them on all.

    Every step, any search included, is fitted on each fold's training patients alone. So are the
    calibration and the threshold, which come from inner held-out predictions of the whole pipeline.

    Parameters
    ----------
    model : estimator, or dict from names to estimators
        A pipeline, an :class:`OmegaSearchCV` or a ``GridSearchCV``, for example. It is not changed.
        Of several, the first is the one that the others are compared with.
    X : DataFrame or array-like, with one row per sample
    y : array-like of shape (n_samples,)
        Two or more classes for a classifier, numbers for a regressor, or what :func:`make_survival` gives.
    cv : int, splitter or list of splits, default=5
        A number gives shuffled, stratified folds. A row that is held out again starts a new repeat. Rows are
        ranked only within a fold, so for classes and survival leave-one-out is refused.
    groups : array-like of shape (n_samples,), optional
        Each row's patient. A patient's rows stay together in every fold, also in those of a search
        around the pipeline, and count as one in every interval and test. By default, rows with one ID do.
    test : (X, y) or (X, y, groups), optional
        An external cohort, scored by the models that were fitted on all of ``X``.
    repeats : int, default=1
        How often to cross-validate, each time in other folds. On a few dozen patients one split is a lottery: use 10.
    permutations : int, default=0
        How often to cross-validate the first model again with the outcomes moved between patients, for ``pvalue``.
    pos_label : optional
        Of two classes, the one that sensitivity is about. By default the one that sorts last.
    times : list of float, optional
        For survival: when to give the AUC, the Brier score and the calibration. By default at the events' median time.
    baselines : dict, optional
        From names to columns of X that the first model is also compared with, as ``{"site": "hospital"}``. A number
        ranks the patients, in whichever direction serves it best. A category predicts its training rows' outcome.
    explain : bool, default=False
        Find what each view and each family of features adds to the first model, for ``explanation``.
    inner_cv : int or splitter, default=3
        The folds for calibration and threshold. An :class:`OmegaSearchCV` uses its own.
    refit : bool, default=True
        Fit the final models, which ``test`` and the report need.
    n_jobs : int, optional
        Folds to fit at once, in separate processes.
    random_state : int, RandomState instance or None, default=0
        Shuffles the folds, and draws the permutations.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> models = {"linear": LogisticRegression(), "nearest": KNeighborsClassifier()}
    >>> result = evaluate(models, X, X[:, 0] > 0, repeats=2)
    >>> bool(result.metrics.loc["auc", "low"] > 0.9), result.comparisons.index.tolist()
    (True, ['nearest'])
    """
    models = dict(model) if isinstance(model, Mapping) else {"model": model}
    _check_options(models, repeats, permutations)
    if test is not None and not refit:
        raise ValueError("An external cohort is scored by the final models. Leave out refit=False.")
    X = as_frame(X, y, groups)
    baselines = baselines or {}
    check_baselines(baselines, X)
    outcome = read_outcome(models, X, y, pos_label, times)
    sample = Sample(X, outcome.y, find_patients(X, groups), has_given_groups=groups is not None)
    external = None if test is None else read_external(test, sample, groups, outcome)
    splitting = Splitting(cv, repeats, random_state)
    folds = splitting.folds(sample, outcome)
    check_models(list(models.values()), sample, folds, external)
    volumes = check_scans(list(models.values()), sample, external)

    runner = Runner(outcome, sample, inner_cv, n_jobs, explain)
    for_folds = {name: with_precomputed_branches(model, X) for name, model in models.items()}
    fits = runner.cross_validate(for_folds, folds)
    of_baselines = predict_baselines(baselines, volumes.training, sample, sample, folds, outcome)
    table = long_table(predictions_by_fold(fits), folds, sample, outcome, of_baselines)

    final_models = runner.fit_on_all(models) if refit else {}
    tested = None
    if external is not None:
        tested = _predict_external(runner, final_models, baselines, external, volumes.external)

    first = next(iter(models))
    scores = permutation_scores(for_folds[first], runner, splitting, permutations) if permutations else np.zeros(0)
    run = Run(
        outcome=outcome,
        validation=Predicted(sample, table, volumes.training),
        external=tested,
        folds=folds,
        fits=fits,
        final_models=final_models,
        permutation_scores=scores,
    )
    return Evaluation(run, first)


def _check_options(models: dict[Hashable, Estimator], repeats: int, permutations: int) -> None:
    if not models or not all(hasattr(model, "fit") for model in models.values()):
        raise ValueError('model must be an estimator, or a dict of them: {"lasso": lasso, "forest": forest}.')
    if len(set(map(str, models))) < len(models) or None in models:
        raise ValueError(f"The models need different names, other than None; got {list(models)}.")
    _check_whole_number("repeats", repeats, least=1)
    _check_whole_number("permutations", permutations, least=0)


def _check_whole_number(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}.")


def _predict_external(
    runner: Runner,
    final_models: dict[Hashable, Estimator],
    baselines: Mapping[Any, Hashable],
    external: Sample,
    volumes: Array | None,
) -> Predicted:
    """Score an external cohort as one fold, which trains on the whole of the other cohort."""
    training = runner.sample
    folds = [Fold(repeat=1, number=1, train=np.arange(len(training.y)), test=np.arange(len(external.y)))]
    first = next(iter(final_models))
    predictions = {}
    for name, fitted in final_models.items():
        predictions.update(runner.predict(name, fitted, external.X, with_views=name == first))
    of_baselines = predict_baselines(baselines, volumes, training, external, folds, runner.outcome)
    table = long_table([predictions], folds, external, runner.outcome, of_baselines)
    return Predicted(external, table, volumes)
