"""Holds the training samples of any number of patients in bounded memory."""

import math
import tempfile
from typing import Self

import numpy as np

from skradiomics._typing import Array

_IN_MEMORY_BYTES = 128 * 2**20


class Spool:
    """Samples in memory while they are few, and else in a temporary file. They are read in the order of patients."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._sample_bytes = np.dtype(np.float32).itemsize * math.prod(shape)
        self._offsets: dict[int, Array] = {}

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, patient: int, samples: Array) -> None:
        start = self._file.tell()
        self._file.write(samples.astype(np.float32, copy=False).data)
        self._offsets[patient] = np.arange(start, self._file.tell(), self._sample_bytes)

    def finish(self) -> Array:
        """Stop adding, and return each sample's patient."""
        patients = sorted(self._offsets)
        offsets = [self._offsets[patient] for patient in patients]
        self._positions = np.concatenate(offsets) if offsets else np.zeros(0, dtype=int)
        return np.repeat(np.array(patients, dtype=int), [len(own) for own in offsets])

    @property
    def n_bytes(self) -> int:
        return len(self._positions) * self._sample_bytes

    def __getitem__(self, rows: Array) -> Array:
        samples = np.empty((len(rows), *self._shape), dtype=np.float32)
        for sample, position in zip(samples, self._positions[rows], strict=True):
            self._file.seek(position)
            self._file.readinto(sample.data)
        return samples
