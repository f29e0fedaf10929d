"""Whole pipelines, selectors and models."""

import itertools
import time

import numpy as np

SIGMAS = [1.0, 2.0, 3.0]
SWEEP = [1 / 2, 2 / 3, 1, 3 / 2, 2], ["in-plane", 1, 2, 3, 4, 5], ["equal", "lloyd"], [8, 16, 32, 64]


def box(mask, margin=0):
    margins = np.broadcast_to(margin, 3)
    return tuple(slice(max(0, i.min() - m), i.max() + 1 + m) for i, m in zip(mask.nonzero(), margins, strict=True))


def our_extraction(image, mask, spacing, steps, features, aggregation="merge"):
    from sklearn.pipeline import make_pipeline

    from skradiomics import Scan, TextureExtractor

    extractor = TextureExtractor(features, aggregation=aggregation, cache=False)
    X = [Scan(image, mask, spacing=spacing)]
    model = (make_pipeline(*steps, extractor) if steps else extractor).fit(X)
    return lambda: model.transform(X)


def without_mcc(name):
    from skradiomics.features.catalogue import SETS

    return [key for key in SETS[name] if key != "glcm_MCC"]


def ours_texture(image, mask, spacing, n_levels):
    from skradiomics import Quantizer

    steps = [] if n_levels == 32 else [Quantizer(n_levels=n_levels)]
    return our_extraction(image[box(mask)], mask[box(mask)], spacing, steps, without_mcc("texture"))


def ours_default(image, mask, spacing):
    return our_extraction(image[box(mask)], mask[box(mask)], spacing, [], "texture", "average")


def ours_filters(image, mask, spacing):
    from skradiomics import FilterBank, LaplacianOfGaussian, WaveletSubbands

    bank = FilterBank([WaveletSubbands(), LaplacianOfGaussian(SIGMAS)])
    return our_extraction(image, mask, spacing, [bank], without_mcc("pyradiomics"))


def ours_sweep(image, mask, spacing):
    from skradiomics import IsotropicResampler, Quantizer, WaveletBandPass

    steps = [WaveletBandPass(SWEEP[0]), IsotropicResampler(SWEEP[1]), Quantizer(*SWEEP[2:])]
    return our_extraction(image, mask, spacing, steps, "vallieres")


def pictologics_features(image, mask, n_levels=32):
    from pictologics.features import intensity, texture
    from pictologics.preprocessing import discretise_image

    inside = mask.view(bool)
    levels = discretise_image(image, "FBN", mask, n_bins=n_levels)
    intensity.calculate_intensity_features(image[inside])
    intensity.calculate_intensity_histogram_features(levels[inside], n_levels)
    texture.calculate_all_texture_features(
        levels, mask, n_levels, families=["glcm", "glrlm", "glszm", "ngldm", "ngtdm"]
    )


def pictologics_texture(image, mask, spacing, n_levels):
    image, mask = image[box(mask)].astype(float), mask[box(mask)].astype(np.uint8)
    return lambda: pictologics_features(image, mask, n_levels)


def pictologics_filters(image, mask, spacing):
    from pictologics.features.morphology import calculate_morphology_features
    from pictologics.filters import laplacian_of_gaussian, wavelet_transform
    from pictologics.loader import Image

    image, spacing, region = image.astype(float), tuple(spacing), mask[box(mask)].astype(np.uint8)

    def around(margin):
        """Only as much of the image as a filter reaches, and the region's box in it."""
        return np.ascontiguousarray(image[box(mask, margin)]), box(mask[box(mask, margin)])

    near, wide = around(3), {sigma: around(np.ceil(4 * sigma / np.array(spacing)).astype(int)) for sigma in SIGMAS}

    def run():
        calculate_morphology_features(Image(region, spacing, (0, 0, 0)))
        pictologics_features(np.ascontiguousarray(near[0][near[1]]), region)
        for band in map("".join, itertools.product("LH", repeat=3)):
            filtered = wavelet_transform(near[0], "coif1", 1, band, "periodic")
            pictologics_features(filtered[near[1]].astype(float), region)
        for sigma, (part, inner) in wide.items():
            pictologics_features(laplacian_of_gaussian(part, sigma, spacing)[inner].astype(float), region)

    return run


def pictologics_sweep(image, mask, spacing):
    import pywt
    from pictologics.features import intensity, texture
    from scipy import ndimage

    def lloyd_edges(values, sums, edges):
        for _ in range(1000):
            cuts = np.unique(np.r_[0, values.searchsorted(edges), len(values)])
            means = np.diff(sums[cuts]) / np.diff(cuts)
            edges, previous = (means[1:] + means[:-1]) / 2, edges
            if np.array_equal(edges, previous):
                break
        return edges

    def run():
        bands = pywt.dwtn(image.astype(float), "sym8")
        window = box(mask, 2)
        zooms = [spacing / (min(spacing[1:]) if size == "in-plane" else size) for size in SWEEP[1]]
        regions = [ndimage.zoom(mask[window].astype(np.float32), zoom, order=1) >= 0.5 for zoom in zooms]
        for ratio in SWEEP[0]:
            weighted = {k: v * (4 * ratio if len(set(k)) == 2 else 4) / (3 * ratio + 1) for k, v in bands.items()}
            filtered = pywt.idwtn(weighted, "sym8")[tuple(map(slice, image.shape))][window]
            for zoom, region in zip(zooms, regions, strict=True):
                inside = ndimage.zoom(filtered, zoom, order=1)[region]
                values = np.sort(inside)
                sums = np.r_[0, values.cumsum()]
                intensity.calculate_intensity_features(values)
                for method, n in itertools.product(*SWEEP[2:]):
                    edges = values[np.arange(1, n) * len(values) // n]
                    levels = np.zeros(region.shape)
                    levels[region] = 1 + (
                        edges if method == "equal" else lloyd_edges(values, sums, edges)
                    ).searchsorted(inside)
                    texture.calculate_all_texture_features(
                        levels, region.view(np.uint8), n, families=["glcm", "glrlm", "glszm", "ngtdm"]
                    )

    return run


def pyradiomics_default(image, mask, spacing):
    import radiomics
    import SimpleITK

    radiomics.setVerbosity(60)
    images = [SimpleITK.GetImageFromArray(array[box(mask)]) for array in (image, mask.astype(np.uint8))]
    for stored in images:
        stored.SetSpacing(spacing[::-1].tolist())
    families = [family for name, family in radiomics.getFeatureClasses().items() if not name.startswith("shape")]
    return lambda: [family(*images, binCount=32).execute() for family in families]


def table(n_rows, n_columns):
    X = np.random.default_rng(0).random((n_rows, n_columns))
    return X, (X[:, :5].sum(axis=1) > 2.5).astype(int)


def ours_relief(n_rows, power):
    from skradiomics import ReliefSelector

    X, y = table(n_rows, 13_824)
    return lambda: ReliefSelector(n_neighbors=10, power=power).fit(X, y)


def fastselect_relief(n_rows, power):
    from fast_select import ReliefF

    X, y = table(n_rows, 13_824)
    return lambda: ReliefF(19, n_neighbors=10, backend="cpu", n_jobs=1).fit(X, y)


def ours_svc(n_rows):
    from skradiomics import MultiKernelSVC

    X, y = table(n_rows, 76)
    model = MultiKernelSVC("chi2", {n: slice(19 * n, 19 * n + 19) for n in range(4)}, [0.35, 0.15, 0.15, 0.35], sigma=1)
    return lambda: model.fit(X, y).decision_function(X[: n_rows // 4])


def sklearn_svc(n_rows):
    from sklearn.metrics.pairwise import chi2_kernel
    from sklearn.svm import SVC

    X, y = table(n_rows, 76)
    X = X * np.repeat([0.35, 0.15, 0.15, 0.35], 19)  # χ² is linear in the scale, so this is the same kernel.
    model = SVC(kernel="precomputed")
    return lambda: model.fit(chi2_kernel(X, gamma=0.25), y).decision_function(
        chi2_kernel(X[: n_rows // 4], X, gamma=0.25)
    )


def ours_cnn(phase, n_scans=6, device="cpu"):
    from skradiomics import CNN3DFeaturizer, Scan

    X = [Scan(image) for image in np.random.default_rng(0).normal(size=(n_scans, 30, 30, 30))]
    y = np.arange(n_scans) % 2
    model = CNN3DFeaturizer(max_epochs=1, device=device, random_state=0, cache=False).fit(X, y)
    return (lambda: model.fit(X, y)) if phase == "training" else (lambda: model.transform(X))


def skorch_cnn(phase, n_scans=6, device="cpu"):
    import skorch
    import torch
    from torch import nn

    layers = []
    for n_in, n_out in itertools.pairwise([1, 16, 32, 64]):
        layers += [nn.ConstantPad3d((0, 1) * 3, 0), nn.Conv3d(n_in, n_out, 2), nn.ReLU(inplace=True), nn.AvgPool3d(2)]
    features = nn.Sequential(*layers[:-1], nn.Flatten()).to(device)
    settings = {"optimizer": torch.optim.Adam, "max_epochs": 1, "batch_size": 16, "train_split": None, "verbose": 0}
    net = skorch.NeuralNetClassifier(
        nn.Sequential(features, nn.Linear(13_824, 2)), criterion=nn.CrossEntropyLoss, device=device, **settings
    )
    patches, y = torch.randn(n_scans * 46, 1, 24, 24, 24), torch.arange(n_scans * 46) % 2

    @torch.no_grad()
    def transform():
        return [features(batch.to(device)).sum(dim=0).cpu() for batch in patches.split(16 if device == "cpu" else 46)]

    return (lambda: net.fit(patches, y)) if phase == "training" else transform


def best_seconds(function, budget=0.7):
    """The fastest of the calls that fit into the budget, and of two at least, so that compiling is left out."""
    times = []
    while len(times) < 2 or sum(times[1:]) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
