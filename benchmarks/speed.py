"""Time each feature beside its fastest peer, in one run, with caches off.

The peers live in two environments of their own; docs/performance.md says how to make them.
"""

import functools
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
from jobs.whole import best_seconds
from rows import HEADLINES, PARTS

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
    "flash": "flash-radiomics",
    "sklearn": "scikit-learn",
    "skorch": "plain Conv3d",
    "simpleitk": "SimpleITK's read",
    "one": "one of them",
    "recomputing": "recomputing",
}
COMMAND = Path(sys.executable).with_name("skradiomics")


def ask(worker, job, arguments):
    print(json.dumps([job, arguments]), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def command_lines(data, folder, pyradiomics):
    """Whole processes on two cores: the 107 features of the sarcoma cohort's 102 scans."""
    table = pd.read_csv(data / "sarcoma/cohort.csv")
    batch = pd.concat(table[[name, f"{name}_mask"]].set_axis(["Image", "Mask"], axis=1) for name in ("t1", "pet"))
    batch.map(lambda path: data.absolute() / "sarcoma" / path).to_csv(folder / "batch.csv", index=False)
    (folder / "params.yaml").write_text("setting: {binCount: 32, additionalInfo: false}")
    ours = [COMMAND, "extract", "--params", "params.yaml", "-o", "ours.csv"]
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
    labels = [" · ".join(filter(None, words)).replace("`", "") for words in table[["Work", "Input", "Peer"]].to_numpy()]
    ax.barh(
        places,
        table["Ratio"] - 1,
        left=1,
        tick_label=labels,
        color=np.where(table["Ratio"] >= table["Target"], "#1b5e9b", "#d9822b"),
    )
    ax.plot(table["Target"], places, "|", color="black", markersize=14, label="Target")
    ax.set(xscale="log", xlabel="Times as fast as the peer", ylim=(len(table) - 0.4, -0.6))
    ax.set_xticks(ticks := [0.1, 0.3, 1, 2, 5, 10, 20, 50], map(str, ticks))
    ax.tick_params(axis="y", labelsize=8)
    ax.legend(loc="upper right")
    figure.savefig(path, dpi=110)


def fastest_run(command):
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--pictologics", required=True, help="The python of the environment of Pictologics and the other peers.")
@click.option("--pyradiomics", required=True, help="The python of the environment with PyRadiomics.")
@click.option("--parts", is_flag=True, help="Time each family, step and format alone, in place of the headlines.")
@click.option("--only", default="", help="A regular expression for the rows to run.")
@click.option("--chart", type=click.Path(), help="Where to draw the ratios.")
def main(data, pictologics, pyradiomics, parts, only, chart):
    pythons = {"pictologics": pictologics, "fastselect": pictologics, "flash": pictologics, "pyradiomics": pyradiomics}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": ONE_THREAD}
    workers = {
        python: subprocess.Popen([python, "-m", "jobs"], cwd=Path(__file__).parent, **pipes)
        for python in {sys.executable, *pythons.values()}
    }
    results = []

    def report(work, name, ours, peer, theirs, target):
        peer = PEERS.get(peer, "the limit")
        results.append([work, name, peer, theirs / ours, target])
        cells = [work, name, milliseconds(ours), peer, milliseconds(theirs), f"{theirs / ours:.2g}×", f"{target:.2g}×"]
        print("|", " | ".join(cells), "|", flush=True)

    print("| Work | Input | Ours, ms | Against | Its ms | Ratio | Target |\n|---|---|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = functools.cache(lambda write, which: write(which, data.absolute(), folder))
        for row in PARTS if parts else HEADLINES:
            if re.search(only, f"{row.work} {row.shown}"):
                arguments = row.arguments | (files(*row.source) if row.source else {})
                ours, theirs = ask(workers[sys.executable], f"ours_{row.job}", arguments), row.peer
                if row.peer in PEERS:
                    theirs = ask(workers[pythons.get(row.peer, sys.executable)], f"{row.peer}_{row.job}", arguments)
                report(row.work, row.shown, ours, row.peer, theirs, row.target)
        if not parts and re.search(only, "skradiomics --help"):
            report("`skradiomics --help`", "", fastest_run([COMMAND, "--help"]), None, 0.3, 1)
        if not parts and re.search(only, "Command line"):
            ours, theirs = command_lines(data, folder, pyradiomics)
            report("Command line, two cores", "102 scans", ours, "pyradiomics", theirs, 5)
    for worker in workers.values():
        worker.communicate()
    if chart:
        draw(pd.DataFrame(results, columns=["Work", "Input", "Peer", "Ratio", "Target"]), chart)


if __name__ == "__main__":
    main()
