"""Every choice of a study."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from skradiomics._choices import DEEP_VIEWS, MODELS
from skradiomics._sklearn import Interval, StrOptions, validate_parameter_constraints
from skradiomics._spelling import suggest
from skradiomics._typing import FilePath
from skradiomics.cohort.loading import Reading
from skradiomics.cohort.pairing import Masks
from skradiomics.cohort.protocols import ScanChoices

_USUAL_REPEATS = 10

_FILE = [str, os.PathLike, None]
_NAME = [str, None]
_NAMES = [str, list, tuple]
_FLAG = ["boolean"]
_LENGTH = Interval(Real, 0, None, closed="neither")
_CONSTRAINTS = {
    "cohort": [str, os.PathLike],
    **dict.fromkeys(["output", "join", "test", "cache"], _FILE),
    **dict.fromkeys(["target", "time", "event", "volume", "site", "group", "id_column"], _NAME),
    **dict.fromkeys(["scans", "harmonize", "exclude_incomplete", "stored_units", "name_patients", "overwrite"], _FLAG),
    "outcome": [StrOptions({"classes", "continuous"}), None],
    "times": [Real, "array-like"],
    "clinical": _NAMES,
    "features": [*_NAMES, Mapping],
    "models": _NAMES,
    "modality": [str, Mapping, None],
    "spacing": [_LENGTH, Mapping, None],
    "params": [*_FILE, Mapping],
    "ring": [_LENGTH, None],
    "deep": [StrOptions(set(DEEP_VIEWS))],
    "hold_out": [str, Real, None],
    "folds": [Interval(Integral, 2, None, closed="left")],
    "repeats": [Interval(Integral, 1, None, closed="left"), None],
    "permutations": [Interval(Integral, 0, None, closed="left")],
    "seed": [Interval(Integral, 0, 2**32 - 1, closed="both")],
    "title": [str],
    "label_column": [str, "boolean", None],
    "images": [*_NAMES, None],
    "masks": [*_NAMES, Mapping, "boolean", None],
    "regions": [Mapping, None],
    "jobs": [Integral],
}


@dataclass(frozen=True)
class StudySettings:
    """The choices of :func:`run_study`. Each is a key of ``study.toml``, and most are options of ``skradiomics study``.

    Parameters
    ----------
    cohort : path
        A table as :func:`load_cohort` reads it, with scans, features or both.
    target : str, optional
        The column of the outcome: classes or a number. For survival, give ``time`` and ``event`` instead.
    output : path, optional
        A new or empty folder for the report, its tables and figures, the models and ``study.toml``.
    time, event : str, optional
        The columns of the time to the event or to the last follow-up, and of whether the event was observed.
    outcome : {"classes", "continuous"}, optional
        What ``target`` holds. By default a number if it has fractions, or more than ten values of which some are rare.
    positive : optional
        The class that sensitivity is about: by default the one that sorts last, unless that is a word such as
        ``none``, ``no``, ``negative`` or ``low``. For survival, the value of ``event`` that means an event.
    times : list of float, optional
        For survival, as in :func:`evaluate`.
    clinical : list of str, optional
        Columns of numbers or categories to predict from, beside the radiomics.
    features : list of str, or dict, optional
        Ready features. Each pattern, such as ``"T1_*"``, is a view; a dict names the views, and gives each a pattern
        or a list of columns. By default, the columns that have our or PyRadiomics' feature names.
    scans : bool, default=True
        Use the table's scans, if it has any.
    modality : str or dict, optional
        ``"CT"``, ``"PET"``, ``"MR"``, ``"map"`` or ``"unknown"``, for all scans or by column. By default what the
        headers say, else what an unmistakable name such as ``ct`` or ``flair`` says.
    spacing : float or dict, optional
        The voxel size in mm. By default that of a cube as large as the column's median voxel, rounded up.
    params : path or dict, optional
        A PyRadiomics parameter file, for all scans or by column, in place of the modality's steps and features.
    ring : float, optional
        As in :func:`make_radiomics_model`.
    models : list of {"kernel", "lasso", "ning"}, default=("kernel", "lasso")
        The first is the study's, and is compared with the others. ``"ning"`` is :func:`make_fusion_model`.
    deep : {"none", "cnn", "resnet18"}, default="none"
        Adds a network's view of each scan.
    volume : str, optional
        The column of tumour volume, for the baseline. By default the masks', else a column that is named so.
    site : str, optional
        The column of hospitals or scanners. It is a baseline, and results are also given by site.
    harmonize : bool, default=False
        Harmonise the features across sites, within each fold.
    group : str, optional
        A column whose equal values stay in one fold. A patient's rows always do.
    test : path, optional
        The table of an external cohort.
    hold_out : str, optional
        A site to keep as the external cohort.
    exclude_incomplete : bool, default=False
        Leave out the rows that lack the outcome or a usable scan, instead of stopping.
    folds, permutations : int, default=5 and 0
        As in :func:`evaluate`.
    repeats : int, optional
        10 by default, or 1 with ``deep="cnn"``.
    seed : int, default=0
    title : str
    name_patients : bool, default=False
        Put IDs in the report: under the pictures of scans, and of those who were left out.
    label, label_column, images, masks, id_column, regions, stored_units, join
        As in :func:`load_cohort`.
    jobs : int, default=-1
        Scans and folds to process at once.
    cache : path, optional
        A folder that lets a later run skip what is done. By default one in ``output``, until the study has ended.
    overwrite : bool, default=False
        Replace the results of an earlier study in ``output``.
    """

    cohort: FilePath
    target: str | None = None
    output: FilePath | None = None
    _: KW_ONLY
    time: str | None = None
    event: str | None = None
    outcome: str | None = None
    positive: object = None
    times: Sequence[float] = ()
    clinical: Sequence[str] = ()
    features: Sequence[str] | Mapping[str, str | Sequence[str]] = ()
    scans: bool = True
    modality: str | Mapping[str, str] | None = None
    spacing: float | Mapping[str, float] | None = None
    params: FilePath | Mapping[str, FilePath] | None = None
    ring: float | None = None
    models: Sequence[str] = ("kernel", "lasso")
    deep: str = "none"
    volume: str | None = None
    site: str | None = None
    harmonize: bool = False
    group: str | None = None
    test: FilePath | None = None
    hold_out: str | None = None
    exclude_incomplete: bool = False
    folds: int = 5
    repeats: int | None = None
    permutations: int = 0
    seed: int = 0
    title: str = "Radiomics study"
    name_patients: bool = False
    label: Any = None
    label_column: str | Literal[False] | None = None
    images: str | Sequence[str] | None = None
    masks: Masks = None
    id_column: str | None = None
    regions: Mapping[str, Any] | None = None
    stored_units: bool = False
    join: FilePath | None = None
    jobs: int = -1
    cache: FilePath | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        validate_parameter_constraints(_CONSTRAINTS, vars(self), "the study")
        for name in ("times", "clinical", "features", "models"):
            value = getattr(self, name)
            if not isinstance(value, Mapping):
                distinct = dict.fromkeys(np.atleast_1d(value).tolist())
                object.__setattr__(self, name, tuple(distinct))  # The dataclass is frozen.
        self._check_items()
        self._check_combinations()

    def _check_items(self) -> None:
        for model in self.models or [""]:  # An empty list is refused too.
            if model not in MODELS:
                raise ValueError(f"models must be among {', '.join(MODELS)}; got {model!r}.{suggest(model, MODELS)}")
        if isinstance(self.features, Mapping):
            for view, patterns in self.features.items():
                if not all(isinstance(pattern, str) for pattern in np.array(patterns, dtype=object).ravel()):
                    raise ValueError(f"The features {view!r} must be a pattern or a list of columns; got {patterns!r}.")

    def _check_combinations(self) -> None:
        if (self.spacing or self.params or self.ring) and not self.uses_protocols:
            raise ValueError("The model ning has its own steps. Leave out spacing, params and ring.")
        is_survival = bool(self.time or self.event)
        if bool(self.target) == is_survival:
            raise ValueError("Give the outcome as --target, or as --time and --event.")
        if is_survival and not (self.time and self.event):
            raise ValueError("Survival needs both --time and --event.")
        if self.times and not is_survival:
            raise ValueError("The times to predict at (--at) are for survival, with --time and --event.")
        if self.outcome and is_survival:
            raise ValueError("--outcome says what --target holds. For survival, leave it out.")
        if self.harmonize and not self.site:
            raise ValueError("--harmonize needs the column of sites. Name it with --site.")
        if self.harmonize and "ning" in self.models:
            raise ValueError("The model ning cannot be harmonised. Use kernel or lasso.")
        if self.hold_out is not None and not self.site:
            raise ValueError("--hold-out needs the column of sites. Name it with --site.")
        if self.hold_out is not None and self.test:
            raise ValueError("Give one external cohort: --test or --hold-out.")

    @property
    def n_repeats(self) -> int:
        return self.repeats or (1 if self.deep == "cnn" else _USUAL_REPEATS)

    @property
    def uses_protocols(self) -> bool:
        """Whether any model follows the modality and the spacing. The paper's has a sweep of its own."""
        return set(self.models) != {"ning"}

    @property
    def outcome_columns(self) -> list[str]:
        return [name for name in (self.target, self.time, self.event) if name]

    @property
    def scan_choices(self) -> ScanChoices:
        return ScanChoices(self.modality, self.spacing, self.params)

    @property
    def reading(self) -> Reading:
        """How the tables are read. A column that is the outcome does not pick regions."""
        options = {field.name: getattr(self, field.name) for field in fields(Reading)}
        if self.label_column is None and "label" in map(str.casefold, self.outcome_columns):
            options["label_column"] = False
        return Reading(**options)

    @property
    def files(self) -> list[FilePath]:
        """All that the study reads, but for the scans."""
        params = self.params.values() if isinstance(self.params, Mapping) else [self.params]
        return [file for file in (self.cohort, self.test, self.join, *params) if file]
