"""Fits every model in every fold, and gathers the predictions in one long table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from skradiomics._parallel import backend_can_yield, progress
from skradiomics._survival import is_survival
from skradiomics._typing import Array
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

    kind: str
    name: Any


class Fit(NamedTuple):
    """What is kept of one model in one fold."""

    predictions: dict[Contender, pd.DataFrame]
    omega: pd.Series
    features: pd.DataFrame
    without: dict[Group, pd.DataFrame]
    """The predictions without each view and each family of features, if an explanation is wanted."""


@dataclass(frozen=True)
class Runner:
    outcome: Outcome
    sample: Sample
    inner_cv: Any
    n_jobs: int | None
    explain: bool

    def cross_validate(self, models: dict[Any, Any], folds: list[Fold]) -> dict[Any, list[Fit]]:
        """Each model's fit in each fold."""
        primary = next(iter(models))
        tasks = [(name, fold) for fold in folds for name in models]
        calls = (delayed(self._fit_fold)(name, models[name], fold, name == primary) for name, fold in tasks)
        fits: dict[Any, list[Fit]] = {name: [] for name in models}
        for (name, _), fit in zip(tasks, self.run(calls, len(tasks), "Folds"), strict=True):
            fits[name].append(fit)
        return fits

    def fit_on_all(self, models: dict[Any, Any]) -> dict[Any, Any]:
        rows = np.arange(len(self.sample.y))
        calls = (delayed(self._fit)(model, rows) for model in models.values())
        return dict(zip(models, self.run(calls, len(models), "Final fits"), strict=True))

    def run(self, calls: Iterable[Any], n_calls: int, description: str) -> Iterable[Any]:
        parallel = Parallel(self.n_jobs, return_as="generator" if backend_can_yield() else "list")
        return progress(parallel(calls), n_calls, description, "fit")

    def _fit(self, model: Any, rows: Array) -> Any:
        X, y, groups = self.sample.training(rows)
        named = y if is_survival(y) else pd.Series(y, X.index, name=self.outcome.name)
        return self.outcome.wrap(model, self.inner_cv).fit(X, named, groups)

    # scikit-learn goes through all column names at every step. With names in Arrow, that is a third of a fold's time.
    @pd.option_context("mode.string_storage", "python")
    def _fit_fold(self, name: Any, model: Any, fold: Fold, is_first: bool) -> Fit:
        fitted, X = self._fit(model, fold.train), self.sample.X
        predictions = self.predict(name, fitted, X.iloc[fold.test], with_views=is_first)
        without = {}
        if self.explain and is_first:
            stand_ins = np.random.default_rng(fold.number).permutation(fold.train)[:N_STAND_INS]
            without = predict_without_groups(fitted, X.iloc[fold.test], X.iloc[stand_ins], self.outcome)
        return Fit(predictions, omega_by_view(fitted), used_features(fitted, X.columns), without)

    def predict(self, name: Any, fitted: Any, X: pd.DataFrame, with_views: bool) -> dict[Contender, pd.DataFrame]:
        """A model's predictions, and those of each of its views alone."""
        if not with_views or len(omega_by_view(fitted)) < 2:
            return {Contender("model", name): self.outcome.predict(fitted, X)}
        features = final_input(fitted, X)
        found = {Contender("model", name): self.outcome.predict(without_transforms(fitted), features)}
        for view, scores in decisions_by_view(last_estimator(fitted), features).items():
            found[Contender("view", view)] = self.outcome.predict_from_scores(scores)
        return found


def long_table(
    by_fold: list[dict[Contender, pd.DataFrame]],
    folds: list[Fold],
    sample: Sample,
    outcome: Outcome,
    baselines: dict[Any, pd.DataFrame],
) -> pd.DataFrame:
    """A row per contender, fold and held-out row. Each contender's rows are in the same order."""
    where = held_out_rows(folds, sample.y, outcome)
    in_every_fold = [contender for contender in by_fold[0] if all(contender in found for found in by_fold)]
    tables = {
        contender: pd.concat([found[contender] for found in by_fold], ignore_index=True)
        for contender in sorted(in_every_fold, key=lambda contender: contender.kind != "model")
    }
    tables |= {Contender("baseline", name): predictions for name, predictions in baselines.items()}

    names: list[Any] = []
    parts = []
    for (kind, name), predictions in tables.items():
        while str(name) in map(str, names):
            name = f"{name} ({kind})"
        names.append(name)
        labels = pd.DataFrame({"model": pd.Series([name] * len(where), dtype=object), "kind": kind})
        parts.append(pd.concat([labels, where, predictions], axis=1).sort_values(["repeat", "row"]))
    return pd.concat(parts, ignore_index=True)


def held_out_rows(folds: list[Fold], y: Array, outcome: Outcome) -> pd.DataFrame:
    sizes = [len(fold.test) for fold in folds]
    rows = np.concatenate([fold.test for fold in folds])
    repeats, numbers = np.repeat([(fold.repeat, fold.number) for fold in folds], sizes, axis=0).T
    return pd.DataFrame({"repeat": repeats, "fold": numbers, "row": rows, **outcome.truth(y[rows])})


def design_of(rows: pd.DataFrame, sample: Sample) -> Design:
    return Design.of(len(rows), sample.patient_codes[rows["row"]], rows["fold"])
