import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from skradiomics.datasets import make_glioma_cohort
from skradiomics.scan import cache, runner


@pytest.fixture(scope="session")
def data():
    """The folder of public test data, which is not part of the repository."""
    folder = Path(os.environ.get("SKRADIOMICS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No public test data in {folder}. Set SKRADIOMICS_TEST_DATA.")
    return folder


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch):
    """No test may pass on what another has cached."""
    monkeypatch.setattr(cache, "MEMORY", {kind: cache.MemoryStore(2**28) for kind in cache.MEMORY})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def cohort():
    return make_glioma_cohort(8, random_state=0)


@pytest.fixture
def computed(monkeypatch):
    """Counts each (patient, column, recipe, measure) that the runner computes rather than looks up."""
    counts = Counter()
    answer = runner.answer

    def counting(source, requests):
        counts.update((source.patient, source.column, recipe.key, repr(measure)) for recipe, measure in requests)
        return answer(source, requests)

    monkeypatch.setattr(runner, "answer", counting)
    return counts
