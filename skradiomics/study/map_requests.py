"""Decides which maps each patient gets: those that the user chooses, or those that weigh most in a model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skradiomics._spelling import abridge, count
from skradiomics._typing import Estimator, FilePath, Say
from skradiomics.cohort.loading import Reading, read_cohort
from skradiomics.cohort.parts import PartChoices
from skradiomics.features.catalogue import resolve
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
            window = window_options(part.params) if part.params else {}
            for row in rows:
                origins = trace_features(pipeline, scans[[column]].iloc[[row]], part.prefix(column))
                requests[row].origins |= origins
                requests[row].windows |= dict.fromkeys(origins, window)
    if not any(request.origins for request in requests):
        raise ValueError("The parameters ask for no feature that has a map. Add firstorder or a texture family.")
    return requests


def requests_by_model(
    cohort: FilePath,
    reading: Reading,
    model: FilePath | Estimator,
    features: str | Sequence[str] | None,
    top: int,
    trusted: Trusted,
    say: Say,
) -> list[MapRequest]:
    """Ask for a model's variants of these features; without any, for its ``top`` ones among those with a map."""
    # Not at the top, so that maps without a model do not wait for these.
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
    if inputs:
        X = X.reindex(columns=list(inputs))  # Only its scans are read.
    elif X.shape[1] != getattr(model, "n_features_in_", X.shape[1]):
        raise ValueError(
            f"The model takes {count(model.n_features_in_, 'scan')} per patient, and the table has {X.shape[1]}. "
            "Name them in its order with --image."
        )

    requests = [MapRequest(str(patient), problems=problems.get(row, [])) for row, patient in enumerate(X.index)]
    chosen: list[str] = []
    for row, request in enumerate(requests):
        if not request.problems:
            origins = trace_features(model, X.iloc[[row]])
            chosen = chosen or (
                _named(origins, features) if features else _weightiest(origins, model, X.columns, top, say)
            )
            request.origins = {name: origins[name] for name in chosen}
    return requests


def _named(origins: dict[str, Origin], features: str | Sequence[str]) -> list[str]:
    keys = resolve(features)
    names = [name for name, origin in origins.items() if origin.key in keys]
    if not names:
        raise ValueError(
            f"The model does not compute {abridge(list(keys), most=5)}. Leave out the model or the features."
        )
    return names


def _weightiest(origins: dict[str, Origin], model: Estimator, columns: pd.Index, top: int, say: Say) -> list[str]:
    from skradiomics.evaluation.weights import feature_weights

    weights = feature_weights(model, columns)
    used = [str(name) for name in weights.index[weights > 0]]
    chosen: list[str] = []
    for rank, name in enumerate(used, start=1):
        # A ColumnTransformer after the extractor puts its own prefix before a name.
        parts = name.split("__")
        endings = ["__".join(parts[start:]) for start in range(len(parts))]
        own = next((ending for ending in endings if ending in origins), None)
        if own and own not in chosen and len(chosen) < top:
            chosen.append(own)
            say(f"{own} is number {rank} by weight among the model's {len(weights):,} features.")
    if not chosen:
        raise ValueError(
            f"No feature with a weight in this model has a map: they are {abridge(used, most=5)}. "
            "Name the features to map, with --features."
        )
    say("Shape and clinical features have no map, and are passed over.")
    return chosen
