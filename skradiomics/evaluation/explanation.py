"""What each view and each family of features adds to a model, on held-out patients."""

import re
from typing import Any

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.evaluation.inspection import describe_final_input
from skradiomics.evaluation.outcome import Outcome
from skradiomics.features.catalogue import FAMILIES
from skradiomics.metrics.design import Design
from skradiomics.model_selection.walk import final_input, last_estimator, without_transforms

Group = tuple[str, Any]
"""The word "view" or "family", and its name."""
N_STAND_INS = 10
_MOST_CELLS = 4_000_000
_MOST_SINGLE_COLUMNS = 30
_FAMILY_IN_NAME = re.compile(
    rf"(?<![a-z])({'|'.join([*FAMILIES, 'intensity', 'morphologic'])})(?![a-z])", re.IGNORECASE
)


def predict_without_groups(
    fitted: Any, X: pd.DataFrame, stand_ins: pd.DataFrame, outcome: Outcome
) -> dict[Group, pd.DataFrame]:
    """For each group: the mean of X's predictions with the group's features taken from each stand-in in turn.

    All rows get the same stand-ins, so the group can no longer tell them apart, and nothing is left to chance.
    """
    features, model = final_input(fitted, X), without_transforms(fitted)
    values, others = _dense(features), _dense(final_input(fitted, stand_ins))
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


def _dense(features: Any) -> Array:
    return features.toarray() if hasattr(features, "toarray") else np.asarray(features)


def _like(features: Any, values: Array) -> Any:
    if not isinstance(features, pd.DataFrame):
        return values
    table = pd.DataFrame(values, columns=features.columns)
    return table.astype(features.dtypes) if values.dtype == object else table


def _groups(fitted: Any, columns: pd.Index, n_features: int) -> dict[Group, Array]:
    described = describe_final_input(fitted, columns)
    if len(described) != n_features:
        described = pd.DataFrame(index=[f"x{position}" for position in range(n_features)])
    names = pd.Series(described.index.map(str))
    prefixes = names.str.extract(r"^(.*?)__", expand=False)
    views = getattr(last_estimator(fitted), "views_", {})
    views = views if len(views) > 1 else names.groupby(prefixes, sort=False).indices

    families = names.str.extract(_FAMILY_IN_NAME, expand=False).str.lower()
    if "family" in described:
        families = pd.Series(described["family"].to_numpy()).fillna(families)
    # A view's few columns of no family, such as clinical ones, each stand for themselves.
    are_few = families.isna().groupby(prefixes.fillna("")).transform("sum") <= _MOST_SINGLE_COLUMNS
    families = families.astype(object).fillna(names.str.replace(r"^.*__|=.*$", "", regex=True).where(are_few, "other"))
    by_kind = {"view": views if len(views) > 1 else {}, "family": names.groupby(families, sort=False).indices}
    return {(kind, name): positions for kind, groups in by_kind.items() for name, positions in groups.items()}


def explanation_table(
    rows: pd.DataFrame, without: dict[Group, pd.DataFrame], outcome: Outcome, design: Design
) -> pd.DataFrame:
    """``without`` has the model's rows of the long table, with each group's predictions in place of its own."""
    compared = outcome.compare(rows, dict(enumerate(without.values())), design)
    names = {outcome.headline: "without", "difference": "adds", "difference_low": "low", "difference_high": "high"}
    table = compared[[*names, "pvalue"]].rename(columns=names).reset_index()
    groups = list(without)
    table[["kind", "name"]] = pd.DataFrame([groups[number] for number in table.pop("alone")])
    levels = [level for level in ("class", "kind") if level in table]
    return table.sort_values([*levels, "adds"], ascending=[level == "class" for level in [*levels, "adds"]]).set_index(
        [*levels, "name"]
    )
