"""Holds the training samples of any number of patients in bounded memory."""

import math
import tempfile
from typing import Any, Self

import numpy as np

from skradiomics._typing import Array

_IN_MEMORY_BYTES = 128 * 2**20


class Spool:
    """Samples in memory while they are few, and else in a temporary file. They are read in the order of patients."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._n_bytes = 4 * math.prod(shape)
        self._offsets: dict[int, Array] = {}

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)
        return self

    def __exit__(self, *_: Any) -> None:
        self._file.close()

    def add(self, patient: int, samples: Array) -> None:
        start = self._file.tell()
        self._file.write(samples.astype(np.float32, copy=False).data)
        self._offsets[patient] = np.arange(start, self._file.tell(), self._n_bytes)

    def finish(self) -> Array:
        """Stop adding, and return each sample's patient."""
        patients = sorted(self._offsets)
        self._positions = np.concatenate([np.zeros(0, dtype=int), *map(self._offsets.__getitem__, patients)])
        return np.repeat(np.array(patients, dtype=int), [len(self._offsets[patient]) for patient in patients])

    @property
    def n_bytes(self) -> int:
        return len(self._positions) * self._n_bytes

    def __getitem__(self, rows: Array) -> Array:
        samples = np.empty((len(rows), *self._shape), dtype=np.float32)
        for sample, position in zip(samples, self._positions[rows], strict=True):
            self._file.seek(position)
            self._file.readinto(sample.data)
        return samples
