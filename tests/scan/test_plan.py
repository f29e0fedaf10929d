"""Cropping and fan-out are invisible."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline, make_union

from skradiomics import (
    GaborFilter,
    GradientMagnitude,
    IntensityNormalizer,
    IntensityTransform,
    IsotropicResampler,
    LaplacianOfGaussian,
    LawsFilter,
    MeanFilter,
    Quantizer,
    RegionMargin,
    Resegmenter,
    Scan,
    ScanError,
    SimoncelliWavelet,
    TextureExtractor,
    WaveletBandPass,
    WaveletSubbands,
    boxes,
)
from skradiomics.features.catalogue import resolve
from skradiomics.features.region import MeasureFeatures
from skradiomics.io import source
from skradiomics.preprocessing import bandpass
from skradiomics.preprocessing.reslicing import Reslicer
from skradiomics.scan.scan import load_around
from tests.helpers import SPACING, apply, extract, random_arrays, random_scan, write


def random_step(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    padding, rotations = pick("zero", "nearest", "periodic", "mirror"), pick(None, "max", "mean")
    return pick(
        WaveletSubbands(pick("coif1", "haar"), pick("LLL", "HLH", "LHL"), level=pick(1, 2)),
        WaveletSubbands("db2", "LHH", level=pick(1, 2), convention="ibsi", rotations=rotations, padding=padding),
        MeanFilter(pick(3, 7), padding, pick(False, True)),
        LawsFilter(pick("L5S5R5", "L3S5", "S3L5L5"), rotations, pick(None, 2), padding),
        LaplacianOfGaussian(1.5, convention=pick("pyradiomics", "ibsi"), padding=padding),
        Reslicer(pick(1, 2)),
        WaveletSubbands("db3", "HL", slicewise=True),
        LaplacianOfGaussian(pick(0.6, 2.0), pick(False, True)),
        GradientMagnitude(),
        IntensityTransform(pick("square", "squareroot", "logarithm")),
        IntensityNormalizer(pick("zscore", "nyul"), pick("image", "region", "nonzero")),
        RegionMargin(pick(1.2, 3), pick(False, True), pick(False, True)),
        RegionMargin(-2, ring=True),
        *2 * [IsotropicResampler(1.2)],
        WaveletBandPass(pick(0.5, 1, 2), pick("haar", "sym8", "db2", "bior2.2")),
        IsotropicResampler(
            pick("in-plane", 0.9, 1.3, 2, {"slice": 2, "column": 0.7}),
            pick("linear", "cubic", "nearest"),
            pick(False, True),
            pick(False, True),
            pick("center", "corner"),
            pick("linear", "nearest"),
        ),
    )


@pytest.mark.parametrize("seed", range(100))
def test_a_recipe_on_the_cropped_region_equals_it_on_the_whole_image(seed):
    rng = np.random.default_rng(seed)
    image, _ = random_arrays(rng, (17, 71, 56))
    mask = np.zeros(image.shape, dtype=bool)
    size = np.array([5, 11, 9])
    corner = rng.integers(-3, image.shape - size + 4).clip(0, image.shape - size)  # Often at the border.
    mask[tuple(map(slice, corner, corner + size))] = random_arrays(rng, tuple(size), margin=0)[1]
    scan = Scan(image, mask, spacing=SPACING)
    steps = [random_step(rng) for _ in range(rng.integers(1, 4))]
    quantizer = Quantizer(rng.choice(["uniform", "equal", "lloyd"]), 8)
    features = ["texture", "peak", "gldzm", "shape_MeshVolume", "shape_MoransI"]

    after_margins = max((at + 1 for at, step in enumerate(steps) if isinstance(step, RegionMargin)), default=0)
    if seed % 3 == 0:
        steps.insert(rng.integers(after_margins, len(steps) + 1), Resegmenter(n_sigma=1.5))
    elif seed % 3 == 1 and not after_margins:
        steps.insert(0, Resegmenter((np.median(image[mask]) - 40, None)))
    if any(isinstance(step, Reslicer) for step in steps):
        features.remove("shape_MeshVolume")  # It keeps the image's own axes.

    whole = apply(scan, *steps, quantizer)
    expected = MeasureFeatures(resolve(features), TextureExtractor().settings())(whole)
    assert_array_equal(extract(scan, *steps, quantizer, features=features), expected)


@pytest.mark.parametrize("seed", range(24))
def test_fourier_filters_on_the_cropped_region_equal_those_of_the_whole_image_within_rounding(seed):
    rng = np.random.default_rng(seed)
    image, _ = random_arrays(rng, (14, 41, 36))
    mask = np.zeros(image.shape, dtype=bool)
    corner = rng.integers(-3, np.array(image.shape) - 2).clip(0)
    mask[tuple(map(slice, corner, corner + 5))] = True
    padding = ["zero", "nearest", "periodic", "mirror"][seed % 4]
    step = [
        GaborFilter(1.5, 3, 0.8, theta_step=np.pi / 3, planes="all", padding=padding),
        SimoncelliWavelet(2, (0, 1, 1), padding),
        LaplacianOfGaussian(1.5, True, riesz=(2, 0), padding=padding),
    ][seed % 3]
    (scan,) = step.fit_transform([Scan(image, mask, spacing=SPACING)])[0]
    whole = scan.load()
    assert_allclose(load_around(scan, 0).values, whole.values, rtol=0, atol=1e-13 * np.abs(whole.image).max())


@pytest.mark.parametrize("seed", range(60))
def test_skipping_the_body_between_lesions_changes_nothing(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    image, _ = random_arrays(rng, (30, 80, 70))
    mask = np.zeros(image.shape, dtype=bool)
    for _ in range(rng.integers(2, 5)):
        size = rng.integers(1, [5, 9, 9] if seed % 3 else [2, 3, 3])  # Some are too small to have all directions.
        corner = rng.integers(-3, image.shape - size + 4).clip(0, image.shape - size)
        mask[tuple(map(slice, corner, corner + size))] = True
    steps = [random_step(rng) for _ in range(rng.integers(0, 4))]
    options = {"dimension": rng.choice(["3d", "2.5d", "2d"]), "aggregation": rng.choice(["average", "merge"])}
    features = ["texture", "gldzm", "ivh", "histogram", *(["shape_Maximum3DDiameter"] if seed % 4 == 0 else [])]

    def outcome():
        try:
            return extract(Scan(image, mask, spacing=SPACING), *steps, features=features, cache=False, **options)
        except ScanError as error:
            return str(error)

    expected = outcome()
    monkeypatch.setattr(boxes, "SMALLEST_WITH_GAPS", 0)
    monkeypatch.setattr(boxes, "NARROWEST_GAP", 1)
    assert boxes.has_gaps(boxes.occupied(mask, boxes.whole_box(mask.shape)))
    assert_array_equal(outcome(), expected)


def test_lesions_far_apart_cost_little_memory(rng):
    mask = np.zeros((200, 150, 150), dtype=bool)
    mask[20:25, 20:25, 20:25] = mask[170:175, 120:125, 120:125] = True
    scan = Scan(rng.integers(100, size=mask.shape, dtype=np.uint8), mask)
    steps = [WaveletSubbands(), IsotropicResampler(0.7)]
    extract(scan, *steps, cache=False)  # Compiles.
    tracemalloc.start()
    extract(scan, *steps, cache=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * mask.size  # One filtered image of their box would take five times that.


def test_the_structures_of_one_scan_read_its_files_once(rng, tmp_path, monkeypatch):
    image, mask = random_arrays(rng)
    labels = mask * rng.integers(1, 5, mask.shape)
    files = write(tmp_path / "ct.nii", image), write(tmp_path / "atlas.nii", labels)
    reads = []
    for name in ("read_image", "read_mask"):
        function = getattr(source, name)
        monkeypatch.setattr(source, name, lambda path, read=function: reads.append(path) or read(path))
    scans = [Scan(*files, label=label) for label in (1, 2, 3, 4)]
    means = TextureExtractor("firstorder_Mean", n_jobs=2, cache=False).fit_transform(scans)
    assert means.ravel() == pytest.approx([image[labels == label].mean() for label in (1, 2, 3, 4)])
    assert len(reads) == 2


def sweep(ratio, spacing, method, n_levels):
    return [WaveletBandPass(ratio), IsotropicResampler(spacing), Quantizer(method, n_levels)]


PAPER = ([1 / 2, 2 / 3, 1, 3 / 2, 2], ["in-plane", 1, 2, 3, 4, 5], ["equal", "lloyd"], [8, 16, 32, 64])


def test_the_papers_sweep_equals_its_single_pipelines(rng):
    scan = random_scan(rng, (9, 24, 20))
    extractor = TextureExtractor("vallieres", aggregation="merge", cache=False)
    pipeline = make_pipeline(*sweep(*PAPER), extractor).set_output(transform="pandas")
    swept = pipeline.fit_transform([scan]).iloc[0]
    table = extractor.describe_features()
    assert len(swept) == 9690
    assert table.index.equals(swept.index)
    assert table.columns.tolist() == ["family", "feature", "ibsi_id", "ratio", "spacing", "method", "n_levels"]
    assert table.loc["bandpass-2_1mm_equal-16_glcm_SumAverage"].tolist() == [
        *("glcm", "SumAverage", "ZGXS", 2, 1, "equal", 16)
    ]

    checked = set()
    for ratio, spacing, method, n_levels in itertools.product(*PAPER):
        single = extract(scan, *sweep(ratio, spacing, method, n_levels), **extractor.get_params())
        quantizer = (table.method == method) & (table.n_levels == n_levels) | table.method.isna()
        rows = table[(table.ratio == ratio) & (table.spacing == spacing) & quantizer]
        assert_array_equal(swept[rows.index], single[f"bandpass-{ratio:.4g}_" + rows.family + "_" + rows.feature])
        checked.update(rows.index)
    assert len(checked) == 9690


def test_a_sweep_reads_and_transforms_once(rng, monkeypatch):
    calls = []
    for owner, name in [(source.Source, "load"), (bandpass, "_outer_bands")]:
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=function, n=name: calls.append(n) or f(*a))
    extract(random_scan(rng, (9, 24, 20)), *sweep(*PAPER), features="glcm_Contrast")
    assert calls == ["load", "_outer_bands"]


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_names(cohort, output):
    X, _ = cohort
    features = ["glcm_Contrast", "firstorder_Mean"]
    pipeline = make_pipeline(IsotropicResampler(2), Quantizer(n_levels=[8, 16]), TextureExtractor(features))
    pipeline.set_output(transform=output)
    one = ["uniform-8_glcm_Contrast", "original_firstorder_Mean", "uniform-16_glcm_Contrast"]
    assert pipeline.fit(X[["flair"]]).get_feature_names_out().tolist() == one
    both = [f"{column}__{name}" for column in X for name in one]
    assert pipeline.fit(X).get_feature_names_out().tolist() == both
    assert pipeline[-1].describe_features().index.tolist() == both
    assert pipeline[-1].describe_features()["column"].tolist() == 3 * ["flair"] + 3 * ["t1ce"]


def test_variants_that_no_tag_tells_apart_take_their_columns_names(cohort):
    X = cohort[0][["flair"]]
    union = make_union(IsotropicResampler(1), IsotropicResampler(2))
    pipeline = make_pipeline(union, TextureExtractor("firstorder_Variance")).set_output(transform="pandas")
    features = pipeline.fit_transform(X)
    assert features.columns.str.split("__").str[0].tolist() == ["isotropicresampler-1", "isotropicresampler-2"]
    assert features.iloc[0, 1] == extract(X.iloc[0, 0], IsotropicResampler(2), features="firstorder_Variance").item()


def test_one_scan_in_two_columns_stays_two_columns(rng):
    scan = random_scan(rng)
    extractor = TextureExtractor("firstorder_Mean").fit(pd.DataFrame({"a": [scan], "b": [scan]}))
    assert [name[0] for name in extractor.get_feature_names_out()] == ["a", "b"]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([Quantizer(n_levels=[8, 8])], "none may be repeated"),
        ([Quantizer(n_levels=[])], "at least one"),
        ([Quantizer(n_levels=[8, 5000])], "'n_levels' parameter"),
        ([WaveletBandPass([1.5, 1.50001])], "repeats a value"),
        ([IsotropicResampler((1, 1, 3))], "looks like a voxel size"),
        ([IsotropicResampler([1, 1, 3])], "looks like a voxel size"),
        ([IsotropicResampler((0.8, 0.9, 3))], "looks like a voxel size"),
        ([Quantizer(), WaveletBandPass()], "quantized scans"),
        ([Quantizer(), IsotropicResampler()], "quantized scans"),
        ([Quantizer(), Quantizer()], "quantized scans"),
    ],
)
def test_recipes_that_are_refused(rng, steps, message):
    with pytest.raises(ValueError, match=message):
        make_pipeline(*steps).fit([random_scan(rng)])
