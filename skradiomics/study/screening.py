"""Extracts every scan's features before the first fold, which fills the cache and finds the scans that fail."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skradiomics._parallel import in_parallel
from skradiomics._typing import Estimator
from skradiomics.cohort.protocols import check_modality
from skradiomics.features.distinct_shape import DistinctShape
from skradiomics.features.extractor import TextureExtractor
from skradiomics.io.sharing import sharing
from skradiomics.model_selection.walk import parts, set_running, unwrap


class _Place(NamedTuple):
    """Of one scan."""

    cohort: int
    row: int
    column: str


def extractions(models: Iterable[Estimator]) -> dict[str, list[Pipeline]]:
    """List, for each column, the models' pipelines from it to hand-crafted features, once each."""
    found: dict[str, dict[str, Pipeline]] = {}
    for model in models:
        views = unwrap(model)[0]
        for view, branch, columns in parts(views):
            pipeline = branch.extractor if isinstance(branch, DistinctShape) else branch
            for position, (_, step) in enumerate(getattr(pipeline, "steps", ())):
                if isinstance(step, TextureExtractor):
                    extraction = clone(pipeline[: position + 1])
                    column = columns[-1]  # A view of shape has the earlier columns before its own.
                    found.setdefault(column, {}).setdefault(f"{view} {extraction}", extraction)
    return {column: list(pipelines.values()) for column, pipelines in found.items()}


def screen(
    cohorts: list[pd.DataFrame], pipelines: dict[str, list[Pipeline]], modalities: dict[str, str | None], n_jobs: int
) -> list[dict[int, dict[str, str]]]:
    """Say for each cohort, by row and column, why scans fail. The first cohort says what kind each should be."""
    for column, own in pipelines.items():
        for pipeline in own:
            set_running(pipeline, n_jobs=None)  # The threads go to the scans.
            pipeline.fit(cohorts[0][[column]].dropna())

    def try_scan(place: _Place) -> str:
        """Return why the scan fails, or nothing."""
        cell = cohorts[place.cohort][[place.column]].iloc[[place.row]]
        scan = cell.iloc[0, 0]
        own = pipelines[place.column]
        try:
            check_modality(scan, modalities[place.column])
            with sharing(scan.source.files * len(own)):  # Each pipeline asks for the files once.
                for pipeline in own:
                    pipeline.transform(cell)
        except ValueError as error:
            return str(error)
        return ""

    places = []
    for cohort, X in enumerate(cohorts):
        for column in pipelines:
            places += [_Place(cohort, int(row), column) for row in np.flatnonzero(X[column].notna())]
    places.sort()  # Row by row, so that the time left holds where one column's scans are larger.
    problems = dict(in_parallel(try_scan, dict(enumerate(places)), n_jobs, "Features")) if places else {}
    failures: list[dict[int, dict[str, str]]] = [{} for _ in cohorts]
    for number, place in enumerate(places):
        if problems[number]:
            failures[place.cohort].setdefault(place.row, {})[place.column] = problems[number]
    return failures
