"""One plane of a DICOM file: its attributes, its pixel size and its stored pixels."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.io.dicom.headers import attribute, file_name

if TYPE_CHECKING:
    from pydicom import Dataset

PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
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
    dataset: "Dataset"
    number: int

    def get(self, keyword: str) -> Any:
        """An attribute of this frame, else of all frames, else of the file."""
        for groups, index in (("PerFrameFunctionalGroupsSequence", self.number), ("SharedFunctionalGroupsSequence", 0)):
            if items := attribute(self.dataset, groups):
                macro = items[index].get(_MACROS[keyword]) if keyword in _MACROS else [items[index]]
                if macro and macro[0].get(keyword) is not None:
                    return macro[0].get(keyword)
        return attribute(self.dataset, keyword)

    def length(self, keyword: str) -> float | None:
        """A thickness or a spacing, which some scanners write as 0 or with a sign."""
        return abs(float(self.get(keyword) or 0)) or None

    def geometry(self, keyword: str) -> Array:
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
            normal = np.cross(*self.geometry("ImageOrientationPatient").reshape(2, 3))
            position += (heights[self.number] - heights[0]) * normal
        return position

    def pixel_size(self) -> Array | None:
        """Of a picture without a position: the distance between its rows and between its columns, in mm."""
        for keyword in _PIXEL_SIZES:
            if (size := self.get(keyword)) and all(size):
                return np.array(size, dtype=float)
        sizes = {
            (10 * abs(region.PhysicalDeltaY), 10 * abs(region.PhysicalDeltaX))
            for region in self.dataset.get("SequenceOfUltrasoundRegions") or ()
            if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETERS
        }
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
        """Frames of single bits follow each other without a gap, and pydicom misplaces those that start mid-byte."""
        shape = int(self.dataset.Rows), int(self.dataset.Columns)
        n_pixels = shape[0] * shape[1]
        first_byte, n_skipped = divmod(self.number * n_pixels, 8)
        packed = np.frombuffer(self.dataset.PixelData, np.uint8, (n_skipped + n_pixels + 7) // 8, first_byte)
        return np.unpackbits(packed, bitorder="little")[n_skipped : n_skipped + n_pixels].reshape(shape)


def count_frames(dataset: "Dataset") -> int:
    """The number of frames, each of which must have a place."""
    if (n_frames := int(attribute(dataset, "NumberOfFrames") or 1)) == 1:
        return 1
    places = dataset.get("PerFrameFunctionalGroupsSequence") or dataset.get("GridFrameOffsetVector") or ()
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
    return along_column * sizes[0, 0], along_row * sizes[0, 1]


def _check_decoder(dataset: "Dataset") -> None:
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
