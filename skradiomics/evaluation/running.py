"""Fits every model in every fold, and gathers the predictions in one long table."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from skradiomics._parallel import backend_can_yield, progress
from skradiomics._survival import is_survival
from skradiomics._typing import Array, Estimator, Splitter
from skradiomics.evaluation.explanation import N_STAND_INS, Group, predict_without_groups
from skradiomics.evaluation.inspection import used_features
from skradiomics.evaluation.outcome import Outcome
from skradiomics.evaluation.sample import Sample
from skradiomics.evaluation.splitting import Fold
from skradiomics.fusion.heldout import decisions_by_view, omega_by_view
from skradiomics.metrics.design import Design
from skradiomics.model_selection.walk import final_input, last_estimator, without_transforms


class Contender(NamedTuple):
    """Whatever makes predictions. Its kind keeps a view or a baseline apart from a user's model of the same name."""

    kind: Literal["model", "view", "baseline"]
    name: Hashable


class Fit(NamedTuple):
    """What is kept of one model in one fold."""

    predictions: dict[Contender, pd.DataFrame]
    omega: pd.Series
    features: pd.DataFrame
    without: dict[Group, pd.DataFrame]
    """The predictions without each view and each family of features, if an explanation is wanted."""


@dataclass(frozen=True)
class Runner:
    """Fits models on the rows of one sample, several at once."""

    outcome: Outcome
    sample: Sample
    inner_cv: Splitter
    n_jobs: int | None
    explain: bool

    def cross_validate(self, models: dict[Hashable, Estimator], folds: list[Fold]) -> dict[Hashable, list[Fit]]:
        """Each model's fit in each fold."""
        first = next(iter(models))
        tasks = [(name, fold) for fold in folds for name in models]
        calls = (delayed(self._fit_fold)(name, models[name], fold, is_first=name == first) for name, fold in tasks)
        fits: dict[Hashable, list[Fit]] = {name: [] for name in models}
        for (name, _), fit in zip(tasks, self.run(calls, len(tasks), "Folds"), strict=True):
            fits[name].append(fit)
        return fits

    def fit_on_all(self, models: dict[Hashable, Estimator]) -> dict[Hashable, Estimator]:
        rows = np.arange(len(self.sample.y))
        calls = (delayed(self._fit)(model, rows) for model in models.values())
        return dict(zip(models, self.run(calls, len(models), "Final fits"), strict=True))

    def run(self, calls: Iterable[Any], n_calls: int, description: str) -> Iterable[Any]:
        """The results of joblib's delayed calls in their order, with a progress bar."""
        parallel = Parallel(self.n_jobs, return_as="generator" if backend_can_yield() else "list")
        return progress(parallel(calls), n_calls, description, "fit")

    def _fit(self, model: Estimator, rows: Array) -> Estimator:
        X, y, groups = self.sample.training(rows)
        # The model keeps the name of y.
        named = y if is_survival(y) else pd.Series(y, index=X.index, name=self.outcome.name)
        return self.outcome.wrap(model, self.inner_cv).fit(X, named, groups)

    # scikit-learn goes through all column names at every step. With names in Arrow, that is a third of a fold's time.
    @pd.option_context("mode.string_storage", "python")
    def _fit_fold(self, name: Hashable, model: Estimator, fold: Fold, is_first: bool) -> Fit:
        X = self.sample.X
        fitted = self._fit(model, fold.train)
        predictions = self.predict(name, fitted, X.iloc[fold.test], with_views=is_first)
        without = {}
        if self.explain and is_first:
            stand_ins = np.random.default_rng(fold.number).permutation(fold.train)[:N_STAND_INS]
            without = predict_without_groups(fitted, X.iloc[fold.test], X.iloc[stand_ins], self.outcome)
        return Fit(predictions, omega_by_view(fitted), used_features(fitted, X.columns), without)

    def predict(
        self, name: Hashable, fitted: Estimator, X: pd.DataFrame, with_views: bool
    ) -> dict[Contender, pd.DataFrame]:
        """A model's predictions, and those of each of its views alone."""
        if not with_views or len(omega_by_view(fitted)) < 2:
            return {Contender("model", name): self.outcome.predict(fitted, X)}
        features = final_input(fitted, X)  # Once, for the model and for its views.
        found = {Contender("model", name): self.outcome.predict(without_transforms(fitted), features)}
        for view, scores in decisions_by_view(last_estimator(fitted), features).items():
            found[Contender("view", view)] = self.outcome.predict_from_scores(scores)
        return found


def predictions_by_fold(fits: dict[Hashable, list[Fit]]) -> list[dict[Contender, pd.DataFrame]]:
    """For each fold, the predictions of all models and views."""
    n_folds = len(next(iter(fits.values())))
    by_fold: list[dict[Contender, pd.DataFrame]] = [{} for _ in range(n_folds)]
    for of_model in fits.values():
        for predictions, fit in zip(by_fold, of_model, strict=True):
            predictions.update(fit.predictions)
    return by_fold


def long_table(
    by_fold: list[dict[Contender, pd.DataFrame]],
    folds: list[Fold],
    sample: Sample,
    outcome: Outcome,
    baselines: dict[Hashable, pd.DataFrame],
) -> pd.DataFrame:
    """A row per contender, fold and held-out row. Each contender's rows are in the same order."""
    where = held_out_rows(folds, sample.y, outcome)
    in_every_fold = [contender for contender in by_fold[0] if all(contender in found for found in by_fold)]
    # Models come first, so that they keep their names.
    tables = {}
    for contender in sorted(in_every_fold, key=lambda contender: contender.kind != "model"):
        tables[contender] = pd.concat([found[contender] for found in by_fold], ignore_index=True)
    for name, predictions in baselines.items():
        tables[Contender("baseline", name)] = predictions

    taken = set()
    parts = []
    for (kind, name), predictions in tables.items():
        while str(name) in taken:
            name = f"{name} ({kind})"
        taken.add(str(name))
        labels = pd.DataFrame({"model": pd.Series([name] * len(where), dtype=object), "kind": kind})
        parts.append(pd.concat([labels, where, predictions], axis=1).sort_values(["repeat", "row"]))
    return pd.concat(parts, ignore_index=True)


def held_out_rows(folds: list[Fold], y: Array, outcome: Outcome) -> pd.DataFrame:
    """The columns of the long table that say which row was held out where, and its true outcome."""
    sizes = [len(fold.test) for fold in folds]
    rows = np.concatenate([fold.test for fold in folds])
    repeats = np.repeat([fold.repeat for fold in folds], sizes)
    numbers = np.repeat([fold.number for fold in folds], sizes)
    return pd.DataFrame({"repeat": repeats, "fold": numbers, "row": rows, **outcome.truth(y[rows])})


def design_of(rows: pd.DataFrame, sample: Sample) -> Design:
    """The patients and folds of some rows of the long table."""
    return Design.of(len(rows), patients=sample.patient_codes[rows["row"]], folds=rows["fold"])
