"""The demo: the four-view model on the synthetic cohort."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

from skradiomics.datasets import make_glioma_cohort
from skradiomics.evaluation.evaluate import evaluate
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.study.models import make_fusion_model

_N_FOLDS = 3
_N_TEXTURES = 10


def run_demo(n_patients: int, seed: int, report: Path) -> Iterator[str]:
    """Yield the demo's output, a paragraph at a time."""
    X, y = make_glioma_cohort(n_patients, random_state=seed)
    yield (
        f"Synthetic cohort: {len(X)} patients, {y.sum()} of high grade, with FLAIR and contrast T1.\n"
        f"Cross-validating four views in {_N_FOLDS} folds: 9,690 textures and 13,824 deep features per scan."
    )
    # One validation cohort within each fold, since every inner split trains the networks again.
    validation = StratifiedShuffleSplit(1, test_size=0.4, random_state=seed)
    model = OmegaSearchCV(make_fusion_model(X.columns, random_state=seed), cv=validation)
    result = evaluate(model, X, y, _N_FOLDS, random_state=seed)

    summary = result.comparisons[["auc", "low", "high"]].assign(omega=result.omega.mean()).rename_axis(None)
    summary.loc["fused", ["auc", "low", "high"]] = result.metrics.loc["auc"].to_numpy()
    yield "Held-out AUC with its 95% interval\n" + summary.to_string(float_format="%.2f", na_rep="")
    for column in X.columns:
        chosen = result.features[result.features.index.str.startswith(f"{column}_texture__")][:_N_TEXTURES]
        yield f"Textures selected most often on {column}\n" + _as_table_s3(chosen).to_string(index=False)
    yield f"The report is in {result.to_html(report, 'Demo on a synthetic cohort')}"


def _as_table_s3(chosen: pd.DataFrame) -> pd.DataFrame:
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
