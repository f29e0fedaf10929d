"""Every choice of a study."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from skradiomics.cohort.loading import Reading
from skradiomics.cohort.pairing import Masks

DEEP_VIEWS: dict[str, bool | str] = {"cnn": True, "resnet18": "resnet18", "none": False}


@dataclass(frozen=True)
class StudySettings:
    """The choices of :func:`run_study`. Each is the option of ``skradiomics study`` of the same name.

    Parameters
    ----------
    cohort : path
        A table as :func:`load_cohort` reads it.
    target : str
        The column of the outcome.
    output : path, optional
        A new or empty folder for the report, its tables and ``model.skr``. Without it, nothing is written.
    positive : optional
        The outcome that sensitivity is about. By default the one that sorts last, unless that is a
        word such as ``none``, ``no``, ``negative`` or ``low``.
    group : str, optional
        A column whose equal values stay in one fold. A patient's rows always do.
    test : path, optional
        The table of an external cohort.
    folds, repeats, permutations : int, default=5, 1 and 0
        As in :func:`evaluate`.
    deep : {"cnn", "resnet18", "none"}, default="cnn"
        The deep views.
    seed : int, default=0
    label, label_column, images, masks, id_column, regions, stored_units
        As in :func:`load_cohort`.
    jobs : int, default=-1
        Scans to process at once.
    cache : path, optional
        A folder that lets a later run skip what is done.
    overwrite : bool, default=False
        Replace the results of an earlier study in ``output``.
    """

    cohort: str | os.PathLike[str]
    target: str
    output: str | os.PathLike[str] | None = None
    _: KW_ONLY
    positive: Any = None
    group: str | None = None
    test: str | os.PathLike[str] | None = None
    folds: int = 5
    repeats: int = 1
    permutations: int = 0
    deep: str = "cnn"
    seed: int = 0
    label: Any = None
    label_column: str | Literal[False] | None = None
    images: str | Sequence[str] | None = None
    masks: Masks = None
    id_column: str | None = None
    regions: Mapping[str, Any] | None = None
    stored_units: bool = False
    jobs: int = -1
    cache: str | os.PathLike[str] | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.deep not in DEEP_VIEWS:
            raise ValueError(f"deep must be one of {list(DEEP_VIEWS)}; got {self.deep!r}.")

    @property
    def reading(self) -> Reading:
        """How the tables are read. A column that is the outcome does not pick regions."""
        is_outcome = self.label_column is None and self.target.casefold() == "label"
        return Reading(
            self.label,
            False if is_outcome else self.label_column,
            self.images,
            self.masks,
            self.id_column,
            self.regions,
            self.stored_units,
        )
