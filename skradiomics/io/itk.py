"""NRRD and MetaImage files, and SimpleITK images."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from skradiomics.errors import ScanError
from skradiomics.io.raster import LPS_TO_RAS, Raster, check_size, make_raster

_DATA_FILE = re.compile(rb"^(?:ElementDataFile\s*=|data ?file:)\s*(.+?)\s*$", re.IGNORECASE | re.MULTILINE)
_HEADER_BYTES = 1 << 16


def read_itk(path: Path) -> Raster:
    """Read a ``.nrrd``, ``.nhdr``, ``.mha`` or ``.mhd`` file."""
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if path.suffix.lower().startswith(".n") else "MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    check_size((*reader.GetSize(), reader.GetNumberOfComponents()))
    return from_simpleitk(reader.Execute())


def data_files(path: Path) -> list[Path]:
    """The file that holds the voxels of a detached header, if there is one."""
    with path.open("rb") as stream:
        match = _DATA_FILE.search(stream.read(_HEADER_BYTES))
    if match is None or match[1].upper() == b"LOCAL":
        return []
    name = match[1].decode()
    if name.startswith("LIST") or "%" in name:
        raise ScanError("Its voxels are spread over several files. Save it as one .nrrd or .mha file.")
    return [path.parent / name]


def from_simpleitk(image: Any) -> Raster:
    """Convert a SimpleITK image."""
    import SimpleITK

    n_axes = image.GetDimension()
    spatial = min(n_axes, 3)
    affine = np.eye(4)
    axes = np.reshape(image.GetDirection(), (n_axes, n_axes)) * image.GetSpacing()
    affine[:spatial, :spatial] = axes[:spatial, :spatial]
    affine[:spatial, 3] = image.GetOrigin()[:spatial]

    voxels = SimpleITK.GetArrayFromImage(image)
    voxels = voxels[np.newaxis] if n_axes == 2 else voxels
    extra_axes = range(n_axes - spatial)
    voxels = np.moveaxis(voxels, extra_axes, [3 + axis for axis in extra_axes])
    return make_raster(voxels, LPS_TO_RAS @ affine[:, [2, 1, 0, 3]])
