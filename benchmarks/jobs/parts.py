"""Each family of features and each image step alone."""

import numpy as np

from jobs.whole import box, our_extraction

PICTOLOGICS_FAMILIES = {"gldm": "ngldm"}
AUTOCORRELATION = ["shape_GearysC", "shape_MoransI"]


def ours_family(image, mask, spacing, family):
    from skradiomics.features.catalogue import FAMILIES

    keys = {
        "morphology": [key for key in FAMILIES["shape"] if key not in AUTOCORRELATION],
        "autocorrelation": AUTOCORRELATION,
        "glcm": [key for key in FAMILIES["glcm"] if key != "glcm_MCC"],
    }.get(family, family)
    window = box(mask, 16 * (family == "peak"))
    return our_extraction(image[window], mask[window], spacing, [], keys)


def pictologics_family(image, mask, spacing, family):
    from pictologics.features import intensity, morphology, texture
    from pictologics.loader import Image
    from pictologics.preprocessing import discretise_image

    window = box(mask, 16 * (family == "peak"))
    image, inside = image[window].astype(float), mask[window].copy()
    mask = inside.astype(np.uint8)
    pair = [Image(array, tuple(spacing), (0, 0, 0)) for array in (image, mask)]

    def levels():
        return discretise_image(image, "FBN", mask, n_bins=32)

    def first_order():
        intensity.calculate_intensity_features(image[inside])
        intensity.calculate_intensity_histogram_features(levels()[inside], 32)

    def matrices():
        texture.calculate_all_texture_features(levels(), mask, 32, families=[PICTOLOGICS_FAMILIES.get(family, family)])

    return {
        "shape": lambda: morphology.calculate_morphology_features(*pair[::-1]),
        "morphology": lambda: morphology.calculate_morphology_features(*pair[::-1]),
        "autocorrelation": lambda: intensity.calculate_spatial_intensity_features(*pair),
        "peak": lambda: intensity.calculate_local_intensity_features(*pair),
        "firstorder": first_order,
        "histogram": lambda: intensity.calculate_intensity_histogram_features(levels()[inside], 32),
        "ivh": lambda: intensity.calculate_ivh_features(image[inside]),
    }.get(family, matrices)


def ours_levels(image, mask, spacing, n_levels):
    from skradiomics import Quantizer

    return our_extraction(image, mask, spacing, [Quantizer(n_levels=n_levels)], "texture", "average")


def ours_step(image, mask, spacing, step):
    import skradiomics as rad

    steps = {
        "linear": rad.IsotropicResampler(1.5),
        "cubic": rad.IsotropicResampler(1.5, "cubic"),
        "wavelet": rad.WaveletSubbands(),
        "Laplacian": rad.LaplacianOfGaussian(2.0),
        "z-score": rad.IntensityNormalizer(),
        "re-segmentation": rad.Resegmenter(n_sigma=3),
        "ring": rad.RegionMargin(5, ring=True),
    }
    return our_extraction(image, mask, spacing, [steps[step]], "firstorder_Mean")


def pictologics_step(image, mask, spacing, step):
    from pictologics import filters, preprocessing
    from pictologics.loader import Image

    spacing = tuple(spacing)
    margins = {"Laplacian": np.ceil(8 / np.array(spacing)), "ring": np.ceil(5 / np.array(spacing)), "z-score": 16}
    window = box(mask, np.int64(margins.get(step, 0 if step == "re-segmentation" else 3)))
    image, inside = image[window].astype(float), mask[window].copy()
    scan, region = (Image(array, spacing, (0, 0, 0)) for array in (image, inside.astype(np.uint8)))

    def resampled():
        kept = preprocessing.resample_image(region, (1.5,) * 3, mask_threshold=0.5).array > 0
        return preprocessing.resample_image(scan, (1.5,) * 3, step).array[kept].mean()

    def bands():
        names = (x + y + z for x in "LH" for y in "LH" for z in "LH")
        return [filters.wavelet_transform(image, "coif1", 1, band, "periodic")[inside].mean() for band in names]

    return {
        "wavelet": bands,
        "Laplacian": lambda: filters.laplacian_of_gaussian(image, 2.0, spacing)[inside].mean(),
        "z-score": lambda: preprocessing.normalise_image(scan, "zscore").array[inside].mean(),
        "re-segmentation": lambda: image[preprocessing.filter_outliers(scan, region).array > 0].mean(),
        "ring": lambda: image[preprocessing.grow_mask(region, 5, 0).array > 0].mean(),
    }.get(step, resampled)


def ours_correlation(n_columns):
    from skradiomics import CorrelationSelector

    X = np.random.default_rng(0).normal(size=(200, n_columns))
    return lambda: CorrelationSelector().fit(X)
