"""The voxels of a series, of which only the slices that are asked for are decoded."""

import math
import threading
from pathlib import Path
from typing import cast

import numpy as np
import numpy.typing as npt

from skradiomics._lazy import lazy
from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.dicom.frames import Frame
from skradiomics.io.dicom.headers import attribute, file_name
from skradiomics.io.dicom.intensities import are_mapped, real_planes, real_values, take_pixels

_PLAIN_SYNTAXES = ("1.2.840.10008.1.2", "1.2.840.10008.1.2.1")
"""Implicit and Explicit VR Little Endian."""
_PIXEL_DATA = 0x7FE00010
_LAYOUT = ("BitsAllocated", "BitsStored", "PixelRepresentation", "SamplesPerPixel", "PhotometricInterpretation")


def read_voxels(frames: list[Frame], order: Array) -> Array:
    """Stack frames as slices in that order. All are decoded at once, unless their sizes show that they are whole."""
    if len(frames) > 1 and all(map(_is_plainly_whole, frames)) and _are_stored_alike(frames) and not are_mapped(frames):
        return cast(Array, Stack([frames[index] for index in order]))
    return _decode_all(frames, order)


def _are_stored_alike(frames: list[Frame]) -> bool:
    """Whether the one slice that is always decoded vouches for the others' headers."""
    return len({tuple(str(attribute(frame.dataset, keyword)) for keyword in _LAYOUT) for frame in frames}) == 1


def _is_plainly_whole(frame: Frame) -> bool:
    """Whether a file holds one uncompressed grey slice, with every byte that its header promises."""
    from pydicom.dataelem import RawDataElement

    dataset = frame.dataset
    pixels = dataset.get_item(_PIXEL_DATA, keep_deferred=True)
    if not isinstance(pixels, RawDataElement) or dataset.file_meta.TransferSyntaxUID not in _PLAIN_SYNTAXES:
        return False
    n_bits = math.prod(attribute(dataset, keyword) or 0 for keyword in ("Rows", "Columns", "BitsAllocated"))
    fits_file = pixels.value_tell + pixels.length <= Path(str(dataset.filename)).stat().st_size
    return fits_file and 8 * pixels.length == n_bits


def _decode_all(frames: list[Frame], order: Array) -> Array:
    voxels = None
    for plane, place in zip(real_planes(frames), np.argsort(order), strict=True):
        if voxels is None:  # Only a decoded plane tells whether there are channels.
            voxels = np.zeros((len(frames), *plane.shape), dtype=np.float32)
        voxels = _with_plane(voxels, place, plane)
    assert voxels is not None
    return voxels


def _with_plane(voxels: Array, place: int, plane: Array) -> Array:
    """Put a plane in its place. The voxels stay in single precision, at half the memory, while that is exact."""
    if not np.array_equal(plane, plane.astype(voxels.dtype)):
        voxels = voxels.astype(np.float64, copy=False)
    voxels[place] = plane
    return voxels


class Stack:
    """Stands in for an array that is ordered (slice, row, column). It takes the index of a box, and ``np.asarray``."""

    ndim = 3
    dtype = np.dtype(np.float64)

    def __init__(self, frames: list[Frame]) -> None:
        self._frames = frames
        self._stored: dict[int, Array] = {}
        self._lock = threading.Lock()
        middle = self._pixels(len(frames) // 2)
        self.shape = (len(frames), *middle.shape)

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, window: tuple[slice | Array, ...]) -> Array:
        # A box with gaps comes as the three arrays of np.ix_. Within one plane, the last two lose their first axis.
        in_plane = tuple(part if isinstance(part, slice) else part[0] for part in window[1:])
        wanted = np.arange(len(self))[window[0]].ravel().tolist()
        return np.stack([real_values(self._pixels(index)[in_plane], self._frames[index]) for index in wanted])

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self._whole, dtype=dtype)

    @lazy
    def _whole(self) -> Array:
        voxels = np.zeros(self.shape, dtype=np.float32)
        for index, frame in enumerate(self._frames):
            voxels = _with_plane(voxels, index, real_values(self._pixels(index), frame))
        return voxels

    def _pixels(self, index: int) -> Array:
        with self._lock:  # A scan's structures may be cut on several threads.
            if index not in self._stored:
                frame = self._frames[index]
                try:
                    self._stored[index] = take_pixels(frame, is_last=True)
                except (ScanError, MemoryError):
                    raise
                except Exception as error:  # pydicom fails in many ways.
                    raise ScanError(f"Cannot decode {file_name(frame.dataset)} ({error}). Export it again.") from error
            return self._stored[index]
