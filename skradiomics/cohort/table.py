"""A user's table once it is read: as X, and as the text that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from skradiomics._spelling import bullets
from skradiomics.io.cells import AmbiguousNumber
from skradiomics.io.columns import ColumnNames, IdColumns
from skradiomics.io.writing import write_table


@dataclass(frozen=True)
class CohortTable:
    path: Path
    X: pd.DataFrame
    scan_columns: dict[str, str]
    """Each column of scans, with the column of images that it comes from. They differ under ``regions``."""
    text: pd.DataFrame
    """What outputs copy: the IDs, or without those the images' paths, and then the data."""
    ids: IdColumns
    row_names: pd.Index
    """What messages call each row: its ID, or else its number in the spreadsheet."""
    problems: dict[int, list[str]]
    """Of rows that cannot be used, by position. Their scans are None."""
    unjoined: frozenset[int] = frozenset()
    """Those of them whose only problem is that a joined table lacks them."""

    def complete(self) -> "CohortTable":
        """This table, unless a row has a problem."""
        if lines := [line for problems in self.problems.values() for line in problems]:
            raise ValueError(f"Correct or delete these rows of {self.path}:{bullets(lines)}")
        return self

    def scans(self, wanted: Sequence[str] | None = None) -> pd.DataFrame:
        """The columns of scans, or those that a model needs under the model's spelling, by ``row_names``."""
        wanted = list(self.scan_columns if wanted is None else wanted)
        names = ColumnNames(self.scan_columns, f"Among its scans, {self.path}")
        return self.X[[names.require(name) for name in wanted]].set_axis(wanted, axis=1).set_axis(self.row_names)

    def data(self, wanted: Sequence[str]) -> pd.DataFrame:
        """Other columns, under the spelling given, by ``row_names``."""
        names = ColumnNames(self.X.columns.drop(list(self.scan_columns)), self.path)
        data = self.X[[names.require(name) for name in wanted]].set_axis(list(wanted), axis=1)
        for cell in data.loc[:, data.dtypes == np.dtype(object)].to_numpy().flat:
            if isinstance(cell, AmbiguousNumber):
                float(cell)  # Says what is wrong with it.
        return data.set_axis(self.row_names)

    def gaps(self, columns: Sequence[str] | None = None) -> dict[str, list[int]]:
        """For each column of scans that some patients lack, their positions."""
        lacking = {name: np.flatnonzero(cells.isna()).tolist() for name, cells in self.scans(columns).items()}
        return {str(name): rows for name, rows in lacking.items() if rows}

    def beside(self, results: pd.DataFrame) -> pd.DataFrame:
        """The table's own cells, as they went in, and then a row of results for each."""
        if clashes := sorted(set(results) & set(self.text)):
            raise ValueError(f"The table already has results such as {clashes[0]!r}. Delete those columns.")
        return self.text.join(results.reset_index(drop=True))

    def write_beside(self, results: pd.DataFrame, path: Path) -> None:
        data = [name for name in self.text if name not in ("id", *self.ids.names)]
        write_table(self.beside(results), path, copied=data)
