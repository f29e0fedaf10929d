"""What has to be known of every scan before a model is fitted."""

import hashlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skradiomics._parallel import in_parallel
from skradiomics._typing import Array
from skradiomics.boxes import occupied
from skradiomics.errors import ScanError
from skradiomics.io.raster import Raster
from skradiomics.io.source import Source
from skradiomics.scan.cache import Store, make_key
from skradiomics.volume import anatomical_order


class Finding(NamedTuple):
    fingerprint: str
    """Of the image; empty if that cannot be read."""
    problem: str
    region_mm3: float = math.nan
    minimum: float = math.nan
    maximum: float = math.nan
    """Of the region, in the file's units."""
    is_one_slice: bool = False
    spacing: tuple[float, ...] = ()

    def numbers(self) -> Array:
        return np.array([self.region_mm3, self.minimum, self.maximum, self.is_one_slice, *self.spacing])

    @classmethod
    def from_numbers(cls, fingerprint: str, numbers: Array) -> "Finding":
        region_mm3, minimum, maximum, is_one_slice, *spacing = numbers.tolist()
        return cls(fingerprint, "", region_mm3, minimum, maximum, bool(is_one_slice), tuple(spacing))


def fingerprint(image: Raster) -> str:
    """Equal for the same voxels in any format, storage type and order of axes."""
    voxels = anatomical_order(np.asarray(image.voxels), image.affine)[0].T
    digest = hashlib.sha256(repr(voxels.shape).encode())
    for plane in voxels:
        digest.update(plane.astype(np.float32, order="C") + np.float32(0))
    return digest.hexdigest()


def survey(sources: Sequence[Source], n_jobs: int | None, store: Store | None) -> list[Finding]:
    """Read each scan as it is, before any step. Nothing is raised for a bad one."""
    findings: dict[int, Finding] = {}
    groups = [make_key("survey", digest) if store and (digest := source.digest()) else None for source in sources]
    for index, group in enumerate(groups):
        if store and group and (known := store.get(group)):
            findings[index] = Finding.from_numbers(*next(iter(known.items())))
    pending = {index: source for index, source in enumerate(sources) if index not in findings}
    for index, finding in in_parallel(_look_at, pending, n_jobs, "Checking") if pending else ():
        findings[index] = finding
        if store and (group := groups[index]) and not finding.problem:
            store.add(group, {finding.fingerprint: finding.numbers()})
    return [findings[index] for index in range(len(sources))]


def _look_at(source: Source) -> Finding:
    found = ""
    try:
        with source.named_in_errors():
            image = source.read_image()
            found = fingerprint(image)
            loaded = source.load(image)
            region = loaded.cut(occupied(loaded.region, loaded.box))  # Refuses NaN in the region.
    except ScanError as error:
        return Finding(found, str(error))
    region_mm3 = len(region.values) * math.prod(region.spacing)
    return Finding(found, "", region_mm3, *region.extremes, len(image.voxels) == 1, region.spacing)
