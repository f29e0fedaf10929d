"""Writes the feature maps of a table's patients."""

import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from skradiomics._parallel import progress
from skradiomics._spelling import abridge, bullets, count
from skradiomics.cohort.loading import Reading, read_cohort
from skradiomics.cohort.parts import PartChoices
from skradiomics.cohort.protocols import File
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.features.maps import feature_maps, mappable
from skradiomics.features.pyradiomics import window_options
from skradiomics.features.tracing import Origin, trace_features
from skradiomics.io.writing import whole_or_not_at_all, write_table
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.scan import Scan, make_scan
from skradiomics.volume import Volume

_PICTURED_PER_SCAN = 3
_SETTINGS = ("dimension", "aggregation", "energy_shift", "distances", "dependence_tolerance")


def map_cohort(
    cohort: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    features: str | Sequence[str] | None = None,
    params: File | Mapping[str, File] | None = None,
    modality: str | Mapping[str, str] | None = None,
    spacing: float | Mapping[str, float] | None = None,
    ring: float | None = None,
    model: Any = None,
    top: int = 3,
    trusted: bool | list[str] = False,
    radius: int | None = None,
    slicewise: bool = False,
    crop: bool = True,
    extension: str = "nii.gz",
    jobs: int = -1,
    overwrite: bool = False,
    say: Callable[[str], object] | None = None,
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
        In place of those: map the texture features that weigh most in it, after its own steps.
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
        Write into a folder that is not empty.
    say : callable, optional
        Such as ``print``. It is told which features a model's are, and what was written.
    **reading
        The options of :func:`load_cohort`.

    Returns
    -------
    DataFrame
        The content of ``maps.csv``: ``patient``, ``feature`` and ``file``.

    Examples
    --------
    >>> map_cohort("cohort.csv", "maps", features="glcm_Contrast")  # doctest: +SKIP
    """
    say = say or (lambda line: None)
    folder = Path(output).expanduser()
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not overwrite):
        raise ValueError(f"{folder} is not an empty folder. Give another, or write into it with --overwrite.")
    if extension not in ("nii.gz", "nrrd"):
        raise ValueError(f'extension must be "nii.gz" or "nrrd"; got {extension!r}.')
    if features:
        mappable(features)
    choices = PartChoices(params, features or (None if params else "texture"), modality, spacing, ring)
    if model is None:
        orders = _by_choices(cohort, Reading(**reading), choices, jobs, say)
    elif features or params or choices.are_a_studys:
        raise ValueError(
            "A model has its own features and steps. Leave out features, params, modality, spacing and ring."
        )
    else:
        orders = _by_model(cohort, Reading(**reading), model, top, trusted, say)
    window: dict[str, Any] = {"crop": crop, "n_jobs": jobs}
    if radius is not None:
        window["radius"] = radius
    if slicewise:
        window["dimension"] = "2d"

    rows, failures = [], []
    for order, name in progress(
        zip(orders, _file_names(order.patient for order in orders), strict=True), len(orders), "Maps", "patient"
    ):
        failures += order.problems
        files = _write_patient(order, window, folder / name, extension, failures)
        rows += [(order.patient, feature, file.relative_to(folder).as_posix()) for feature, file in files.items()]
    if not rows:
        raise ValueError(f"No map could be made:{bullets(failures)}")
    index = pd.DataFrame(rows, columns=["patient", "feature", "file"])
    write_table(index, folder / "maps.csv")
    say(f"Wrote {count(len(index), 'map')} of {count(index['patient'].nunique(), 'patient')} to {folder}.")
    if failures:
        warnings.warn(FailedScansWarning(failures, len(orders)), stacklevel=2)
    return index


@dataclass
class _Order:
    """The maps that one row of the table is to get, by their names."""

    patient: str
    origins: dict[str, Origin]
    windows: dict[str, dict[str, Any]]
    """For the maps that a parameter file asks for, what it says of their windows."""
    problems: list[str]


def _by_choices(
    cohort: File, reading: Reading, choices: PartChoices, jobs: int, say: Callable[[str], object]
) -> list[_Order]:
    table = read_cohort(cohort, reading, say).complete()
    scans = table.scans().dropna(axis=1, how="all")
    orders = [_Order(str(patient), {}, {}, []) for patient in scans.index]
    for column, parts in choices.by_column(scans, table.scan_columns, jobs, None, say).items():
        (rows,) = scans[column].notna().to_numpy().nonzero()
        for part in parts:
            pipeline = clone(part.steps).fit(scans[[column]].iloc[rows])
            prefix = f"{column}_ring__" if part.is_ring else f"{column}__"
            window = window_options(part.params) if part.params else {}
            for row in rows:
                origins = trace_features(pipeline, scans[[column]].iloc[[row]], prefix)
                orders[row].origins |= origins
                orders[row].windows |= dict.fromkeys(origins, window)
    if not any(order.origins for order in orders):
        raise ValueError("The parameters ask for no feature that has a map. Add firstorder or a texture family.")
    return orders


def _by_model(
    cohort: File, reading: Reading, model: Any, top: int, trusted: bool | list[str], say: Callable[[str], object]
) -> list[_Order]:
    # Not at the top, so that maps without a model do not wait for these.
    from skradiomics.evaluation.weights import feature_weights
    from skradiomics.persistence.manifest import describe_inputs, describe_study
    from skradiomics.persistence.model_file import load_model
    from skradiomics.study.model_inputs import find_problems, model_inputs, read_for_model

    if top < 1:
        raise ValueError(f"top must be 1 or more; got {top}.")
    if isinstance(model, str | os.PathLike):
        model = load_model(model, trusted=trusted)
    inputs, facts = describe_inputs(model), describe_study(model)
    scan_inputs = {name: known for name, known in inputs.items() if known["kind"] == "scan"}
    if inputs and not scan_inputs:
        raise ValueError("This model takes a table of features, not scans, so it has no steps that could be mapped.")
    table = read_for_model(cohort, scan_inputs, facts, reading, True, say)
    X = model_inputs(scan_inputs, table)
    problems = find_problems(X, table, scan_inputs, {"scans": facts.get("scans", {})})
    X = X.reindex(columns=list(inputs) or X.columns)  # Only its scans are read.
    weights = feature_weights(model, X.columns)

    orders = [_Order(str(patient), {}, {}, problems.get(row, [])) for row, patient in enumerate(X.index)]
    chosen: list[str] = []
    for row, order in enumerate(orders):
        if not order.problems:
            origins = trace_features(model, X.iloc[[row]])
            chosen = [name for name in weights[weights > 0].index if name in origins][:top]
            if not chosen:
                used = abridge(list(map(str, weights[weights > 0].index)), most=5)
                raise ValueError(
                    f"This model uses no texture or first-order feature, so it has no map. It uses {used}."
                )
            order.origins = {name: origins[name] for name in chosen}
    for name in chosen:
        say(
            f"{name} is number {weights.index.get_loc(name) + 1} by weight among the model's {len(weights):,} features."
        )
    return orders


def _write_patient(
    order: _Order, window: dict[str, Any], folder: Path, extension: str, failures: list[str]
) -> dict[str, Path]:
    """Return each map's file, and add to ``failures``."""
    stems = dict(zip(order.origins, _file_names(order.origins), strict=True))
    files, pictured = {}, []
    n_pictured: Counter[str | None] = Counter()
    for name, volume in _maps(order, window, failures):
        folder.mkdir(parents=True, exist_ok=True)
        files[name] = folder / f"{stems[name]}.{extension}"
        with whole_or_not_at_all(files[name]) as partial:
            volume.save(partial)
        source = order.origins[name].scan.source
        n_pictured[source.column] += 1
        if n_pictured[source.column] <= _PICTURED_PER_SCAN:
            pictured.append((name, make_scan(source, Recipe()), volume))
    if pictured:
        _draw(order.patient, pictured, folder.with_name(f"{folder.name}.png"))
    return {name: files[name] for name in order.origins if name in files}


def _maps(order: _Order, window: dict[str, Any], failures: list[str]) -> Iterator[tuple[str, Volume]]:
    """Features of one scan share their counting."""
    names_by_scan: dict[Scan, list[str]] = defaultdict(list)
    for name, origin in order.origins.items():
        names_by_scan[origin.scan].append(name)
    for scan, names in names_by_scan.items():
        extractor = order.origins[names[0]].extractor
        options = {name: getattr(extractor, name) for name in _SETTINGS} | order.windows.get(names[0], {}) | window
        try:
            maps = feature_maps(scan, [order.origins[name].key for name in names], **options)
        except ScanError as error:
            if str(error) not in failures:
                failures.append(str(error))
            continue
        for name in names:
            yield name, maps[order.origins[name].key]


def _draw(patient: str, maps: list[tuple[str, Scan, Volume]], path: Path) -> None:
    from matplotlib.figure import Figure

    from skradiomics.plotting.scans import plot_scan

    figure = Figure(figsize=(10, 3.6 * len(maps)), layout="constrained")  # Without pyplot, so no window.
    for row, (name, scan, volume) in zip(figure.subfigures(len(maps), squeeze=False).flat, maps, strict=True):
        plot_scan(scan, volume, ax=row.subplots(1, 3))
        row.suptitle(f"{patient}: {name}", parse_math=False)
    with whole_or_not_at_all(path) as partial:
        figure.savefig(partial, dpi=100)


def _file_names(names: Iterable[str]) -> list[str]:
    """Safe on any system, and distinct also where letter case does not count."""
    taken = {"maps.csv"}
    stems = []
    for name in names:
        first = stem = re.sub(r"[^\w.-]", "_", name).strip(".")[:120] or "_"
        number = 1
        while not taken.isdisjoint([stem.casefold(), f"{stem.casefold()}.png"]):
            number += 1
            stem = f"{first}_{number}"
        taken |= {stem.casefold(), f"{stem.casefold()}.png"}
        stems.append(stem)
    return stems
