"""Classes as the outcome. With more than two, each stands against the rest."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from skradiomics._spelling import word_key
from skradiomics._survival import HOW_TO_CALL
from skradiomics._targets import encode_classes, positive_classes, read_classes
from skradiomics._typing import Array, ArrayLike, Estimator, Splitter, TableLike
from skradiomics.evaluation.outcome import (
    Comparison,
    Outcome,
    Training,
    comparison_table,
    fewest_in_training,
    metric_table,
    name_of,
)
from skradiomics.metrics.auc import auc_interval, auc_value, compare_aucs
from skradiomics.metrics.design import Design
from skradiomics.metrics.diagnostics import measure_test, values_of_test
from skradiomics.metrics.probabilities import brier_score, slope_within_folds
from skradiomics.model_selection.calibrated import CalibratedModel, class_scores
from skradiomics.model_selection.calibration import per_class
from skradiomics.model_selection.folds import Split
from skradiomics.model_selection.searches import fit_by_patient

_MOST_NUMBERED_CLASSES = 10


def are_measurements(labels: Array) -> bool:
    """Whether outcomes are too many or too fine to be the numbers of classes."""
    if labels.dtype.kind not in "iuf":
        return False
    values, counts = np.unique(labels, return_counts=True)
    are_many = len(values) > _MOST_NUMBERED_CLASSES and counts.min() < 3
    are_fine = len(values) > 2 and (values % 1).any()
    return bool(are_many or are_fine)


def _refuse_measurements(labels: Array) -> None:
    if are_measurements(labels):
        raise ValueError(
            f"The model is a classifier, but the outcome has {len(set(labels))} different numbers. "
            f'For times to an event, call {HOW_TO_CALL}. For a measurement, use a regressor, or outcome="continuous".'
        )


class Classes(Outcome):
    are_classes = True
    headline = "auc"

    def __init__(self, model: Estimator, y: ArrayLike, ids: pd.Index, pos_label: Hashable) -> None:
        self.name = name_of(y)
        labels = read_classes(y, ids)
        _refuse_measurements(labels)
        self.classes, codes = encode_classes(model, labels)
        self.y = self.classes[codes]
        self.positives = positive_classes(self.classes, pos_label)

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def column(self, name: str, label: Hashable) -> str:
        """The column that holds ``name`` for one of ``positives``."""
        return name if self.is_binary else f"{name}_{label}"

    def caption(self, value: Hashable) -> str:
        return f"{self.name} “{value}”"

    def read_external(self, y: ArrayLike, ids: pd.Index) -> Array:
        spelling = {word_key(label): label for label in self.classes.tolist()}
        labels = read_classes(y, ids).tolist()
        if set(map(word_key, labels)) != set(spelling):
            found = list(dict.fromkeys(labels))[:10]
            raise ValueError(f"The test cohort needs the classes {self.classes.tolist()}, and has {found}.")
        return np.array([spelling[word_key(label)] for label in labels], dtype=self.y.dtype)

    def check_splits(self, y: Array, splits: list[Split], patients: Array) -> None:
        for label in self.classes.tolist():
            if fewest_in_training(y == label, splits, patients) < 2:
                raise ValueError(
                    f"A fold leaves the class {label!r} only one training patient, too few to set a threshold. "
                    "Use more folds, or merge rare classes."
                )
        # Each fold's model has its own scale, so only rows of one fold can be ranked against each other.
        for label in self.positives:
            if not any(0 < np.count_nonzero(y[test] == label) < len(test) for _, test in splits):
                raise ValueError(
                    f"No fold holds out patients of the class {label!r} together with others, so there is no AUC. "
                    "Ranking patients across folds, as leave-one-out would need, is biased: it gives about 0.4 on "
                    "noise. For a small cohort, use cv=5 with repeats=10."
                )

    def wrap(self, model: Estimator, inner_cv: Splitter) -> CalibratedModel:
        pos_label = self.positives[0] if self.is_binary else None
        return CalibratedModel(model, inner_cv, threshold="youden", pos_label=pos_label)

    def predict(self, fitted: CalibratedModel, X: TableLike) -> pd.DataFrame:
        probabilities = fitted.predict_proba(X)
        columns = self._by_positive(probabilities)
        for label, threshold in fitted.thresholds_.items():
            columns[self.column("threshold", label)] = np.full(len(probabilities), threshold)
        # As objects, so that classes keep their type beside the empty cells of views and baselines.
        columns["predicted"] = pd.Series(fitted.decide(probabilities), dtype=object)
        return pd.DataFrame(columns)

    def predict_from_scores(self, scores: Array) -> pd.DataFrame:
        return pd.DataFrame(self._by_positive(per_class(scores)))

    def _by_positive(self, scores: Array) -> dict[str, Array]:
        labels = self.classes.tolist()
        return {self.column("prediction", label): scores[:, labels.index(label)] for label in self.positives}

    def predict_from_number(self, values: Array, y: Array, design: Design) -> pd.DataFrame:
        signs = [1 if auc_value(y == label, values, design) >= 0.5 else -1 for label in self.classes.tolist()]
        return self.predict_from_scores(np.outer(values, signs))

    def fit_and_rank(self, model: Estimator, training: Training, X: TableLike, inner_cv: Splitter) -> pd.DataFrame:
        if not self.is_binary:
            return self.predict(self.wrap(model, inner_cv).fit(*training), X)
        # Of two classes, calibration keeps the patients' order.
        fitted = fit_by_patient(model, training.X, training.y, training.groups)
        return self.predict_from_scores(class_scores(fitted, X))

    def typical(self, y: Array) -> Array:
        return np.array([np.mean(y == label) for label in self.classes.tolist()])

    def headlines(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        aucs = {label: auc_interval(_is_of(rows, label), self._scores(rows, label), design) for label in self.positives}
        return metric_table(aucs)

    def measure(self, rows: pd.DataFrame, design: Design) -> pd.DataFrame:
        tables = {}
        for label in self.positives:
            table = measure_test(_is_of(rows, label), self._scores(rows, label), self._called(rows, label), design)
            for metric, value in self._measure_probabilities(rows, label, design).items():
                table.loc[metric, "value"] = value
            tables[label] = table.rename_axis("metric")
        return self._stacked(tables)

    def measure_folds(self, rows: pd.DataFrame) -> pd.DataFrame:
        tables = {}
        for label in self.positives:
            values = {}
            for fold, held_out in rows.groupby("fold"):
                positive = _is_of(held_out, label)
                if positive.any() and not positive.all():
                    values[fold] = values_of_test(
                        positive, self._scores(held_out, label), self._called(held_out, label)
                    )
                    values[fold] |= self._measure_probabilities(held_out, label, Design.of(len(held_out)))
            tables[label] = pd.DataFrame.from_dict(values, orient="index").rename_axis(index="fold", columns="metric")
        return self._stacked(tables)

    def _measure_probabilities(self, rows: pd.DataFrame, label: Hashable, design: Design) -> dict[str, float]:
        positive = _is_of(rows, label)
        probabilities = self._scores(rows, label)
        return {
            "brier": brier_score(positive, probabilities),
            "calibration_slope": slope_within_folds(positive, probabilities, design),
        }

    def compare(self, rows: pd.DataFrame, others: dict[Hashable, pd.DataFrame], design: Design) -> pd.DataFrame:
        tables = {}
        for label in self.positives:
            positive = _is_of(rows, label)
            own = self._scores(rows, label)
            comparisons = {}
            for name, other in others.items():
                theirs = self._scores(other, label)
                comparisons[name] = Comparison(
                    auc_interval(positive, theirs, design), compare_aucs(positive, own, theirs, design)
                )
            tables[label] = comparison_table(self.headline, comparisons)
        return self._stacked(tables)

    def side_by_side(self, rows: pd.DataFrame, others: dict[Hashable, pd.DataFrame]) -> dict[str, Array]:
        columns = {"predicted": rows["predicted"].to_numpy(dtype=self.y.dtype)}
        for label in self.positives:
            columns[self.column("probability", label)] = self._scores(rows, label)
            columns[self.column("threshold", label)] = rows[self.column("threshold", label)].to_numpy()
            for name, other in others.items():
                columns[self.column(f"score_{name}", label)] = self._scores(other, label)
        return columns

    def describe(self) -> str:
        return f"positive class {self.positives[0]!r}" if self.is_binary else "each class against the rest"

    def _scores(self, rows: pd.DataFrame, label: Hashable) -> Array:
        return rows[self.column("prediction", label)].to_numpy()

    def _called(self, rows: pd.DataFrame, label: Hashable) -> Array:
        return self._scores(rows, label) >= rows[self.column("threshold", label)].to_numpy()

    def _stacked(self, tables: dict[Hashable, pd.DataFrame]) -> pd.DataFrame:
        """The positive class's table, or all classes' under an index level of their own."""
        return tables[self.positives[0]] if self.is_binary else pd.concat(tables, names=["class"])


def _is_of(rows: pd.DataFrame, label: Hashable) -> Array:
    return (rows["true"] == label).to_numpy()
