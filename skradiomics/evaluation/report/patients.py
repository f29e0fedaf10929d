"""The table of the patients' characteristics."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from skradiomics.evaluation.report.document import Table
from skradiomics.evaluation.report.findings import Scored
from skradiomics.evaluation.report.numbers import quartiles, share_of
from skradiomics.evaluation.report.telling import Telling

_MOST_CODES = 5
_MOST_COLUMNS = 5
_INDENT = "    "
_NOTE = "Numbers are medians (quartiles), and categories are counts (share of those with a value)."


def variables_of(telling: Telling, cohort: Scored, more: pd.DataFrame | None = None) -> pd.DataFrame:
    """A column for the outcome, the volume and each of ``more``, and a row for each case."""
    parts = [telling.variables(cohort.sample.y)]
    if more is not None:
        parts.append(more.reset_index(drop=True))
    if cohort.volumes is not None:
        parts.append(pd.DataFrame({"Tumour volume, mL": cohort.volumes / 1000}))
    return pd.concat(parts, axis=1)


def by_outcome(telling: Telling, variables: list[pd.DataFrame]) -> list[Table]:
    """The table with a column for each outcome and any external cohort. ``variables`` has those of each cohort."""
    validation, *external = telling.findings.cohorts
    masks = {"All": np.ones(len(variables[0]), dtype=bool), **telling.strata(validation.sample.y)}
    groups = {title: variables[0][mask] for title, mask in masks.items() if mask.any()}
    groups |= {cohort.title: own for cohort, own in zip(external, variables[1:], strict=True)}
    return characteristics("Patients, by outcome", groups)


def characteristics(title: str, groups: Mapping[str, pd.DataFrame]) -> list[Table]:
    """A row for each variable and a column for each group; of many groups, in several tables that fit a page."""
    everyone = pd.concat(groups.values())
    rows: list[list[str]] = [["Cases", *(f"{len(group):,}" for group in groups.values())]]
    for position, (name, values) in enumerate(everyone.items()):
        rows += _rows(str(name), values, [group.iloc[:, position] for group in groups.values()])
    cells = pd.DataFrame(rows, columns=["", *groups])
    n_tables = math.ceil(len(groups) / _MOST_COLUMNS)
    first, *later = np.array_split(np.arange(1, len(groups) + 1), n_tables)
    # Each table repeats the variables' names, in column 0.
    tables = [Table(title, cells.iloc[:, [0, *first]], _NOTE)]
    tables += [Table(f"{title}, continued", cells.iloc[:, [0, *columns]]) for columns in later]
    return tables


def _are_codes(numbers: pd.Series) -> bool:
    """Whether numbers stand for categories, as a few whole ones that recur do."""
    are_few = numbers.nunique() <= min(_MOST_CODES, len(numbers) / 3)
    return are_few and not (numbers % 1).any()


def _rows(name: str, everyone: pd.Series, groups: list[pd.Series]) -> Iterator[list[str]]:
    """One variable's rows: its quartiles, or a row for each of its categories."""
    known = everyone.dropna()
    is_number = is_numeric_dtype(known) and not is_bool_dtype(known)
    is_code = is_number and _are_codes(known)
    if is_number and not is_code:
        yield [name, *(quartiles(group.dropna().to_numpy(dtype=float)) for group in groups)]
    else:
        yield [name, *[""] * len(groups)]
        for value in known.drop_duplicates().sort_values():
            shown = f"{value:g}" if is_code else value
            yield [f"{_INDENT}{shown}", *(share_of((group == value).sum(), group.count()) for group in groups)]
    if len(known) < len(everyone):
        yield [f"{_INDENT}(missing)", *(f"{group.isna().sum():,}" for group in groups)]
