"""Reads a wide table of features quickly."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data


def read_floats(
    estimator: BaseEstimator, X: ArrayLike | pd.DataFrame, reset: bool = True, **options: Any
) -> NDArray[np.float64]:
    """``validate_data`` for a table of floats. That looks at each column's type in turn, which outlasts a small fit."""
    if not (isinstance(X, pd.DataFrame) and set(X.dtypes.to_numpy()) == {np.dtype(float)}):
        return validate_data(estimator, X, reset=reset, dtype=np.float64, **options)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return check_array(X.to_numpy(), input_name="X", estimator=estimator, **options)
