"""Cross-validate the four-view model on the soft-tissue sarcoma cohort.

Usage: python benchmarks/sarcoma.py path/to/sarcoma/cohort.csv

Data: Vallières et al., Phys Med Biol 2015, via The Cancer Imaging Archive; CC BY 3.0.
"""

import resource
import sys
import time

import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_validate

from skradiomics import load_cohort, make_fusion_model
from skradiomics.fusion.heldout import decisions_by_view


def main(cohort: str) -> None:
    start = time.perf_counter()
    X = load_cohort(cohort)
    y = X.pop("lung_metastases")
    model = make_fusion_model(["t1", "pet"], random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    found = cross_validate(model, X, y, cv=folds, scoring="roc_auc", return_estimator=True, return_indices=True)
    models, rows = found["estimator"], []
    for fitted, test in zip(models, found["indices"]["test"], strict=True):
        alone = decisions_by_view(fitted[-1], fitted[:-1].transform(X.iloc[test]))
        rows.append({view: roc_auc_score(y.iloc[test], scores) for view, scores in alone.items()})
    auc = pd.DataFrame(rows).assign(fused=found["test_score"])

    table = auc.agg(["mean", "std"]).T.rename(columns={"mean": "AUC", "std": "SD"})
    for name, view in models[0]["columntransformer"].named_transformers_.items():
        table.loc[name, "features"] = f"{view['reliefselector'].n_features_in_:,}"
    print(table.to_string(float_format="%.2f", na_rep=""))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(X)} patients, {(time.perf_counter() - start) / 60:.1f} min, peak memory {peak_bytes / 1e9:.2f} GB")


if __name__ == "__main__":
    main(sys.argv[1])
