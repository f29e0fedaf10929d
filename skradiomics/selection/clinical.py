"""Clinical columns as numbers."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._sklearn import check_feature_names_in
from skradiomics._spelling import unify_spelling, word_key
from skradiomics._typing import Array, ArrayLike, TableLike

_GAPS = ("", "na", "n/a", "nan", "null")
_MOST_CATEGORIES = 10
"""A column with more is checked for being numbers with a slip, or an ID."""


class ClinicalEncoder(TransformerMixin, BaseEstimator):
    """Keep columns of numbers, and turn each column of categories into columns of 0 and 1.

    Gaps stay missing, for the next step to fill. Categories match in any letter case, and numbers by
    value. One that training has not seen counts as missing. Of two categories, only the second gets a column.

    Attributes
    ----------
    categories_ : list
        For each column its categories, or None if it holds numbers.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [61, None, 47], "sex": ["F", "M", "f"]})
    >>> ClinicalEncoder().set_output(transform="pandas").fit_transform(X).to_dict("list")
    {'age': [61.0, nan, 47.0], 'sex=M': [0.0, 1.0, 0.0]}
    """

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Find each column's categories.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
        y : ignored
        """
        table = self._read(X, reset=True)
        self.categories_ = [_categories(column) for _, column in table.items()]
        return self

    def transform(self, X: TableLike) -> Array:
        """Encode the columns."""
        check_is_fitted(self)
        table = self._read(X, reset=False)
        blocks = []
        for (_, column), categories in zip(table.items(), self.categories_, strict=True):
            if categories is None:
                blocks.append(_numbers(column)[:, None])
            else:
                blocks.append(_indicators(column, categories))
        return np.hstack(blocks)

    def is_unknown(self, X: TableLike) -> pd.DataFrame:
        """Which cells hold a category that training has not seen."""
        table = self._read(X, reset=False)
        marks = {}
        for (name, column), categories in zip(table.items(), self.categories_, strict=True):
            if categories is None:
                marks[name] = [False] * len(column)
            else:
                known = {None, *map(_key, categories)}  # A gap is no unknown category.
                marks[name] = [_key(cell) not in known for cell in column]
        return pd.DataFrame(marks, index=table.index)

    def as_categories(self, X: TableLike) -> pd.DataFrame:
        """X, with each column of categories declared as such, and spelt as in training."""
        table = self._read(X, reset=False).copy()
        for (name, column), categories in zip(table.items(), self.categories_, strict=True):
            if categories is not None:
                spelling = {None: None} | {_key(category): category for category in categories}
                table[name] = pd.Categorical([spelling.get(_key(cell), str(cell)) for cell in column])
        return table

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """A number keeps its column's name, and a category is named ``<column>=<category>``."""
        check_is_fitted(self)
        names = []
        for name, categories in zip(check_feature_names_in(self, input_features), self.categories_, strict=True):
            if categories is None:
                names.append(name)
            else:
                names += [f"{name}={category}" for category in categories[_with_column(categories)]]
        return np.array(names, dtype=object)

    def _read(self, X: TableLike, reset: bool) -> pd.DataFrame:
        table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
        validate_data(self, table, reset=reset, skip_check_array=True)
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class _Cell(NamedTuple):
    patient: Hashable
    value: Any
    key: Hashable


def _key(cell: Any) -> Hashable:
    """What cells are compared by: None for a gap, a number's value however it is typed, and otherwise the word."""
    if not isinstance(cell, str):
        is_gap = np.ndim(cell) == 0 and pd.isna(cell)
        return None if is_gap else float(cell)
    if cell.strip().casefold() in _GAPS:
        return None
    try:
        return float(cell)
    except ValueError:
        return word_key(cell)


def _categories(column: pd.Series) -> list[str] | None:
    """A column's sorted categories, or None if it holds numbers."""
    if column.dtype.kind in "mM":
        raise ValueError(f"The column {column.name!r} holds dates or durations. Give it as a number, such as of days.")
    cells = [_Cell(patient, value, _key(value)) for patient, value in column.items()]
    known = [cell for cell in cells if cell.key is not None]
    words = [cell for cell in known if isinstance(cell.key, str)]
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    if known and not words and not is_declared:
        return None
    n_distinct = len({cell.key for cell in known})
    if n_distinct > _MOST_CATEGORIES and not is_declared and len(words) < len(known) / 2:
        raise ValueError(
            f"The column {column.name!r} holds numbers, but has {words[0].value!r} for patient {words[0].patient}. "
            "Make it a number, or leave it empty."
        )
    if n_distinct > max(_MOST_CATEGORIES, 0.8 * len(known)):
        raise ValueError(f"The column {column.name!r} differs for nearly every patient, as an ID does. Leave it out.")
    numbers = {f"{cell.key:.12g}" for cell in known if not isinstance(cell.key, str)}
    spellings = unify_spelling(cell.value for cell in words)
    return sorted(numbers | set(spellings.values()))


def _with_column(categories: list[str]) -> slice:
    """The categories that get a column. Of two, the first would only mirror the second."""
    return slice(1, None) if len(categories) == 2 else slice(None)


def _indicators(column: pd.Series, categories: list[str]) -> Array:
    """Columns of 0 and 1, which are all missing for a gap and for an unknown category."""
    keys = np.array([_key(cell) for cell in column], dtype=object)
    matches = keys[:, None] == np.array([_key(category) for category in categories], dtype=object)
    is_known = matches.any(axis=1, keepdims=True)
    return np.where(is_known, matches, np.nan)[:, _with_column(categories)]


def _numbers(column: pd.Series) -> Array:
    keys = [_key(cell) for cell in column]
    for patient, cell, key in zip(column.index, column, keys, strict=True):
        if isinstance(key, str):
            raise ValueError(
                f"The column {column.name!r} held numbers in training, and has {cell!r} for patient {patient}."
            )
    return np.array(keys, dtype=float)
