"""The base of image steps: fan-out, and appending to recipes."""

import itertools
from abc import ABCMeta, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import check_feature_names_in, validate_parameter_constraints
from skradiomics.scan.base import ScanTransformer
from skradiomics.scan.recipe import Effect, Grid, Operation, Recipe, Stage
from skradiomics.scan.scan import make_scan
from skradiomics.scan.table import Column, Table
from skradiomics.volume import Array, whole_box


class ImageStep(ScanTransformer, metaclass=ABCMeta):
    """Turns each column of scans into one column per combination of its list-valued parameters.

    A subclass gives ``_parameter_constraints`` for single values, and fills two hooks.
    """

    _parameter_constraints: dict[str, list[Any]]

    @abstractmethod
    def _operation(self, *args: Any, **parameters: Any) -> Operation:
        """The operation for one combination of parameters."""

    @abstractmethod
    def _tag(self, operation: Any, fanned: Collection[str]) -> str:
        """The operation's word in feature names, given the names of the fanned-out parameters."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the columns of X. No scan is read.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)
        y : ignored
        """
        stages = self._fan_out()
        self._check_order(self._read_for_fit(X))
        self.stages_ = stages
        return self

    def transform(self, X: Any) -> Array:
        """Add this step to each scan's recipe.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)

        Returns
        -------
        ndarray of Scan, of shape (n_patients, n_columns * n_variants)
        """
        table = self._read_for_transform(X)
        if table.signals:
            return self._transform_signals(table.columns[0])
        recipes = [(sources, recipe.then(stage)) for sources, recipe in table.columns for stage in self.stages_]
        scans = (make_scan(source, recipe) for sources, recipe in recipes for source in sources)
        return np.fromiter(scans, dtype=object).reshape(len(recipes), -1).T

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the output's columns: the input's names, followed by the variant where the step fans out."""
        check_is_fitted(self)
        names = check_feature_names_in(self, input_features)
        out = [
            f"{name}_{stage.tag}" if stage.settings else name
            for stage, name in (self._signal_outputs(names) if self._signals else self._scan_outputs(names))
        ]
        return np.array(out, dtype=object)

    def _scan_outputs(self, names: Array) -> Iterator[tuple[Stage, str]]:
        return ((stage, name) for name in names for stage in self.stages_)

    def _signal_outputs(self, names: Array) -> Iterator[tuple[Stage, str]]:
        grid = Grid((1, 1, len(names)), (1.0, 1.0, 1.0))
        for stage in self.stages_:
            length = stage.operation.forward(grid, whole_box(grid.shape))[0].shape[2]
            for name in names if length == len(names) else (f"sample{i}" for i in range(length)):
                yield stage, name

    def _transform_signals(self, column: Column) -> Array:
        rows = []
        for source in column.sources:
            volumes = (make_scan(source, Recipe((stage,))).load() for stage in self.stages_)
            rows.append(np.concatenate([v.image if v.levels is None else v.levels for v in volumes], axis=None))
        return np.array(rows, dtype=np.float64)

    def _fan_out(self) -> tuple[Stage, ...]:
        step = type(self).__name__
        parameters = self.get_params(deep=False)
        fanned = {name: list(value) for name, value in parameters.items() if self._fans_out(name, value)}
        for name, values in fanned.items():
            if not values or any(values.count(value) > 1 for value in values):
                raise ValueError(
                    f"{step}({name}={parameters[name]!r}) fans out over these values, one variant each, "
                    "so there must be at least one and none may be repeated."
                )

        stages: dict[Operation, Stage] = {}
        for values in itertools.product(*fanned.values()):  # type: ignore[assignment]
            settings = dict(zip(fanned, values, strict=True))
            validate_parameter_constraints(self._parameter_constraints, parameters | settings, step)
            operation = self._operation(**parameters | settings)
            tag = self._tag(operation, fanned) if fanned or operation.effect is Effect.FILTER else ""
            # A parameter that does not apply to this operation is None in it, and makes no new variant.
            used = tuple((name, value) for name, value in settings.items() if getattr(operation, name) is not None)
            stages.setdefault(operation, Stage(operation, tag, used))
        if len({stage.tag for stage in stages.values()}) < len(stages):
            raise ValueError(f"{self!r} repeats a value, to the four digits that feature names show.")
        return tuple(stages.values())

    def _fans_out(self, name: str, value: Any) -> bool:
        return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1)

    def _check_order(self, table: Table) -> None:
        if any(column.recipe.quantized for column in table.columns):
            raise ValueError(
                f"{type(self).__name__} got quantized scans, whose levels it would make meaningless. "
                "Make one Quantizer the last step before the extractor."
            )
