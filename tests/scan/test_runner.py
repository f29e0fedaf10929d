import io
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from skradiomics import Quantizer, Scan, ScanError, TextureExtractor, _parallel
from skradiomics.io import formats
from skradiomics.scan import cache
from tests.helpers import extract, random_arrays, random_scan, write


@pytest.fixture(params=["memory", "disk"])
def where(request, tmp_path):
    return True if request.param == "memory" else tmp_path / "cache"


def on_disk(folder, rng, extension=".nii"):
    scans = {}
    for patient in "abc":
        image, mask = random_arrays(rng)
        scans[patient] = Scan(write(folder / (patient + extension), image), write(folder / f"{patient}_m.nii", mask))
    return pd.DataFrame({"t1": scans})


@pytest.mark.parametrize("extension", [".nii", ".mhd", ".nhdr"])
def test_editing_one_file_recomputes_that_scan_alone(tmp_path, rng, computed, where, extension):
    X = on_disk(tmp_path, rng, extension)
    extractor = TextureExtractor("glcm", cache=where)
    before = extractor.fit_transform(X)
    computed.clear()
    write(tmp_path / f"b{extension}", random_arrays(rng)[0])  # Of the same size, and under the same header.
    after = extractor.transform(X)
    assert [key[0] for key in computed] == ["b"]
    assert (before != after).any(axis=1).tolist() == [False, True, False]
    assert_array_equal(after, TextureExtractor("glcm", cache=False).fit_transform(X))


def test_a_remembered_digest_follows_the_files_timestamps(tmp_path, monkeypatch):
    monkeypatch.setattr("skradiomics.io.timestamps._COARSEST_TIMESTAMP_NS", -1)
    path = write(tmp_path / "i.nii", np.ones((2, 3, 4)))
    first = formats.file_digest(path)
    hits = formats._remembered_digest.cache_info().hits
    assert formats.file_digest(path) == first
    assert formats._remembered_digest.cache_info().hits == hits + 1
    write(tmp_path / "new.nii", np.zeros((2, 3, 4))).replace(path)
    assert formats.file_digest(path) != first


def test_all_that_decides_a_value_is_in_the_key(rng, where):
    image, mask = random_arrays(rng)
    labels = mask * rng.integers(1, 3, mask.shape)
    features = ["glcm_Contrast", "firstorder_TotalEnergy"]
    cases = [
        (Scan(image, mask), [], {}),
        (Scan(image**2, mask), [], {}),
        (Scan(image, ~mask), [], {}),
        (Scan(image, mask, spacing=2), [], {}),
        (Scan(image, labels, label=1), [], {}),
        (Scan(image, labels, label=2), [], {}),
        (Scan(image, mask), [Quantizer(n_levels=8)], {}),
        (Scan(image, mask), [], {"aggregation": "merge"}),
        (Scan(image, mask), [], {"features": ["glcm_Id", "firstorder_Mean"]}),
    ]
    rows = {tuple(extract(s, *steps, **{"features": features, "cache": where, **p})) for s, steps, p in cases}
    assert len(rows) == len(cases)


def test_the_librarys_version_is_in_the_key(monkeypatch):
    before = cache.make_key("a")
    monkeypatch.setattr(cache, "source_digest", lambda: "another")
    assert cache.make_key("a") != before


def test_overlapping_sweeps_share_their_recipes(rng, computed, where):
    scan = random_scan(rng)
    extract(scan, Quantizer(n_levels=[8, 16]), features="glcm", cache=where)
    second = extract(scan, Quantizer(n_levels=[32, 16]), features="glcm", cache=where)
    extract(scan, Quantizer(n_levels=8), features="glcm", cache=where)
    assert list(computed.values()) == [1, 1, 1]
    assert second.equals(extract(scan, Quantizer(n_levels=[32, 16]), features="glcm", cache=False))


def test_without_a_cache_everything_is_computed(rng, computed):
    scan = random_scan(rng)
    for _ in range(2):
        extract(scan, features="glcm", cache=False)
    assert list(computed.values()) == [2]


def test_changing_an_output_does_not_change_the_cache(rng):
    X = [random_scan(rng)]
    first = TextureExtractor().fit_transform(X)
    expected = first.copy()
    first[:] = 0
    assert_array_equal(TextureExtractor().fit_transform(X), expected)


def test_the_memory_store_drops_what_was_used_longest_ago():
    store = cache.MemoryStore(max_bytes=20_000)
    for group in "abc":
        store.add(group, {"values": np.zeros(1000)})
        store.get("a")
    assert [bool(store.get(group)) for group in "abc"] == [True, False, True]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_errors_name_the_patient_the_column_and_the_file(tmp_path, rng, n_jobs):
    X = on_disk(tmp_path, rng)
    write(tmp_path / "b_m.nii", np.zeros((7, 12, 10)))
    with pytest.raises(ScanError, match=r"Patient b, column 't1' \(image .*b\.nii, mask .*b_m\.nii\): .*empty"):
        make_pipeline(Quantizer(), TextureExtractor(n_jobs=n_jobs)).fit_transform(X)


def test_on_error_nan_keeps_the_rows_and_does_not_cache_failures(tmp_path, rng, where):
    X = on_disk(tmp_path, rng)
    expected = TextureExtractor(cache=False).fit_transform(X)
    (tmp_path / "a.nii").rename(tmp_path / "away.nii")
    content = (tmp_path / "c.nii").read_bytes()
    (tmp_path / "c.nii").write_bytes(content[:1000])
    extractor = TextureExtractor(on_error="nan", cache=where, n_jobs=2)
    with pytest.warns(UserWarning, match=r"(?s)2 of 3 scans.*Patient a.*not exist.*Patient c.*truncated") as caught:
        features = extractor.fit_transform(X)
    assert len(caught) == 1
    assert np.isnan(features[[0, 2]]).all()
    assert_array_equal(features[1], expected[1])

    (tmp_path / "away.nii").rename(tmp_path / "a.nii")
    (tmp_path / "c.nii").write_bytes(content)
    assert_array_equal(extractor.transform(X), expected)


def test_a_progress_bar_shows_on_long_work_only(rng, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(_parallel, "_PROGRESS_DELAY_SECONDS", 3600)
    TextureExtractor().fit_transform([random_scan(rng), random_scan(rng)])
    assert not sys.stderr.getvalue()
    monkeypatch.setattr(_parallel, "_PROGRESS_DELAY_SECONDS", 0)
    TextureExtractor().fit_transform([random_scan(rng), random_scan(rng)])
    assert "TextureExtractor" in sys.stderr.getvalue()
