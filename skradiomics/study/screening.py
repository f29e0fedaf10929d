"""Extracts every scan's features before the first fold, which fills the cache and finds the scans that fail."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skradiomics._parallel import in_parallel
from skradiomics.cohort.protocols import check_modality
from skradiomics.features.distinct_shape import DistinctShape
from skradiomics.features.extractor import TextureExtractor
from skradiomics.io.sharing import sharing
from skradiomics.model_selection.walk import parts, set_running, unwrap


def extractions(models: Iterable[Any]) -> dict[str, list[Pipeline]]:
    """For each column: the models' pipelines from it to hand-crafted features, once each."""
    found: dict[str, dict[str, Pipeline]] = {}
    for model in models:
        for view, branch, columns in parts(unwrap(model)[0]):
            pipeline = branch.extractor if isinstance(branch, DistinctShape) else branch
            steps = [step for _, step in getattr(pipeline, "steps", ())]
            for position, step in enumerate(steps):
                if isinstance(step, TextureExtractor):
                    own = clone(pipeline[: position + 1])
                    found.setdefault(columns[-1], {}).setdefault(f"{view} {own}", own)
    return {column: list(pipelines.values()) for column, pipelines in found.items()}


def screen(
    cohorts: list[pd.DataFrame], pipelines: dict[str, list[Pipeline]], modalities: dict[str, str | None], n_jobs: int
) -> list[dict[int, dict[str, str]]]:
    """For each cohort, by row and then by column: why a scan fails. The first cohort says what kind each should be."""
    for column, own in pipelines.items():
        for pipeline in own:
            set_running(pipeline, n_jobs=None)  # The threads go to the scans.
            pipeline.fit(cohorts[0][[column]].dropna())

    def try_scan(place: tuple[int, int, str]) -> str:
        cohort, row, column = place
        scan = cohorts[cohort][[column]].iloc[[row]]
        try:
            check_modality(scan.iloc[0, 0], modalities[column])
            with sharing(scan.iloc[0, 0].source.files * len(pipelines[column])):
                for pipeline in pipelines[column]:
                    pipeline.transform(scan)
        except ValueError as error:
            return str(error)
        return ""

    # Row by row, so that the time left holds where one column's scans are larger.
    places = sorted(
        (cohort, int(row), column)
        for cohort, X in enumerate(cohorts)
        for column in pipelines
        for row in np.flatnonzero(X[column].notna())
    )
    failures: list[dict[int, dict[str, str]]] = [{} for _ in cohorts]
    problems = dict(in_parallel(try_scan, dict(enumerate(places)), n_jobs, "Features")) if places else {}
    for number, (cohort, row, column) in enumerate(places):
        if problems[number]:
            failures[cohort].setdefault(row, {})[column] = problems[number]
    return failures
