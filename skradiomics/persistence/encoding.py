"""Turns a model into a tree of JSON values with files beside it, and back."""

import copy
import hashlib
import io
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.utils import Bunch

from skradiomics._typing import Array, Estimator
from skradiomics.model_selection.walk import everything_in, holds_attributes
from skradiomics.persistence.codecs import CODECS, State
from skradiomics.persistence.trust import RefusedModel, Trusted, check_trusted
from skradiomics.scan.learned import Learned

_BY_KIND = {codec.kind: codec for codec in CODECS}
_BY_NAME = {codec.name: codec for codec in CODECS}
_CONTAINERS = (tuple, set, frozenset, slice, range, dict, Bunch, float, np.ma.MaskedArray)


class Encoder:
    """Builds the tree, and collects its files. All but a JSON value or a list becomes an object with a ``type``."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._names_by_content: dict[bytes, str] = {}

    def encode(self, value: Any, name: str = "model") -> Any:
        """Return a value's tree. Any file is called after ``name``, the attribute or key that holds the value."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Learned):
            value = value.values()
        # Exact types, since a subclass would come back as its base.
        if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value
        if type(value) is list:
            return [self.encode(item, name) for item in value]
        if type(value) is np.ndarray:
            return self._encode_array(value, name)
        if type(value) is dict and all(type(key) is str for key in value):
            return {"type": "mapping", "state": self._encode_state(value)}
        if codec := _BY_KIND.get(type(value)):
            return {"type": codec.name, "state": self._encode_state(codec.take_apart(value), name)}
        return self._encode_foreign(value)

    def _encode_state(self, state: State, name: str = "") -> dict[str, Any]:
        # A container's items go by the container's name.
        return {key: self.encode(value, name if key == "items" else key) for key, value in state.items()}

    def _encode_array(self, array: Array, name: str) -> dict[str, Any]:
        if array.dtype.hasobject:
            return {"type": "objects", "shape": array.shape, "items": self.encode(array.ravel().tolist(), name)}
        stream = io.BytesIO()
        np.save(stream, array, allow_pickle=False)
        file = self._add_file("arrays", name, "npy", stream.getvalue())
        return {"type": "array", "shape": array.shape, "file": file}

    def _encode_foreign(self, value: Any) -> dict[str, Any]:
        """Store a value by skops. What is ours within it is taken out first, to go by its stable name."""
        import skops.io

        if _is_sampler(value):
            value = _without_training_rows(value)
        shell = value
        inner = {}
        if holds_attributes(value):
            shell = copy.copy(value)
            if _is_search(shell):
                del shell.scorer_  # It refers back to the model, and follows from the parameters.
            for key, held in vars(value).items():
                if _holds_ours(held):
                    inner[key] = vars(shell).pop(key)
        try:
            content = skops.io.dumps(shell)
            skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))
        except Exception as error:  # It fails in many ways, for a lambda only on loading.
            raise ValueError(
                f"Cannot save a {type(value).__name__} ({error}). Use functions and classes that can be imported."
            ) from error
        file = self._add_file("others", type(value).__name__, "skops", content)
        return {"type": "skops", "file": file, "state": self._encode_state(inner)}

    def _add_file(self, folder: str, name: str, extension: str, content: bytes) -> str:
        """Return the file's name. Equal contents share a file, as the frozen networks of several views do."""
        digest = hashlib.sha256(content).digest()
        if digest not in self._names_by_content:
            plain = "".join(letter if letter.isalnum() or letter in "._" else "_" for letter in name).strip("_")[:60]
            file = f"{folder}/{len(self.files):04}_{plain}.{extension}"
            self._names_by_content[digest] = file
            self.files[file] = content
        return self._names_by_content[digest]


def _is_sampler(value: object) -> bool:
    return hasattr(value, "fit_resample") and not hasattr(value, "predict") and not hasattr(value, "transform")


def _is_search(value: object) -> bool:
    return hasattr(value, "cv_results_") and hasattr(value, "scorer_")


def _holds_ours(value: object) -> bool:
    """Whether a value is, or has within it, anything that has a codec beyond a mere container's."""
    return any(type(held) in _BY_KIND and type(held) not in _CONTAINERS for held in everything_in(value))


def _without_training_rows(sampler: Estimator) -> Estimator:
    """Copy a sampler without its neighbour search, which holds the training patients and serves only training."""
    bare = clone(sampler)
    vars(bare).update({key: value for key, value in vars(sampler).items() if key.endswith("_in_")})
    return bare


def decode(node: Any, read_file: Callable[[str], bytes], trusted: Trusted) -> Any:
    """Build what a tree describes. Only the types that we list, or that the user trusts, are ever made."""
    if isinstance(node, list):
        return [decode(item, read_file, trusted) for item in node]
    if not isinstance(node, dict):
        return node
    kind = node["type"]
    if kind == "array":
        return np.load(io.BytesIO(read_file(node["file"])), allow_pickle=False)
    if kind == "objects":
        items = decode(node["items"], read_file, trusted)
        return np.fromiter(items, dtype=object, count=len(items)).reshape(node["shape"])
    if kind not in ("mapping", "skops", *_BY_NAME):
        raise RefusedModel(f"It names a type that this version does not know: {kind!r}. A later version may.")
    state = {key: decode(value, read_file, trusted) for key, value in node["state"].items()}
    if kind == "skops":
        return _decode_foreign(read_file(node["file"]), state, trusted)
    return state if kind == "mapping" else _BY_NAME[kind].build(state)


def _decode_foreign(content: bytes, inner: State, trusted: Trusted) -> Any:
    import skops.io

    unknown_to_skops = skops.io.get_untrusted_types(data=content)
    check_trusted(unknown_to_skops, trusted)
    value = skops.io.loads(content, trusted=unknown_to_skops)
    if holds_attributes(value):
        vars(value).update(inner)
        if hasattr(value, "cv_results_") and hasattr(value, "multimetric_"):
            value.scorer_ = check_scoring(value.estimator, value.scoring)
    return value
