"""Renders an evaluation as one self-contained page."""

from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.evaluation.methods import describe_model, describe_versions
from skradiomics.evaluation.outcome import Outcome, Scored
from skradiomics.evaluation.sample import Sample
from skradiomics.model_selection.folds import strata_of
from skradiomics.plotting.axes import as_data_url
from skradiomics.plotting.models import plot_omega
from skradiomics.plotting.scans import plot_scan
from skradiomics.scan.scan import Scan
from skradiomics.scan.table import scan_columns

_MAX_FEATURES = 500
_MAX_SCANS = 6
_SETTINGS = {
    "ibsi_id": "IBSI",
    "ratio": "Band-pass ratio",
    "spacing": "Voxels, mm",
    "method": "Method",
    "n_levels": "Levels",
}


class Findings(NamedTuple):
    cohorts: list[Scored]
    """The cross-validation, then any external cohort."""
    model: Any
    omega: pd.DataFrame
    features: pd.DataFrame
    coefficients: pd.DataFrame | None
    explanation: pd.DataFrame | None
    volumes: Array | None
    pvalue: float | None
    n_permutations: int


def render(title: str, outcome: Outcome, sample: Sample, findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skradiomics.evaluation", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["number"] = lambda value: "–" if pd.isna(value) else f"{value:z.2f}".replace("-", "−")
    environment.filters["pvalue"] = lambda value: (
        "–" if pd.isna(value) else "< 0.001" if value < 1e-3 else f"{value:.3f}"
    )
    n_folds, n_views = findings.omega.shape
    return environment.get_template(outcome.template).render(
        title=title,
        outcome_name=outcome.name,
        n_rows=len(sample.y),
        n_patients=sample.patient_codes.max() + 1,
        n_folds=n_folds,
        n_repeats=findings.cohorts[0].predictions["repeat"].max(),
        pvalue=findings.pvalue,
        n_permutations=findings.n_permutations,
        omega=as_data_url(plot_omega, findings, size=(6, 1 + 0.45 * n_views)) if n_views > 1 else None,
        features=_features(findings.features),
        coefficients=_records(findings.coefficients),
        explanation=_records(findings.explanation),
        n_features=len(findings.features),
        scans=_scans(sample, outcome),
        model=describe_model(findings.model.estimator_),
        versions=describe_versions(),
        **outcome.report_context(findings.cohorts, findings.model, findings.volumes),
    )


def _records(table: pd.DataFrame | None) -> list[dict[Any, Any]]:
    return [] if table is None else table.reset_index()[:_MAX_FEATURES].to_dict("records")


def _features(features: pd.DataFrame) -> dict[str, Any]:
    def show(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    shown = features[:_MAX_FEATURES]
    names = shown.index.to_series().map(str)
    if "feature" in shown:  # The settings have columns of their own.
        views = names.str.extract(r"^(.*__)", expand=False).fillna("").str.replace("__", ": ")
        names = (views + shown["family"].str.upper() + " " + shown["feature"]).fillna(names.str.replace("__", ": "))
    settings = shown.drop(columns=["column", "family", "feature", "folds"], errors="ignore").dropna(axis=1, how="all")
    cells = settings.map(show, na_action="ignore").fillna("").to_numpy().tolist()
    return {
        "settings": [_SETTINGS.get(name, name) for name in settings],
        "rows": list(zip(names, shown["folds"], cells, strict=True)),
    }


def _scans(sample: Sample, outcome: Outcome) -> list[dict[str, Any]]:
    """The first patient of each stratum."""
    X, y, ids = sample.X, sample.y, sample.X.index
    rows = np.unique(strata_of(y, outcome.are_classes), return_index=True)[1]
    pictures = []
    for row, column in [(row, column) for column in scan_columns(X) for row in rows][:_MAX_SCANS]:
        if isinstance(scan := X[column].iloc[row], Scan):
            try:
                picture = as_data_url(plot_scan, scan, size=(9, 3.3), panels=3)
            except ScanError:
                continue  # The model gets by without it, or labels it in a step of its own.
            pictures.append(
                {"patient": ids[row], "column": column, "caption": outcome.caption(y[row]), "picture": picture}
            )
    return pictures
