"""Voxel-wise maps, and IBSI's filters."""

import math
import tempfile
from pathlib import Path

import numpy as np

from jobs.whole import box, our_extraction


def ours_maps(image, mask, spacing, radius, keys):
    from skradiomics import Scan, feature_maps

    scan = Scan(image, mask, spacing=spacing)
    return lambda: dict(feature_maps(scan, keys, radius))


def flash_maps(image, mask, spacing, radius, keys):
    """Its call also writes an HDF5 file, which cannot be turned off."""
    import logging

    import SimpleITK
    from flash_radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.disable(logging.WARNING)
    images = [SimpleITK.GetImageFromArray(array[box(mask, radius)]) for array in (image, mask.astype(np.uint8))]
    for stored in images:
        stored.SetSpacing(spacing[::-1].tolist())
    extractor = RadiomicsFeatureExtractor(backend="cpu", num_threads=1, binCount=32, kernelRadius=radius)
    extractor.disableAllFeatures()
    families = {key.split("_")[0] for key in keys}
    extractor.enableFeaturesByName(
        **{own: [key.split("_")[1] for key in keys if key.startswith(own)] for own in families}
    )
    folder = tempfile.TemporaryDirectory()

    def run():
        file = Path(folder.name, "maps.h5")
        extractor.execute(*images, spatialMode=True, output_hdf5_path=file)
        file.unlink()

    return run


def ours_filter(image, mask, spacing, name):
    from ibsi2 import FEATURES

    import skradiomics as rad

    rotated = {"convention": "ibsi", "rotations": "mean", "padding": "mirror"}
    steps = {
        "mean": rad.MeanFilter(5),
        "Laplacian": rad.LaplacianOfGaussian(1.5, convention="ibsi", padding="mirror"),
        "Laws": rad.LawsFilter("L5E5E5", "max", 7),
        "Gabor": rad.GaborFilter(5, 2, 1.5, theta_step=math.pi / 8, planes="all"),
        "db3 LLH": rad.WaveletSubbands("db3", "LLH", **rotated),
        "db3 HHH, level 2": rad.WaveletSubbands("db3", "HHH", level=2, **rotated),
        "Simoncelli": rad.SimoncelliWavelet(1),
        "Simoncelli, level 2": rad.SimoncelliWavelet(2),
        "Riesz of Laplacian": rad.LaplacianOfGaussian(1.5, convention="ibsi", riesz=(1, 0, 0), padding="periodic"),
    }
    return our_extraction(image, mask, spacing, [steps[name]], FEATURES)


def pictologics_filter(image, mask, spacing, name):
    """It gets only as much of the image as the filter reaches."""
    from pictologics import filters
    from pictologics.features.intensity import calculate_intensity_features

    reach = {"mean": 2, "Laplacian": 6, "Laws": 9, "Gabor": 20, "db3 LLH": 3, "db3 HHH, level 2": 9}
    window = box(mask, reach.get(name, 10_000))
    image, inside, spacing = np.ascontiguousarray(image[window]), mask[window].copy(), tuple(spacing)
    region = box(inside)
    filtered = {
        "mean": lambda: filters.mean_filter(image, 5, "mirror")[inside],
        "Laplacian": lambda: filters.laplacian_of_gaussian(image, 1.5, spacing, boundary="mirror")[inside],
        "Laws": lambda: filters.laws_filter(image, "L5E5E5", "mirror", True, "max", True, 7)[inside],
        "Gabor": lambda: filters.gabor_filter(
            image, 5, 2, 1.5, 0, spacing, "mirror", True, math.pi / 8, average_over_planes=True, region=region
        )[inside[region]],
        "db3 LLH": lambda: filters.wavelet_transform(image, "db3", 1, "LLH", "mirror", True)[inside],
        "db3 HHH, level 2": lambda: filters.wavelet_transform(image, "db3", 2, "HHH", "mirror", True)[inside],
        "Simoncelli": lambda: filters.simoncelli_wavelet(image, 1)[inside],
        "Simoncelli, level 2": lambda: filters.simoncelli_wavelet(image, 2)[inside],
        "Riesz of Laplacian": lambda: filters.riesz_log(image, 1.5, spacing, (1, 0, 0))[inside],
    }[name]
    return lambda: calculate_intensity_features(filtered())
