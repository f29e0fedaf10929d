"""The demo: the paper's four views beside the default model, on the synthetic cohort."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

from skradiomics._typing import Estimator
from skradiomics.datasets import make_glioma_cohort
from skradiomics.deep.featurizer import CNN3DFeaturizer
from skradiomics.evaluation.evaluate import evaluate
from skradiomics.evaluation.result import Evaluation
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.model_selection.walk import find
from skradiomics.study.models import make_fusion_model
from skradiomics.study.radiomics_model import make_radiomics_model

_PAPERS, _DEFAULT = "the paper's model", "the default model"
_N_FOLDS = 3
_N_TEXTURES = 10
_SEPARATION = 1.0
"""More than by default, so that a few dozen patients can show something."""
_SHORT_TRAINING = {"patches_per_scan": 12, "max_epochs": 2, "batch_size": 8}
"""A tenth of the networks' usual work, so that the demo takes under two minutes."""


def run_demo(n_patients: int, seed: int, report: Path) -> Iterator[str]:
    """Yield the demo's output, a paragraph at a time."""
    X, y = make_glioma_cohort(n_patients, random_state=seed, separation=_SEPARATION)
    yield (
        f"Synthetic cohort: {len(X)} patients, {y.sum()} of high grade, with FLAIR and contrast T1.\n"
        f"Cross-validating in {_N_FOLDS} folds: the four views of Ning et al. (2021), with 9,690 textures and "
        "13,824 deep features per scan, beside the default model."
    )
    models = {_PAPERS: _papers_model(X.columns, seed), _DEFAULT: make_radiomics_model(dict.fromkeys(X.columns, "MR"))}
    result = evaluate(models, X, y, _N_FOLDS, random_state=seed)
    yield "Held-out AUC with its 95% interval\n" + _summary(result).to_string(float_format="%.2f", na_rep="")
    for column in X.columns:
        chosen = result.features[result.features.index.str.startswith(f"{column}_texture__")][:_N_TEXTURES]
        yield f"Textures selected most often on {column}\n" + _as_table_s3(chosen).to_string(index=False)
    yield f"The report is in {result.to_html(report, 'Demo on a synthetic cohort')}"


def _papers_model(columns: pd.Index, seed: int) -> Estimator:
    fusion = make_fusion_model(columns, random_state=seed)
    for network in find(fusion, CNN3DFeaturizer):
        network.set_params(**_SHORT_TRAINING)
    # One validation cohort within each fold, since every inner split trains the networks again.
    return OmegaSearchCV(fusion, cv=StratifiedShuffleSplit(1, test_size=0.4, random_state=seed))


def _summary(result: Evaluation) -> pd.DataFrame:
    """The four views with their weights, then their fusion, the default model and the baseline."""
    columns = ["auc", "low", "high"]
    omega = result.omega.mean()
    table = result.comparisons[columns].assign(omega=omega).rename_axis(None)
    table.loc["fused", columns] = result.metrics.loc["auc", ["value", "low", "high"]].to_numpy()
    first = [*omega.index, "fused", _DEFAULT]
    return table.loc[[*first, *table.index.difference(first)]]


def _as_table_s3(chosen: pd.DataFrame) -> pd.DataFrame:
    """In the layout of the paper's table S3."""
    return pd.DataFrame(
        {
            "Feature": chosen["family"].str.upper() + "/" + chosen["feature"],
            "Band-pass ratio": chosen["ratio"].map("{:.2g}".format),
            "Voxel size": chosen["spacing"].map(lambda size: size if isinstance(size, str) else f"{size:g} mm"),
            "Quantizer": chosen["method"].fillna("-"),
            "Levels": chosen["n_levels"].map(lambda n: "-" if pd.isna(n) else f"{n:.0f}"),
            "Folds": chosen["folds"],
        }
    )
