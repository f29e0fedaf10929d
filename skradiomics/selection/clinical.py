"""Clinical columns as numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._sklearn import check_feature_names_in
from skradiomics._spelling import unify_spelling, word_key
from skradiomics._typing import Array

_GAPS = ("", "na", "n/a", "nan", "null")
_MOST_CATEGORIES = 10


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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's categories.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
        y : ignored
        """
        self.categories_ = [_categories(column) for _, column in self._read(X, reset=True).items()]
        return self

    def transform(self, X: Any) -> Array:
        """Encode the columns."""
        check_is_fitted(self)
        blocks = []
        for (_, column), categories in zip(self._read(X, reset=False).items(), self.categories_, strict=True):
            if categories is None:
                blocks.append(_numbers(column)[:, None])
                continue
            keys = np.array([_key(cell) for cell in column], dtype=object)
            matches = keys[:, None] == np.array([_key(category) for category in categories], dtype=object)
            blocks.append(np.where(matches.any(axis=1, keepdims=True), matches, np.nan)[:, len(categories) == 2 :])
        return np.hstack(blocks)

    def is_unknown(self, X: Any) -> pd.DataFrame:
        """Which cells hold a category that training has not seen."""
        table = self._read(X, reset=False)
        marks = {}
        for (name, column), categories in zip(table.items(), self.categories_, strict=True):
            known = {None, *map(_key, categories or ())}
            marks[name] = [categories is not None and _key(cell) not in known for cell in column]
        return pd.DataFrame(marks, table.index)

    def as_categories(self, X: Any) -> pd.DataFrame:
        """X, with each column of categories declared as such, and spelt as in training."""
        table = self._read(X, reset=False).copy()
        for (name, column), categories in zip(table.items(), self.categories_, strict=True):
            if categories is not None:
                spelling = {None: None} | {_key(category): category for category in categories}
                table[name] = pd.Categorical([spelling.get(_key(cell), str(cell)) for cell in column])
        return table

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A number keeps its column's name, and a category is named ``<column>=<category>``."""
        check_is_fitted(self)
        names = []
        for name, categories in zip(check_feature_names_in(self, input_features), self.categories_, strict=True):
            names += [name] if categories is None else [f"{name}={one}" for one in categories[len(categories) == 2 :]]
        return np.array(names, dtype=object)

    def _read(self, X: Any, reset: bool) -> pd.DataFrame:
        table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
        validate_data(self, table, reset=reset, skip_check_array=True)
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _key(cell: Any) -> Any:
    """None for a gap; a number by its value, however it is typed; and otherwise the word."""
    if not isinstance(cell, str):
        return None if np.ndim(cell) == 0 and pd.isna(cell) else float(cell)
    if cell.strip().casefold() in _GAPS:
        return None
    try:
        return float(cell)
    except ValueError:
        return word_key(cell)


def _categories(column: pd.Series) -> list[str] | None:
    if column.dtype.kind in "mM":
        raise ValueError(f"The column {column.name!r} holds dates or durations. Give it as a number, such as of days.")
    known = [(patient, cell, key) for patient, cell in column.items() if (key := _key(cell)) is not None]
    words = [(patient, cell) for patient, cell, key in known if isinstance(key, str)]
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    if known and not words and not is_declared:
        return None
    n_distinct = len({key for _, _, key in known})
    if n_distinct > _MOST_CATEGORIES and not is_declared and len(words) < len(known) / 2:
        raise ValueError(
            f"The column {column.name!r} holds numbers, but has {words[0][1]!r} for patient {words[0][0]}. "
            "Make it a number, or leave it empty."
        )
    if n_distinct > max(_MOST_CATEGORIES, 0.8 * len(known)):
        raise ValueError(f"The column {column.name!r} differs for nearly every patient, as an ID does. Leave it out.")
    numbers = {f"{key:.12g}" for _, _, key in known if not isinstance(key, str)}
    return sorted(numbers | set(unify_spelling(cell for _, cell in words).values()))


def _numbers(column: pd.Series) -> Array:
    keys = [_key(cell) for cell in column]
    for patient, cell, key in zip(column.index, column, keys, strict=True):
        if isinstance(key, str):
            raise ValueError(
                f"The column {column.name!r} held numbers in training, and has {cell!r} for patient {patient}."
            )
    return np.array(keys, dtype=float)
