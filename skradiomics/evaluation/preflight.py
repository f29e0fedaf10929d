"""Checks the models, the scans and the sites of both cohorts before the first model is fitted."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.evaluation.sample import Sample
from skradiomics.evaluation.splitting import Fold
from skradiomics.harmonization import FEWEST_TO_ADOPT, ComBatHarmonizer
from skradiomics.io.segments import normalize_label
from skradiomics.io.source import Source
from skradiomics.model_selection.searches import check_searches_see_patients
from skradiomics.model_selection.walk import find, used_columns
from skradiomics.preprocessing.rules import RegionRules
from skradiomics.scan.cache import open_store
from skradiomics.scan.extractor import Extractor
from skradiomics.scan.kinds import common_kind
from skradiomics.scan.recipe import Recipe, Stage
from skradiomics.scan.survey import Finding, survey
from skradiomics.scan.suv import ToSUV
from skradiomics.scan.table import Column, read_column, scan_columns


def check_models(models: Sequence[Any], sample: Sample, folds: list[Fold], external: Sample | None) -> None:
    """Refuse inner folds that would leak, and held-out sites that ComBat would have no training rows of."""
    X = sample.X
    for model in models:
        if sample.groups is not None:
            check_searches_see_patients(model)
        for harmonizer in find(model, ComBatHarmonizer):
            if (column := str(harmonizer.site).rpartition("__")[2]) not in X:
                continue
            if external is not None:
                _check_sites(harmonizer, X[column], external.X[column], "the external cohort")
            for fold in folds:
                _check_sites(harmonizer, X[column].iloc[fold.train], X[column].iloc[fold.test], "a held-out fold")


def _check_sites(harmonizer: ComBatHarmonizer, training: pd.Series, held_out: pd.Series, role: str) -> None:
    for site in sorted(set(held_out.dropna()) - set(training), key=str):
        problem = f"The site {site!r} of {role} was not among the training rows' sites"
        if harmonizer.unseen == "error":
            raise ValueError(f'{problem}, so its effects are unknown. Give ComBatHarmonizer unseen="adopt".')
        if (held_out == site).sum() < FEWEST_TO_ADOPT:
            raise ValueError(
                f"{problem}, and has fewer than the {FEWEST_TO_ADOPT} rows to adopt it. Merge it with another."
            )


def check_scans(models: Sequence[Any], sample: Sample, external: Sample | None) -> tuple[Array | None, Array | None]:
    """Refuse scans that a model would stop at, and any image that two patients share.

    Returns the regions' volumes in mm³ in each cohort, from the first column that has them all.
    """
    X = sample.X
    cohorts = [X] if external is None else [X, external.X]
    # The external cohort's patients are numbered below 0.
    owners = np.concatenate([sample.patient_codes, [] if external is None else -1 - external.patient_codes])
    columns = [name for name in scan_columns(X) if any(name in used_columns(model, X.columns) for model in models)]
    # A second reader's column may have gaps; and a model without scans still has volume to beat.
    columns = [name for name in columns or scan_columns(X)[:1] if X[name].notna().all()]
    extractors = [extractor for model in models for extractor in find(model, Extractor)]
    labels = {rules.label for model in models for rules in find(model, RegionRules)} - {None}
    is_strict = bool(extractors) and len(labels) < 2 and all(e.on_error == "raise" for e in extractors)

    sources = {name: _sources(cohorts, name, min(labels, default=None)) for name in columns}
    every = [source for column in sources.values() for source in column]
    if extractors:
        found = survey(every, extractors[0].n_jobs, open_store(extractors[0].cache))
    else:
        found = survey(every, None, open_store(True))
    problems = [finding.problem for finding in found if finding.problem and is_strict]
    problems += _shared_images(every, found, np.tile(owners, len(columns)))
    for column in sources.values():
        if extractors:  # Units depend on the model's steps, so they are left to its extractors.
            common_kind(Column(column, Recipe((Stage(ToSUV()),))))
        if all(source.mask is not None for source in column[: len(X)]):
            lack = "It has no mask, but the training scans have. Give its mask."
            problems += [source.explain(lack) for source in column[len(X) :] if source.mask is None]
    if problems:
        raise ScanError("Correct these first:" + "".join(f"\n- {problem}" for problem in problems))

    volumes = np.reshape([finding.region_mm3 for finding in found], (len(columns), len(owners)))
    has_masks = [all(source.mask is not None for source in column) for column in sources.values()]
    masked = list(volumes[has_masks]) if columns else []
    for values in masked:
        if np.isfinite(values).all():
            return values[: len(X)], values[len(X) :]
    if masked:
        problem = next(finding.problem for finding in found if finding.problem)
        warnings.warn(f"There is no comparison with tumour volume. {problem}", stacklevel=3)
    return None, None


def _sources(cohorts: list[pd.DataFrame], column: Any, label: int | None) -> list[Source]:
    """With the label that a PyRadiomics parameter file gives to scans that name none."""
    sources = [s for cohort in cohorts for s in read_column(cohort[column].tolist(), str(column), cohort.index).sources]
    return [replace(source, label=source.label or normalize_label(label)) for source in sources]


def _shared_images(sources: list[Source], findings: list[Finding], owners: Array) -> list[str]:
    first_use: dict[str, int] = {}
    problems = []
    for index, finding in enumerate(findings):
        first = first_use.setdefault(finding.fingerprint, index)
        if finding.fingerprint and owners[first] != owners[index]:
            is_external = (owners[first] < 0) != (owners[index] < 0)
            fix = "Remove it from one cohort." if is_external else "Remove one, or give both rows one ID or group."
            problem = f"The same image is also listed under patient {sources[first].patient}, which would leak. {fix}"
            problems.append(sources[index].explain(problem))
    return problems
