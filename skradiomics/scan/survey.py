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
    """What one look at a scan shows."""

    fingerprint: str
    """Of the image; empty if that cannot be read."""
    problem: str
    """Why the scan cannot be used; empty if it can."""
    region_mm3: float = math.nan
    minimum: float = math.nan
    maximum: float = math.nan
    """Of the region, in the file's units."""
    is_one_slice: bool = False
    spacing: tuple[float, ...] = ()

    def numbers(self) -> Array:
        """The form in which a finding without a problem is cached, under its fingerprint."""
        return np.array([self.region_mm3, self.minimum, self.maximum, self.is_one_slice, *self.spacing])

    @classmethod
    def from_numbers(cls, fingerprint: str, numbers: Array) -> "Finding":
        region_mm3, minimum, maximum, is_one_slice, *spacing = numbers.tolist()
        return cls(
            fingerprint,
            problem="",
            region_mm3=region_mm3,
            minimum=minimum,
            maximum=maximum,
            is_one_slice=bool(is_one_slice),
            spacing=tuple(spacing),
        )


def fingerprint(image: Raster) -> str:
    """A digest that is equal for the same voxels in any format, storage type and order of axes."""
    upright, _ = anatomical_order(np.asarray(image.voxels), image.affine)
    voxels = upright.T
    digest = hashlib.sha256(repr(voxels.shape).encode())
    for plane in voxels:
        digest.update(plane.astype(np.float32, order="C") + np.float32(0))  # Adding 0 turns −0.0 into 0.0.
    return digest.hexdigest()


def survey(sources: Sequence[Source], n_jobs: int | None, store: Store | None) -> list[Finding]:
    """Read each scan as it is, before any step. Nothing is raised for a bad one."""
    findings: dict[int, Finding] = {}
    groups: dict[int, str] = {}
    if store:
        for index, source in enumerate(sources):
            if digest := source.digest():
                groups[index] = make_key("survey", digest)
        for index, group in groups.items():
            if known := store.get(group):
                image_digest, numbers = next(iter(known.items()))
                findings[index] = Finding.from_numbers(image_digest, numbers)

    if pending := {index: source for index, source in enumerate(sources) if index not in findings}:
        for index, finding in in_parallel(_look_at, pending, n_jobs, "Checking"):
            findings[index] = finding
            if store and index in groups and not finding.problem:
                store.add(groups[index], {finding.fingerprint: finding.numbers()})
    return [findings[index] for index in range(len(sources))]


def _look_at(source: Source) -> Finding:
    image_digest = ""
    try:
        with source.named_in_errors():
            image = source.read_image()
            image_digest = fingerprint(image)
            loaded = source.load(image)
            region = loaded.cut(occupied(loaded.region, loaded.box))  # Refuses NaN in the region.
    except ScanError as error:
        return Finding(image_digest, problem=str(error))
    minimum, maximum = region.extremes
    return Finding(
        image_digest,
        problem="",
        region_mm3=len(region.values) * math.prod(region.spacing),
        minimum=minimum,
        maximum=maximum,
        is_one_slice=len(image.voxels) == 1,
        spacing=region.spacing,
    )
