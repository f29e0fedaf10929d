"""Picks a table's columns of features by their names."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from skradiomics.io.columns import find_id_columns


@dataclass(frozen=True)
class ColumnPattern:
    """For a ``ColumnTransformer``: the columns that match a pattern such as ``"FLAIR_*"``, in any letter case.

    An ID is never among them: where patients are numbered by outcome, it would predict that.
    """

    pattern: str
    excluded: tuple[Any, ...] = ()

    def among(self, columns: Iterable[Any]) -> list[Any]:
        pattern = self.pattern.casefold().replace("[", "[[]")  # Brackets are part of many features' names.
        matches = [name for name in columns if fnmatchcase(str(name).casefold(), pattern)]
        unnamed = [name for name in matches if str(name).startswith("Unnamed: ")]  # As pandas saves its row numbers.
        excluded = {*self.excluded, *find_id_columns(matches).names, *unnamed}
        return [name for name in matches if name not in excluded]

    def __call__(self, X: Any) -> list[Any]:
        if not isinstance(X, pd.DataFrame):
            raise ValueError(f"The pattern {self.pattern!r} is matched to column names, so X must be a DataFrame.")
        if not (names := self.among(X.columns.tolist())):
            raise ValueError(f"No column matches {self.pattern!r}. The columns start with {X.columns[:5].tolist()}.")
        check_numbers(X[names], f"matches {self.pattern!r}")
        return names


def check_numbers(features: pd.DataFrame, why: str) -> None:
    """``why`` says how a column came to be taken for a feature."""
    kinds = features.dtypes
    for name in kinds.index[kinds.isin([kind for kind in set(kinds) if not is_numeric_dtype(kind)])]:
        cells = features[name].dropna()
        if len(words := cells[pd.to_numeric(cells, errors="coerce").isna()]):
            raise ValueError(
                f"The column {name!r} {why}, and has {words.iloc[0]!r} for patient {words.index[0]}. "
                "Make that a number, narrow the pattern, or list the column as clinical."
            )
