"""The base of all estimators that take scans."""

from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skradiomics._typing import TableLike
from skradiomics.io.segments import Label
from skradiomics.scan.table import Column, Table, read_table


class ScanTransformer(TransformerMixin, BaseEstimator):
    """Reads X, and holds ``transform`` to the kind of input that ``fit`` saw."""

    def _read_for_fit(self, X: TableLike) -> Table:
        table = read_table(self, X, reset=True)
        self._signals = table.signals
        self._recipes = tuple(column.recipe for column in table.columns)
        self._labels = tuple(_common_label(column) for column in table.columns)
        self._keeps_units = any(column.sources[0].keeps_units for column in table.columns)
        # Scans are looked at on their way in, before any step has fanned them out.
        self._masked = [
            index
            for index, column in enumerate(table.columns)
            if not column.recipe.stages and all(source.mask for source in column.sources)
        ]
        return table

    def describe_inputs(self) -> dict[str, dict[str, Any]]:
        """What each named column of scans was in ``fit``, for those that came straight from the user."""
        names = getattr(self, "feature_names_in_", ())
        return {
            name: {"masked": index in self._masked, "label": self._labels[index]}
            for index, name in enumerate(names)
            if not (self._signals or self._recipes[index].stages)
        }

    def _read_for_transform(self, X: TableLike) -> Table:
        if not hasattr(self, "_recipes"):  # Cheaper than check_is_fitted, which is left to word the error.
            check_is_fitted(self)
        table = read_table(self, X, reset=False)
        name = type(self).__name__
        if table.signals != self._signals:
            fitted, got = ("numbers", "scans") if self._signals else ("scans", "numbers")
            raise ValueError(f"{name} was fitted on {fitted} and got {got}. Pass the same kind of X.")
        for column, recipe in zip(table.columns, self._recipes, strict=True):
            if column.recipe != recipe:
                raise ValueError(
                    f"{name} was fitted on scans that went through {recipe}, but these went through "
                    f"{column.recipe}. Put the steps in one Pipeline, so that both are treated alike."
                )
        for index in self._masked:
            for source in table.columns[index].sources:
                if source.mask is None:
                    problem = "It has no mask, but the model was fitted on masked regions. Give its mask."
                    raise ValueError(source.explain(problem))
        if self._keeps_units:
            return table._replace(columns=[_in_stored_units(column) for column in table.columns])
        return table


def _in_stored_units(column: Column) -> Column:
    sources = [source if source.keeps_units else replace(source, keeps_units=True) for source in column.sources]
    return Column(sources, column.recipe)


def _common_label(column: Column) -> Label:
    labels = {source.label for source in column.sources}
    return labels.pop() if len(labels) == 1 else None
