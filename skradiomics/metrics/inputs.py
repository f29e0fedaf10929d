"""Reads the outcomes and scores that metrics take."""

from collections.abc import Hashable

import numpy as np
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d

from skradiomics._typing import Array, ArrayLike


def read_outcomes(y_true: ArrayLike, y_score: ArrayLike, pos_label: Hashable | None = None) -> tuple[Array, Array]:
    """Who is positive, and the scores. By default the positive class sorts last, as ``classes_[1]`` does."""
    labels = column_or_1d(y_true)
    scores = column_or_1d(y_score, dtype=np.float64)
    check_consistent_length(labels, scores)
    assert_all_finite(labels, input_name="y_true")
    assert_all_finite(scores, input_name="y_score")
    classes = np.unique(labels).tolist()
    if pos_label is None and len(classes) == 2:
        pos_label = classes[1]
    if pos_label not in classes or len(classes) < 2:
        raise ValueError(
            f"y_true must hold two classes, or pos_label and others; got {classes} and pos_label={pos_label!r}."
        )
    return labels == pos_label, scores


def read_probabilities(y_true: ArrayLike, y_prob: ArrayLike, pos_label: Hashable | None = None) -> tuple[Array, Array]:
    """Who is positive, and the scores, which must lie from 0 to 1."""
    positive, probabilities = read_outcomes(y_true, y_prob, pos_label)
    if probabilities.min() < 0 or probabilities.max() > 1:
        raise ValueError("y_prob must lie from 0 to 1. Give predict_proba's output, not decision_function's.")
    return positive, probabilities
