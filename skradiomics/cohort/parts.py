"""The pipelines that a command's options give each column of scans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics._typing import FilePath, Say
from skradiomics.cohort.protocols import Protocol, ScanChoices, settle
from skradiomics.cohort.views import MODALITIES, scan_views
from skradiomics.features.extractor import TextureExtractor
from skradiomics.features.pyradiomics import from_pyradiomics


class Part(NamedTuple):
    """Some of a column's features."""

    steps: Pipeline
    is_ring: bool = False
    params: FilePath | None = None
    """The PyRadiomics file that the steps come from."""

    def prefix(self, column: str) -> str:
        """What goes before the names of its features, for that column of scans."""
        return f"{column}_ring__" if self.is_ring else f"{column}__"


@dataclass(frozen=True)
class PartChoices:
    """As in :func:`extract_cohort`."""

    params: FilePath | Mapping[str, FilePath] | None
    features: str | Sequence[str] | None
    modality: str | Mapping[str, str] | None
    spacing: float | Mapping[str, float] | None
    ring: float | None

    def __post_init__(self) -> None:
        if self.params and self.features and not isinstance(self.params, Mapping):
            raise ValueError("A parameter file names the features itself. Leave out features.")

    @property
    def are_a_studys(self) -> bool:
        """Whether each column is to be processed as a study would."""
        has_study_option = any(option is not None for option in (self.modality, self.spacing, self.ring))
        return has_study_option or isinstance(self.params, Mapping)

    def by_column(
        self, scans: pd.DataFrame, images: dict[str, str], jobs: int, cache: FilePath | None, say: Say
    ) -> dict[str, list[Part]]:
        """Build each column's parts. ``images`` has each column of scans with the column of images that it is from."""
        if self.are_a_studys:
            protocols = settle(scans, images, ScanChoices(self.modality, self.spacing, self.params), jobs, cache)
            for name, protocol in protocols.items():
                say(f"{name}: {protocol}.")
            return {name: _parts_of(protocol, self.features, self.ring) for name, protocol in protocols.items()}
        assert not isinstance(self.params, Mapping)
        if self.params:
            part = Part(from_pyradiomics(self.params), params=self.params)
        else:
            part = Part(make_pipeline(TextureExtractor(self.features or "texture")))
        return {name: [part] for name in scans}


def _parts_of(protocol: Protocol, features: str | Sequence[str] | None, ring: float | None) -> list[Part]:
    """Build the parts that give a study's views. Those of the unfiltered region share one pass."""
    if protocol.spacing is None:
        return [Part(protocol.own_steps(ring), params=protocol.params)]
    views = scan_views(MODALITIES[protocol.modality], protocol.spacing, ring, n_jobs=None)
    parts = [Part(views["texture"].set_params(textureextractor__features=features or "pyradiomics"))]
    if not features:
        parts.append(Part(views["filtered"]))
    if ring is not None:
        parts.append(Part(views["ring"].set_params(textureextractor__features=features or "texture"), is_ring=True))
    return parts
