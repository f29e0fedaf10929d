import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from skradiomics import LaplacianOfGaussian, Quantizer, Scan, ScanError, from_pyradiomics
from tests.helpers import extract, random_arrays, random_scan


def test_all_of_pyradiomics_values(data):
    table = pd.read_csv(data / "pyradiomics/values.csv.gz")
    for (params, image, mask, label), rows in table.groupby(["params", "image", "mask", "label"]):
        pipeline = from_pyradiomics(data / f"pyradiomics/params/{params}.yaml")
        found = pipeline.fit_transform([Scan(data / image, data / mask, label=label)]).iloc[0]
        assert found.index.tolist() == rows.feature.tolist()
        table.loc[rows.index, "found"] = found.to_numpy()
    error = ((table.found - table.value) / table.value).abs().where(table.found != table.value, 0)
    assert len(error) == 5976
    assert error.notna().all()

    name = table.feature.str
    laplacian, resampled = name.startswith("log-sigma"), table.params == "normalized_resampled"
    for loose in (laplacian, resampled):
        assert error[loose].median() <= 1e-3
        assert (error[loose] <= 2e-2).mean() >= 0.99
    is_float32 = table.image.str.contains("pet")
    tolerance = np.select(
        [
            name.contains("AxisLength"),
            name.contains("shape_(?:Mesh|Surface|Sphericity)"),
            is_float32 & ~name.startswith("original"),
        ],
        [2e-4, 1e-2, 2e-3],
        1e-6,
    )
    assert table.feature[(error > tolerance) & ~laplacian & ~resampled].tolist() == []


def test_the_files_label_applies_to_scans_that_name_none(rng):
    image, mask = random_arrays(rng)
    labels = mask * rng.integers(1, 3, mask.shape)
    pipeline = from_pyradiomics({"setting": {"label": 2}, "featureClass": {"firstorder": ["Mean"]}})
    found = clone(pipeline).fit_transform([Scan(image, labels), Scan(image, labels, label=1), Scan(image)])
    assert found.iloc[:, 0].tolist() == pytest.approx(
        [image[labels == 2].mean(), image[labels == 1].mean(), image.mean()]
    )


def test_each_image_type_can_have_its_own_bins(rng):
    scan = random_scan(rng)
    image_types = {"LoG": {"sigma": [1.5], "binWidth": 4}, "Original": {}}
    pipeline = from_pyradiomics({"imageType": image_types, "featureClass": {"glcm": ["Id"], "shape": ["Flatness"]}})
    found = pipeline.fit_transform([scan]).iloc[0]
    expected = [
        extract(scan, features="shape_Flatness"),
        extract(scan, LaplacianOfGaussian(1.5), Quantizer("width", bin_width=4), features="glcm_Id"),
        extract(scan, Quantizer("width", bin_width=25), features="glcm_Id"),
    ]
    assert found.to_dict() == pd.concat(expected).to_dict()


def test_json_and_empty_values(tmp_path, rng):
    (tmp_path / "p.json").write_text(
        '{"setting": {"weightingNorm": null, "padDistance": 10}, "imageType": {"Original": null}}'
    )
    X = [random_scan(rng)]
    assert_array_equal(from_pyradiomics(tmp_path / "p.json").fit_transform(X), from_pyradiomics({}).fit_transform(X))


@pytest.mark.parametrize("setting", [{"minimumROISize": 12}, {"minimumROIDimensions": 3}])
def test_minimum_sizes_are_enforced(rng, setting):
    pipeline = from_pyradiomics({"setting": {"binCount": 4, **setting}})
    assert len(pipeline.fit_transform([Scan(rng.random((2, 3, 4)))])) == 1
    with pytest.raises(ScanError, match="12 voxels and extends along 2 axes"):
        pipeline.transform([Scan(rng.random((3, 4)))])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({"setting": {"distances": [1, 2]}}, "distances"),
        ({"setting": {"weightingNorm": "euclidean"}}, "weightingNorm"),
        ({"setting": {"symmetricalGLCM": False}}, "symmetricalGLCM"),
        ({"setting": {"gldm_a": 1}}, "gldm_a"),
        ({"setting": {"binwidth": 5}}, "binwidth"),
        ({"setting": {"normalize": "false"}}, "normalize"),
        ({"setting": {"force2D": True, "force2Ddimension": 2}}, "force2Ddimension"),
        ({"setting": {"resampledPixelSpacing": [1, 1, 3]}}, "resampledPixelSpacing"),
        ({"setting": {"resampledPixelSpacing": [1, 1, 1], "interpolator": "sitkGaussian"}}, "interpolator"),
        ({"setting": {"resegmentRange": [0.4], "resegmentMode": "relative"}}, "resegmentMode"),
        ({"setting": {"resegmentRange": [0, 9], "resegmentShape": True}}, "resegmentShape"),
        ({"imageType": {"Wavelet": {"level": 2}}}, "level"),
        ({"imageType": {"Original": {"force2D": True}}}, "force2D"),
        ({"imageType": {"LoG": {}}}, "sigma"),
        ({"imageType": {"LBP3D": {}}}, "LBP3D"),
        ({"featureClass": {"glcm": ["Homogeneity1"]}}, "Homogeneity1"),
        ({"featureClass": {"gabor": []}}, "gabor"),
        ({"voxelSetting": {"kernelRadius": 2}}, "voxelSetting"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(content, name):
    with pytest.raises(ValueError, match=f"Cannot honour.*{name}"):
        from_pyradiomics(content)
