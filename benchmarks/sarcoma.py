"""Cross-validate the four-view model on the soft-tissue sarcoma cohort.

Usage: python benchmarks/sarcoma.py path/to/sarcoma/cohort.csv

Data: Vallières et al., Phys Med Biol 2015, via The Cancer Imaging Archive; CC BY 3.0.
"""

import resource
import sys
import time

from sklearn.model_selection import StratifiedKFold

from skradiomics import load_cohort, make_fusion_model
from skradiomics.evaluation.views import cross_validate_views


def main(cohort: str) -> None:
    start = time.perf_counter()
    X = load_cohort(cohort)
    y = X.pop("lung_metastases")
    model = make_fusion_model(["t1", "pet"], random_state=0)
    auc, models = cross_validate_views(model, X, y, StratifiedKFold(5, shuffle=True, random_state=0))

    table = auc.agg(["mean", "std"]).T.rename(columns={"mean": "AUC", "std": "SD"})
    for name, view in models[0]["columntransformer"].named_transformers_.items():
        table.loc[name, "features"] = f"{view['reliefselector'].n_features_in_:,}"
    print(table.to_string(float_format="%.2f", na_rep=""))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(X)} patients, {(time.perf_counter() - start) / 60:.1f} min, peak memory {peak_bytes / 1e9:.2f} GB")


if __name__ == "__main__":
    main(sys.argv[1])
