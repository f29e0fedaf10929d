"""Writes folders as exports leave them. Each scan's region has its own mean, so a wrong pairing shows."""

import re

import numpy as np
import pytest
import SimpleITK

from skradiomics import TextureExtractor, find_cohort

IDS = ["p1", "p10", "p1 b", "Müller 7"]
SHAPE = (4, 12, 14)


def image(number):
    return np.random.default_rng(number).integers(50, 500, SHAPE).astype(np.int16)


def mask(number):
    region = np.zeros(SHAPE, np.uint8)
    region[1:3, 2 : 6 + number % 5, 3 : 7 + number // 5] = 1
    return region


def mean(image_number, mask_number):
    return pytest.approx(image(image_number)[mask(mask_number) > 0].mean())


def write(voxels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(voxels), path)


def means(X):
    extractor = TextureExtractor("firstorder_Mean", cache=False)
    return {
        name: dict(zip(scans.dropna().index, extractor.fit_transform(scans.dropna())[:, 0], strict=True))
        for name, scans in X.items()
    }


def listed(root, paths, **options):
    """Each row's image and mask by column, for files of which those named as a region are masks."""
    for number, path in enumerate(paths):
        write(mask(number) if re.search("mask|tumor|liver|label", path) else image(number), root / path)
    X = find_cohort(root, say=None, **options)
    scans = X.drop(columns="patient_id", errors="ignore").stack().dropna()
    return {
        key: tuple(file.relative_to(root).as_posix() for file in (scan.source.image, scan.source.mask))
        for key, scan in scans.items()
    }


def paths(*patterns, ids="p1 p2 p3", without=()):
    return [
        path
        for patient in ids.split()
        for pattern in patterns
        if (path := pattern.format(patient) + ".nii") not in without
    ]
