"""Parallel runs, and runs that are killed, interrupted or starved."""

import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skradiomics import CNN3DFeaturizer, FilterBank, TextureExtractor, WaveletSubbands, evaluate, load_cohort
from skradiomics._native.compiler import kernel
from skradiomics.datasets import make_glioma_cohort
from skradiomics.features import counting
from skradiomics.scan import runner
from skradiomics.scan.disk_store import DiskStore
from tests.helpers import extract, random_scan
from tests.test_models import small_model

N_SCANS = 24
RUN = """
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
from skradiomics import TextureExtractor, load_cohort
from skradiomics.scan import runner
answer = runner.answer
runner.answer = lambda *arguments: time.sleep(float(sys.argv[1])) or answer(*arguments)
TextureExtractor(cache="cache", n_jobs=2).fit_transform(load_cohort("c/cohort.csv")["flair"])
"""


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_glioma_cohort(N_SCANS, random_state=0, folder="c")
    return load_cohort("c/cohort.csv")["flair"]


def start_run(seconds_per_scan):
    return subprocess.Popen([sys.executable, "-c", RUN, str(seconds_per_scan)], stderr=subprocess.DEVNULL)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def entries(folder):
    return list(folder.glob("cache/*/*.entry"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_resumes_from_the_disk_cache(scans, tmp_path, computed, name):
    process = start_run(0.5)
    wait_until(lambda: len(entries(tmp_path)) >= 4)
    process.send_signal(getattr(signal, name))
    assert process.wait(60) != 0
    done = len(entries(tmp_path))
    assert done <= N_SCANS // 2  # It did not work through the rest first.
    resumed = TextureExtractor(cache="cache").fit_transform(scans)
    assert len({key[0] for key in computed}) == N_SCANS - done
    assert_array_equal(resumed, TextureExtractor(cache=False).fit_transform(scans))


def test_two_processes_share_a_cache(scans, computed):
    assert [process.wait(120) for process in [start_run(0.05), start_run(0.05)]] == [0, 0]
    shared = TextureExtractor(cache="cache").fit_transform(scans)
    assert not computed
    assert_array_equal(shared, TextureExtractor(cache=False).fit_transform(scans))


def test_a_damaged_entry_is_computed_again(rng, tmp_path):
    X, extractor = [random_scan(rng)], TextureExtractor(cache=tmp_path / "cache")
    expected = extractor.fit_transform(X)
    for trial in range(300):
        path, *_ = entries(tmp_path)
        content = bytearray(path.read_bytes())
        content[rng.integers(len(content))] ^= int(rng.integers(1, 256))
        path.write_bytes(content if trial % 5 else content[: rng.integers(len(content))])
        assert_array_equal(extractor.transform(X), expected)


def test_a_full_disk_is_named_and_leaves_nothing_behind(rng, tmp_path, monkeypatch):
    def fill(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(tmp_path), "write_bytes", fill)
    with pytest.raises(OSError, match=r"Cannot write to the cache in .*No space left.*Free some space"):
        extract(random_scan(rng), cache=tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_cache_folder_drops_what_has_gone_unused_for_longest_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("SKRADIOMICS_CACHE_GB", "0.0001")
    store, groups = DiskStore(tmp_path), [f"{number:040x}" for number in range(40)]
    (tmp_path / groups[1]).mkdir()
    (tmp_path / groups[1] / "notes.npz").write_bytes(bytes(200_000))
    for number, group in enumerate(groups):
        for key in "ab":
            store.add(group, {key: np.full(500, float(number))})
        (entry,) = (tmp_path / group).glob("*.entry")
        os.utime(entry, (number, number))
        assert store.get(groups[0])["a"][0] == 0
        assert sum(path.stat().st_size for path in tmp_path.glob("*/*.entry")) <= 100_000
    kept = [number for number, group in enumerate(groups) if len(store.get(group)) == 2]
    assert kept == [0, *range(41 - len(kept), 40)]
    assert len(kept) >= 9
    assert (tmp_path / groups[1] / "notes.npz").exists()


def test_kernels_compile_where_nothing_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # Without a file, Numba has no place for it either.
    assert kernel(namespace["double"])(2) == 4


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("size", [0, 30])
def test_kernels_compile_again_where_numbas_files_are_cut_short(tmp_path, monkeypatch, pattern, size):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    (tmp_path / "double.py").write_text("def double(x): return 2 * x")

    def compiled():
        namespace = {"__name__": "math"}
        exec(compile("def double(x): return 2 * x", tmp_path / "double.py", "exec"), namespace)
        double = kernel(namespace["double"])
        return double(2), double.stats.cache_hits.total()

    assert [compiled(), compiled()] == [(4, 0), (4, 1)]
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:size])
    assert [compiled(), compiled()] == [(4, 0), (4, 1)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_joblibs_multiprocessing_backend(cohort):
    X, y = cohort
    extractor = TextureExtractor("firstorder", cache=False, n_jobs=2)
    model = make_pipeline(extractor, GaussianNB())
    with joblib.parallel_config("multiprocessing"):
        features, result = extractor.fit_transform(X), evaluate(model, X, y, 2, inner_cv=2, n_jobs=2)
    assert_array_equal(features, extractor.fit_transform(X))
    assert result.predictions.equals(evaluate(model, X, y, 2, inner_cv=2).predictions)


@pytest.mark.parametrize("steps", [[], [FilterBank([WaveletSubbands()])]])
def test_one_scan_is_shared_among_threads_with_equal_values(rng, monkeypatch, steps):
    scan, threads = random_scan(rng), set()
    expected = extract(scan, *steps, features="ibsi", cache=False)
    count = counting.count_steps
    monkeypatch.setattr(counting, "count_steps", lambda *a: threads.add(threading.get_ident()) or count(*a))
    assert extract(scan, *steps, features="ibsi", cache=False, n_jobs=2).equals(expected)
    assert threading.get_ident() not in threads


def threads_for_all_cores():
    return len(
        {
            ident
            for _, ident in runner.in_parallel(
                lambda _: time.sleep(0.01) or threading.get_ident(), dict(enumerate(range(32))), -1, ""
            )
        }
    )


def test_nested_parallelism_neither_oversubscribes_nor_changes_scores(cohort):
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(threads_for_all_cores)() for _ in range(2)) == [1, 1]
    X, y = cohort
    search = GridSearchCV(
        small_model(["flair"]), {"multikernelsvc__C": [1, 9]}, cv=2, scoring=mean_decision, refit=False
    )
    scores = [search.set_params(n_jobs=n_jobs).fit(X, y).cv_results_["mean_test_score"] for n_jobs in (2, 1)]
    np.testing.assert_allclose(*scores, rtol=1e-9)


def mean_decision(model, X, y):
    return np.abs(model.decision_function(X)).mean()


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_gives_equal_values_though_a_worker_is_killed(scans, tmp_path):
    from distributed import Client, LocalCluster

    model = make_pipeline(FilterBank([WaveletSubbands()]), TextureExtractor(cache=tmp_path / "cache", n_jobs=-1))
    network = CNN3DFeaturizer(8, 4, max_epochs=1, random_state=0, cache=False, n_jobs=-1)
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        victim, survivor = client.run(os.getpid).items()
        done_at_kill = []

        def kill_one():
            wait_until(lambda: len(entries(tmp_path)) >= 2)
            os.kill(victim[1], signal.SIGTERM)
            done_at_kill.append(len(entries(tmp_path)))

        killer = threading.Thread(target=kill_one)
        killer.start()
        with joblib.parallel_config(backend="dask"):
            found = model.fit_transform(scans), network.fit_transform(scans[:4], [0, 1, 0, 1])
        killer.join()
        assert done_at_kill[0] < N_SCANS
        assert client.run(lambda: "skradiomics.features.counting" in sys.modules, workers=[survivor[0]])[survivor[0]]
    assert_array_equal(found[0], model.set_params(textureextractor__cache=False).fit_transform(scans))
    assert_array_equal(found[1], network.fit_transform(scans[:4], [0, 1, 0, 1]))
