"""Compare the default model with others on public cohorts, each on the same folds.

Usage: python benchmarks/models.py tables|sarcoma|survival|scale path/to/data [--repeats N] [--jobs N]

The folder holds tables/, sarcoma/ and survival/. docs/models.md credits their sources.
"""

import resource
import sys
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from skradiomics import (
    MultiKernelSVC,
    ReliefSelector,
    TextureExtractor,
    evaluate,
    load_cohort,
    make_fusion_model,
    make_radiomics_model,
    make_survival,
)

SARCOMA = {"t1": "MR", "pet": "PET"}


def print_row(*cells):
    click.echo("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def read_table(path):
    table = pd.read_csv(path).replace([np.inf, -np.inf], np.nan)
    return table.drop(columns=["site"], errors="ignore").dropna(axis=1, how="all")


def rivals(*before):
    """Each on a table of features, as scikit-learn's users would set it up."""
    steps = {
        "forest": [RandomForestClassifier(random_state=0)],
        "SVC": [StandardScaler(), SVC()],
    }
    return {name: make_pipeline(*before, *rest) for name, rest in steps.items()}


def mean_aucs(models, X, y, repeats, jobs):
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    options = {"cv": folds, "scoring": "roc_auc", "n_jobs": jobs, "error_score": "raise"}
    return {name: cross_val_score(model, X, y, **options).mean() for name, model in models.items()}


def tables(data, repeats, jobs):
    filling = SimpleImputer(strategy="median", keep_empty_features=True)
    papers = [MinMaxScaler(clip=True), ReliefSelector(k=19, n_neighbors=10), MultiKernelSVC("chi2")]
    models = {
        "default": make_radiomics_model(features="*"),
        "LASSO": make_radiomics_model(features="*", model="lasso"),
        "paper's": make_pipeline(filling, *papers),
        **rivals(filling),
    }
    print_row("Table", "Patients", "Features", *models)
    found = {}
    for path in sorted((data / "tables").glob("*.csv.gz")):
        X = read_table(path).drop(columns="ID", errors="ignore")
        y, name = X.pop("Target"), path.name.removesuffix(".csv.gz")
        found[name] = mean_aucs(models, X, y, repeats or 3, jobs)
        print_row(name, *X.shape, *found[name].values())
    print_row("Mean of radMLBench's", "", "", *pd.DataFrame(found).drop(columns="BraTS-TCGA").mean(axis=1))


def sarcoma(data, repeats, jobs):
    start, repeats = time.perf_counter(), repeats or 10
    X = load_cohort(data / "sarcoma/cohort.csv")
    y, default = X.pop("lung_metastases"), make_radiomics_model(SARCOMA)
    result = evaluate(default, X, y, repeats=repeats, n_jobs=jobs)
    click.echo(f"{result}\nFrom files, with the final fit: {time.perf_counter() - start:.0f} s")

    # No extractor learns, so features are computed once. Whatever learns is fitted within the folds.
    features = clone(default["views"]).fit_transform(X)
    on_features = {"default": default[1:], "LASSO": make_radiomics_model(features="*", model="lasso"), **rivals()}
    aucs = mean_aucs(on_features, features, y, repeats, jobs)

    paper = make_fusion_model(list(SARCOMA), deep=False)
    sweeps = [
        view[:-2].fit_transform(X[columns]).add_prefix(f"{columns[0]}_") for _, view, columns in paper[0].transformers
    ]
    paper[0].transformers = [
        (name, view[-2:], sweep.columns.tolist())
        for (name, view, _), sweep in zip(paper[0].transformers, sweeps, strict=True)
    ]
    aucs |= mean_aucs({"paper's": paper}, pd.concat(sweeps, axis=1), y, repeats, jobs)
    for name, feature in [("volume", "shape_VoxelVolume"), ("PET maximum", "firstorder_Maximum")]:
        alone = np.log(TextureExtractor(feature).fit_transform(X["pet"]))
        aucs |= mean_aucs(
            {name: make_pipeline(StandardScaler(), SVC(kernel="linear", class_weight="balanced"))},
            alone,
            y,
            repeats,
            jobs,
        )
    print_row(*aucs)
    print_row(*aucs.values())


def survival(data, repeats, jobs):
    upenn = read_table(data / "survival/upenn_gbm.csv.gz").set_index("id")
    brats = read_table(data / "tables/BraTS-TCGA.csv.gz").drop(columns="Target").set_index("ID").add_prefix("MR_")
    brats = brats.join(pd.read_csv(data / "survival/tcga_glioma.csv", index_col="id"), how="inner")
    sarcomas = load_cohort(data / "sarcoma/cohort.csv").join(pd.read_csv(data / "survival/sarcoma.csv", index_col="id"))
    studies = [
        ("upenn_gbm", upenn, "", {"features": {"T1GD": "T1GD_*", "FLAIR": "FLAIR_*"}}),
        ("BraTS-TCGA", brats, "os_", {"features": "MR_*"}),
        ("Sarcomas, death", sarcomas, "os_", {"scans": SARCOMA}),
        ("Sarcomas, lung metastases", sarcomas, "lung_", {"scans": SARCOMA}),
    ]
    print_row("Cohort", "Patients", "Events", "Images", "Images, LASSO", "Age", "Images and age")
    for name, X, prefix, images in studies:
        X = X.dropna(subset=f"{prefix}time")
        y = make_survival(X[f"{prefix}time"], X[f"{prefix}event"])
        inputs = [images, images | {"model": "lasso"}, {"clinical": "age"}, images | {"clinical": "age"}]
        models = {number: make_radiomics_model(**given, outcome="survival") for number, given in enumerate(inputs)}
        result = evaluate(models, X, y, repeats=repeats or 3, refit=False, n_jobs=jobs)
        cells = ["{:.2f} ({:.2f} to {:.2f})".format(*result[number].metrics.loc["c_index"]) for number in models]
        print_row(name, len(X), y["event"].sum(), *cells)


def scale(data, repeats, jobs):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 10_000)), copy=False).add_prefix("f")
    signal = X.iloc[:, :10].mean(axis=1).to_numpy() * 3 + rng.normal(size=len(X))
    outcomes = {
        "classes": signal > 0,
        "continuous": signal,
        "survival": make_survival(np.exp(-signal), rng.random(len(X)) < 0.7),
    }
    for model in ("kernel", "lasso"):
        for outcome, y in outcomes.items():
            start = time.perf_counter()
            make_radiomics_model(features="*", model=model, outcome=outcome).fit(X, y)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            print_row(model, outcome, f"{time.perf_counter() - start:.1f} s", f"peak so far {peak / 1e9:.2f} GB")


PARTS = {part.__name__: part for part in (tables, sarcoma, survival, scale)}


@click.command()
@click.argument("part", type=click.Choice(list(PARTS)))
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--repeats", type=int, help="Of five folds. By default as in the manual.")
@click.option("--jobs", type=int, help="Folds at once.")
def main(part, data, repeats, jobs):
    """Print one of the manual's tables."""
    PARTS[part](data, repeats, jobs)


if __name__ == "__main__":
    main()
