"""Time each feature beside its fastest peer, in one run, with caches off.

The peers live in two environments of their own; docs/performance.md says how to make them.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
from jobs import box
from scipy import ndimage

from skradiomics import Scan

THREADS = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "PICTOLOGICS_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
]
ONE_THREAD = os.environ | dict.fromkeys(THREADS, "1") | {"PICTOLOGICS_DISABLE_WARMUP": "1"}
PEERS = {
    "pictologics": "Pictologics",
    "pyradiomics": "PyRadiomics",
    "fastselect": "fast-select",
    "sklearn": "scikit-learn",
    "skorch": "plain Conv3d",
}


def make_scans(data, folder):
    """Three public scans and two synthetic ones, each with 16 voxels around its region."""
    noise = np.random.default_rng(0).normal(size=(156,) * 3)
    ball = np.linalg.norm(np.indices(noise.shape) - 77.5, axis=0) < 62
    scans = {
        "MRI, 4k": Scan(data / "pyradiomics/brain1_image.nrrd", data / "pyradiomics/brain1_mask.nrrd"),
        "PET, 8k": Scan(data / "sarcoma/STS_007/pet.nii.gz", data / "sarcoma/STS_007/pet_mask.nii.gz"),
        "CT, 125k": Scan(data / "ibsi/ct_image.nii.gz", data / "ibsi/ct_mask.nii.gz"),
        "smooth, 1M": Scan(ndimage.gaussian_filter(noise, 3), ball),
        "noise, 1M": Scan(noise, ball),
    }
    for name, scan in scans.items():
        volume = scan.load()
        window = box(volume.mask, 16)
        np.savez(folder / f"{name}.npz", image=volume.image[window], mask=volume.mask[window], spacing=volume.spacing)
    return {name: str(folder / f"{name}.npz") for name in scans}


def rows(scans):
    """Yields the work, its input, the job, the peer, the target ratio and the job's arguments."""
    for name, scan in scans.items():
        yield "92 features, 32 levels", name, "texture", "pictologics", 2, {"scan": scan, "n_levels": 32}
    for n in (8, 256):
        yield (
            f"92 features, {n} levels",
            "CT, 125k",
            "texture",
            "pictologics",
            2,
            {"scan": scans["CT, 125k"], "n_levels": n},
        )
    for name in ("MRI, 4k", "CT, 125k", "smooth, 1M"):
        yield '"texture" default', name, "default", "pyradiomics", 20, {"scan": scans[name]}
    for name in ("MRI, 4k", "CT, 125k", "smooth, 1M"):
        yield "Shape, 8 wavelets, 3 Laplacians", name, "filters", "pictologics", 2, {"scan": scans[name]}
    for name in ("MRI, 4k", "CT, 125k"):
        yield "240-variant sweep", name, "sweep", "pictologics", 3, {"scan": scans[name]}
    for power in (2, 1):
        for n in (186, 567):
            yield (
                f"Relief, power={power}",
                f"{n} × 13,824",
                "relief",
                "fastselect",
                power,
                {"n_rows": n, "power": power},
            )
    for n in (200, 2000):
        yield "χ² SVM, four views", f"{n:,} rows", "svc", "sklearn", 2, {"n_rows": n}
    for phase in ("training", "transforming"):
        yield f"3D network, {phase}", "276 patches", "cnn", "skorch", 2, {"phase": phase}


def ask(worker, job, arguments):
    print(json.dumps([job, arguments]), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def command_lines(data, folder, pyradiomics):
    """Whole processes on two cores: the 107 features of the sarcoma cohort's 102 scans."""
    table = pd.read_csv(data / "sarcoma/cohort.csv")
    batch = pd.concat(table[[name, f"{name}_mask"]].set_axis(["Image", "Mask"], axis=1) for name in ("t1", "pet"))
    batch.map(lambda path: data.absolute() / "sarcoma" / path).to_csv(folder / "batch.csv", index=False)
    (folder / "params.yaml").write_text("setting: {binCount: 32, additionalInfo: false}")
    ours = [Path(sys.executable).with_name("skradiomics"), "extract", "--params", "params.yaml", "-o", "ours.csv"]
    theirs = [Path(pyradiomics).with_name("pyradiomics"), "--param", "params.yaml", "-f", "csv", "-o", "theirs.csv"]
    for command in (ours, theirs):
        start = time.perf_counter()
        subprocess.run([*command, "batch.csv", "--jobs", "2"], cwd=folder, check=True, capture_output=True)
        yield time.perf_counter() - start


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"


def draw(table, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 1 + 0.27 * len(table)), layout="constrained")
    ax, places = figure.subplots(), np.arange(len(table))
    labels = table["Work"] + " · " + table["Input"] + " · " + table["Peer"]
    ax.barh(
        places,
        table["Ratio"] - 1,
        left=1,
        tick_label=labels,
        color=np.where(table["Ratio"] >= table["Target"], "#1b5e9b", "#d9822b"),
    )
    ax.plot(table["Target"], places, "|", color="black", markersize=14, label="Target")
    ax.set(xscale="log", xlabel="Times as fast as the peer", ylim=(len(table) - 0.4, -0.6))
    ax.set_xticks(ticks := [1, 2, 5, 10, 20, 50], map(str, ticks))
    ax.tick_params(axis="y", labelsize=8)
    ax.legend(loc="lower right")
    figure.savefig(path, dpi=110)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--pictologics", required=True, help="The python of the environment with Pictologics and fast-select.")
@click.option("--pyradiomics", required=True, help="The python of the environment with PyRadiomics.")
@click.option("--only", default="", help="A regular expression for the rows to run.")
@click.option("--chart", type=click.Path(), help="Where to draw the ratios.")
def main(data, pictologics, pyradiomics, only, chart):
    pythons = {"pictologics": pictologics, "fastselect": pictologics, "pyradiomics": pyradiomics}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": ONE_THREAD}
    workers = {
        p: subprocess.Popen([p, Path(__file__).with_name("jobs.py")], **pipes)
        for p in {sys.executable, *pythons.values()}
    }
    results = []

    def report(work, name, ours, peer, theirs, target):
        results.append([work, name, PEERS[peer], theirs / ours, target])
        print(
            f"| {work} | {name} | {milliseconds(ours)} | {PEERS[peer]} | {milliseconds(theirs)} |",
            f"{theirs / ours:.1f}× | {target}× |",
            flush=True,
        )

    print("| Work | Input | Ours, ms | Peer | Peer's, ms | Ratio | Target |\n|---|---|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for work, name, job, peer, target, arguments in rows(make_scans(data, folder)):
            if re.search(only, f"{work} {name}"):
                ours = ask(workers[sys.executable], f"ours_{job}", arguments)
                report(
                    work,
                    name,
                    ours,
                    peer,
                    ask(workers[pythons.get(peer, sys.executable)], f"{peer}_{job}", arguments),
                    target,
                )
        if re.search(only, "Command line"):
            ours, theirs = command_lines(data, folder, pyradiomics)
            report("Command line, two cores", "102 scans", ours, "pyradiomics", theirs, 5)
    for worker in workers.values():
        worker.communicate()
    if chart:
        draw(pd.DataFrame(results, columns=["Work", "Input", "Peer", "Ratio", "Target"]), chart)


if __name__ == "__main__":
    main()
