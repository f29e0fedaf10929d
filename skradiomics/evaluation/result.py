"""The tables of an evaluation, all computed from its long table of predictions."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from skradiomics._lazy import lazy
from skradiomics._typing import Array, Estimator, FilePath
from skradiomics.evaluation.explanation import explanation_table
from skradiomics.evaluation.outcome import Outcome
from skradiomics.evaluation.report import numbers
from skradiomics.evaluation.report.findings import Findings, Scored
from skradiomics.evaluation.running import Fit, design_of
from skradiomics.evaluation.sample import Sample
from skradiomics.evaluation.splitting import Fold
from skradiomics.selection.equation import NoEquation, lasso_equation


class Predicted(NamedTuple):
    """One cohort with its long table."""

    sample: Sample
    table: pd.DataFrame
    volumes: Array | None


@dataclass(frozen=True, eq=False)
class Run:
    """All that fitting has yielded."""

    outcome: Outcome
    validation: Predicted
    external: Predicted | None
    folds: list[Fold]
    fits: dict[Hashable, list[Fit]]
    final_models: dict[Hashable, Estimator]
    permutation_scores: Array


class _Cohort:
    """One cohort's long table, seen from one of its models."""

    def __init__(self, predicted: Predicted, outcome: Outcome, name: Hashable) -> None:
        self._sample = predicted.sample
        self._volumes = predicted.volumes
        self._outcome = outcome
        by_contender = predicted.table.groupby("model", sort=False)
        self.others = dict(iter(by_contender))  # Without iter, dict takes a GroupBy for a mapping.
        self.rows = self.others.pop(name)
        self.design = design_of(self.rows, self._sample)

    @lazy
    def predictions(self) -> pd.DataFrame:
        names = ["repeat", "fold", *self._outcome.truth(self._sample.y)]
        columns = {name: self.rows[name].to_numpy() for name in names}
        columns |= self._outcome.side_by_side(self.rows, self.others)
        return pd.DataFrame(columns, index=self._sample.X.index[self.rows["row"]])

    @lazy
    def metrics(self) -> pd.DataFrame:
        return self._outcome.measure(self.rows, self.design)

    @lazy
    def comparisons(self) -> pd.DataFrame:
        return self._outcome.compare(self.rows, self.others, self.design)

    def scored(self, title: str, fold_metrics: pd.DataFrame | None) -> Scored:
        kinds = {name: rows["kind"].iloc[0] for name, rows in self.others.items()}
        comparisons = self.comparisons.assign(kind=self.comparisons.index.get_level_values(-1).map(kinds))
        return Scored(
            title=title,
            sample=self._sample,
            volumes=self._volumes,
            rows=self.rows,
            predictions=self.predictions,
            design=self.design,
            metrics=self.metrics,
            comparisons=comparisons,
            fold_metrics=fold_metrics,
        )


class Evaluation:
    """What :func:`evaluate` found, for its first model. ``result[name]`` is the same for another.

    With more than two classes, each class stands against the rest: metric tables get the class as
    their first index level, and the names of per-class columns end in ``_<class>``.

    Attributes
    ----------
    metrics : DataFrame
        With the columns ``value``, ``low`` and ``high``, and the headline as the first row. For classes: the
        rows of :func:`metrics.diagnostic_report`, then ``brier`` and ``calibration_slope``. For a number:
        ``r2``, ``mae`` and ``spearman``. For survival: ``c_index``; ``auc_<time>`` and ``brier_<time>``;
        and between the risk groups, ``hazard_ratio`` and ``logrank_pvalue``.
    comparisons : DataFrame
        For each other model, each view of the first model alone, and each baseline: its headline with
        ``low`` and ``high``, this model's lead over it (``difference``, ``difference_low``,
        ``difference_high``), and the paired test's ``pvalue``. A view or a baseline whose name is
        taken gets ``(view)`` or ``(baseline)`` after it.
    pvalue : float or None
        The permutation test's: how often shuffled outcomes reach the first model's headline, or its mean over classes.
    permutation_scores : ndarray
        The headline under each permutation.
    predictions : DataFrame
        For each held-out row in each repeat: ``repeat``, ``fold``, ``true``, ``predicted``, the calibrated
        ``probability`` of the positive class, that fold's ``threshold``, and a ``score_<name>`` for each
        comparison. Folds are numbered on through the repeats. A number has no probability or threshold. Survival
        has ``time`` and ``event`` for ``true``, and ``risk`` and ``event_free_<time>`` for ``probability``.
    all_predictions : DataFrame
        The long table from which all else is computed: ``model``, its ``kind`` (model, view or baseline),
        ``repeat``, ``fold``, the ``row``'s position in X, ``true``, ``prediction``, ``threshold`` and ``predicted``.
    fold_metrics : DataFrame
        The metrics' values for each fold; of classes, for each that holds both.
    test_predictions, test_metrics, test_comparisons : DataFrame or None
        The same for the external cohort.
    omega : DataFrame
        ω by fold and view.
    features : DataFrame
        The features that the model used, with their settings and the number of ``folds`` in which it did.
        One with a coefficient, an importance or a view's weight of 0 was not used.
    coefficients : DataFrame or None
        Of a LASSO: the final :func:`lasso_equation`, and the share of folds in which each feature was ``chosen``.
    explanation : DataFrame or None
        With ``explain=True``, for each view and each family of features: the headline ``without`` it, and
        what it ``adds``, with ``low``, ``high`` and ``pvalue``.
    model : CalibratedModel, RegressionModel, SurvivalModel or None
        Fitted on all of X, for new patients.
    """

    def __init__(self, run: Run, name: Hashable) -> None:
        self._run = run
        self._name = name
        self._validation = _Cohort(run.validation, run.outcome, name)
        self._external = None if run.external is None else _Cohort(run.external, run.outcome, name)
        self.model: Estimator = run.final_models.get(name)
        self.all_predictions = run.validation.table
        is_first = name == next(iter(run.fits))
        self.permutation_scores = run.permutation_scores if is_first else np.zeros(0)

    def __getitem__(self, name: Hashable) -> "Evaluation":
        if name not in self._run.fits:
            raise KeyError(f"No model is named {name!r}. There are {list(self._run.fits)}.")
        return Evaluation(self._run, name)

    @lazy
    def metrics(self) -> pd.DataFrame:
        return self._validation.metrics

    @lazy
    def comparisons(self) -> pd.DataFrame:
        return self._validation.comparisons

    @lazy
    def predictions(self) -> pd.DataFrame:
        return self._validation.predictions

    @lazy
    def fold_metrics(self) -> pd.DataFrame:
        return self._run.outcome.measure_folds(self._validation.rows)

    @lazy
    def test_metrics(self) -> pd.DataFrame | None:
        return self._external.metrics if self._external else None

    @lazy
    def test_comparisons(self) -> pd.DataFrame | None:
        return self._external.comparisons if self._external else None

    @lazy
    def test_predictions(self) -> pd.DataFrame | None:
        return self._external.predictions.drop(columns=["repeat", "fold"]) if self._external else None

    @lazy
    def pvalue(self) -> float | None:
        if not len(self.permutation_scores):
            return None
        observed = self._run.outcome.headline_value(self._validation.rows, self._validation.design)
        # The true outcomes are one of the permutations, so the p-value is never 0.
        n_as_good = 1 + int(np.count_nonzero(self.permutation_scores >= observed - 1e-12))
        return n_as_good / (1 + len(self.permutation_scores))

    @lazy
    def omega(self) -> pd.DataFrame:
        fits = self._run.fits[self._name]
        return pd.DataFrame([fit.omega for fit in fits], index=pd.RangeIndex(1, len(fits) + 1, name="fold"))

    @lazy
    def features(self) -> pd.DataFrame:
        used = pd.concat([fit.features for fit in self._run.fits[self._name]])
        counted = used.assign(folds=used.index.value_counts())
        counted = counted[~counted.index.duplicated()]
        return counted.sort_values("folds", ascending=False, kind="stable")

    @lazy
    def coefficients(self) -> pd.DataFrame | None:
        try:
            equation = lasso_equation(self.model)
        except NoEquation:
            return None
        chosen = self.features["folds"] / len(self._run.fits[self._name])
        only_in_folds = chosen.index.difference(equation.index, sort=False)
        table = equation.reindex(equation.index.append(only_in_folds))
        table = table.fillna(dict.fromkeys(table.filter(like="coefficient"), 0.0))
        features = table.index[1:]  # The first row is the intercept.
        return table.assign(chosen=chosen.reindex(features, fill_value=0.0)).rename_axis("feature")

    @lazy
    def explanation(self) -> pd.DataFrame | None:
        fits = self._run.fits[self._name]
        rows = self._validation.rows
        groups = dict.fromkeys(group for fit in fits for group in fit.without)
        if not groups:
            return None
        without = {group: rows.copy() for group in groups}
        for fold, fit in zip(self._run.folds, fits, strict=True):
            in_fold = rows[rows["fold"] == fold.number]
            positions = in_fold.index[pd.Index(in_fold["row"]).get_indexer(fold.test)]
            for group, predictions in fit.without.items():  # A group that a fold has not used changes nothing there.
                without[group].loc[positions, predictions.columns] = predictions.to_numpy()
        return explanation_table(rows, without, self._run.outcome, self._validation.design)

    def to_html(self, path: FilePath, title: str = "Radiomics study", name_patients: bool = False) -> Path:
        """Write the report: one page that needs no other file and no network. Returns its path.

        It can be passed on, since it holds no ID, unless ``name_patients`` asks for them under the pictures of scans.
        """
        from skradiomics.evaluation.report.assembly import evaluation_report

        if self.model is None:
            raise ValueError("The report describes the final model. Call evaluate without refit=False.")
        path = Path(path).expanduser()
        evaluation_report(title, findings_of(self), name_patients).write_page(path)
        return path

    def __repr__(self) -> str:
        rows = self._validation.rows
        n_repeats = rows["repeat"].max()
        repeats = f" in {n_repeats} repeats" if n_repeats > 1 else ""
        tables = {
            f"Cross-validation of {rows['row'].nunique()} rows{repeats}, {self._run.outcome.describe()}": self.metrics,
            "Comparisons": self.comparisons.drop(columns=["difference_low", "difference_high"]),
            "External cohort": self.test_metrics,
        }
        parts = [
            f"{title}\n{table.to_string(float_format='%.2f', na_rep='', formatters={'pvalue': numbers.pvalue})}"
            for title, table in tables.items()
            if table is not None and len(table)
        ]
        if self.pvalue is not None:
            parts.append(f"Permutation test: p = {self.pvalue:.3f} from {len(self.permutation_scores)} permutations")
        return "\n\n".join(parts)


def findings_of(result: Evaluation) -> Findings:
    """All that a report is written from."""
    cohorts = [result._validation.scored("Cross-validation", result.fold_metrics)]
    if result._external is not None:
        cohorts.append(result._external.scored("External cohort", fold_metrics=None))
    return Findings(
        outcome=result._run.outcome,
        name=result._name,
        cohorts=cohorts,
        model=result.model,
        omega=result.omega,
        features=result.features,
        coefficients=result.coefficients,
        explanation=result.explanation,
        pvalue=result.pvalue,
        n_permutations=len(result.permutation_scores),
    )
