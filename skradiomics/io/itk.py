"""NRRD and MetaImage files, 3D Slicer's segmentations, and SimpleITK images."""

import itertools
import math
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.raster import LPS_TO_RAS, Raster, check_size, make_raster
from skradiomics.io.segments import LabelMap, Segment, Segmentation

_DATA_FILE = re.compile(rb"^(?:ElementDataFile\s*=|data ?file:)[ \t]*(.+?)[ \t]*\r?\n", re.IGNORECASE | re.MULTILINE)
_COMPRESSED = re.compile(rb"^(?:CompressedData\s*=\s*T|encoding:\s*gz)", re.IGNORECASE | re.MULTILINE)
_UNIT = re.compile(rb'^space units:\s*"([^"]*)"', re.MULTILINE)
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_MM_PER_UNIT = {b"mm": 1, b"": 1, b"m": 1000, b"cm": 10, b"um": 1e-3, b"microns": 1e-3, "µm".encode(): 1e-3}
_CHUNK_BYTES = 1 << 16


def read_itk(path: Path) -> Raster:
    """Read a ``.nrrd``, ``.nhdr``, ``.mha`` or ``.mhd`` file."""
    return from_simpleitk(*_read(path))


def read_itk_mask(path: Path) -> Segmentation:
    """Read such a file as a mask, with the names of its segments if 3D Slicer wrote it."""
    image, mm_per_unit = _read(path)
    if image.HasMetaDataKey("Segment0_Name"):
        return SlicerSegmentation(image, mm_per_unit)
    return LabelMap(from_simpleitk(image, mm_per_unit))


def data_files(path: Path) -> list[Path]:
    """The file that holds the voxels of a detached header, if there is one."""
    file, _ = _locate_data(path, _header(path))
    return [] if file == path else [file]


def _header(path: Path) -> bytes:
    """The file's start, through the line that ends the header."""
    header = b""
    with path.open("rb") as stream:
        while (chunk := stream.read(_CHUNK_BYTES)) and len(header) < 64 * _CHUNK_BYTES:
            header += chunk
            if end := (_BLANK_LINE if header.startswith(b"NRRD") else _DATA_FILE).search(header):
                return header[: end.end()]
    return header + b"\n"


def _locate_data(path: Path, header: bytes) -> tuple[Path, int]:
    match = _DATA_FILE.search(header)
    if match is None or match[1].upper() == b"LOCAL":
        return path, len(header)
    name = match[1].decode()
    if name.startswith("LIST") or "%" in name:
        raise ScanError("Its voxels are spread over several files. Save it as one .nrrd or .mha file.")
    return path.parent / name, 0


def _read(path: Path) -> tuple[Any, float]:
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if path.suffix.lower().startswith(".n") else "MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    shape = (*reader.GetSize(), reader.GetNumberOfComponents())
    check_size(shape)

    header = _header(path)
    n_bytes = _count_data(*_locate_data(path, header), compressed=bool(_COMPRESSED.search(header)))
    if n_bytes < math.prod(shape):
        raise ScanError(
            f"It is truncated: its header promises {math.prod(shape):,} voxels and it holds {n_bytes:,} bytes. "
            "Copy or export it again."
        )
    unit = match[1] if (match := _UNIT.search(header)) else b""
    if unit not in _MM_PER_UNIT:
        raise ScanError(f"Its unit of length, {unit.decode()!r}, is unknown. Save it in mm.")
    return reader.Execute(), _MM_PER_UNIT[unit]


def _count_data(file: Path, start: int, compressed: bool) -> int:
    """The number of bytes of voxels. ITK heeds neither the end nor the checksum of compressed data, so this does."""
    if not compressed:
        return file.stat().st_size - start
    n_bytes, inflater = 0, zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)
    with file.open("rb") as stream:
        stream.seek(start)
        while not inflater.eof:
            if not (chunk := stream.read(_CHUNK_BYTES)):
                raise EOFError("the compressed data end early")
            n_bytes += len(inflater.decompress(chunk))
    return n_bytes


def from_simpleitk(image: Any, mm_per_unit: float = 1) -> Raster:
    """Convert a SimpleITK image."""
    return make_raster(*_voxels_and_affine(image, mm_per_unit))


def _voxels_and_affine(image: Any, mm_per_unit: float) -> tuple[Array, Array]:
    import SimpleITK

    n_axes = image.GetDimension()
    spatial = min(n_axes, 3)
    affine = np.eye(4)
    axes = np.reshape(image.GetDirection(), (n_axes, n_axes)) * image.GetSpacing()
    affine[:spatial, :spatial] = axes[:spatial, :spatial] * mm_per_unit
    affine[:spatial, 3] = np.multiply(image.GetOrigin()[:spatial], mm_per_unit)

    voxels = SimpleITK.GetArrayFromImage(image)
    voxels = voxels[np.newaxis] if n_axes == 2 else voxels
    extra_axes = range(n_axes - spatial)
    return np.moveaxis(voxels, extra_axes, [3 + axis for axis in extra_axes]), LPS_TO_RAS @ affine[:, [2, 1, 0, 3]]


class SlicerSegmentation(Segmentation):
    """A ``.seg.nrrd`` file. Overlapping segments lie in different layers, and may share a value."""

    def __init__(self, image: Any, mm_per_unit: float) -> None:
        voxels, self._affine = _voxels_and_affine(image, mm_per_unit)
        self._layers = voxels.reshape(*voxels.shape[:3], -1)
        fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
        numbers = itertools.takewhile(lambda n: f"Segment{n}_Name" in fields, itertools.count())
        # Files from before Slicer 4.11 have one layer per segment, and neither field.
        self.segments = [
            Segment(
                int(fields.get(f"Segment{n}_LabelValue", 1)),
                fields[f"Segment{n}_Name"],
                int(fields.get(f"Segment{n}_Layer", n)),
            )
            for n in numbers
        ]

    def region(self, chosen: list[Segment], image: Raster) -> Raster:
        return make_raster(np.any([self._layers[..., s.layer] == s.value for s in chosen], axis=0), self._affine)
