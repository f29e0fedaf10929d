"""What is worth a look in a scan or among a cohort's, though it need not be wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.boxes import Box

_FEWEST_VOXELS = {True: 16, False: 64}
"""By whether the image is one slice."""
_FEWEST_TO_COMPARE = 3


class Flag(NamedTuple):
    name: str
    text: str


def flag_region(box: Box, shape: tuple[int, ...], piece_sizes: Array) -> Iterator[Flag]:
    """``box`` bounds the region in an image of that shape."""
    if any(size > 1 and (axis.start == 0 or axis.stop == size) for axis, size in zip(box, shape, strict=True)):
        yield Flag("edge", "The region touches the edge of the scan, and may be cut off.")
    if (n_voxels := piece_sizes.sum()) < _FEWEST_VOXELS[min(shape) == 1]:
        yield Flag("tiny", f"The region has only {n_voxels} voxels, too few for texture.")
    if len(piece_sizes) > 10 or (len(piece_sizes) > 3 and piece_sizes.max() < n_voxels / 2):
        yield Flag("scattered", f"The region is scattered over {len(piece_sizes):,} pieces.")


def flag_cohort(report: pd.DataFrame) -> Iterator[tuple[int, Flag]]:
    """By row of the report, which also has each scan's ``fingerprint``, ``image`` and ``row`` in X."""
    for _, twins in report[report.duplicated(["row", "fingerprint"], keep=False)].groupby(["row", "fingerprint"]):
        for scan in twins.itertuples():
            # Several regions of one image file are no copies.
            others = twins[(twins["image"] != scan.image) | (twins["region"] == scan.region)].drop(scan.Index)
            if len(others):
                yield (
                    scan.Index,
                    Flag("copy", f"It has the same voxels as this patient's {others['column'].iloc[0]!r}."),
                )
    for _, scans in report.dropna(subset="level").groupby("column"):
        if len(scans) >= _FEWEST_TO_COMPARE:
            yield from _flag_outliers(scans)
        scanners = scans["scanner"][scans["scanner"] != ""]
        usual = scanners.mode().get(0)
        for row, scanner in scanners[scanners != usual].items():
            yield row, Flag("scanner", f"It is from a {scanner}, where the commonest is a {usual}.")


def _flag_outliers(scans: pd.DataFrame) -> Iterator[tuple[int, Flag]]:
    measures = [
        ("spacing", "Its finest voxel size is {:.3g} mm", scans["spacing"].map(min), 1.9),
        ("spacing", "Its coarsest voxel size is {:.3g} mm", scans["spacing"].map(max), 1.9),
        ("size", "Its region is {:.3g} mL", scans["region_mm3"] / 1000, 10),
        ("intensity", "Its region's intensity level is {:.5g}", scans["level"], 4),
    ]
    for name, text, values, least_ratio in measures:
        logs = np.log(values.astype(float).clip(lower=1e-30))
        distances = (logs - logs.median()).abs()
        # Both unusual for this cohort, by 3.5 robust standard deviations, and far enough to matter.
        for row in values.index[distances > max(3.5 * 1.4826 * distances.median(), np.log(least_ratio))]:
            yield row, Flag(name, f"{text.format(values[row])}, where the cohort's median is {values.median():.3g}.")
