"""What a model file says of its model, for people and for other programs."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from skradiomics._typing import Estimator
from skradiomics.model_selection.calibrated import CalibratedModel
from skradiomics.model_selection.final import RegressionModel
from skradiomics.model_selection.survival_model import SurvivalModel
from skradiomics.model_selection.walk import find, used_columns
from skradiomics.persistence.record import StudyFacts
from skradiomics.scan.base import ScanTransformer
from skradiomics.scan.extractor import Extractor

Inputs: TypeAlias = dict[str, dict[str, Any]]
"""Each column's ``kind``, "scan" or "data". Scans have ``masked`` and ``label``, perhaps ``modality`` and ``units``."""


def describe_inputs(model: Estimator) -> Inputs:
    """List the columns that a fitted model needs, with what its scans were like in training."""
    scans: Inputs = {}
    for step in find(model, ScanTransformer):
        scans = step.describe_inputs() | scans
    for extractor in find(model, Extractor):
        for name, kind in extractor.describe_kinds().items():
            if name in scans:
                modality, _, units = kind.partition(" in ")
                scans[name].update(modality=modality, units=units)
    columns = used_columns(model, pd.Index(getattr(model, "feature_names_in_", [])))
    return {name: {"kind": "scan", **scans[name]} if name in scans else {"kind": "data"} for name in columns}


def scans_among(inputs: Inputs) -> Inputs:
    return {name: known for name, known in inputs.items() if known["kind"] == "scan"}


def describe_study(model: Estimator) -> StudyFacts:
    """Return what its study recorded of a model, which is nothing for a model that is not a study's."""
    record = getattr(model, "study_", None)
    return record.facts if record else {}


def describe_outcome(model: Estimator) -> dict[str, Any]:
    """Say what a model predicts, and at which thresholds. Nothing is known of one that is not fitted."""
    if isinstance(model, SurvivalModel) and hasattr(model, "threshold_"):
        return {
            "kind": "survival",
            "threshold": model.threshold_,
            "times": [] if model.times is None else np.ravel(model.times).tolist(),
        }
    if isinstance(model, RegressionModel) and hasattr(model, "outcome_name_"):
        return {"kind": "continuous", "name": model.outcome_name_}
    classes = getattr(model, "classes_", None)
    if classes is None:
        return {}
    outcome: dict[str, Any] = {"kind": "classes", "classes": classes.tolist()}
    if isinstance(model, CalibratedModel):
        thresholds = [{"class": label, "threshold": value} for label, value in model.thresholds_.items()]
        outcome |= {"name": model.outcome_name_, "thresholds": thresholds}
    return outcome
