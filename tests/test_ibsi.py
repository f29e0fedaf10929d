import pytest

from benchmarks.ibsi import compare


@pytest.mark.parametrize(
    ("configuration", "n_values"),
    [("digital_phantom", 482), ("A", 346), ("B", 346), ("C", 210), ("D", 210), ("E", 210)],
)
def test_reference_values(data, configuration, n_values):
    results = compare(data / "ibsi", configuration)
    assert results.loc[~results.passes, "tag"].tolist() == []
    assert len(results) == n_values
