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
    """A table of patients, with the rows that cannot be used still in it."""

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
        """Return this table, unless a row has a problem."""
        lines = [line for problems in self.problems.values() for line in problems]
        if lines:
            raise ValueError(f"Correct or delete these rows of {self.path}:{bullets(lines)}")
        return self

    def scans(self, wanted: Sequence[str] | None = None) -> pd.DataFrame:
        """Return the columns of scans, or those that a model needs under the model's spelling, by ``row_names``."""
        wanted = list(self.scan_columns if wanted is None else wanted)
        names = ColumnNames(self.scan_columns, f"Among its scans, {self.path}")
        return self._select(wanted, names)

    def data(self, wanted: Sequence[str]) -> pd.DataFrame:
        """Return other columns, under the spelling given, by ``row_names``."""
        names = ColumnNames(self.X.columns.drop(list(self.scan_columns)), self.path)
        data = self._select(wanted, names)
        for cell in data.loc[:, data.dtypes == np.dtype(object)].to_numpy().flat:
            if isinstance(cell, AmbiguousNumber):
                cell.refuse()
        return data

    def _select(self, wanted: Sequence[str], names: ColumnNames) -> pd.DataFrame:
        columns = self.X[[names.require(name) for name in wanted]]
        return columns.set_axis(list(wanted), axis=1).set_axis(self.row_names)

    def gaps(self, columns: Sequence[str] | None = None) -> dict[str, list[int]]:
        """List, for each column of scans that some patients lack, their positions."""
        lacking = {name: np.flatnonzero(cells.isna()).tolist() for name, cells in self.scans(columns).items()}
        return {str(name): rows for name, rows in lacking.items() if rows}

    def beside(self, results: pd.DataFrame) -> pd.DataFrame:
        """Put a row of results after each row of the table's own cells, as they went in."""
        if clashes := sorted(set(results) & set(self.text)):
            raise ValueError(f"The table already has results such as {clashes[0]!r}. Delete those columns.")
        return self.text.join(results.reset_index(drop=True))

    def write_beside(self, results: pd.DataFrame, path: Path) -> None:
        data = [name for name in self.text if name not in ("id", *self.ids.names)]
        write_table(self.beside(results), path, copied=data)
