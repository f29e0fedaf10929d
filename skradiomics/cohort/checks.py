"""Looks at every scan of a cohort before a long run."""

import math
from collections.abc import Hashable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from skradiomics._parallel import in_parallel
from skradiomics._typing import Array, FilePath, TableLike
from skradiomics.boxes import grown_box
from skradiomics.cohort.flags import Flag, flag_cohort, flag_region
from skradiomics.errors import ScanError
from skradiomics.evaluation.patients import patient_of_rows
from skradiomics.io.source import Source
from skradiomics.io.writing import check_folder
from skradiomics.scan.kinds import kind_of, other_kind, usual_kind
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.survey import fingerprint
from skradiomics.scan.suv import conversion_of
from skradiomics.scan.table import read_column, scan_columns
from skradiomics.volume import format_size

_REGION = ["size", "spacing", "region_voxels", "region_mm3", "components", "minimum", "maximum", "alignment"]
_FINDINGS = [*_REGION, "flags", "problem", "flag_names", "level", "kind", "scanner", "kernel"]
_COLUMNS = ["patient", "column", *_FINDINGS]
_UNREPORTED = ["fingerprint", "tile", "field"]
"""What is found only to compare scans, and to draw the page."""


def check_cohort(X: TableLike, page: FilePath | None = None, *, n_jobs: int | None = -1) -> pd.DataFrame:
    """Read every scan and say what it holds and what is wrong with it. Nothing is raised for a bad scan.

    Parameters
    ----------
    X : DataFrame, Series or list of Scan
        Columns without scans, and empty cells, are passed over. Scans are checked as read, before any step.
    page : path, optional
        An HTML file to write, which shows every mask on its image.
    n_jobs : int, default=-1
        Scans to read at once.

    Returns
    -------
    DataFrame
        One row per scan, with these columns:

        - ``patient``, ``column``
        - ``size``, ``spacing``: the image's voxels and their size in mm, as (slice, row, column)
        - ``region_voxels``, ``region_mm3``, ``components``: the region, and its 26-connected pieces
        - ``minimum``, ``maximum``: the region's intensities
        - ``alignment``: what was done to bring the mask onto the image's grid
        - ``flags``: empty, or what is worth a look though it need not be wrong
        - ``problem``: empty, or why the scan cannot be used. That includes an image that another
          patient has too, in whatever format or orientation, since it would leak across folds; a PET without an
          SUV; and a scan of another modality than its column's.
        - ``flag_names``: a word for each flag, between spaces
        - ``level``: the root mean square of the region's intensities
        - ``kind``, ``scanner``, ``kernel``: the modality with its units, and what else a DICOM header says

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(3, random_state=0)
    >>> report = check_cohort(X)
    >>> len(report), bool((report.problem != "").any())
    (6, False)
    """
    frame = pd.DataFrame(X)
    path = None if page is None else Path(page).expanduser()
    if path:
        check_folder(path)
    scans = _list_scans(frame)
    inspect = partial(_inspect, with_tile=path is not None)
    found = dict(in_parallel(inspect, dict(enumerate(scans["source"])), n_jobs, "Checking"))
    findings = pd.DataFrame([found[row] for row in scans.index], columns=_FINDINGS + _UNREPORTED)
    report = scans.join(findings)

    _add_problems(report, patient_of_rows(frame))
    for row, flag in list(flag_cohort(report)):
        report["flags"][row].append(flag)
    report["flag_names"] = [" ".join(dict.fromkeys(flag.name for flag in flags)) for flags in report["flags"]]
    report["flags"] = [" ".join(flag.text for flag in flags) for flags in report["flags"]]
    report = report.astype({"region_voxels": "Int64", "components": "Int64"})
    if path:
        from skradiomics.cohort.gallery import write_gallery

        write_gallery(report, summarize(report, len(frame)), path)
    return report[_COLUMNS]


def _list_scans(frame: pd.DataFrame) -> pd.DataFrame:
    """List the scans patient by patient. ``image`` and ``region`` are equal where they are read from one source."""
    records = []
    for name in scan_columns(frame):
        rows = np.flatnonzero(frame[name].notna())
        column = read_column(frame[name].iloc[rows].tolist(), str(name), frame.index[rows])
        for row, source in zip(rows, column.sources, strict=True):
            records.append(
                {
                    "patient": frame.index[row],
                    "column": name,
                    "row": row,
                    "source": source,
                    "image": hash(source.image),
                    "region": hash((source.mask, source.label)),
                }
            )
    if not records:
        raise ValueError("X holds no scans. Read the table with load_cohort, or wrap each path as Scan(image, mask).")
    return pd.DataFrame(records).sort_values("row", kind="stable", ignore_index=True)


def _inspect(source: Source, with_tile: bool) -> dict[str, object]:
    """Read one scan, and return its row of the report. One that fails keeps what was found until then."""
    from scipy import ndimage

    flags: list[Flag] = []
    found: dict[str, object] = {"flags": flags, "problem": "", "kind": "", "scanner": "", "kernel": ""}
    conversion = conversion_of(source, Recipe())
    try:
        with source.named_in_errors():
            loaded = source.load()
            image = loaded.image
            header = image.acquisition
            found.update(
                size=image.voxels.shape,
                spacing=image.spacing,
                alignment=loaded.alignment,
                fingerprint=fingerprint(image),
                kind=kind_of(header, is_converted=conversion.to == "bw"),
                scanner=header.scanner,
                kernel=header.kernel,
            )
            flags.extend(Flag("mask", text) for text in loaded.flags)
            if header.uptake:
                flags.extend(Flag("suv", text) for text in header.uptake.notes)
            box = loaded.box
            volume = conversion.convert(loaded.cut(box), box[0])
            if with_tile:
                from skradiomics.plotting.tiles import draw_tile, field_of_view

                field = field_of_view(np.multiply([len(axis) for axis in box], image.spacing))
                around = grown_box(box, np.divide(field / 2, image.spacing), image.voxels.shape)
                surroundings = conversion.convert(loaded.cut(around), around[0])
                found.update(tile=draw_tile(surroundings, field), field=field)
    except ScanError as error:
        found["problem"] = str(error)
        return found

    pieces, _ = ndimage.label(volume.mask, structure=np.ones((3, 3, 3)))
    piece_sizes = np.bincount(pieces.ravel())[1:]
    if source.mask is not None:
        flags.extend(flag_region(box, image.voxels.shape, piece_sizes))
    values = volume.values
    found.update(
        region_voxels=len(values),
        region_mm3=len(values) * math.prod(volume.spacing),
        components=len(piece_sizes),
        minimum=values.min(),
        maximum=values.max(),
        level=np.sqrt(np.mean(values**2)),
    )
    return found


def _add_problems(report: pd.DataFrame, patients: Array) -> None:
    """Add the problems that only show beside other scans. ``patients`` has one name for each row of X."""

    def add(row: int, problem: str) -> None:
        explained = report["source"][row].explain(problem)
        report.loc[row, "problem"] = f"{report['problem'][row]} {explained}".strip()

    owners = pd.Series(patients[report["row"]])
    repeated = report[report["fingerprint"].duplicated(keep=False)]
    for _, twins in repeated.groupby("fingerprint"):
        twin_owners = owners[twins.index]
        if twin_owners.nunique() < 2:
            continue
        for row in twins.index:
            others = ", ".join(map(str, twins["patient"][twin_owners != owners[row]].unique()))
            add(
                row,
                f"The same image is also listed under patient {others}, which would leak across folds. "
                "Remove one, or give both rows one ID.",
            )
    for _, kinds in report[report["kind"] != ""].groupby("column")["kind"]:
        usual = usual_kind(kinds)
        for row, kind in kinds[kinds != usual].items():
            add(row, other_kind(kind, usual))


def summarize(report: pd.DataFrame, n_rows: int) -> dict[Hashable, dict[str, str]]:
    """Say in words how each column's scans were acquired. ``n_rows`` is the length of X."""
    summary = {}
    for column, scans in report.groupby("column", sort=False):
        lacking = f", and {n_rows - len(scans)} missing" if len(scans) < n_rows else ""
        summary[column] = {
            "Scans": f"{len(scans):,}{lacking}",
            "Kind": _tally(scans["kind"]),
            "Voxels, mm": _describe_sizes(scans["spacing"]),
            "Scanners": _tally(scans["scanner"]),
            "Kernels": _tally(scans["kernel"]),
        }
    return summary


def _tally(names: pd.Series) -> str:
    return ", ".join(f"{name} ({n})" for name, n in names[names != ""].value_counts().items())


def _describe_sizes(spacings: pd.Series) -> str:
    sizes = np.array(spacings.dropna().tolist())
    if not len(sizes):
        return ""
    finest = format_size(sizes.min(axis=0))
    coarsest = format_size(sizes.max(axis=0))
    return finest if finest == coarsest else f"{finest} to {coarsest}"
