"""NRRD and MetaImage files, 3D Slicer's segmentations, and SimpleITK images."""

import itertools
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.itk_headers import Header
from skradiomics.io.raster import REVERSED_AXES, Marked, Raster, check_size, make_raster
from skradiomics.io.segments import LabelMap, Segment, Segmentation
from skradiomics.volume import LPS_TO_RAS

if TYPE_CHECKING:
    from SimpleITK import Image, ImageFileReader


def read_itk(path: Path) -> Raster:
    """Read a ``.nrrd``, ``.nhdr``, ``.mha`` or ``.mhd`` file."""
    header = Header.read(path)
    reader = _open(header)
    raster = _raster(_read_voxels(reader, header), reader, header)
    # Without an origin an image is at 0, which is where a viewer puts it when a mask is drawn on it.
    return replace(raster, placed=True)


def read_itk_mask(path: Path) -> Segmentation:
    """Read such a file as a mask, with the names of its segments if 3D Slicer wrote it."""
    header = Header.read(path)
    reader = _open(header)
    voxels = _read_voxels(reader, header)
    if reader.HasMetaDataKey("Segment0_Name"):
        return SlicerSegmentation(voxels, reader, header)
    return LabelMap(_raster(voxels, reader, header))


def from_simpleitk(image: "Image") -> Raster:
    """Convert a SimpleITK image."""
    import SimpleITK

    voxels = _spatial_axes_first(SimpleITK.GetArrayFromImage(image), image)
    return make_raster(voxels, _affine(image, mm_per_unit=[1, 1, 1]))


def _open(header: Header) -> "ImageFileReader":
    import SimpleITK

    header.check_encoding()
    header.count_stored_bytes()  # Names a data file that is absent, where ITK would blame the header.
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if header.is_nrrd else "MetaImageIO")
    reader.SetFileName(str(header.path))
    reader.ReadImageInformation()
    return reader


def _read_voxels(reader: "ImageFileReader", header: Header) -> Array:
    import SimpleITK

    n_channels = reader.GetNumberOfComponents()
    shape = reader.GetSize()[::-1]
    if n_channels > 1:
        shape += (n_channels,)
    check_size(shape)
    # SimpleITK tells the NumPy type of a pixel type only by way of an image.
    dtype = SimpleITK.GetArrayFromImage(SimpleITK.Image([1, 1], reader.GetPixelID())).dtype
    least_bytes_per_value = 1 if header.is_text else dtype.itemsize
    n_bytes = math.prod(shape) * least_bytes_per_value
    if dtype.kind == "c":
        raise ScanError("Its voxels are complex numbers. Convert them to real numbers.")

    content = header.inflate(n_bytes) if header.is_compressed else None
    n_stored = header.count_stored_bytes() if content is None else len(content)
    if n_stored < n_bytes:
        raise ScanError(
            f"It is truncated: its header promises {n_bytes:,} bytes of voxels and it holds {n_stored:,}. "
            "Copy or export it again."
        )
    if content is None or (header.is_nrrd and not header.is_plain_nrrd(reader.GetDimension())):
        del content
        voxels = SimpleITK.GetArrayFromImage(reader.Execute())
    else:  # Unless CompressedDataSize is there and right, ITK returns whatever was in memory.
        stored = np.frombuffer(content, dtype.newbyteorder(">" if header.is_big_endian else "<"))
        voxels = stored.reshape(shape).astype(dtype, copy=False)
    return _spatial_axes_first(voxels, reader)


def _spatial_axes_first(voxels: Array, geometry: "Image | ImageFileReader") -> Array:
    """Turn ITK's order, (time, slice, row, column, channel), into (slice, row, column, time, channel)."""
    n_axes = geometry.GetDimension()
    if n_axes == 2:
        return voxels[np.newaxis]
    return np.moveaxis(voxels, range(n_axes - 3), range(3, n_axes))


def _affine(geometry: "Image | ImageFileReader", mm_per_unit: list[float]) -> Array:
    """Build the affine from (slice, row, column) to RAS+ mm. ITK's geometry goes from (column, row, slice) to LPS+."""
    n_axes = geometry.GetDimension()
    spatial = min(n_axes, 3)
    axes = np.reshape(geometry.GetDirection(), (n_axes, n_axes)) * geometry.GetSpacing()
    affine = np.eye(4)
    affine[:spatial, :spatial] = axes[:spatial, :spatial]
    affine[:spatial, 3] = geometry.GetOrigin()[:spatial]
    affine[:spatial] *= np.array(mm_per_unit)[:spatial, np.newaxis]
    return LPS_TO_RAS @ affine[:, REVERSED_AXES]


def _raster(voxels: Array, reader: "ImageFileReader", header: Header) -> Raster:
    raster = make_raster(voxels, _affine(reader, header.mm_per_unit), placed=header.has_position)
    return raster if header.has_voxel_size else raster.without_size()


class SlicerSegmentation(Segmentation):
    """A ``.seg.nrrd`` file. Overlapping segments lie in different layers, and may share a value."""

    def __init__(self, voxels: Array, reader: "ImageFileReader", header: Header) -> None:
        self._reader = reader
        self._header = header
        self._layers = voxels.reshape(*voxels.shape[:3], -1)
        fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        self.segments = []
        for number in itertools.count():
            prefix = f"Segment{number}"
            if f"{prefix}_Name" not in fields:
                break
            # Files from before Slicer 4.11 have one layer per segment, and neither field.
            value = int(fields.get(f"{prefix}_LabelValue", 1))
            layer = int(fields.get(f"{prefix}_Layer", number))
            self.segments.append(Segment(value, fields[f"{prefix}_Name"], layer))

    def region(self, chosen: list[Segment], image: Raster) -> Marked:
        voxels = np.any([self._layers[..., segment.layer] == segment.value for segment in chosen], axis=0)
        return Marked.of(_raster(voxels, self._reader, self._header))
