"""The four-view model on the synthetic cohort."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from sklearn.model_selection import StratifiedKFold

from skradiomics.datasets import make_glioma_cohort
from skradiomics.evaluation.views import cross_validate_views
from skradiomics.recipes import make_fusion_model

_N_FOLDS = 3


def run_demo(n_patients: int, seed: int) -> Iterator[str]:
    """Yield the demo's output, a paragraph at a time."""
    X, y = make_glioma_cohort(n_patients, random_state=seed)
    yield (
        f"Synthetic cohort: {len(X)} patients, {y.sum()} of high grade, with FLAIR and contrast T1.\n"
        f"Cross-validating four views in {_N_FOLDS} folds: 9,690 textures and 13,824 deep features per scan."
    )
    folds = StratifiedKFold(_N_FOLDS, shuffle=True, random_state=seed)
    auc, models = cross_validate_views(make_fusion_model(X.columns, random_state=seed), X, y, folds)

    omega = pd.DataFrame([model[-1].omega_ for model in models], columns=auc.columns[:-1])
    summary = pd.DataFrame({"AUC": auc.mean(), "SD": auc.std(), "omega": omega.mean()}, index=auc.columns)
    yield "Held-out patients, mean over folds\n" + summary.to_string(float_format="%.2f", na_rep="")
    for column in X.columns:
        view = models[0]["columntransformer"].named_transformers_[f"{column}_texture"]
        yield f"Textures selected on {column} in the first fold\n" + _selected_textures(view).to_string(index=False)


def _selected_textures(view: Any) -> pd.DataFrame:
    """The selection, best first, in the columns of the paper's table S3."""
    relief = view["reliefselector"]
    features = view["textureextractor"].describe_features().assign(score=relief.scores_)
    chosen = features[relief.get_support()].sort_values("score", ascending=False)
    return pd.DataFrame(
        {
            "Feature": chosen["family"].str.upper() + "/" + chosen["feature"],
            "Band-pass ratio": chosen["ratio"].map("{:.2g}".format),
            "Voxel size": chosen["spacing"].map(lambda size: size if isinstance(size, str) else f"{size} mm"),
            "Quantizer": chosen["method"].fillna("-"),
            "Levels": chosen["n_levels"].map(lambda n: "-" if pd.isna(n) else f"{n:.0f}"),
        }
    )
