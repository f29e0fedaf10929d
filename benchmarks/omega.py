"""Compare ways to set ω on public multi-sequence feature tables, with and without views of pure noise.

Usage: python benchmarks/omega.py path/to/tables

Data: Bakas et al., Sci Data 2017 (CC BY 3.0); Arita et al. 2018, Song et al. 2020 and Wang et al.
2024, via radMLBench (Demircioğlu 2024, MIT).
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from skradiomics import MultiKernelSVC, OmegaSearchCV, ReliefSelector

SEQUENCES = {
    "Arita2018": ["T1", "T1Gd", "T2", "FLAIR"],
    "BraTS-TCGA": ["T1", "T1Gd", "T2", "FLAIR"],
    "Song2020": ["ADC", "DWI", "T2"],
    "Wang2024": ["FA", "MD", "RCBV", "SPGRC", "T2"],
}
FOLDS = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0)


def load(folder, name, n_noise_views):
    """The features as an array, the outcome, and each view's columns."""
    table = pd.read_csv(folder / f"{name}.csv.gz").replace([np.inf, -np.inf], np.nan)
    blocks = {s: table[[c for c in table if s in re.split(r"[_.]", c)]].to_numpy(float) for s in SEQUENCES[name]}
    rng = np.random.default_rng(0)
    blocks |= {f"noise{n}": rng.normal(size=(len(table), 2000)) for n in range(n_noise_views)}
    bounds = np.cumsum([0, *(block.shape[1] for block in blocks.values())]).tolist()
    views = dict(zip(blocks, map(slice, bounds, bounds[1:]), strict=True))
    return np.hstack(list(blocks.values())), table["Target"].astype(int), views


def fusion(views, omega):
    select = make_pipeline(SimpleImputer(), MinMaxScaler(clip=True), ReliefSelector(k=19, n_neighbors=10))
    selected = {view: slice(19 * n, 19 * (n + 1)) for n, view in enumerate(views)}
    columns = ColumnTransformer([(view, select, where) for view, where in views.items()])
    return make_pipeline(columns, MultiKernelSVC("chi2", selected, omega))


def models(views):
    def joined(classifier):
        return make_pipeline(SimpleImputer(), StandardScaler(), classifier)

    return {
        "uniform": fusion(views, "uniform"),
        '"learn"': fusion(views, "learn"),
        "OmegaSearchCV": OmegaSearchCV(fusion(views, "uniform")),
        "SVC": joined(SVC()),
        "L1 logistic": joined(LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0)),
        "random forest": joined(RandomForestClassifier(random_state=0)),
    }


def main(folder):
    for n_noise_views in (0, 2):
        auc = {}
        for name in SEQUENCES:
            X, y, views = load(folder, name, n_noise_views)
            auc[name] = {
                label: cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc", n_jobs=-1, error_score="raise").mean()
                for label, model in models(views).items()
            }
        table = pd.DataFrame(auc)
        print(f"Mean AUC with {n_noise_views} views of noise")
        print(table.assign(mean=table.mean(axis=1)).to_string(float_format="%.3f"), end="\n\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
