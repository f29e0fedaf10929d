"""What ITK overlooks in the headers of NRRD and MetaImage files: units, absent geometry, and damaged voxels."""

import re
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

from skradiomics.errors import ScanError
from skradiomics.io.raster import MM_PER_UNIT

_NRRD_END = re.compile(rb"\r?\n\r?\n")
_META_END = re.compile(rb"^[ \t]*ElementDataFile\s*=.*\n", re.MULTILINE)
_NRRD_FIELD = re.compile(r"^([a-zA-Z ]+):(?!=)(.*)$", re.MULTILINE)
_META_FIELD = re.compile(r"^[ \t]*(\w+)[ \t]*=(.*)$", re.MULTILINE)
_NUMBERED_FILES = re.compile(r"%\d*d\S* +-?\d")
"""As in ``slice%03d.raw 1 40 1``."""
_CHUNK_BYTES = 1 << 16
_MAX_HEADER_BYTES = 1 << 22
_ANY_WRAPPER = 32 + isal_zlib.MAX_WBITS
"""Has the inflater take zlib's wrapper or gzip's."""


class Header(NamedTuple):
    """The text at the start of a NRRD or MetaImage file."""

    path: Path
    is_nrrd: bool
    fields: dict[str, str]
    """Under names in lower case and without spaces."""
    n_bytes: int
    """The length of the header itself."""

    @classmethod
    def read(cls, path: Path) -> "Header":
        content = _read_to_end_of_header(path)
        is_nrrd = content.startswith(b"NRRD")
        field_pattern = _NRRD_FIELD if is_nrrd else _META_FIELD
        found = field_pattern.findall(content.decode(errors="surrogateescape"))
        fields = {name.lower().replace(" ", ""): value.strip() for name, value in found}
        return cls(path, is_nrrd, fields, len(content))

    @property
    def data_file(self) -> Path:
        """The file that holds the voxels, which may be the header's own."""
        name = self.fields.get("datafile") or self.fields.get("elementdatafile") or "LOCAL"
        if name.upper() == "LOCAL":
            return self.path
        if name.startswith("LIST") or _NUMBERED_FILES.search(name):
            raise ScanError("Its voxels are spread over several files. Save it as one .nrrd or .mha file.")
        file = self.path.parent / name
        if not file.is_file():
            raise ScanError(f"The file with its voxels, {name}, is not beside it. Copy both files.")
        return file

    @property
    def encoding(self) -> str:
        return self.fields.get("encoding", "").lower()

    @property
    def is_compressed(self) -> bool:
        return self._is_true("compresseddata") or self.encoding in ("gz", "gzip")

    @property
    def is_text(self) -> bool:
        is_meta_text = "binarydata" in self.fields and not self._is_true("binarydata")
        return is_meta_text or self.encoding in ("ascii", "text", "txt")

    @property
    def is_big_endian(self) -> bool:
        if self.is_nrrd:
            return self.fields.get("endian", "").lower() == "big"
        # In MetaImage, the first of these fields overrules the second.
        if "binarydatabyteordermsb" in self.fields:
            return self._is_true("binarydatabyteordermsb")
        return self._is_true("elementbyteordermsb")

    @property
    def has_position(self) -> bool:
        return any(name in self.fields for name in ("spaceorigin", "axismins", "offset", "origin", "position"))

    @property
    def has_voxel_size(self) -> bool:
        spacings = self.fields.get("spacings", "").lower().replace("nan", "").strip()
        if spacings:
            return True
        return any(name in self.fields for name in ("spacedirections", "elementspacing", "elementsize"))

    @property
    def mm_per_unit(self) -> list[float]:
        """The unit of length along x, y and z, in mm."""
        if self.is_nrrd:
            stated = self.fields.get("spaceunits") or self.fields.get("units", "")
            units = [unit for unit in re.findall(r'"([^"]*)"', stated) if unit][:3]
        else:
            units = [self.fields.get("distanceunits", "mm")]
        units = [unit.lower() for unit in units if unit.strip("?")] or ["mm"]
        for unit in units:
            if unit not in MM_PER_UNIT:
                raise ScanError(f"Its unit of length, {unit!r}, is unknown. Save it in mm.")
        while len(units) < 3:
            units.append(units[-1])
        return [MM_PER_UNIT[unit] for unit in units]

    def is_plain_nrrd(self, n_axes: int) -> bool:
        """Whether its bytes are just the voxels in their order, so that ITK need not inflate them a second time."""
        return self.fields.get("dimension") == str(n_axes) and n_axes <= 3 and self.fields.get("byteskip", "0") == "0"

    def check_encoding(self) -> None:
        if self.encoding in ("bz2", "bzip2"):
            raise ScanError("Its voxels are compressed with bzip2, which is not supported. Save it with gzip.")

    def count_stored_bytes(self) -> int:
        return self.data_file.stat().st_size - self._data_start()

    def inflate(self, n_bytes: int) -> bytearray:
        """Decompress up to so many bytes of voxels. Unlike ITK, this heeds the end and the checksum of the data."""
        content = bytearray()
        inflater = isal_zlib.decompressobj(_ANY_WRAPPER)
        with self.data_file.open("rb") as stream:
            stream.seek(self._data_start())
            for _ in range(int(self.fields.get("lineskip", 0))):
                if not stream.readline():
                    break
            while not inflater.eof or len(content) < n_bytes:
                left_over = inflater.unused_data if inflater.eof else b""
                chunk = left_over or stream.read(_CHUNK_BYTES)
                if not chunk:
                    break
                if inflater.eof:  # gzip allows one stream after another.
                    inflater = isal_zlib.decompressobj(_ANY_WRAPPER)
                content += inflater.decompress(chunk)[: n_bytes - len(content)]
        if not inflater.eof:
            raise EOFError("the compressed data end early")
        return content

    def _data_start(self) -> int:
        stated = int(self.fields.get("headersize", 0))
        if stated > 0:
            return stated
        return self.n_bytes if self.data_file == self.path else 0

    def _is_true(self, name: str) -> bool:
        return self.fields.get(name, "").lower().startswith(("t", "1"))


def _read_to_end_of_header(path: Path) -> bytes:
    content = b""
    with path.open("rb") as stream:
        while len(content) < _MAX_HEADER_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
            content += chunk
            end_pattern = _NRRD_END if content.startswith(b"NRRD") else _META_END
            if end := end_pattern.search(content):
                return content[: end.end()]
    return content
