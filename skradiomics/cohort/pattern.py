"""Picks a table's columns of features by their names."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar

import pandas as pd
from pandas.api.types import is_numeric_dtype

from skradiomics._typing import TableLike
from skradiomics.io.columns import find_id_columns

Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True)
class ColumnPattern:
    """For a ``ColumnTransformer``: the columns that match a pattern such as ``"FLAIR_*"``, in any letter case.

    An ID is never among them: where patients are numbered by outcome, it would predict that.
    """

    pattern: str
    excluded: tuple[Hashable, ...] = ()

    def among(self, columns: Iterable[Name]) -> list[Name]:
        """Pick the matching names, in their order."""
        pattern = self.pattern.casefold().replace("[", "[[]")  # Brackets are part of many features' names.
        matches = [name for name in columns if fnmatchcase(str(name).casefold(), pattern)]
        unnamed = [name for name in matches if str(name).startswith("Unnamed: ")]  # As pandas saves its row numbers.
        excluded = {*self.excluded, *find_id_columns(matches).names, *unnamed}
        return [name for name in matches if name not in excluded]

    def __call__(self, X: TableLike) -> list[Hashable]:
        if not isinstance(X, pd.DataFrame):
            raise ValueError(f"The pattern {self.pattern!r} is matched to column names, so X must be a DataFrame.")
        names = self.among(X.columns.tolist())
        if not names:
            raise ValueError(f"No column matches {self.pattern!r}. The columns start with {X.columns[:5].tolist()}.")
        check_numbers(X[names], f"matches {self.pattern!r}")
        return names


def check_numbers(features: pd.DataFrame, why: str) -> None:
    """Refuse features that hold words. ``why`` says how a column came to be taken for a feature."""
    dtypes = features.dtypes
    # There are few types among thousands of columns, so each is looked at once.
    not_numeric = [dtype for dtype in set(dtypes) if not is_numeric_dtype(dtype)]
    for name in dtypes.index[dtypes.isin(not_numeric)]:
        cells = features[name].dropna()
        words = cells[pd.to_numeric(cells, errors="coerce").isna()]
        if len(words):
            raise ValueError(
                f"The column {name!r} {why}, and has {words.iloc[0]!r} for patient {words.index[0]}. "
                "Make that a number, narrow the pattern, or list the column as clinical."
            )
