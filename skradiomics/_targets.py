"""Reads class labels."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skradiomics._typing import Array


def encode_classes(estimator: BaseEstimator, y: Any) -> tuple[Array, Array]:
    """The sorted classes, and each sample's position among them."""
    name = type(estimator).__name__
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    if y.dtype.kind not in "biu" or y.max(initial=0) > 1:  # The usual 0 and 1 pass, and checking outlasts a small fit.
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"{name} needs two or more classes in y, and got one class: {classes.tolist()}.")
    return classes, codes
