"""NIfTI files and nibabel images.

nibabel reads them, because SimpleITK turns NaN into 0 and refuses directions that rounding has
left slightly off orthonormal. ISA-L inflates them twice as fast as zlib.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip

from skradiomics.errors import ScanError
from skradiomics.io.raster import Raster, check_size, make_raster

_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_CHUNK_BYTES = 1 << 22


def read_nifti(path: Path) -> Raster:
    """Read a ``.nii`` or ``.nii.gz`` file."""
    import nibabel
    from nibabel.volumeutils import apply_read_scaling

    with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        content = bytearray(stream.read(nibabel.Nifti2Header.sizeof_hdr))
        is_version_2 = nibabel.Nifti2Header.may_contain_header(content)
        kind = nibabel.Nifti2Header if is_version_2 else nibabel.Nifti1Header
        header: Any = kind(bytes(content[: kind.sizeof_hdr]))
        # The standard has the voxels start after the header even where the offset is left at 0.
        header.set_data_offset(header.get_data_offset() or header.single_vox_offset)
        shape = header.get_data_shape()
        check_size(shape)
        # To the very end, where gzip keeps its checksum; in pieces, so that a header's claim allocates nothing.
        expected = header.get_data_offset() + math.prod(shape) * header.get_data_dtype().itemsize
        while chunk := stream.read(min(_CHUNK_BYTES, max(expected - len(content), 1024))):
            if len(content) < expected:
                content += chunk
    if len(content) < expected:
        raise ScanError(
            f"It is truncated: its header promises {expected:,} bytes and it holds {len(content):,}. "
            "Copy or export it again."
        )
    stored = np.ndarray(shape, header.get_data_dtype(), content, header.get_data_offset(), order="F")
    return _convert(header, header.get_best_affine(), apply_read_scaling(stored, *header.get_slope_inter()))


def from_nibabel(image: Any) -> Raster:
    """Convert a nibabel image."""
    return _convert(image.header, image.affine, image.dataobj)


def _convert(header: Any, affine: Any, stored: Any) -> Raster:
    """The sform gives the position if it is set, else the qform."""
    placed = True
    if affine is None or (_has_no_form(header) and np.array_equal(affine, header.get_base_affine())):
        affine, placed = np.diag([*(*header.get_zooms(), 1, 1)[:3], 1]), False
    affine = np.array(affine, dtype=float)
    if hasattr(header, "get_xyzt_units"):
        affine[:3] *= _MM_PER_UNIT.get(header.get_xyzt_units()[0], 1)

    voxels = np.asarray(stored)
    if voxels.dtype.names:
        voxels = np.stack([voxels[channel] for channel in voxels.dtype.names[:3]], axis=-1)
        voxels = voxels.reshape(*(*stored.shape, 1, 1)[:3], -1)
    voxels = voxels.reshape(voxels.shape + (1,) * (3 - voxels.ndim))
    return make_raster(np.swapaxes(voxels, 0, 2), affine[:, [2, 1, 0, 3]], placed)


def _has_no_form(header: Any) -> bool:
    return "sform_code" in header and header["sform_code"] == header["qform_code"] == 0
