"""Looks at every scan of a cohort before a long run."""

import math
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skradiomics._parallel import in_parallel
from skradiomics.boxes import grown_box
from skradiomics.cohort.flags import Flag, flag_cohort, flag_region
from skradiomics.errors import ScanError
from skradiomics.evaluation.patients import patient_of_rows
from skradiomics.io.source import Source
from skradiomics.io.writing import check_folder
from skradiomics.scan.kinds import kind_of, other_kind
from skradiomics.scan.recipe import Recipe
from skradiomics.scan.survey import fingerprint
from skradiomics.scan.suv import conversion_of
from skradiomics.scan.table import read_column, scan_columns
from skradiomics.volume import format_size

_REGION = ["size", "spacing", "region_voxels", "region_mm3", "components", "minimum", "maximum", "alignment"]
_COLUMNS = ["patient", "column", *_REGION, "flags", "problem", "flag_names", "level", "kind", "scanner", "kernel"]


def check_cohort(X: Any, page: str | os.PathLike[str] | None = None, *, n_jobs: int | None = -1) -> pd.DataFrame:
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
    found = dict(
        in_parallel(partial(_inspect, with_tile=bool(path)), dict(enumerate(scans["source"])), n_jobs, "Checking")
    )
    fields = [*_COLUMNS[2:], "fingerprint", "tile", "field"]
    report = scans.join(pd.DataFrame([found[row] for row in scans.index], columns=fields))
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
    """Patient by patient."""
    records = []
    for name in scan_columns(frame):
        rows = np.flatnonzero(frame[name].notna())
        for row, source in zip(
            rows, read_column(frame[name].iloc[rows].tolist(), str(name), frame.index[rows]).sources, strict=True
        ):
            identity = {"image": hash(source.image), "region": hash((source.mask, source.label))}
            records.append({"patient": frame.index[row], "column": name, "row": row, "source": source, **identity})
    if not records:
        raise ValueError("X holds no scans. Read the table with load_cohort, or wrap each path as Scan(image, mask).")
    return pd.DataFrame(records).sort_values("row", kind="stable", ignore_index=True)


def _inspect(source: Source, with_tile: bool) -> dict[str, Any]:
    from scipy import ndimage

    found: dict[str, Any] = {"flags": [], "problem": "", "kind": "", "scanner": "", "kernel": ""}
    conversion = conversion_of(source, Recipe())
    try:
        with source.named_in_errors():
            loaded = source.load()
            image, header, box = loaded.image, loaded.image.acquisition, loaded.box
            found.update(
                size=image.voxels.shape,
                spacing=image.spacing,
                alignment=loaded.alignment,
                fingerprint=fingerprint(image),
            )
            found.update(kind=kind_of(header, conversion.to == "bw"), scanner=header.scanner, kernel=header.kernel)
            found["flags"] += [Flag("mask", text) for text in loaded.flags]
            found["flags"] += [Flag("suv", text) for text in header.uptake.notes] if header.uptake else []
            volume = conversion.convert(loaded.cut(box), box[0])
            if with_tile:
                from skradiomics.plotting.tiles import draw_tile, field_of_view

                field = field_of_view(np.multiply([len(axis) for axis in box], image.spacing))
                around = grown_box(box, np.divide(field / 2, image.spacing), image.voxels.shape)
                found.update(tile=draw_tile(conversion.convert(loaded.cut(around), around[0]), field), field=field)
    except ScanError as error:
        return found | {"problem": str(error)}
    values = volume.values
    piece_sizes = np.bincount(ndimage.label(volume.mask, np.ones((3, 3, 3)))[0].ravel())[1:]
    found["flags"] += flag_region(box, image.voxels.shape, piece_sizes) if source.mask else []
    return found | {
        "region_voxels": len(values),
        "region_mm3": len(values) * math.prod(volume.spacing),
        "components": len(piece_sizes),
        "minimum": values.min(),
        "maximum": values.max(),
        "level": np.sqrt(np.mean(values**2)),
    }


def _add_problems(report: pd.DataFrame, patients: Any) -> None:
    """Those that only show beside other scans."""

    def add(row: int, problem: str) -> None:
        report.loc[row, "problem"] = f"{report['problem'][row]} {report['source'][row].explain(problem)}".strip()

    owners = pd.Series(patients[report["row"]])
    for _, twins in report[report["fingerprint"].duplicated(keep=False)].groupby("fingerprint"):
        for row in twins.index if owners[twins.index].nunique() > 1 else ():
            others = ", ".join(map(str, twins.patient[owners[twins.index] != owners[row]].unique()))
            add(
                row,
                f"The same image is also listed under patient {others}, which would leak across folds. "
                "Remove one, or give both rows one ID.",
            )
    for _, kinds in report[report["kind"] != ""].groupby("column")["kind"]:
        usual = kinds.value_counts().index[0]
        for row, kind in kinds[kinds != usual].items():
            add(row, other_kind(kind, usual))


def summarize(report: pd.DataFrame, n_rows: int) -> dict[Any, dict[str, str]]:
    """How each column's scans were acquired, in words."""

    def tally(names: pd.Series) -> str:
        return ", ".join(f"{name} ({n})" for name, n in names[names != ""].value_counts().items())

    summary = {}
    for column, scans in report.groupby("column", sort=False):
        sizes = np.array(scans["spacing"].dropna().tolist()).reshape(-1, 3)
        ends = [format_size(end(sizes, axis=0)) for end in (np.min, np.max)] if len(sizes) else []
        lacking = f", and {n_rows - len(scans)} missing" if len(scans) < n_rows else ""
        summary[column] = {
            "Scans": f"{len(scans):,}{lacking}",
            "Kind": tally(scans["kind"]),
            "Voxels, mm": " to ".join(dict.fromkeys(ends)),
            "Scanners": tally(scans["scanner"]),
            "Kernels": tally(scans["kernel"]),
        }
    return summary
