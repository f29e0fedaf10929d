"""The modality, the units and the scanner, from a header."""

from typing import TYPE_CHECKING, TypeAlias

from skradiomics.acquisition import Acquisition
from skradiomics.io.dicom.headers import text_of

if TYPE_CHECKING:
    from pydicom import Dataset


Key: TypeAlias = str | tuple[int, int]
"""A keyword, or the group and element numbers of a private attribute."""


def read_acquisition(dataset: "Dataset") -> Acquisition:
    modality = text_of(dataset, "Modality").upper()
    return Acquisition(
        modality=modality,
        units=_units(dataset, modality),
        manufacturer=text_of(dataset, "Manufacturer"),
        model=text_of(dataset, "ManufacturerModelName"),
        field_strength=_tesla(dataset),
        kernel=" ".join(words_of(dataset, "ConvolutionKernel")),
    )


def _tesla(dataset: "Dataset") -> float | None:
    strength = number_of(dataset, "MagneticFieldStrength")
    if strength is not None and strength > 100:  # Old scanners give gauss.
        return strength / 10_000
    return strength


def _units(dataset: "Dataset", modality: str) -> str:
    if modality == "CT":
        rescale_type = text_of(dataset, "RescaleType").upper()
        # The standard requires RescaleType only where it is not HU. US is "unspecified".
        return "HU" if rescale_type in ("", "US") else rescale_type
    units = (text_of(dataset, "Units") or text_of(dataset, "DoseUnits")).upper()
    if units != "GML":
        return units
    suv_type = text_of(dataset, "SUVType").upper()
    return "SUV" if suv_type in ("", "BW") else f"SUV-{suv_type}"


def number_of(dataset: "Dataset", key: Key) -> float | None:
    """Read a number; None for what is absent, empty or no number."""
    try:
        value = dataset[key].value
        if isinstance(value, bytes):  # As a private element is without its creator.
            value = value.decode("ascii").strip("\0 ")
        return float(value)
    except (KeyError, TypeError, ValueError):
        return None


def words_of(dataset: "Dataset", keyword: str) -> list[str]:
    """Read an attribute that may have no value, one or several."""
    value = dataset.get(keyword) or []
    return [value.strip()] if isinstance(value, str) else [str(word).strip() for word in value]
