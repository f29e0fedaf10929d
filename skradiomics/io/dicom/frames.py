"""One plane of a DICOM file: its attributes, its pixel size and its stored pixels."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.dicom.headers import as_length, attribute, file_name

if TYPE_CHECKING:
    from pydicom import Dataset

PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_PER_FRAME_GROUPS = "PerFrameFunctionalGroupsSequence"
_SHARED_GROUPS = "SharedFunctionalGroupsSequence"
_MACROS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "SpacingBetweenSlices": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
    "ImagerPixelSpacing": "FramePixelDataPropertiesSequence",
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
    "SourceImageSequence": "DerivationImageSequence",
}
"""Where an enhanced multi-frame image keeps what a single slice has at the top level."""
_PIXEL_SIZES = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
"""A calibrated size comes before the size on the detector, and that on a scanned film."""
_CENTIMETERS = 3
"""The code of that unit in an ultrasound region."""


class Frame(NamedTuple):
    """A file of one slice, or one plane of a multi-frame file."""

    dataset: "Dataset"
    number: int

    def get(self, keyword: str) -> Any:
        """Look up an attribute of this frame, else of all frames, else of the file."""
        for sequence, index in ((_PER_FRAME_GROUPS, self.number), (_SHARED_GROUPS, 0)):
            if groups := attribute(self.dataset, sequence):
                value = _from_functional_group(groups[index], keyword)
                if value is not None:
                    return value
        return attribute(self.dataset, keyword)

    def length(self, keyword: str) -> float | None:
        """Look up a thickness or a spacing in mm."""
        return as_length(self.get(keyword))

    def geometry(self, keyword: str) -> Array:
        """Look up numbers without which the voxels cannot be placed."""
        if (value := self.get(keyword)) is None:
            raise ScanError(
                f"{file_name(self.dataset)} has no {keyword}, so the size or place of its voxels is "
                "unknown. Export the series with its geometry."
            )
        return np.array(value, dtype=float)

    def position(self) -> Array:
        """The centre of the first pixel, in LPS+ mm."""
        position = self.geometry("ImagePositionPatient")
        if offsets := attribute(self.dataset, "GridFrameOffsetVector"):
            # A dose grid's planes are given from the first one, or as heights. Either way the first is at the position.
            heights = np.array(offsets, dtype=float, ndmin=1)
            along_row, along_column = self.geometry("ImageOrientationPatient").reshape(2, 3)
            normal = np.cross(along_row, along_column)
            position += (heights[self.number] - heights[0]) * normal
        return position

    def pixel_size(self) -> Array | None:
        """The distance between the rows and between the columns of a picture without a position, in mm."""
        for keyword in _PIXEL_SIZES:
            if (size := self.get(keyword)) and all(size):
                return np.array(size, dtype=float)
        return self._ultrasound_pixel_size()

    def _ultrasound_pixel_size(self) -> Array | None:
        sizes = set()
        for region in self.dataset.get("SequenceOfUltrasoundRegions") or ():
            units = region.get("PhysicalUnitsXDirection"), region.get("PhysicalUnitsYDirection")
            if units == (_CENTIMETERS, _CENTIMETERS):
                sizes.add((10 * abs(region.PhysicalDeltaY), 10 * abs(region.PhysicalDeltaX)))
        if len(sizes) > 1 and not np.allclose(list(sizes), min(sizes), rtol=1e-3):
            raise ScanError("It shows several ultrasound views at different scales. Export one view by itself.")
        return np.array(min(sizes)) if sizes else None

    def stored_pixels(self) -> Array:
        from pydicom.pixels import pixel_array

        _check_decoder(self.dataset)
        if self.dataset.get("BitsAllocated") != 1:
            return pixel_array(self.dataset, index=self.number)
        if self.dataset.file_meta.TransferSyntaxUID.is_compressed:  # Decoders give each such pixel a byte.
            return pixel_array(self.dataset, index=self.number, bits_allocated=8)
        return self._unpacked_bits()

    def _unpacked_bits(self) -> Array:
        """Unpack single bits. Their frames follow without a gap, and pydicom misplaces those that start mid-byte."""
        shape = int(self.dataset.Rows), int(self.dataset.Columns)
        n_pixels = shape[0] * shape[1]
        first_byte, n_skipped = divmod(self.number * n_pixels, 8)
        n_bytes = (n_skipped + n_pixels + 7) // 8
        packed = np.frombuffer(self.dataset.PixelData, np.uint8, count=n_bytes, offset=first_byte)
        return np.unpackbits(packed, bitorder="little")[n_skipped : n_skipped + n_pixels].reshape(shape)


def _from_functional_group(group: "Dataset", keyword: str) -> Any:
    if keyword not in _MACROS:
        return group.get(keyword)
    macro = group.get(_MACROS[keyword])
    return macro[0].get(keyword) if macro else None


def count_frames(dataset: "Dataset") -> int:
    """Count a file's frames, each of which must have a place."""
    n_frames = int(attribute(dataset, "NumberOfFrames") or 1)
    if n_frames == 1:
        return 1
    places = dataset.get(_PER_FRAME_GROUPS) or dataset.get("GridFrameOffsetVector") or ()
    if n_frames > 1 and n_frames != len(places):
        raise ScanError(
            f"It has {n_frames:,} frames without a position each, as a cine loop has. "
            "Export one frame, or convert it to NIfTI."
        )
    return n_frames


def frames_of(dataset: "Dataset") -> list[Frame]:
    return [Frame(dataset, number) for number in range(count_frames(dataset))]


def shared_orientation(frames: list[Frame]) -> tuple[Array, Array]:
    """The steps from one row to the next and from one column to the next, in LPS+ mm."""
    orientations = np.array([frame.geometry("ImageOrientationPatient") for frame in frames])
    sizes = np.array([frame.geometry("PixelSpacing") for frame in frames])
    if max(np.ptp(orientations, axis=0).max(), np.ptp(sizes, axis=0).max()) > 1e-3:
        raise ScanError("Its slices differ in orientation or pixel size. Take out any localizer.")
    along_row, along_column = orientations[0].reshape(2, 3)
    between_rows, between_columns = sizes[0, 0], sizes[0, 1]
    return along_column * between_rows, along_row * between_columns


def unit_normal(next_row: Array, next_column: Array) -> Array:
    """The direction across the slices. It is zero if the two steps span no plane."""
    normal = np.cross(next_column, next_row)
    return normal / (np.linalg.norm(normal) or 1)


def _check_decoder(dataset: "Dataset") -> None:
    """Refuse pixels that nothing installed can decode, and say what would."""
    from pydicom.pixels import get_decoder

    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise ScanError(
            f"Its pixels are encoded as {syntax.name}, which is not supported. Export it without compression."
        ) from None
    if syntax.name == "RLE Lossless" and dataset.get("BitsAllocated") == 1:
        raise ScanError("Its pixels are single bits under RLE, which is not supported. Export it without compression.")
    plugins = set(decoder.available_plugins)
    # Pillow, which is always there, takes on JPEG Extended but only decodes its 8-bit form.
    if syntax.name.startswith("JPEG Extended") and dataset.get("BitsStored", 8) > 8:
        plugins.discard("pillow")
    if syntax.is_compressed and not plugins:
        raise ScanError(
            f"Its pixels are compressed as {syntax.name}. Install a decoder with pip install "
            f'"pylibjpeg[all]" ({"; ".join(decoder.missing_dependencies)}).'
        )
