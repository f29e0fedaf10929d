"""Which types of other libraries a model file may name."""

import pkgutil
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

Trusted = bool | Collection[str]
"""The dotted names that a user allows beyond those that we know, or True for all."""
_LIBRARIES = ("sklearn", "imblearn")
_NOT_MODELS = ("conftest", "datasets", "experimental", "externals", "keras", "tensorflow", "tests", "utils")
"""Their parts that touch files or the network, or that do something on being imported."""
_WITH_FUNCTIONS = ("sklearn.metrics.", "sklearn.feature_selection.", "sklearn.neighbors.")
_UFUNC_HOMES = ("numpy", "numpy._core._multiarray_umath")
_PLAIN_DATA = {
    *(f"builtins.{name}" for name in ("bytearray", "complex", "frozenset", "range", "set", "slice")),
    *(f"builtins.{name}" for name in ("bool", "dict", "float", "int", "list", "object", "str", "tuple")),
    *(f"numpy.{name}" for name in ("bool", "dtype", "float32", "float64", "int32", "int64", "ndarray")),
    *(f"numpy.{name}" for name in ("floating", "integer", "number", "object_")),
    *(f"scipy.sparse._{name}.{name}_{kind}" for name in ("csc", "csr") for kind in ("array", "matrix")),
    "collections.OrderedDict",
    "collections.defaultdict",
    "numpy._core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
    "numpy._core.numeric._frombuffer",
    "numpy.ma.MaskedArray",
    "numpy.ma.core._mareconstruct",
    "numpy.random._mt19937.MT19937",
    "numpy.random._pcg64.PCG64",
    "numpy.random._pickle.__bit_generator_ctor",
    "numpy.random._pickle.__generator_ctor",
    "numpy.random._pickle.__randomstate_ctor",
    "numpy.random.bit_generator.SeedSequence",
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence",
}
_OTHERS = {
    *(f"sklearn.utils._metadata_requests.{name}" for name in ("MetadataRequest", "MethodMetadataRequest")),
    "sklearn.utils._bunch.Bunch",
    "skradiomics.metrics.diagnostics._score",
}


class RefusedModel(Exception):
    """A model file is whole, and cannot be loaded for the reason that the message gives."""


def is_known(name: str) -> bool:
    """Whether a dotted name is plain data, a class of scikit-learn or imbalanced-learn, a metric or a ufunc."""
    if name in _PLAIN_DATA or name in _OTHERS:
        return True
    module, _, attribute = name.rpartition(".")
    if module in _UFUNC_HOMES:
        return isinstance(vars(np).get(attribute), np.ufunc)
    library, *submodules = module.split(".")
    if library not in _LIBRARIES:
        return False
    # By the name alone, since resolving it imports the module.
    if any(part in _NOT_MODELS or part.startswith(("__", "_build")) for part in submodules):
        return False
    try:
        found = resolve(name)
    except (ImportError, AttributeError, ValueError):
        return False
    # Where it was defined, so that nothing is reached by way of a module that merely imports it.
    is_at_home = f"{getattr(found, '__module__', '')}.{getattr(found, '__name__', '')}" == name
    return is_at_home and (isinstance(found, type) or name.startswith(_WITH_FUNCTIONS))


def resolve(name: str) -> Any:
    """Import what a dotted name stands for."""
    module, _, attribute = name.rpartition(".")
    return pkgutil.resolve_name(f"{module}:{attribute}")


def check_trusted(names: Iterable[str], trusted: Trusted) -> None:
    """Refuse a file that names anything that is neither known nor trusted."""
    if trusted is True:
        return
    allowed = () if trusted is False else trusted
    unknown = sorted(name for name in names if name not in allowed and not is_known(name))
    if unknown:
        raise RefusedModel(
            f"It holds types that we do not know, and loading them could run any code: {', '.join(unknown)}. "
            f"If you trust its author, call load_model(path, trusted={unknown}), or give --trust."
        )
