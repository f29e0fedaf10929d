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

from skradiomics.model_selection.walk import everything_in, holds_attributes
from skradiomics.persistence.codecs import CODECS
from skradiomics.persistence.trust import RefusedModel, Trusted, check_trusted
from skradiomics.scan.learned import Learned

_BY_KIND = {codec.kind: codec for codec in CODECS}
_BY_NAME = {codec.name: codec for codec in CODECS}
_CONTAINERS = (tuple, set, frozenset, slice, range, dict, Bunch, float, np.ma.MaskedArray)


class Encoder:
    """Anything but a JSON value or a list becomes an object with a ``type``."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._names_by_content: dict[bytes, str] = {}

    def encode(self, value: Any, name: str = "model") -> Any:
        """``name`` is that of the attribute or key that holds the value, after which its file is named."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Learned):
            value = value.values()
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

    def _encode_state(self, state: dict[str, Any], name: str = "") -> dict[str, Any]:
        return {key: self.encode(value, name if key == "items" else key) for key, value in state.items()}

    def _encode_array(self, array: Any, name: str) -> dict[str, Any]:
        if array.dtype.hasobject:
            return {"type": "objects", "shape": array.shape, "items": self.encode(array.ravel().tolist(), name)}
        stream = io.BytesIO()
        np.save(stream, array, allow_pickle=False)
        return {"type": "array", "shape": array.shape, "file": self._add_file("arrays", name, "npy", stream.getvalue())}

    def _encode_foreign(self, value: Any) -> dict[str, Any]:
        """By skops. What is ours within it is taken out first, so that it too goes by its stable name."""
        import skops.io

        if hasattr(value, "fit_resample") and not hasattr(value, "predict") and not hasattr(value, "transform"):
            value = _without_training_rows(value)
        shell, inner = value, {}
        if holds_attributes(value):
            shell = copy.copy(value)
            if _is_search(shell):
                del shell.scorer_  # It refers back to the model, and follows from the parameters.
            inner = {key: vars(shell).pop(key) for key, held in vars(value).items() if _holds_ours(held)}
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
        """Equal contents share a file, as the frozen networks of several views do."""
        digest = hashlib.sha256(content).digest()
        if digest not in self._names_by_content:
            plain = "".join(letter if letter.isalnum() or letter in "._" else "_" for letter in name).strip("_")[:60]
            self._names_by_content[digest] = f"{folder}/{len(self.files):04}_{plain}.{extension}"
            self.files[self._names_by_content[digest]] = content
        return self._names_by_content[digest]


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "cv_results_") and hasattr(estimator, "scorer_")


def _holds_ours(value: Any) -> bool:
    """Whether a value is, or has within it, anything that has a codec beyond a mere container's."""
    return any(type(held) in _BY_KIND and type(held) not in _CONTAINERS for held in everything_in(value))


def _without_training_rows(sampler: Any) -> Any:
    """A sampler acts only in training, and its neighbour search would hold those patients."""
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
        return np.fromiter(items, object, len(items)).reshape(node["shape"])
    if kind not in ("mapping", "skops", *_BY_NAME):
        raise RefusedModel(f"It names a type that this version does not know: {kind!r}. A later version may.")
    state = {key: decode(value, read_file, trusted) for key, value in node["state"].items()}
    if kind == "skops":
        return _decode_foreign(read_file(node["file"]), state, trusted)
    return state if kind == "mapping" else _BY_NAME[kind].build(state)


def _decode_foreign(content: bytes, inner: dict[str, Any], trusted: Trusted) -> Any:
    import skops.io

    beyond_its_list = skops.io.get_untrusted_types(data=content)
    check_trusted(beyond_its_list, trusted)
    value = skops.io.loads(content, trusted=beyond_its_list)
    if holds_attributes(value):
        vars(value).update(inner)
        if hasattr(value, "cv_results_") and hasattr(value, "multimetric_"):
            value.scorer_ = check_scoring(value.estimator, value.scoring)
    return value
