"""Writes the feature maps of a table's patients."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from skradiomics._parallel import progress
from skradiomics._spelling import bullets, count
from skradiomics._typing import Estimator, FilePath, Say, say_nothing
from skradiomics.cohort.loading import Reading
from skradiomics.cohort.parts import PartChoices
from skradiomics.errors import FailedScansWarning
from skradiomics.features.maps import mappable
from skradiomics.io.writing import write_table
from skradiomics.persistence.trust import Trusted
from skradiomics.study.map_files import write_maps
from skradiomics.study.map_folder import EXTENSIONS, INDEX, INDEX_COLUMNS, make_room, plan_files
from skradiomics.study.map_requests import requests_by_choices, requests_by_model


def map_cohort(
    cohort: FilePath,
    output: FilePath,
    *,
    features: str | Sequence[str] | None = None,
    params: FilePath | Mapping[str, FilePath] | None = None,
    modality: str | Mapping[str, str] | None = None,
    spacing: float | Mapping[str, float] | None = None,
    ring: float | None = None,
    model: FilePath | Estimator | None = None,
    top: int = 3,
    trusted: Trusted = False,
    radius: int | None = None,
    slicewise: bool = False,
    crop: bool = True,
    extension: str = "nii.gz",
    jobs: int = -1,
    overwrite: bool = False,
    say: Say | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Write feature maps and a picture for each patient of a table, as ``skradiomics maps`` does.

    If a patient's scan fails, the others go on, and a :class:`FailedScansWarning` lists those.

    Parameters
    ----------
    cohort : path
    output : path
        A folder. It gets ``<patient>/<feature>.nii.gz``, ``<patient>.png``, and ``maps.csv``, which lists the files.
    features, params, modality, spacing, ring : optional
        As in :func:`extract_cohort`, but by default ``"texture"`` without filters. A parameter file's
        ``voxelSetting`` is honoured, and its shape features are left out.
    model : path or fitted estimator, optional
        Map the texture features that weigh most in it, or else ``features``, after its own steps.
    top : int, default=3
        How many of those.
    trusted : bool or list of str, default=False
        As in :func:`load_model`.
    radius : int, optional
        As in :func:`feature_maps`. By default a parameter file's, or else 1.
    slicewise : bool, default=False
        Keep each window within its slice, whatever the steps say.
    crop : bool, default=True
        Whether a map covers only the region's box, or the whole image.
    extension : {"nii.gz", "nrrd"}, default="nii.gz"
    jobs : int, default=-1
        Threads.
    overwrite : bool, default=False
        Replace an earlier run's maps. No other file is ever replaced.
    say : callable, optional
        Such as ``print``. It is told which features a model's are, and what was written.
    **reading
        The options of :func:`load_cohort`.

    Returns
    -------
    DataFrame
        The content of ``maps.csv``: ``patient``, the ``row``'s position from 1, ``feature`` and ``file``.

    Examples
    --------
    >>> map_cohort("cohort.csv", "maps", features="glcm_Contrast")  # doctest: +SKIP
    """
    say = say or say_nothing
    folder = Path(output).expanduser()
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not overwrite):
        raise ValueError(f"{folder} is not an empty folder. Give another, or replace its maps with --overwrite.")
    if extension not in EXTENSIONS:
        raise ValueError(f'extension must be "nii.gz" or "nrrd"; got {extension!r}.')
    if features:
        mappable(features)  # Refuses those that have no map.
    default_features = None if params else "texture"
    choices = PartChoices(params, features or default_features, modality, spacing, ring)
    if model is None:
        requests = requests_by_choices(cohort, Reading(**reading), choices, jobs, say)
    elif params or choices.are_a_studys:
        raise ValueError("A model has its own steps. Leave out params, modality, spacing and ring.")
    else:
        requests = requests_by_model(cohort, Reading(**reading), model, features, top, trusted, say)
    window: dict[str, Any] = {"crop": crop, "n_jobs": jobs}
    if radius is not None:
        window["radius"] = radius
    if slicewise:
        window["dimension"] = "2d"

    planned = plan_files(requests, folder, extension)
    make_room(folder, requests, planned)
    rows = []
    failures: list[str] = []
    try:
        for row in progress(range(len(requests)), len(requests), "Maps", unit="patient"):
            request, targets = requests[row], planned[row]
            failures += request.problems
            for feature in write_maps(request, window, targets, failures):
                rows.append((request.patient, row + 1, feature, targets.maps[feature].relative_to(folder).as_posix()))
    finally:  # After an interruption too, so that the next run knows these files for ours.
        index = pd.DataFrame(rows, columns=INDEX_COLUMNS)
        if rows:
            write_table(index, folder / INDEX)
    if not rows:
        raise ValueError(f"No map could be made:{bullets(failures)}")
    say(f"Wrote {count(len(index), 'map')} of {count(index['patient'].nunique(), 'patient')} to {folder}.")
    if failures:
        warnings.warn(FailedScansWarning(failures, len(requests)), stacklevel=2)
    return index
