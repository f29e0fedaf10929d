"""What each view and each family of features adds to a model, on held-out patients."""

import re
from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import sparray, spmatrix

from skradiomics._typing import Array, Estimator
from skradiomics.evaluation.inspection import describe_final_input
from skradiomics.evaluation.outcome import Outcome
from skradiomics.features.catalogue import FAMILIES
from skradiomics.metrics.design import Design
from skradiomics.model_selection.walk import final_input, last_estimator, without_transforms

N_STAND_INS = 10
_MOST_CELLS = 4_000_000
"""Of the table that is predicted at once."""
_MOST_SINGLE_COLUMNS = 30
_FAMILY_IN_NAME = re.compile(
    rf"(?<![a-z])({'|'.join([*FAMILIES, 'intensity', 'morphologic'])})(?![a-z])", re.IGNORECASE
)


class Group(NamedTuple):
    """Features that are left out together."""

    kind: Literal["view", "family"]
    name: Hashable


def predict_without_groups(
    fitted: Estimator, X: pd.DataFrame, stand_ins: pd.DataFrame, outcome: Outcome
) -> dict[Group, pd.DataFrame]:
    """For each group: the mean of X's predictions with the group's features taken from each stand-in in turn.

    All rows get the same stand-ins, so the group can no longer tell them apart, and nothing is left to chance.
    """
    model = without_transforms(fitted)
    features = final_input(fitted, X)
    values = _dense(features)
    others = _dense(final_input(fitted, stand_ins))
    n_batches = min(1 + values.size * len(others) // _MOST_CELLS, len(others))
    found = {}
    for group, columns in _groups(fitted, X.columns, values.shape[1]).items():
        predictions = []
        for batch in np.array_split(others, n_batches):
            copies = np.tile(values, (len(batch), 1))
            copies[:, columns] = batch[:, columns].repeat(len(values), axis=0)
            predictions.append(outcome.predict(model, _like(features, copies)))
        table = pd.concat(predictions, ignore_index=True)
        found[group] = table.groupby(table.index % len(values)).mean(numeric_only=True)
    return found


def _dense(features: pd.DataFrame | Array | sparray | spmatrix) -> Array:
    return features.toarray() if hasattr(features, "toarray") else np.asarray(features)


def _like(features: object, values: Array) -> pd.DataFrame | Array:
    """The values in the form that the last estimator was fitted on."""
    if not isinstance(features, pd.DataFrame):
        return values
    table = pd.DataFrame(values, columns=features.columns)
    return table.astype(features.dtypes) if values.dtype == object else table


def _groups(fitted: Estimator, columns: pd.Index, n_features: int) -> dict[Group, Array]:
    """The positions of each group's features among those that reach the last estimator."""
    described = describe_final_input(fitted, columns)
    if len(described) != n_features:
        described = pd.DataFrame(index=[f"x{position}" for position in range(n_features)])
    names = pd.Series(described.index.map(str))
    prefixes = names.str.extract(r"^(.*?)__", expand=False)

    views = getattr(last_estimator(fitted), "views_", {})
    if len(views) < 2:  # Then the branches of a ColumnTransformer serve as views.
        views = names.groupby(prefixes, sort=False).indices
    groups = {}
    if len(views) > 1:
        for view, positions in views.items():
            groups[Group("view", view)] = positions
    families = _families(described, names, prefixes)
    for family, positions in names.groupby(families, sort=False).indices.items():
        groups[Group("family", family)] = positions
    return groups


def _families(described: pd.DataFrame, names: pd.Series, prefixes: pd.Series) -> pd.Series:
    """Each feature's family, as its extractor gives it or else as its name does."""
    families = names.str.extract(_FAMILY_IN_NAME, expand=False).str.lower()
    if "family" in described:
        families = pd.Series(described["family"].to_numpy()).fillna(families)
    # A view's few columns of no family, such as clinical ones, each stand for themselves.
    n_without_family = families.isna().groupby(prefixes.fillna("")).transform("sum")
    variables = names.str.replace(r"^.*__", "", regex=True).str.replace(
        r"(?<=.)=.*$", "", regex=True
    )  # "sex=M": "sex".
    return families.astype(object).fillna(variables.where(n_without_family <= _MOST_SINGLE_COLUMNS, "other"))


def explanation_table(
    rows: pd.DataFrame, without: dict[Group, pd.DataFrame], outcome: Outcome, design: Design
) -> pd.DataFrame:
    """What each group adds, with the most first.

    ``without`` has the model's rows of the long table, with each group's predictions in place of its own.
    """
    groups = list(without)
    compared = outcome.compare(rows, dict(enumerate(without.values())), design)
    names = {outcome.headline: "without", "difference": "adds", "difference_low": "low", "difference_high": "high"}
    table = compared[[*names, "pvalue"]].rename(columns=names).reset_index()
    table[["kind", "name"]] = pd.DataFrame([groups[number] for number in table.pop("alone")])
    levels = ["class", "kind"] if "class" in table else ["kind"]
    keys = [*levels, "adds"]
    table = table.sort_values(keys, ascending=[key == "class" for key in keys])
    return table.set_index([*levels, "name"])
