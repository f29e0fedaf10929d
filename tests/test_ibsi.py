import pytest

from benchmarks import ibsi2
from benchmarks.ibsi import compare


@pytest.mark.parametrize(
    ("configuration", "n_values"),
    [("digital_phantom", 482), ("A", 346), ("B", 346), ("C", 210), ("D", 210), ("E", 210)],
)
def test_reference_values(data, configuration, n_values):
    results = compare(data / "ibsi", configuration)
    assert results.loc[~results.passes, "tag"].tolist() == []
    assert len(results) == n_values


def test_the_response_maps_of_the_filters(data):
    errors = ibsi2.map_errors(data / "ibsi2")
    assert len(errors) == len(list((data / "ibsi2/maps").iterdir())) == 33
    assert errors[errors > 0.01].to_dict() == {}


@pytest.mark.parametrize(("configuration", "n_values"), [("A", 162), ("B", 161)])
def test_the_features_of_the_filters(data, configuration, n_values):
    results = ibsi2.compare(data, configuration)
    assert results.loc[~results.passes, ["filter_id", "feature_tag"]].to_numpy().tolist() == []
    assert len(results) == n_values
