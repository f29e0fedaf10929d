"""Reads the outcomes and scores that metrics take."""

from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d

from skradiomics._typing import Array


def read_outcomes(y_true: Any, y_score: Any, pos_label: Any = None) -> tuple[Array, Array]:
    """Who is positive, and the scores. By default the positive class sorts last, as ``classes_[1]`` does."""
    y_true, scores = column_or_1d(y_true), column_or_1d(y_score, dtype=np.float64)
    check_consistent_length(y_true, scores)
    assert_all_finite(y_true, input_name="y_true")
    assert_all_finite(scores, input_name="y_score")
    classes = np.unique(y_true).tolist()
    if pos_label is None and len(classes) == 2:
        pos_label = classes[1]
    if pos_label not in classes or len(classes) < 2:
        raise ValueError(
            f"y_true must hold two classes, or pos_label and others; got {classes} and pos_label={pos_label!r}."
        )
    return y_true == pos_label, scores


def read_probabilities(y_true: Any, y_prob: Any, pos_label: Any = None) -> tuple[Array, Array]:
    positive, probabilities = read_outcomes(y_true, y_prob, pos_label)
    if probabilities.min() < 0 or probabilities.max() > 1:
        raise ValueError("y_prob must lie from 0 to 1. Give predict_proba's output, not decision_function's.")
    return positive, probabilities
