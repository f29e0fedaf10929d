"""From a PET's stored units to body-weight SUV."""

from dataclasses import dataclass, replace

import numpy as np

from skradiomics.acquisition import Uptake
from skradiomics.boxes import Runs, indices
from skradiomics.errors import ScanError
from skradiomics.io.source import Source
from skradiomics.scan.recipe import Cut, Effect, Operation, Recipe
from skradiomics.volume import Volume

_KEEP = 'keep the stored units with SUVConverter(to="stored") or --stored-units'
_MASSES = {
    # By DICOM's SUV Type: the lean or ideal body mass of a man and of a woman.
    # The weight w is in kg, and the height h in cm.
    "LBM": lambda w, h: (1.10 * w - 120 * (w / h) ** 2, 1.07 * w - 148 * (w / h) ** 2),
    "LBMJAMES128": lambda w, h: (1.10 * w - 128 * (w / h) ** 2, 1.07 * w - 148 * (w / h) ** 2),
    "LBMJANMA": lambda w, h: (9270 * w / (6680 + 216e4 * w / h**2), 9270 * w / (8780 + 244e4 * w / h**2)),
    "IBW": lambda w, h: (48 + 1.06 * (h - 152), 45.5 + 0.91 * (h - 152)),
}


@dataclass(frozen=True)
class ToSUV(Operation):
    """Scales each slice of a DICOM PET to SUV. Any other scan passes through.

    It comes first, while the slices are still those of the file.
    """

    to: str = "bw"
    weight: float | None = None
    effect = Effect.GEOMETRY  # No recipe may lose it, or the default would take its place.

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        return self.convert(cut.crop(volume), cut.want[0])

    def convert(self, volume: Volume, slices: range | Runs) -> Volume:
        """Convert a volume that holds these slices of the file."""
        uptake = volume.acquisition.uptake
        if self.to == "stored" or uptake is None:
            return volume
        factor = _body_factor(uptake, uptake.weight or self.weight)
        by_slice = factor * np.array(uptake.scales)[indices(slices)]
        image = volume.image * by_slice[:, None, None]
        return replace(volume, image=image, acquisition=volume.acquisition._replace(units="SUV", uptake=None))


def conversion_of(source: Source, recipe: Recipe) -> ToSUV:
    """The conversion that a recipe starts with, or else the scan's default."""
    first = recipe.stages[0].operation if recipe.stages else None
    if isinstance(first, ToSUV):
        return first
    return ToSUV("stored" if source.keeps_units else "bw")


def _refuse(reason: str, fix: str = "Correct the header") -> ScanError:
    return ScanError(f"Its SUV cannot be computed: {reason}. {fix}, or {_KEEP}.")


def _body_factor(uptake: Uptake, weight: float | None) -> float:
    """What takes scaled values from their own basis to that of body weight."""
    if uptake.refusal:
        raise _refuse(uptake.refusal)
    if uptake.basis == "BW":
        return 1.0
    if weight is None:
        raise _refuse(
            "PatientWeight is missing or not positive",
            "Give it in kg, as SUVConverter(weight=...) or in a column '<scan>_weight'",
        )
    if uptake.basis == "ACTIVITY":
        return 1000 * weight  # SUV is in g/ml.
    if uptake.height is None:
        raise _refuse("PatientSize is missing or not positive")
    if uptake.basis == "BSA":  # By Du Bois' formula.
        return weight / (10 * 0.007184 * uptake.height**0.725 * weight**0.425)
    man, woman = _MASSES[uptake.basis](weight, uptake.height)
    mass = {"M": man, "F": woman, "O": (man + woman) / 2}.get(uptake.sex)
    if mass is None:
        raise _refuse("PatientSex is missing")
    if mass <= 0:
        raise _refuse(f"its PatientWeight and PatientSize give no positive mass for the SUVType {uptake.basis}")
    return weight / mass
