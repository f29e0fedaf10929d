"""Measure start-up, two cores, a cached search, and growth.

Usage: python benchmarks/scaling.py path/to/sarcoma/cohort.csv
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from jobs.whole import SIGMAS, best_seconds
from scipy import ndimage
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import skradiomics
from skradiomics import (
    FilterBank,
    LaplacianOfGaussian,
    MultiKernelSVC,
    Scan,
    TextureExtractor,
    WaveletSubbands,
    load_cohort,
    make_fusion_model,
)
from skradiomics.datasets import make_glioma_cohort

FIRST_USE = """
import time, numpy, sklearn.pipeline
start = time.perf_counter()
from skradiomics import Scan, TextureExtractor
TextureExtractor().fit_transform([Scan(numpy.random.default_rng(0).random((9, 9, 9)))])
print(time.perf_counter() - start)
"""
PEAK_MEMORY = """
import resource, sys, time, numpy
from skradiomics import *
scans = load_cohort(sys.argv[1])["pet"].tolist() * int(sys.argv[2])
start = time.perf_counter()
{}.fit(scans, numpy.arange(len(scans)) % 2).transform(scans)
peak = int(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
print(f"{{len(scans)}} scans {{time.perf_counter() - start:.1f}} s, {{peak / 1e3:.0f}} MB")
"""


def python(code, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], check=True, capture_output=True, text=True, **options
    ).stdout.strip()


def start_up():
    """From a copy of the package in which Numba cannot make its folders, as in a read-only install."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(
            Path(skradiomics.__file__).parent, Path(folder, "skradiomics"), ignore=shutil.ignore_patterns("__pycache__")
        )
        for package in copy.rglob("__init__.py"):
            package.with_name("__pycache__").touch()
        environment = os.environ | {"XDG_CACHE_HOME": folder, "PYTHONPATH": folder}
        first = float(python(FIRST_USE, cwd=folder, env=environment))
    with_bytecode = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    later = min(float(python(FIRST_USE, env=with_bytecode)) for _ in range(4))
    print(f"Import and first extraction, beyond scikit-learn: {first:.1f} s ever (read-only), {later:.2f} s later")


def cube(side):
    return [Scan(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(side,) * 3), 1))]


def seconds(X, n_jobs, *steps):
    model = make_pipeline(*steps, TextureExtractor(cache=False, n_jobs=n_jobs)).fit(X)
    return best_seconds(lambda: model.transform(X), budget=4)


def two_cores(cohort):
    table = load_cohort(cohort)
    bank = FilterBank([WaveletSubbands(), LaplacianOfGaussian(SIGMAS)])
    for name, (X, *steps) in {
        "51 MRI scans with 11 filters": [table["t1"], bank],
        "the same five times over, unfiltered": [table["t1"].tolist() * 5],
        "51 small PET scans, unfiltered": [table["pet"]],
        "one scan of 2M voxels": [cube(126)],
    }.items():
        print(f"Two cores on {name}: {seconds(X, 1, *steps) / seconds(X, 2, *steps):.2f}×")


def cached_search():
    X, y = make_glioma_cohort(50, random_state=0)
    view = make_fusion_model("flair", deep=False)[0].transformers[0][1].set_output(transform="pandas")
    features = view[:-2].fit_transform(X[["flair"]])
    ours = best_seconds(lambda: clone(view[:-2]).fit_transform(X[["flair"]]))
    rest = best_seconds(lambda: MultiKernelSVC("chi2").fit(clone(view[-2:]).fit_transform(features, y), y))
    print(f"A cached fit: steps and extractor {ours * 1e3:.0f} ms; scaler, Relief and SVM {rest * 1e3:.0f} ms")


def growth(cohort):
    print(f"Ten times the voxels (0.3M to 3M): {seconds(cube(144), 1) / seconds(cube(67), 1):.1f}× the time")
    for estimator, sizes in [
        ("TextureExtractor(cache=False)", (4, 40)),
        ("CNN3DFeaturizer(max_epochs=1, patches_per_scan=8, n_jobs=2, cache=False)", (4, 40)),
    ]:
        print(f"{estimator}:", "; ".join(python(PEAK_MEMORY.format(estimator), cohort, str(n)) for n in sizes))


if __name__ == "__main__":
    start_up()
    two_cores(sys.argv[1])
    cached_search()
    growth(sys.argv[1])
