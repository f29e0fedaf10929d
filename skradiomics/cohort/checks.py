"""Looks at every scan of a cohort before a long run."""

import math
from typing import Any

import numpy as np
import pandas as pd

from skradiomics._parallel import in_parallel
from skradiomics.boxes import bounding_box
from skradiomics.errors import ScanError
from skradiomics.evaluation.patients import patient_of_rows
from skradiomics.io.source import Source
from skradiomics.scan.survey import fingerprint
from skradiomics.scan.table import read_column, scan_columns

_COLUMNS = ["size", "spacing", "region_voxels", "region_mm3", "components", "minimum", "maximum", "alignment"]


def check_cohort(X: Any, *, n_jobs: int | None = -1) -> pd.DataFrame:
    """Read every scan and say what it holds and what is wrong with it. Nothing is raised for a bad scan.

    Parameters
    ----------
    X : DataFrame, Series or list of Scan
        Columns without scans are passed over. Scans are checked as read, before any step.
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
          patient has too, in whatever format or orientation, since it would leak across folds.

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(3, random_state=0)
    >>> report = check_cohort(X)
    >>> len(report), bool((report.problem != "").any())
    (6, False)
    """
    frame = pd.DataFrame(X)
    columns = {name: read_column(frame[name].tolist(), str(name), frame.index).sources for name in scan_columns(frame)}
    if not columns:
        raise ValueError("X holds no scans. Read the table with load_cohort, or wrap each path as Scan(image, mask).")
    keys = pd.DataFrame([(patient, name) for patient in frame.index for name in columns], columns=["patient", "column"])
    sources = [source for patient in zip(*columns.values(), strict=True) for source in patient]
    found = dict(in_parallel(_inspect, dict(enumerate(sources)), n_jobs, "Checking"))
    report = keys.join(
        pd.DataFrame([found[row] for row in keys.index], columns=[*_COLUMNS, "flags", "problem", "fingerprint"])
    )

    owners = pd.Series(np.repeat(patient_of_rows(frame), len(columns)))
    for _, twins in report.groupby("fingerprint"):
        for row in twins.index if owners[twins.index].nunique() > 1 else ():
            others = ", ".join(map(str, twins.patient[owners[twins.index] != owners[row]].unique()))
            leak = sources[row].explain(
                f"The same image is also listed under patient {others}, which would leak across folds. "
                "Remove one, or give both rows one ID."
            )
            report.loc[row, "problem"] = f"{report.problem[row]} {leak}".strip()
    return report.drop(columns="fingerprint").astype({"region_voxels": "Int64", "components": "Int64"})


def _inspect(source: Source) -> dict[str, Any]:
    from scipy import ndimage

    found: dict[str, Any] = {"flags": "", "problem": ""}
    try:
        with source.named_in_errors():
            loaded = source.load()
            image = loaded.image
            found.update(size=image.voxels.shape, spacing=image.spacing, alignment=loaded.alignment)
            found.update(flags=" ".join(loaded.flags), fingerprint=fingerprint(image))
            volume = loaded.cut(bounding_box(loaded.mask))
    except ScanError as error:
        return found | {"problem": str(error)}
    values = volume.values
    return found | {
        "region_voxels": len(values),
        "region_mm3": len(values) * math.prod(volume.spacing),
        "components": ndimage.label(volume.mask, np.ones((3, 3, 3)))[1],
        "minimum": values.min(),
        "maximum": values.max(),
    }
