"""NIfTI and Analyze files, and nibabel images.

nibabel reads them, because SimpleITK turns NaN into 0 and refuses directions that rounding has
left slightly off orthonormal. ISA-L inflates them twice as fast as zlib.
"""

import math
import re
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip

from skradiomics.errors import ScanError
from skradiomics.io.raster import MM_PER_UNIT, Raster, check_size, make_raster
from skradiomics.volume import format_size

SINGLE_EXTENSIONS = (".nii", ".nii.gz")
PAIR_EXTENSIONS = (".hdr", ".img", ".hdr.gz", ".img.gz")
_CHUNK_BYTES = 1 << 22
_GZIP_START = b"\x1f\x8b\x08"


def nifti_files(path: Path) -> list[Path]:
    """The file with the header, then that with the voxels if it is another."""
    if path.name.lower().endswith(SINGLE_EXTENSIONS):
        return [path]
    stem = re.sub(r"\.(hdr|img)(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    files = []
    for part in ("hdr", "img"):
        names = [f"{stem}.{part}", f"{stem}.{part}.gz", f"{stem}.{part.upper()}", f"{stem}.{part.upper()}.GZ"]
        found = [file for name in names if (file := path.with_name(name)).is_file()]
        if not found:
            raise ScanError(f"It is one of a pair of files, and {names[0]} is not beside it. Copy both.")
        files.append(path if path in found else found[0])
    return files


def read_nifti(path: Path) -> Raster:
    """Read a ``.nii`` file, or a pair of ``.hdr`` and ``.img``, compressed or not."""
    from nibabel.volumeutils import apply_read_scaling

    files = nifti_files(path)
    header = _read_header(files[0], is_single=len(files) == 1)
    shape = header.get_data_shape()
    check_size(shape)
    expected = header.get_data_offset() + math.prod(shape) * header.get_data_dtype().itemsize
    content = bytearray()
    with _open(files[-1]) as stream:
        # To the very end, where gzip keeps its checksum; in pieces, so that a header's claim allocates nothing.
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


def _open(path: Path) -> IO[bytes]:
    """By its content, since browsers unpack a download and keep its name. Bare voxels can start in any way."""
    with path.open("rb") as stream:
        is_packed = stream.read(len(_GZIP_START)) == _GZIP_START and path.suffix.lower() != ".img"
    return igzip.open(path) if is_packed else path.open("rb")


def _read_header(path: Path, is_single: bool) -> Any:
    from nibabel import Nifti1Header, Nifti2Header, Spm2AnalyzeHeader

    with _open(path) as stream:
        start = stream.read(Nifti2Header.sizeof_hdr)
    kind: Any = Spm2AnalyzeHeader
    if Nifti2Header.may_contain_header(start):
        kind = Nifti2Header
    elif is_single or Nifti1Header.may_contain_header(start):
        kind = Nifti1Header
    header = kind(start[: kind.sizeof_hdr])
    if is_single and not header.get_data_offset():  # The standard has the voxels start after the header even so.
        header.set_data_offset(header.single_vox_offset)
    return header


def from_nibabel(image: Any) -> Raster:
    """Convert a nibabel image."""
    return _convert(image.header, image.affine, image.dataobj)


def _convert(header: Any, affine: Any, stored: Any) -> Raster:
    """The sform gives the position if it is set, else the qform."""
    placed = affine is not None and not _is_guessed(header, affine)
    if affine is None or (not placed and "sform_code" in header):
        affine = np.diag([*(*header.get_zooms(), 1, 1)[:3], 1])
    affine = np.array(affine, dtype=float)
    _check_sizes_agree(header, affine)
    if hasattr(header, "get_xyzt_units"):
        space_code = int(header["xyzt_units"]) % 8  # Read apart from the unit of time, which nibabel may not know.
        affine[:3] *= MM_PER_UNIT[{1: "m", 3: "um"}.get(space_code, "mm")]

    voxels = np.asarray(stored)
    if voxels.dtype.names:
        voxels = np.stack([voxels[channel] for channel in voxels.dtype.names[:3]], axis=-1)
        voxels = voxels.reshape(*(*stored.shape, 1, 1)[:3], -1)
    voxels = voxels.reshape(voxels.shape + (1,) * (3 - voxels.ndim))
    return make_raster(np.swapaxes(voxels, 0, 2), affine[:, [2, 1, 0, 3]], placed)


def _is_guessed(header: Any, affine: Any) -> bool:
    """Whether nibabel made the affine up. Analyze has no orientation that programs agree on."""
    if "sform_code" in header:
        return header["sform_code"] == header["qform_code"] == 0 and np.array_equal(affine, header.get_base_affine())
    return "orient" in header and np.array_equal(affine, header.get_best_affine())


def _check_sizes_agree(header: Any, affine: Any) -> None:
    """Scripts save an array with an identity affine and then set pixdim. Programs differ in which they believe."""
    stated = np.abs(header.get_zooms()[:3])
    lengths = np.linalg.norm(affine[:3, : len(stated)], axis=0)
    differs = (stated > 0) & ~np.isclose(stated, 1, atol=1e-3)
    if np.allclose(lengths, 1, atol=1e-5) and differs.any():
        raise ScanError(
            f"Its header gives two voxel sizes: {format_size(lengths)} in the sform and {format_size(stated)} in "
            "pixdim. Save it again with an affine that has the right one."
        )
