"""A small seeded run of benchmarks/coverage.py. The bounds allow for the error of 40 studies."""

import pytest

from benchmarks.coverage import Setting, summarize


@pytest.mark.parametrize(
    "setting", [Setting(40, "none", 0.5, 5, 1, "linear"), Setting(60, "weak", 0.15, 1, 1, "kernel")], ids=str
)
def test_the_headline_and_its_interval_hold(setting):
    found = summarize(setting, 40)
    assert found["headline"] == pytest.approx(found["true"], abs=0.04)
    assert found["covered"] >= 0.9
    assert found["width"] <= 1.75
    if setting.signal == "none":
        assert max(found["beats chance"], found["beats other"]) <= 0.05
