import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skradiomics import LaplacianOfGaussian, Quantizer, Scan, ScanError, TextureExtractor, from_pyradiomics
from tests.helpers import SPACING, apply, extract, random_arrays, random_scan, to_simpleitk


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
    is_float32 = table.image.str.contains("pet")
    laplacian = name.startswith("log-sigma")
    tolerance = np.select(
        [
            name.contains("AxisLength"),
            name.contains("shape_(?:Mesh|Surface|Sphericity)"),
            is_float32 & name.startswith("wavelet"),
            laplacian,
            table.params == "normalized_resampled",
        ],
        [2.5e-4, 4.5e-3, 2e-3, 7e-4, 1e-10],
        1e-7,
    )
    assert table.feature[error > tolerance].tolist() == []
    assert error[laplacian].median() < 1e-10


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
        ({"setting": {"distances": [0, 2]}}, "distances"),
        ({"setting": {"weightingNorm": "euclidean"}}, "weightingNorm"),
        ({"setting": {"symmetricalGLCM": False}}, "symmetricalGLCM"),
        ({"setting": {"gldm_a": 0.5}}, "gldm_a"),
        ({"setting": {"binwidth": 5}}, "binwidth"),
        ({"setting": {"normalize": "false"}}, "normalize"),
        ({"setting": {"force2D": True, "force2Ddimension": 3}}, "force2Ddimension"),
        ({"setting": {"resampledPixelSpacing": [1, -1, 3]}}, "resampledPixelSpacing"),
        ({"setting": {"binCount": [8, 16]}}, "binCount"),
        ({"setting": {"binWidth": "wide"}}, "binWidth"),
        ({"setting": {"resampledPixelSpacing": [1, 1, 1], "interpolator": "sitkGaussian"}}, "interpolator"),
        ({"setting": {"resegmentRange": [0.4], "resegmentMode": "relative"}}, "resegmentMode"),
        ({"setting": {"resegmentRange": [0, 9], "resegmentShape": True}}, "resegmentShape"),
        ({"imageType": {"Wavelet": {"level": 0}}}, "level"),
        ({"imageType": {"Original": {"force2D": True}}}, "force2D"),
        ({"imageType": {"LoG": {}}}, "sigma"),
        ({"imageType": {"LBP3D": {}}}, "LBP3D"),
        ({"featureClass": {"glcm": ["Homogeneity1"]}}, "Homogeneity1"),
        ({"featureClass": {"gabor": []}}, "gabor"),
        ({"setting": {"kernelRadius": 2}}, "kernelRadius"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(content, name):
    with pytest.raises(ValueError, match=f"Cannot honour.*{name}"):
        from_pyradiomics(content)


def from_file(folder, text, name="p.yaml"):
    (folder / name).write_text(text)
    return from_pyradiomics(folder / name)


@pytest.mark.parametrize(
    ("name", "text", "meaning"),
    [
        ("p.yaml", "setting: {binCount: 8}\nimageType:\n  Original:\n    binCount:\n    binWidth: 9", {"binWidth": 9}),
        ("p.yaml", "setting:\n  resampledPixelSpacing: [2, 2, 2]\n  interpolator:", {}),
        (
            "p.yaml",
            "setting: {binWidth: 5e1, normalize: yes, normalizeScale: 1e3}",
            {"binWidth": 50, "normalize": True, "normalizeScale": 1000},
        ),
        ("p.json", '{\n\t"setting": {\n\t\t"binWidth":\t5e1\n\t}\n}', {"binWidth": 50}),
    ],
)
def test_files_mean_what_they_do_in_pyradiomics(tmp_path, rng, name, text, meaning):
    X = [random_scan(rng)]
    expected = from_pyradiomics({"setting": meaning}).fit_transform(X)
    assert_array_equal(from_file(tmp_path, text, name).fit_transform(X), expected)


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.yaml", ALIASES, "limit of 10 nested levels or of 10,000 values"),
        ("p.yaml", "setting: &a {label: *a}", "limit of 10 nested"),
        ("p.yaml", "setting: " + "[" * 50_000, "limit of 10 nested"),
        ("p.json", "[" * 50_000, "limit of 10 nested"),
        ("p.yaml", "#" * 200_000, "limit of 100 kB"),
        ("p.yaml", "setting:\n  binWidth: 5\n  binWidth: 25", "duplicate key"),
        ("p.json", '{"setting": {"binWidth": 5, "binWidth": 25}}', "duplicate key"),
    ],
    ids=range(7),
)
def test_files_that_are_refused(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        from_file(tmp_path, text, name)


def test_the_minimum_size_holds_after_re_segmenting():
    scan = Scan(np.arange(24.0).reshape(2, 3, 4))
    setting = {"binCount": 4, "resegmentRange": [14], "minimumROISize": 9}
    assert len(from_pyradiomics({"setting": setting}).fit_transform([scan])) == 1
    with pytest.raises(ScanError, match="has 10 voxels"):
        from_pyradiomics({"setting": setting | {"minimumROISize": 10}}).fit_transform([scan])


def test_force2d_on_one_slice_adds_the_outline(rng):
    image, mask = random_arrays(rng)
    one_slice = mask & (np.arange(7) == 3)[:, None, None]

    def families(*masks):
        features = from_pyradiomics({"setting": {"force2D": True}}).fit_transform([Scan(image, m) for m in masks])
        return features.columns.str.split("_").str[1].unique().tolist()[:3]

    assert families(one_slice) == ["shape", "shape2D", "firstorder"]
    assert families(one_slice, mask) == ["shape", "firstorder", "glcm"]


@pytest.mark.parametrize("sizes", [[0.7, 0.7, 2], [1.3, 0, 3], [3, 3, 3]])
@pytest.mark.parametrize("one_slice", [False, True])
def test_resampling_follows_pyradiomics_grid(rng, sizes, one_slice):
    image, mask = random_arrays(rng)
    mask &= (np.arange(7) == 3)[:, None, None] | (not one_slice)
    old = np.array(SPACING[::-1])
    new = np.where(np.equal(sizes, 0) | [False, False, one_slice], old, sizes)
    origin = to_simpleitk(mask).TransformContinuousIndexToPhysicalPoint(((new / old - 1) / 2 + 1e-9).tolist())
    size = np.ceil(mask.shape[::-1] * old / new - 1e-9).astype(int).tolist()

    def resample(voxels, interpolator):
        grid = origin, new.tolist(), to_simpleitk(mask).GetDirection()
        found = SimpleITK.Resample(to_simpleitk(voxels), size, SimpleITK.Transform(), interpolator, *grid)
        return SimpleITK.GetArrayFromImage(found)

    step = from_pyradiomics({"setting": {"resampledPixelSpacing": sizes}})[0].set_output(transform="default")
    volume = apply(Scan(image, mask, spacing=SPACING), step)
    assert_array_equal(volume.mask, resample(mask, SimpleITK.sitkNearestNeighbor))
    assert volume.values == pytest.approx(resample(image, SimpleITK.sitkBSpline)[volume.mask], abs=1e-4)


def test_windows_of_a_few_voxels_have_pyradiomics_run_lengths(data):
    """Each row of its voxel-wise maps is a small region, some of which meet no line twice in some direction."""
    with np.load(data / "maps/STS_024_pet.npz") as maps:
        image, mask, voxels = maps["image"], maps["mask"] > 0, maps["zyx"]
        expected = pd.DataFrame(maps["r1"], columns=maps["names"]).filter(
            regex="glrlm_(RunPercentage|LongRunEmphasis)$"
        )
    levels = np.pad(apply(Scan(image, mask), Quantizer(n_levels=32)).levels, 1)
    windows = [levels[z : z + 3, y : y + 3, x : x + 3] for z, y, x in voxels]
    steps = [Quantizer("width", bin_width=1), TextureExtractor(["glrlm_LongRunEmphasis", "glrlm_RunPercentage"])]
    found = make_pipeline(*steps).fit_transform([Scan(window, window > 0) for window in windows])
    assert found == pytest.approx(expected.to_numpy(), rel=1e-12)


def test_directions_in_which_no_line_meets_two_voxels_are_left_out():
    mask = np.zeros((2, 2, 2), dtype=bool)
    mask[0, 0, 0] = mask[0, 0, 1] = mask[1, 1, 1] = True
    # Three directions join two of the three voxels, and each then has two runs.
    assert extract(Scan(mask, mask), features="glrlm_RunPercentage").item() == pytest.approx(2 / 3)


@pytest.mark.parametrize("case", json.loads(Path(__file__).with_name("pyradiomics_settings.json").read_text()))
def test_distances_dependence_planes_and_wavelet_levels(case):
    """The file has what PyRadiomics 3.0.1 gives for this synthetic scan."""
    z, y, x = np.indices((9, 12, 11))
    image = (z * 37 + y * y * 11 + x**3 * 5 + z * y * x * 3) % 101 + 4 * y
    mask = (z - 4) ** 2 + (y - 6) ** 2 / 2 + (x - 5) ** 2 / 1.5 < 13
    found = from_pyradiomics(case["parameters"]).fit_transform([Scan(image, mask, spacing=(2.5, 0.8, 1.1))]).iloc[0]
    assert list(dict.fromkeys(name.split("_")[0] for name in found.index)) == case["variants"]
    assert found[list(case["values"])].to_dict() == pytest.approx(case["values"], rel=1e-10)
