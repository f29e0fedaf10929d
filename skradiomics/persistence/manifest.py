"""What a model file says of its model, for people and for other programs."""

from typing import Any

import numpy as np
import pandas as pd

from skradiomics.model_selection.calibrated import CalibratedModel
from skradiomics.model_selection.final import RegressionModel
from skradiomics.model_selection.survival_model import SurvivalModel
from skradiomics.model_selection.walk import find, used_columns
from skradiomics.scan.base import ScanTransformer
from skradiomics.scan.extractor import Extractor


def describe_inputs(model: Any) -> dict[str, dict[str, Any]]:
    """The columns that a fitted model needs. Of scans: whether they had masks, and their label, modality and units."""
    scans: dict[str, dict[str, Any]] = {}
    for step in find(model, ScanTransformer):
        scans = step.describe_inputs() | scans
    for extractor in find(model, Extractor):
        for name, kind in extractor.describe_kinds().items():
            modality, _, units = kind.partition(" in ")
            scans.get(name, {}).update(modality=modality, units=units)
    columns = used_columns(model, pd.Index(getattr(model, "feature_names_in_", [])))
    return {name: {"kind": "scan", **scans[name]} if name in scans else {"kind": "data"} for name in columns}


def describe_study(model: Any) -> dict[str, Any]:
    """Empty for a model that is not a study's."""
    record = getattr(model, "study_", None)
    return record.facts if record else {}


def describe_outcome(model: Any) -> dict[str, Any]:
    if isinstance(model, SurvivalModel) and hasattr(model, "threshold_"):
        return {
            "kind": "survival",
            "threshold": model.threshold_,
            "times": [] if model.times is None else np.ravel(model.times).tolist(),
        }
    if isinstance(model, RegressionModel) and hasattr(model, "outcome_name_"):
        return {"kind": "continuous", "name": model.outcome_name_}
    classes = getattr(model, "classes_", None)
    outcome: dict[str, Any] = {} if classes is None else {"kind": "classes", "classes": classes.tolist()}
    if isinstance(model, CalibratedModel) and classes is not None:
        thresholds = [{"class": label, "threshold": value} for label, value in model.thresholds_.items()]
        outcome |= {"name": model.outcome_name_, "thresholds": thresholds}
    return outcome
