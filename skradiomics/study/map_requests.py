"""Decides which maps each patient gets: those that the user chooses, or those that weigh most in a model."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from skradiomics._spelling import abridge
from skradiomics._typing import Estimator, FilePath
from skradiomics.cohort.joining import Say
from skradiomics.cohort.loading import Reading, read_cohort
from skradiomics.cohort.parts import PartChoices
from skradiomics.features.pyradiomics import window_options
from skradiomics.features.tracing import Origin, trace_features
from skradiomics.persistence.trust import Trusted


@dataclass
class MapRequest:
    """The maps that one row of the table is to get, by their names."""

    patient: str
    origins: dict[str, Origin] = field(default_factory=dict)
    windows: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For the maps that a parameter file asks for, what it says of their windows."""
    problems: list[str] = field(default_factory=list)
    """Why the row gets none."""


def requests_by_choices(
    cohort: FilePath, reading: Reading, choices: PartChoices, jobs: int, say: Say
) -> list[MapRequest]:
    """Ask for a map of each feature that an extraction with these choices would give, if it has one."""
    table = read_cohort(cohort, reading, say).complete()
    scans = table.scans().dropna(axis=1, how="all")
    requests = [MapRequest(str(patient)) for patient in scans.index]
    for column, parts in choices.by_column(scans, table.scan_columns, jobs, cache=None, say=say).items():
        rows = np.flatnonzero(scans[column].notna())
        for part in parts:
            pipeline = clone(part.steps).fit(scans[[column]].iloc[rows])
            prefix = f"{column}_ring__" if part.is_ring else f"{column}__"
            window = window_options(part.params) if part.params else {}
            for row in rows:
                origins = trace_features(pipeline, scans[[column]].iloc[[row]], prefix)
                requests[row].origins |= origins
                requests[row].windows |= dict.fromkeys(origins, window)
    if not any(request.origins for request in requests):
        raise ValueError("The parameters ask for no feature that has a map. Add firstorder or a texture family.")
    return requests


def requests_by_model(
    cohort: FilePath, reading: Reading, model: FilePath | Estimator, top: int, trusted: Trusted, say: Say
) -> list[MapRequest]:
    """Ask for the ``top`` features that weigh most in a model, among those that have a map."""
    # Not at the top, so that maps without a model do not wait for these.
    from skradiomics.evaluation.weights import feature_weights
    from skradiomics.persistence.manifest import describe_inputs, describe_study, scans_among
    from skradiomics.persistence.model_file import load_model
    from skradiomics.study.model_inputs import find_scan_problems, model_inputs, read_for_model

    if top < 1:
        raise ValueError(f"top must be 1 or more; got {top}.")
    if isinstance(model, str | os.PathLike):
        model = load_model(model, trusted=trusted)
    inputs = describe_inputs(model)
    facts = describe_study(model)
    scan_inputs = scans_among(inputs)
    if inputs and not scan_inputs:
        raise ValueError("This model takes a table of features, not scans, so it has no steps that could be mapped.")
    table = read_for_model(cohort, scan_inputs, facts, reading, needs_scans=True, say=say)
    X = model_inputs(scan_inputs, table)
    problems = find_scan_problems(X, table, scan_inputs, facts)
    X = X.reindex(columns=list(inputs) or X.columns)  # Only its scans are read.
    weights = feature_weights(model, X.columns)
    used = weights.index[weights > 0]

    requests = [MapRequest(str(patient), problems=problems.get(row, [])) for row, patient in enumerate(X.index)]
    chosen: list[str] = []
    for row, request in enumerate(requests):
        if request.problems:
            continue
        origins = trace_features(model, X.iloc[[row]])
        chosen = [name for name in used if name in origins][:top]
        if not chosen:
            listed = abridge([str(name) for name in used], most=5)
            raise ValueError(f"This model uses no texture or first-order feature, so it has no map. It uses {listed}.")
        request.origins = {name: origins[name] for name in chosen}
    for name in chosen:
        rank = weights.index.get_loc(name) + 1
        say(f"{name} is number {rank} by weight among the model's {len(weights):,} features.")
    return requests
