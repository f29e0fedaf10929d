"""Reads classes and numbers as outcomes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skradiomics._spelling import unify_spelling, word_key
from skradiomics._survival import HOW_TO_CALL, is_survival
from skradiomics._typing import Array, ArrayLike, Estimator


def read_classes(y: ArrayLike, patients: pd.Index) -> Array:
    """Check that no outcome is missing, and give each class one spelling."""
    # As objects, since NumPy would turn a NaN among words into the class "nan".
    cells = column_or_1d(np.asarray(y, dtype=object), warn=True)
    is_missing = [pd.isna(cell) or (isinstance(cell, str) and not cell.strip()) for cell in cells]
    if any(is_missing):
        listed = ", ".join(map(str, patients[is_missing]))
        raise ValueError(f"The outcome of patient {listed} is missing. Fill it in, or drop the row.")
    if not any(isinstance(cell, str) for cell in cells):
        return np.array(cells.tolist())
    words = [str(cell) for cell in cells]
    spelling = unify_spelling(words)
    return np.array([spelling[word] for word in words], dtype=object)


def _check_given(name: str, y: ArrayLike | None) -> None:
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if is_survival(y):
        raise ValueError(f"{name} is no survival model, and got times with events. Call {HOW_TO_CALL}.")


def read_numbers(estimator: Estimator, y: ArrayLike | None) -> Array:
    """Check a continuous outcome, and return it as a new array of floats."""
    _check_given(type(estimator).__name__, y)
    return column_or_1d(check_array(y, ensure_2d=False, dtype=np.float64, copy=True, input_name="y"), warn=True)


def most_likely(scores: Array, classes: Array) -> Array:
    """The classes that decision values speak for."""
    if scores.ndim == 1:
        return classes[np.where(scores > 0, 1, 0)]
    return classes[scores.argmax(axis=1)]


def encode_classes(estimator: Estimator, y: ArrayLike | None) -> tuple[Array, Array]:
    """The sorted classes, and each sample's position among them."""
    name = type(estimator).__name__
    _check_given(name, y)
    if isinstance(y, list | tuple) and any(isinstance(cell, str) for cell in y):
        y = read_classes(y, pd.Index([f"in row {row}" for row in range(len(y))]))
    labels = column_or_1d(y, warn=True)
    # The usual 0 and 1 pass unchecked, since checking outlasts a small fit.
    if labels.dtype.kind not in "biu" or labels.max(initial=0) > 1:
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"{name} needs two or more classes in y, and got one class: {classes.tolist()}.")
    return classes, codes


def positive_classes(classes: Array, pos_label: object) -> list[Any]:
    """The classes that get a threshold and metrics: the positive one, or all if there are more than two."""
    labels = classes.tolist()
    named = [label for label in labels if word_key(label) == word_key(pos_label)]
    if pos_label is not None and (not named or len(labels) > 2):
        raise ValueError(f"pos_label must be one of two classes; got {pos_label!r} for {labels}.")
    if len(labels) > 2:
        return labels
    return [named[0] if named else labels[1]]
