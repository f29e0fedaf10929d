"""Follows a fitted model's texture features back to the scans that they are computed on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline

from skradiomics._sklearn import take_rows
from skradiomics.features.catalogue import CATALOGUE, resolve
from skradiomics.features.extractor import TextureExtractor
from skradiomics.features.windows import MAPPED_FAMILIES
from skradiomics.model_selection.walk import find, parts
from skradiomics.scan.scan import Scan


class Origin(NamedTuple):
    scan: Scan
    """With the recipe that the model gives it."""
    key: str
    extractor: TextureExtractor


def trace_features(model: Any, patient: pd.DataFrame, prefix: str = "") -> dict[str, Origin]:
    """For one row of X: each feature that can be mapped, under the name that it has within the model."""
    return {
        f"{own_prefix}{name}": Origin(scan, key, extractor)
        for own_prefix, extractor, scans in _extractors(model, patient, prefix)
        for name, ((scan,), key) in extractor.inputs_by_feature(scans).items()
        if _has_a_map(key)
    }


def _has_a_map(key: str) -> bool:
    return CATALOGUE[key].family in MAPPED_FAMILIES


def _measures_texture(model: Any) -> bool:
    return any(_has_a_map(key) for extractor in find(model, TextureExtractor) for key in resolve(extractor.features))


def _extractors(model: Any, X: Any, prefix: str) -> Iterator[tuple[str, TextureExtractor, Any]]:
    """Each extractor, with what is put before its features' names, and the scans that reach it."""
    if not _measures_texture(model):
        return
    if isinstance(model, TextureExtractor):
        yield prefix, model, X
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
            yield from _extractors(part, own, f"{prefix}{name}__" if is_prefixed else prefix)
