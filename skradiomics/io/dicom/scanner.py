"""The modality, the units and the scanner, from a header."""

from typing import TYPE_CHECKING, Any

from skradiomics.acquisition import Acquisition
from skradiomics.io.dicom.headers import text_of

if TYPE_CHECKING:
    from pydicom import Dataset


def read_acquisition(dataset: "Dataset") -> Acquisition:
    modality = text_of(dataset, "Modality").upper()
    strength = number_of(dataset, "MagneticFieldStrength")
    return Acquisition(
        modality,
        _units(dataset, modality),
        text_of(dataset, "Manufacturer"),
        text_of(dataset, "ManufacturerModelName"),
        strength and (strength / 10_000 if strength > 100 else strength),  # Old scanners give gauss.
        " ".join(words_of(dataset, "ConvolutionKernel")),
    )


def _units(dataset: "Dataset", modality: str) -> str:
    if modality == "CT":  # The standard requires RescaleType only where it is not HU. US is "unspecified".
        return (
            "HU" if text_of(dataset, "RescaleType").upper() in ("", "US") else text_of(dataset, "RescaleType").upper()
        )
    units = (text_of(dataset, "Units") or text_of(dataset, "DoseUnits")).upper()
    kind = text_of(dataset, "SUVType").upper()
    return units if units != "GML" else "SUV" if kind in ("", "BW") else f"SUV-{kind}"


def number_of(dataset: "Dataset", key: Any) -> float | None:
    """None for what is absent, empty or no number. Without its creator, a private element is bytes."""
    try:
        value = dataset[key].value
        return float(value.decode("ascii").strip("\0 ") if isinstance(value, bytes) else value)
    except (KeyError, TypeError, ValueError):
        return None


def words_of(dataset: "Dataset", keyword: str) -> list[str]:
    """An attribute that may have no value, one or several."""
    value = dataset.get(keyword) or []
    return [value.strip()] if isinstance(value, str) else [str(word).strip() for word in value]
