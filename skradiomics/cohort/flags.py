"""What is worth a look in a scan or among a cohort's, though it need not be wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.boxes import Box

_FEWEST_VOXELS = 64
_FEWEST_VOXELS_IN_A_SLICE = 16
_FEWEST_TO_COMPARE = 3
_MAD_TO_SD = 1.4826
"""Scales a median absolute deviation to the standard deviation of a normal distribution."""


class Flag(NamedTuple):
    name: str
    text: str


class _Quantity(NamedTuple):
    """Something positive in which a scan can stand out from its column."""

    flag: str
    text: str
    values: pd.Series
    least_ratio: float
    """To the median, either way, from which a difference matters."""


def flag_region(box: Box, shape: tuple[int, ...], piece_sizes: Array) -> Iterator[Flag]:
    """Flag a region that is cut off, tiny or scattered. ``box`` bounds it in an image of that shape."""
    if any(size > 1 and (axis.start == 0 or axis.stop == size) for axis, size in zip(box, shape, strict=True)):
        yield Flag("edge", "The region touches the edge of the scan, and may be cut off.")
    n_voxels = piece_sizes.sum()
    fewest = _FEWEST_VOXELS_IN_A_SLICE if min(shape) == 1 else _FEWEST_VOXELS
    if n_voxels < fewest:
        yield Flag("tiny", f"The region has only {n_voxels} voxels, too few for texture.")
    if len(piece_sizes) > 10 or (len(piece_sizes) > 3 and piece_sizes.max() < n_voxels / 2):
        yield Flag("scattered", f"The region is scattered over {len(piece_sizes):,} pieces.")


def flag_cohort(report: pd.DataFrame) -> Iterator[tuple[int, Flag]]:
    """Flag what only shows beside other scans, by row of the report.

    The report also has each scan's ``fingerprint``, ``image``, ``region`` and ``row`` in X.
    """
    yield from _flag_copies(report)
    for _, scans in report.dropna(subset="level").groupby("column"):
        if len(scans) >= _FEWEST_TO_COMPARE:
            yield from _flag_outliers(scans)
        yield from _flag_other_scanners(scans)


def _flag_copies(report: pd.DataFrame) -> Iterator[tuple[int, Flag]]:
    key = ["row", "fingerprint"]
    for _, twins in report[report.duplicated(key, keep=False)].groupby(key):
        for scan in twins.itertuples():
            # Several regions of one image file are no copies.
            is_copy = (twins["image"] != scan.image) | (twins["region"] == scan.region)
            columns = twins["column"][is_copy].drop(scan.Index)
            if len(columns):
                yield scan.Index, Flag("copy", f"It has the same voxels as this patient's {columns.iloc[0]!r}.")


def _flag_other_scanners(scans: pd.DataFrame) -> Iterator[tuple[int, Flag]]:
    scanners = scans["scanner"][scans["scanner"] != ""]
    usual = scanners.mode().get(0)
    for row, scanner in scanners[scanners != usual].items():
        yield row, Flag("scanner", f"It is from a {scanner}, where the commonest is a {usual}.")


def _flag_outliers(scans: pd.DataFrame) -> Iterator[tuple[int, Flag]]:
    quantities = [
        _Quantity("spacing", "Its finest voxel size is {:.3g} mm", scans["spacing"].map(min), least_ratio=1.9),
        _Quantity("spacing", "Its coarsest voxel size is {:.3g} mm", scans["spacing"].map(max), least_ratio=1.9),
        _Quantity("size", "Its region is {:.3g} mL", scans["region_mm3"] / 1000, least_ratio=10),
        _Quantity("intensity", "Its region's intensity level is {:.5g}", scans["level"], least_ratio=4),
    ]
    for quantity in quantities:
        values = quantity.values
        logs = np.log(values.astype(float).clip(lower=1e-30))
        distances = (logs - logs.median()).abs()
        # Both unusual for this cohort, by 3.5 robust standard deviations, and far enough to matter.
        limit = max(3.5 * _MAD_TO_SD * distances.median(), np.log(quantity.least_ratio))
        for row in values.index[distances > limit]:
            text = f"{quantity.text.format(values[row])}, where the cohort's median is {values.median():.3g}."
            yield row, Flag(quantity.flag, text)
