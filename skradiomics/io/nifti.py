"""NIfTI and Analyze files, and nibabel images.

nibabel reads them, because SimpleITK turns NaN into 0 and refuses directions that rounding has
left slightly off orthonormal. ISA-L inflates them twice as fast as zlib.
"""

import math
import re
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
from isal import igzip

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.raster import MM_PER_UNIT, REVERSED_AXES, Raster, check_size, make_raster
from skradiomics.volume import format_size

if TYPE_CHECKING:
    from nibabel import AnalyzeHeader, AnalyzeImage
    from nibabel.arrayproxy import ArrayLike as StoredVoxels

SINGLE_EXTENSIONS = (".nii", ".nii.gz")
PAIR_EXTENSIONS = (".hdr", ".img", ".hdr.gz", ".img.gz")
_CHUNK_BYTES = 1 << 22
_GZIP_START = b"\x1f\x8b\x08"
_SPACE_UNITS = {1: "m", 3: "um"}
"""By their code in the lowest three bits of ``xyzt_units``. Any other is taken for mm."""


def nifti_files(path: Path) -> list[Path]:
    """List the file with the header, then that with the voxels if it is another."""
    if path.name.lower().endswith(SINGLE_EXTENSIONS):
        return [path]
    stem = re.sub(r"\.(hdr|img)(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    files = []
    for part in ("hdr", "img"):
        names = [f"{stem}.{part}", f"{stem}.{part}.gz", f"{stem}.{part.upper()}", f"{stem}.{part.upper()}.GZ"]
        found = [file for file in map(path.with_name, names) if file.is_file()]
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
    slope, intercept = header.get_slope_inter()
    return _convert(header, header.get_best_affine(), apply_read_scaling(stored, slope, intercept))


def _open(path: Path) -> IO[bytes]:
    """Open a file, and unpack it if its content says so: browsers unpack a download and keep its name."""
    with path.open("rb") as stream:
        start = stream.read(len(_GZIP_START))
    is_packed = start == _GZIP_START and path.suffix.lower() != ".img"  # Bare voxels can start in any way.
    return igzip.open(path) if is_packed else path.open("rb")


def _read_header(path: Path, is_single: bool) -> "AnalyzeHeader":
    from nibabel import Nifti1Header, Nifti2Header, Spm2AnalyzeHeader

    with _open(path) as stream:
        start = stream.read(Nifti2Header.sizeof_hdr)
    if Nifti2Header.may_contain_header(start):
        header: Nifti1Header = Nifti2Header(start)
    elif is_single or Nifti1Header.may_contain_header(start):
        header = Nifti1Header(start[: Nifti1Header.sizeof_hdr])
    else:
        return Spm2AnalyzeHeader(start[: Spm2AnalyzeHeader.sizeof_hdr])
    if is_single and not header.get_data_offset():  # The standard has the voxels start after the header even so.
        header.set_data_offset(header.single_vox_offset)
    return header


def from_nibabel(image: "AnalyzeImage") -> Raster:
    """Convert a nibabel image."""
    return _convert(image.header, image.affine, image.dataobj)


def _convert(header: "AnalyzeHeader", affine: Array | None, stored: "StoredVoxels") -> Raster:
    """Make a raster of what nibabel has read. The sform gives the position if it is set, else the qform."""
    placed = affine is not None and not _is_guessed(header, affine)
    if affine is None or (not placed and "sform_code" in header):
        sizes = (*header.get_zooms(), 1, 1)[:3]
        affine = np.diag([*sizes, 1])
    affine = np.array(affine, dtype=float)
    _check_sizes_agree(header, affine)
    if hasattr(header, "get_xyzt_units"):
        space_code = int(header["xyzt_units"]) % 8  # Read apart from the unit of time, which nibabel may not know.
        affine[:3] *= MM_PER_UNIT[_SPACE_UNITS.get(space_code, "mm")]

    voxels = np.asarray(stored)
    if voxels.dtype.names:  # Colours are the fields of a structured array.
        spatial_shape = (*voxels.shape, 1, 1)[:3]
        channels = [voxels[name] for name in voxels.dtype.names[:3]]
        voxels = np.stack(channels, axis=-1).reshape(*spatial_shape, -1)
    voxels = voxels.reshape(voxels.shape + (1,) * (3 - voxels.ndim))
    return make_raster(np.swapaxes(voxels, 0, 2), affine[:, REVERSED_AXES], placed=placed)


def _is_guessed(header: "AnalyzeHeader", affine: Array) -> bool:
    """Whether nibabel made the affine up. Analyze has no orientation that programs agree on."""
    if "sform_code" in header:
        has_no_form = header["sform_code"] == 0 and header["qform_code"] == 0
        return has_no_form and np.array_equal(affine, header.get_base_affine())
    return "orient" in header and np.array_equal(affine, header.get_best_affine())


def _check_sizes_agree(header: "AnalyzeHeader", affine: Array) -> None:
    """Refuse a header with two voxel sizes, since programs differ in which they believe.

    Scripts make one by saving an array with an identity affine, and then setting pixdim.
    """
    stated = np.abs(header.get_zooms()[:3])
    lengths = np.linalg.norm(affine[:3, : len(stated)], axis=0)
    differs = (stated > 0) & ~np.isclose(stated, 1, atol=1e-3)
    if np.allclose(lengths, 1, atol=1e-5) and differs.any():
        raise ScanError(
            f"Its header gives two voxel sizes: {format_size(lengths)} in the sform and {format_size(stated)} in "
            "pixdim. Save it again with an affine that has the right one."
        )
