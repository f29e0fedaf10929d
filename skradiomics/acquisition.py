"""How a scan was made, as its header says. Nothing here names a person or a date."""

from typing import NamedTuple


class Uptake(NamedTuple):
    """What takes a PET series to body-weight SUV."""

    basis: str = ""
    """What the values are, once scaled: ``"ACTIVITY"`` per dose, ``"BW"``, or another of DICOM's SUV types."""
    scales: tuple[float, ...] = ()
    """For each slice."""
    weight: float | None = None
    """In kg."""
    height: float | None = None
    """In cm."""
    sex: str = ""
    notes: tuple[str, ...] = ()
    """What had to be taken for granted."""
    refusal: str = ""
    """Why there can be no SUV, whatever the weight."""


class Acquisition(NamedTuple):
    """What a DICOM header says of a scan. For other formats all is empty.

    Attributes
    ----------
    modality : str
        As DICOM spells it: ``"CT"``, ``"MR"``, ``"PT"``.
    units : str
        Of the intensities as they now are: ``"HU"``, ``"SUV"``, or a PET's own such as ``"BQML"``.
        Empty after a filter.
    manufacturer, model, kernel : str
    field_strength : float or None
        In tesla.
    uptake : named tuple or None
        Of a PET that is still in its stored units: what :class:`SUVConverter` needs.
    """

    modality: str = ""
    units: str = ""
    manufacturer: str = ""
    model: str = ""
    field_strength: float | None = None
    kernel: str = ""
    uptake: Uptake | None = None

    @property
    def scanner(self) -> str:
        """The manufacturer, the model and the field strength, as far as they are known."""
        strength = f"{self.field_strength:g} T" if self.field_strength else ""
        return " ".join(filter(None, [self.manufacturer, self.model, strength]))


UNKNOWN = Acquisition()
