"""The base of extractors: from columns of scans to named features."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import check_feature_names_in
from skradiomics._typing import Array, ArrayLike, TableLike
from skradiomics.io.source import Source
from skradiomics.scan.base import ScanTransformer
from skradiomics.scan.cache import CacheOption, open_store
from skradiomics.scan.kinds import common_kind
from skradiomics.scan.learned import Learned
from skradiomics.scan.runner import Plan, Task, run
from skradiomics.scan.table import Column, Table


class Block(NamedTuple):
    """The features of one source column."""

    plan: Plan
    names: Array
    order: Array | slice = slice(None)
    """For each name, its position among the plan's concatenated results."""


class Extractor(ScanTransformer):
    """Groups the columns of X by the scan that they are variants of, and runs one plan per group.

    A subclass calls ``_read_for_fit`` and fills ``_blocks``, one block per entry of ``_groups``.
    """

    n_jobs: int | None
    cache: CacheOption
    on_error: str

    def _blocks(self) -> Sequence[Block]:
        raise NotImplementedError

    def transform(self, X: TableLike) -> Array:
        """Run each scan's recipe and compute its features.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)

        Returns
        -------
        ndarray of shape (n_patients, n_features)
        """
        table = self._read_for_transform(X)
        blocks = self._blocks()
        for first, *others in self._groups:
            if any(not _same_scans(table, first, other) for other in others):
                raise ValueError("Columns that were variants of one scan in fit now hold different scans.")
        columns = self._first_columns(table)
        for column, kind in zip(columns, self._kinds, strict=True):
            common_kind(column, expected=kind)

        n_patients = len(columns[0].sources)
        tasks = [
            Task(column.sources[row], block.plan)
            for row in range(n_patients)
            for column, block in zip(columns, blocks, strict=True)
        ]
        bounds = [0, *itertools.accumulate(len(block.names) for block in blocks)]
        features = np.full((n_patients, bounds[-1]), np.nan)
        store = open_store(self.cache)
        finished = run(tasks, n_jobs=self.n_jobs, store=store, on_error=self.on_error, description=type(self).__name__)
        for index, results in finished:
            row, block = divmod(index, len(blocks))
            features[row, bounds[block] : bounds[block + 1]] = np.concatenate(results)[blocks[block].order]
        return features

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the features ``<variant>_<family>_<Feature>``, after ``<column>__`` if X has several scans."""
        check_is_fitted(self)
        columns = self._source_names(input_features)
        blocks = self._blocks()
        if len(blocks) == 1:
            return blocks[0].names.copy()
        return np.concatenate([f"{name}__" + block.names for name, block in zip(columns, blocks, strict=True)])

    def describe_kinds(self) -> dict[str, str]:
        """The modality and the units of each named column in ``fit``, where headers told."""
        if not hasattr(self, "_kinds"):
            return {}
        return {name: kind for name, kind in zip(self._source_names(), self._kinds, strict=True) if kind}

    def _source_names(self, input_features: ArrayLike | None = None) -> list[str]:
        names = check_feature_names_in(self, input_features)
        return [source or names[group[0]] for source, group in zip(self._sources, self._groups, strict=True)]

    def _read_for_fit(self, X: TableLike) -> Table:
        table = super()._read_for_fit(X)
        for column in table.columns:
            self._learn_for_steps(column)
        self._groups = _group_variants(table)
        columns = self._first_columns(table)
        self._kinds = [common_kind(column) for column in columns]
        # The name that a scan came in under, where it tells the groups apart; else the column's own.
        self._sources = [column.sources[0].column for column in columns]
        if len(set(self._sources)) < len(columns):
            self._sources = [None] * len(columns)
        return table

    def _learn_for_steps(self, column: Column) -> None:
        """Work out what earlier steps take from the training scans, with this extractor's threads and cache."""
        for stage in column.recipe.stages:
            for value in vars(stage.operation).values():
                if isinstance(value, Learned):
                    value.values(self.n_jobs, self.cache, self.on_error)

    def _first_columns(self, table: Table) -> list[Column]:
        """One column of each group. The others hold the same sources."""
        return [table.columns[group[0]] for group in self._groups]


def _group_variants(table: Table) -> list[list[int]]:
    """Gather the columns that hold the same scans under steps that their variants' names tell apart."""
    groups: list[dict[str, int]] = []  # Each maps its variants' names to their columns.
    latest: dict[Source, dict[str, int]] = {}  # By the first patient's source.
    for index, (sources, recipe) in enumerate(table.columns):
        group = latest.get(sources[0], {})
        first = min(group.values(), default=None)
        if first is None or recipe.variant in group or not _same_scans(table, index, first):
            group = {}
            groups.append(group)
            latest[sources[0]] = group
        group[recipe.variant] = index
    return [list(group.values()) for group in groups]


def _same_scans(table: Table, first: int, second: int) -> bool:
    return table.columns[first].sources == table.columns[second].sources
