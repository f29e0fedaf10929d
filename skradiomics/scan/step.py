"""The base of image steps: fan-out, and appending to recipes."""

import itertools
from collections.abc import Collection, Sequence
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import check_feature_names_in, validate_parameter_constraints
from skradiomics._typing import Array, ArrayLike, TableLike
from skradiomics.scan.base import ScanTransformer
from skradiomics.scan.recipe import Branch, Effect, Operation, Recipe, Stage
from skradiomics.scan.scan import make_scan
from skradiomics.scan.signals import signal_outputs, transform_signals
from skradiomics.scan.table import Column

T = TypeVar("T")
OneOrMore: TypeAlias = T | Sequence[T] | Array
"""A parameter that may fan out: one value, or a list, a tuple, a range or an array of them."""


class ImageStep(ScanTransformer):
    """Turns each column of scans into one column per combination of its list-valued parameters.

    A subclass gives ``_parameter_constraints`` for single values, and fills two hooks.
    """

    _parameter_constraints: dict[str, list[Any]]

    def _operation(self, *args: Any, **parameters: Any) -> Operation:
        """The operation for one combination of parameters."""
        raise NotImplementedError

    def _tag(self, operation: Any, fanned: Collection[str]) -> str:
        """The operation's word in feature names, given the names of the fanned-out parameters."""
        raise NotImplementedError

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters and the columns of X. No scan is read.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)
        y : ignored
        """
        table = self._read_for_fit(X)
        self._fitted_branches = self._branches(table.columns)
        return self

    def transform(self, X: TableLike) -> Array:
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
            return transform_signals(table.columns[0].sources, self._fitted_branches[0])
        variants = []
        for column, branches in zip(self._prepare(table.columns), self._fitted_branches, strict=True):
            variants += [Column(column.sources, column.recipe.then(*branch)) for branch in branches]
        scans = (make_scan(source, recipe) for sources, recipe in variants for source in sources)
        return np.fromiter(scans, dtype=object).reshape(len(variants), -1).T

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the output's columns: the input's names, followed by the variant where the step fans out."""
        check_is_fitted(self)
        names = check_feature_names_in(self, input_features)
        if self._signals:
            outputs = list(signal_outputs(names, self._fitted_branches[0]))
        else:
            outputs = []
            for name, branches in zip(names, self._fitted_branches, strict=True):
                outputs += [(name, branch) for branch in branches]
        fans_out = any(stage.settings for _, branch in outputs for stage in branch)
        if not fans_out:
            return np.array([name for name, _ in outputs], dtype=object)
        return np.array([f"{name}_{Recipe(branch).variant}" for name, branch in outputs], dtype=object)

    def _branches(self, columns: Sequence[Column], tagged: bool = False) -> list[list[Branch]]:
        """For each column, what each of its variants adds to the recipe."""
        stages = self._fan_out(tagged)
        for column in columns:
            self._check_order(column.recipe)
        by_column: list[list[Branch]] = []
        for column in columns:
            by_column.append([(self._learn(stage, column),) for stage in stages])
        return by_column

    def _learn(self, stage: Stage, column: Column) -> Stage:
        """Put into the stage whatever it takes from the training scans."""
        return stage

    def _prepare(self, columns: list[Column]) -> list[Column]:
        """Change what the scans are read from."""
        return columns

    def _fan_out(self, tagged: bool) -> tuple[Stage, ...]:
        """Make a stage for each combination of the parameters. With ``tagged``, even a single one has a tag."""
        step = type(self).__name__
        parameters = self._parameters()
        fanned = {name: list(value) for name, value in parameters.items() if self._fans_out(name, value)}
        for name, values in fanned.items():
            if not values or _repeats(values):
                raise ValueError(
                    f"{step}({name}={parameters[name]!r}) fans out over these values, one variant each, "
                    "so there must be at least one and none may be repeated."
                )

        stages: dict[Operation, Stage] = {}
        for combination in itertools.product(*fanned.values()):
            single = parameters | dict(zip(fanned, combination, strict=True))
            validate_parameter_constraints(self._parameter_constraints, single, step)
            operation = self._operation(**single)
            has_tag = tagged or fanned or operation.effect is Effect.FILTER
            tag = self._tag(operation, fanned) if has_tag else ""
            # A parameter that does not apply to this operation is None in it, and makes no new variant.
            settings = {name: operation.value_of(name) for name in fanned}
            used = tuple((name, value) for name, value in settings.items() if value is not None)
            stages.setdefault(operation, Stage(operation, tag, used))
        if len({stage.tag for stage in stages.values()}) < len(stages):
            raise ValueError(f"{self!r} repeats a value, to the four digits that feature names show.")
        return tuple(stages.values())

    def _parameters(self) -> dict[str, Any]:
        """The parameters as they are to be fanned out."""
        return self.get_params(deep=False)

    def _fans_out(self, name: str, value: Any) -> bool:
        """Whether a parameter's value lists several, one for each variant."""
        if isinstance(value, np.ndarray):
            return value.ndim == 1
        return isinstance(value, list | tuple | range)

    def _check_order(self, recipe: Recipe) -> None:
        """Refuse to follow steps that this one must precede."""
        if recipe.quantized:
            raise ValueError(
                f"{type(self).__name__} got quantized scans, whose levels it would make meaningless. "
                "Make one Quantizer the last step before the extractor."
            )


def padding_tag(padding: str, fanned: Collection[str]) -> str:
    """The end of a filter's tag: its padding, where that tells variants apart."""
    return f"-{padding}" if "padding" in fanned else ""


def slicewise_tag(slicewise: bool) -> str:
    """The part of a tag that says that a step acts within slices."""
    return "-2D" if slicewise else ""


def _repeats(values: list[Any]) -> bool:
    """Arrays are left to the check on tags, since they do not compare to one truth value."""
    plain = [value for value in values if not isinstance(value, np.ndarray)]
    return any(plain.count(value) > 1 for value in plain)
