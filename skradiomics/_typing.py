"""Types that all layers share.

pandas and scikit-learn ship no annotations, so mypy checks little of theirs. The names are for the reader.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

Array: TypeAlias = NDArray[Any]
ArrayLike: TypeAlias = Array | pd.Series | Sequence[Any]
"""A value for each row, such as y or groups."""
TableLike: TypeAlias = Array | pd.DataFrame | pd.Series | Sequence[Any]
"""An X, of numbers or of scans."""
Estimator: TypeAlias = BaseEstimator
"""Anything that follows scikit-learn's interface, a pipeline too."""
Splitter: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Array, Array]]
"""What scikit-learn takes as ``cv``."""
Seed: TypeAlias = int | np.random.RandomState | None
FilePath: TypeAlias = str | os.PathLike[str]
Say: TypeAlias = Callable[[str], object]
"""Tells the user a line, as ``print`` does."""


def say_nothing(line: str) -> None:
    """A :data:`Say` for a user who wants to be told nothing."""
