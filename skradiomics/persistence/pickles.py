"""Reads joblib's pickles without running what they name.

joblib's own reader imports and calls anything. This one asks a function of the caller's for each
name, and can stand an inert record in for an object.
"""

import bz2
import gzip
import io
import lzma
import math
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any, ClassVar

import numpy as np

from skradiomics._typing import Array

_UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x80": bytes,
    b"\x78": zlib.decompress,
    b"\x1f\x8b": gzip.decompress,
    b"BZ": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x5d\x00": lzma.decompress,
}
"""By how a file starts: as a bare pickle, or under one of ``joblib.dump``'s compressions."""


class Record:
    """What a pickle would have built an object from. A subclass is made for each name."""

    name: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> "Record":
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state

    @classmethod
    def named(cls, name: str) -> type["Record"]:
        return type("Record", (cls,), {"name": name})


def contents(value: Any) -> Iterator[Any]:
    """Yield a value, and all that records and containers hold within it."""
    yield value
    held: Iterable[Any] = ()
    if isinstance(value, Record):
        held = [value.arguments, value.state]
    elif isinstance(value, dict):
        held = value.values()
    elif isinstance(value, list | tuple):
        held = value
    for item in held:
        yield from contents(item)


def is_pickle(start: bytes) -> bool:
    return start.startswith(tuple(_UNPACKERS))


def unpickle(content: bytes, find: Callable[[str], Any], on_built: Callable[[Any], None]) -> Any:
    """Load a pickle. ``find`` gives the object for a dotted name; ``on_built`` sees each once it has its state."""
    unpack = next(unpack for start, unpack in _UNPACKERS.items() if content.startswith(start))
    return _Unpickler(io.BytesIO(unpack(content)), find, on_built).load()


class _ArrayHeader(Record):
    """joblib writes an array's bytes into the stream, right after this."""


class _Unpickler(pickle._Unpickler):
    """Python's own, in Python, since only that lets a subclass act after each object is built."""

    stack: list[Any]
    dispatch = pickle._Unpickler.dispatch.copy()

    def __init__(self, stream: io.BytesIO, find: Callable[[str], Any], on_built: Callable[[Any], None]) -> None:
        super().__init__(stream)
        self._stream = stream
        self._find = find
        self._on_built = on_built

    def find_class(self, module: str, name: str) -> Any:
        is_array = (module, name) == ("joblib.numpy_pickle", "NumpyArrayWrapper")
        return _ArrayHeader if is_array else self._find(f"{module}.{name}")

    def load_build(self) -> None:
        target = self.stack[-2]  # Its state lies on top of it.
        if isinstance(target, type | FunctionType):
            raise pickle.UnpicklingError("it would change a class or a function")
        super().load_build()  # type: ignore[misc]
        if isinstance(target, _ArrayHeader):
            self.stack[-1] = self._read_array(target.state)
        else:
            self._on_built(target)

    dispatch[pickle.BUILD[0]] = load_build  # type: ignore[assignment]

    def _read_array(self, header: dict[str, Any]) -> Array:
        dtype = header["dtype"]
        if dtype.hasobject:  # A pickle of its own.
            return _Unpickler(self._stream, self._find, self._on_built).load()
        if header.get("numpy_array_alignment_bytes") is not None:
            n_padding_bytes = self._stream.read(1)[0]
            self._stream.read(n_padding_bytes)
        content = self._stream.read(math.prod(header["shape"]) * dtype.itemsize)
        return np.frombuffer(content, dtype).reshape(header["shape"], order=header["order"]).copy(order="K")
