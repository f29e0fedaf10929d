"""How each type is taken apart into plain data, and put together again.

Other libraries' objects are rebuilt through their constructors and public attributes, so that a file
does not depend on those libraries' versions.
"""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from imblearn.pipeline import Pipeline as SamplingPipeline
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import Bunch

from skradiomics._typing import Array, Estimator, TableLike
from skradiomics.deep.base import NetworkExtractor
from skradiomics.deep.tabular import TableNetwork
from skradiomics.fusion.base import MultiKernelModel
from skradiomics.persistence.names import OUR_TYPES

State = dict[str, Any]
_OUTPUT = "_sklearn_output_config"


class Codec(NamedTuple):
    """How values of exactly one type are stored."""

    name: str
    kind: type
    take_apart: Callable[[Any], State]
    build: Callable[[State], Any]


def _output_of(estimator: Estimator) -> str | None:
    return getattr(estimator, _OUTPUT, {}).get("transform")


def _with_output(estimator: Estimator, output: str | None) -> Estimator:
    return estimator.set_output(transform=output) if output else estimator


def _with_own_output(composite: Estimator, output: str | None) -> Estimator:
    """Set a composite's output without passing it on to the steps, which have their own."""
    if output:
        setattr(composite, _OUTPUT, {"transform": output})
    return composite


# Our own types


def _our_state(value: Any) -> State:
    if isinstance(value, tuple):
        return value._asdict()  # type: ignore[attr-defined]
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, MultiKernelModel) and hasattr(value, "fused_kernel_"):
        value = value.without_row_order()
    state = dict(vars(value))
    state.pop("held_out_", None)  # The training patients' probabilities, in their order.
    if state.pop(_OUTPUT, None):
        state["output"] = _output_of(value)
    if not isinstance(state.get("cache", True), bool | None):  # A folder means nothing on another machine.
        state["cache"] = True
    if isinstance(state.get("weights"), str | Path):
        state["weights"] = Path(state["weights"]).name
    if isinstance(value, NetworkExtractor | TableNetwork) and "weights_" in state:
        state["weights_"] = value.named_weights()
    return state


def _build_ours(kind: type, state: State) -> Any:
    if issubclass(kind, tuple) or dataclasses.is_dataclass(kind):
        return kind(**state)
    value = kind.__new__(kind)
    output = state.pop("output", None)
    vars(value).update(later_parameters(kind) | state)
    if isinstance(value, NetworkExtractor | TableNetwork) and "weights_" in state:
        value.load_named_weights(state["weights_"])
    return _with_output(value, output)


def later_parameters(kind: type) -> State:
    """Return a constructor's defaults, which stand in for parameters that are newer than a file."""
    parameters = inspect.signature(kind).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty}


def _our_codec(name: str, kind: type) -> Codec:
    return Codec(name, kind, _our_state, lambda state: _build_ours(kind, state))


# scikit-learn's and imbalanced-learn's


def _parameters(estimator: Estimator) -> State:
    """Return the parameters that were changed, since a later version may not have the others."""
    defaults = later_parameters(type(estimator))
    given = estimator.get_params(deep=False)
    given.pop("memory", None)  # A folder.

    def is_default(name: str, value: object) -> bool:
        # Only plain values are compared, since an array would answer item by item.
        return name in defaults and isinstance(value, str | int | float | tuple | None) and value == defaults[name]

    return {name: value for name, value in given.items() if not is_default(name, value)}


def _estimator_codec(name: str, kind: type) -> Codec:
    """For an estimator whose parameters and public attributes are all that it has."""

    def take_apart(estimator: Estimator) -> State:
        fitted = {key: value for key, value in vars(estimator).items() if key.endswith("_") and not key.startswith("_")}
        return {"parameters": _parameters(estimator), "fitted": fitted, "output": _output_of(estimator)}

    def build(state: State) -> Estimator:
        estimator = kind(**state["parameters"])
        vars(estimator).update(state["fitted"])
        return _with_output(estimator, state["output"])

    return Codec(name, kind, take_apart, build)


class _StandIn(BaseEstimator):
    """Takes a fitted transformer's place while scikit-learn sets up a ``ColumnTransformer`` around it."""

    def __init__(self, width: int) -> None:
        self.width = width

    def fit(self, X: TableLike, y: None = None) -> "_StandIn":
        return self

    def transform(self, X: TableLike) -> Array:
        return np.zeros((len(X), self.width))

    def set_output(self, *, transform: str | None = None) -> "_StandIn":
        return self


class _Branch(NamedTuple):
    """Of a fitted ``ColumnTransformer``. A file holds it as a plain tuple."""

    name: str
    step: Estimator | str
    columns: Any
    width: int


def _column_transformer_state(transformer: ColumnTransformer) -> State:
    state = {"parameters": _parameters(transformer), "output": _output_of(transformer), "branches": None}
    if not hasattr(transformer, "transformers_"):
        return state
    given = {name: step for name, step, _ in transformer.transformers} | {"remainder": transformer.remainder}
    branches = []
    for name, fitted, columns in transformer.transformers_:
        # "passthrough" stays a word, though fitting makes a FunctionTransformer of it.
        step = given[name] if isinstance(given[name], str) else fitted
        outputs = transformer.output_indices_[name]
        branches.append(tuple(_Branch(name, step, columns, width=outputs.stop - outputs.start)))
    columns = getattr(transformer, "feature_names_in_", range(transformer.n_features_in_))
    return state | {"branches": branches, "columns": columns, "is_sparse": transformer.sparse_output_}


def _build_column_transformer(state: State) -> ColumnTransformer:
    """Have scikit-learn set its private attributes by fitting stand-ins, and then put the fitted steps in."""
    given = ColumnTransformer(**state["parameters"])
    if state["branches"] is None:
        return _with_own_output(given, state["output"])

    fitted = {}
    stand_ins = []
    remainder: Estimator | str = "drop"
    for branch in map(_Branch._make, state["branches"]):
        step = branch.step
        if not isinstance(step, str):
            fitted[branch.name] = step
            step = _StandIn(branch.width)
        if branch.name == "remainder":
            remainder = step
        else:
            stand_ins.append((branch.name, step, branch.columns))

    parameters = state["parameters"] | {"transformers": stand_ins, "remainder": remainder}
    built = ColumnTransformer(**parameters).set_params(n_jobs=None, verbose=False)
    with config_context(transform_output="default"):
        built.fit(pd.DataFrame(0.0, index=[0], columns=state["columns"]))
    _with_output(built, state["output"])
    built.transformers_ = [(name, fitted.get(name, step), columns) for name, step, columns in built.transformers_]
    built.sparse_output_ = state["is_sparse"]
    vars(built).update(given.get_params(deep=False))
    return built


def _composite_codec(name: str, kind: type) -> Codec:
    """For a pipeline or a union, which holds its fitted steps as a parameter."""

    def take_apart(composite: Estimator) -> State:
        return {"parameters": _parameters(composite), "output": _output_of(composite)}

    def build(state: State) -> Estimator:
        return _with_own_output(kind(**state["parameters"]), state["output"])

    return Codec(name, kind, take_apart, build)


# Containers


def _items_codec(kind: type) -> Codec:
    return Codec(kind.__name__, kind, lambda value: {"items": list(value)}, lambda state: kind(state["items"]))


def _stepped_codec(kind: type) -> Codec:
    return Codec(
        kind.__name__,
        kind,
        lambda value: {"start": value.start, "stop": value.stop, "step": value.step},
        lambda state: kind(state["start"], state["stop"], state["step"]),
    )


def _index_codec(kind: type) -> Codec:
    return Codec(
        "Index",
        kind,
        lambda index: {"values": index.to_numpy(), "name": index.name},
        lambda state: pd.Index(state["values"].tolist(), name=state["name"]),
    )


CODECS = [
    *(_our_codec(name, kind) for name, kind in OUR_TYPES.items()),
    _estimator_codec("MinMaxScaler", MinMaxScaler),
    _estimator_codec("StandardScaler", StandardScaler),
    _composite_codec("Pipeline", Pipeline),
    _composite_codec("SamplingPipeline", SamplingPipeline),
    _composite_codec("FeatureUnion", FeatureUnion),
    Codec("ColumnTransformer", ColumnTransformer, _column_transformer_state, _build_column_transformer),
    *map(_items_codec, (tuple, set, frozenset)),
    *map(_stepped_codec, (slice, range)),
    # JSON has only text as keys, and only finite numbers.
    Codec("dict", dict, lambda value: {"items": list(map(list, value.items()))}, lambda state: dict(state["items"])),
    Codec("Bunch", Bunch, dict, lambda state: Bunch(**state)),
    Codec("float", float, lambda value: {"text": str(value)}, lambda state: float(state["text"])),
    Codec(
        "MaskedArray",
        np.ma.MaskedArray,
        lambda array: {"data": np.asarray(array.data), "mask": np.ma.getmaskarray(array)},
        lambda state: np.ma.MaskedArray(**state),
    ),
    *map(_index_codec, (pd.Index, pd.RangeIndex)),
    Codec(
        "Series",
        pd.Series,
        lambda series: {"data": series.to_numpy(), "index": series.index, "name": series.name},
        lambda state: pd.Series(**state),
    ),
    Codec(
        "DataFrame",
        pd.DataFrame,
        lambda table: {"data": table.to_numpy(), "index": table.index, "columns": table.columns},
        lambda state: pd.DataFrame(**state),
    ),
]
