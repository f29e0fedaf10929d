"""Checks the models, the scans and the sites of both cohorts before the first model is fitted."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from skradiomics._typing import Array, Estimator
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


class Volumes(NamedTuple):
    """Each row's region in mm³, in both cohorts. None if they are not all known."""

    training: Array | None = None
    external: Array | None = None


def check_models(models: Sequence[Estimator], sample: Sample, folds: list[Fold], external: Sample | None) -> None:
    """Refuse inner folds that would leak, and held-out sites that ComBat would have no training rows of."""
    X = sample.X
    for model in models:
        if sample.groups is not None:
            check_searches_see_patients(model)
        for harmonizer in find(model, ComBatHarmonizer):
            column = str(harmonizer.site).rpartition("__")[-1]  # Without the prefix of a ColumnTransformer.
            if column not in X:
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


def check_scans(models: Sequence[Estimator], sample: Sample, external: Sample | None) -> Volumes:
    """Refuse scans that a model would stop at, and any image that two patients share.

    Returns the regions' volumes, from the first column that has them all.
    """
    n_training = len(sample.X)
    cohorts = [sample.X]
    owners = sample.patient_codes
    if external is not None:
        cohorts.append(external.X)
        owners = np.concatenate([owners, -1 - external.patient_codes])  # Its patients are numbered below 0.
    extractors = [extractor for model in models for extractor in find(model, Extractor)]
    labels = {rules.label for model in models for rules in find(model, RegionRules)} - {None}
    label = min(labels, default=None)

    columns = [_sources(cohorts, name, label) for name in _columns_to_check(models, sample.X)]
    sources = [source for column in columns for source in column]
    if extractors:
        findings = survey(sources, n_jobs=extractors[0].n_jobs, store=open_store(extractors[0].cache))
    else:
        findings = survey(sources, n_jobs=None, store=open_store(True))

    problems = []
    # Only one label was surveyed, so with several the findings need not be those of the models.
    if extractors and len(labels) < 2 and all(extractor.on_error == "raise" for extractor in extractors):
        problems += [finding.problem for finding in findings if finding.problem]
    problems += _shared_images(sources, findings, np.tile(owners, len(columns)))
    for column in columns:
        if extractors:  # Units depend on the model's steps, so they are left to its extractors.
            common_kind(Column(column, Recipe((Stage(ToSUV()),))))
        if _have_masks(column[:n_training]):
            lack = "It has no mask, but the training scans have. Give its mask."
            problems += [source.explain(lack) for source in column[n_training:] if source.mask is None]
    if problems:
        raise ScanError("Correct these first:" + "".join(f"\n- {problem}" for problem in problems))

    by_column = np.reshape([finding.region_mm3 for finding in findings], (len(columns), len(owners)))
    masked = [volumes for volumes, column in zip(by_column, columns, strict=True) if _have_masks(column)]
    for volumes in masked:
        if np.isfinite(volumes).all():
            return Volumes(training=volumes[:n_training], external=volumes[n_training:])
    if masked:
        problem = next(finding.problem for finding in findings if finding.problem)
        warnings.warn(f"There is no comparison with tumour volume. {problem}", stacklevel=3)
    return Volumes()


def _columns_to_check(models: Sequence[Estimator], X: pd.DataFrame) -> list[Hashable]:
    of_scans = scan_columns(X)
    names = [name for name in of_scans if any(name in used_columns(model, X.columns) for model in models)]
    if not names:  # A model without scans still has volume to beat.
        names = of_scans[:1]
    return [name for name in names if X[name].notna().all()]  # A second reader's column may have gaps.


def _have_masks(sources: list[Source]) -> bool:
    return all(source.mask is not None for source in sources)


def _sources(cohorts: list[pd.DataFrame], column: Hashable, label: int | None) -> list[Source]:
    """A column's sources in each cohort in turn. Those that name no label get that of a PyRadiomics parameter file."""
    sources: list[Source] = []
    for cohort in cohorts:
        sources += read_column(cohort[column].tolist(), str(column), cohort.index).sources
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
