"""Follows a fitted model's texture features back to the scans that they are computed on."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline

from skradiomics._sklearn import take_rows
from skradiomics._typing import Estimator, TableLike
from skradiomics.features.catalogue import CATALOGUE, resolve
from skradiomics.features.extractor import TextureExtractor
from skradiomics.features.windows import MAPPED_FAMILIES
from skradiomics.model_selection.walk import find, parts
from skradiomics.scan.scan import Scan


class Origin(NamedTuple):
    """Where one of a model's features comes from."""

    scan: Scan
    """With the recipe that the model gives it."""
    key: str
    extractor: TextureExtractor


class _Reached(NamedTuple):
    """An extractor within a model."""

    extractor: TextureExtractor
    scans: TableLike
    """What the model's earlier steps make of X."""
    prefix: str
    """What the model puts before its features' names."""


def trace_features(model: Estimator, patient: pd.DataFrame, prefix: str = "") -> dict[str, Origin]:
    """Find, for one row of X, each feature that can be mapped, under the name that it has within the model."""
    origins = {}
    for reached in _extractors(model, patient, prefix):
        for name, feature in reached.extractor.inputs_by_feature(reached.scans).items():
            if _has_a_map(feature.key):
                (scan,) = feature.scans
                origins[f"{reached.prefix}{name}"] = Origin(scan, feature.key, reached.extractor)
    return origins


def _has_a_map(key: str) -> bool:
    return CATALOGUE[key].family in MAPPED_FAMILIES


def _measures_texture(model: Estimator) -> bool:
    return any(_has_a_map(key) for extractor in find(model, TextureExtractor) for key in resolve(extractor.features))


def _extractors(model: Estimator, X: TableLike, prefix: str) -> Iterator[_Reached]:
    """Pass X through a model as far as each of its extractors."""
    if not _measures_texture(model):
        return
    if isinstance(model, TextureExtractor):
        yield _Reached(model, X, prefix)
    elif isinstance(model, Pipeline):
        for _, step, _ in parts(model):
            if _measures_texture(step):
                yield from _extractors(step, X, prefix)
                return
            X = step.transform(X)
    else:
        is_prefixed = getattr(model, "verbose_feature_names_out", False)
        for name, part, columns in parts(model):
            own = X if columns is None else take_rows(X, columns, axis=1)
            own_prefix = f"{prefix}{name}__" if is_prefixed else prefix
            yield from _extractors(part, own, own_prefix)
