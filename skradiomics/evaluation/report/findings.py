"""What a report is written from."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from skradiomics._typing import Array, Estimator
from skradiomics.evaluation.outcome import Outcome
from skradiomics.evaluation.sample import Sample
from skradiomics.metrics.design import Design


class Scored(NamedTuple):
    """One model's results on one cohort."""

    title: str
    sample: Sample
    volumes: Array | None
    """Of the sample's regions, in mm³."""
    rows: pd.DataFrame
    """The model's part of the long table."""
    predictions: pd.DataFrame
    design: Design
    metrics: pd.DataFrame
    comparisons: pd.DataFrame
    """With each one's ``kind``."""
    fold_metrics: pd.DataFrame | None
    label: Hashable = None
    """Of classes: the one that the tables are about."""

    def of_class(self, label: Hashable) -> "Scored":
        """Of several classes, one's part of the tables."""

        def part(table: pd.DataFrame) -> pd.DataFrame:
            return table[table.index.get_level_values(0) == label].droplevel(0)

        by_fold = None if self.fold_metrics is None else part(self.fold_metrics)
        return self._replace(
            metrics=part(self.metrics), comparisons=part(self.comparisons), fold_metrics=by_fold, label=label
        )

    @property
    def headline(self) -> pd.Series:
        return self.metrics.iloc[0]

    @property
    def unit(self) -> str:
        """What stays in one fold, and counts as one in intervals."""
        return "group" if self.sample.has_given_groups else "patient"

    @property
    def n_repeats(self) -> int:
        return int(self.rows["repeat"].max())


@dataclass(frozen=True)
class Findings:
    """One model's results on all cohorts. Most fields are those of its ``Evaluation``."""

    outcome: Outcome
    name: Hashable
    cohorts: list[Scored]
    """The cross-validation, then any external cohort."""
    model: Estimator
    omega: pd.DataFrame
    features: pd.DataFrame
    coefficients: pd.DataFrame | None
    explanation: pd.DataFrame | None
    pvalue: float | None
    n_permutations: int
    labels: Mapping[Any, str] = field(default_factory=dict)
    """What the report calls models and baselines, where that is not their name."""
    variants: Collection[Hashable] = ()
    """Other models that are too like this one to be named in the lead."""
    adapts: bool = False
    """Whether the model matches a new site's features to its own by that site's cases."""

    @property
    def manner(self) -> str:
        """How the final model meets an external cohort."""
        return "with any new site harmonised by its own cases" if self.adapts else "unchanged"

    @property
    def n_folds(self) -> int:
        return len(self.omega)

    def label(self, name: Hashable, kind: str = "model") -> str:
        """What the report calls a model, a view or a baseline."""
        if name in self.labels:
            return self.labels[name]
        if kind == "baseline" and name == "volume":
            return "tumour volume"
        return str(name)
