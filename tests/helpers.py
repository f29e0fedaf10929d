"""Builders of test scans, with unequal sizes and spacings so that swapped axes show."""

import nibabel
import numpy as np
import SimpleITK
from scipy import ndimage
from sklearn.pipeline import make_pipeline

from skradiomics import Scan, TextureExtractor, make_survival

SPACING = (2.5, 0.8, 1.1)
AFFINE = np.array([[0, 0, -1.1, 30], [0, -0.8, 0, -12], [2.5, 0, 0, 7], [0, 0, 0, 1]])
"""From (slice, row, column) to RAS+ mm."""


def random_arrays(rng, shape=(7, 12, 10), margin=1):
    """A smooth integer image, and an irregular region that stays ``margin`` voxels from the border."""
    image = (ndimage.gaussian_filter(rng.normal(size=shape), 0.8) * 300 + 100).round()
    inner = tuple(slice(margin, n - margin) if n > 2 * margin else slice(None) for n in shape)
    mask = np.zeros(shape, dtype=bool)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 1)[inner]
    mask[inner] = field >= np.quantile(field, 0.3)
    return image, mask


def random_scan(rng, shape=(7, 12, 10), margin=1):
    return Scan(*random_arrays(rng, shape, margin), spacing=SPACING)


def apply(scan, *steps):
    """The volume that single-valued steps make of a scan."""
    return make_pipeline(*steps).fit_transform([scan])[0, 0].load()


def extract(scan, *steps, **parameters):
    """One scan's features, as a Series."""
    pipeline = make_pipeline(*steps, TextureExtractor(**parameters)).set_output(transform="pandas")
    return pipeline.fit_transform([scan]).iloc[0]


def to_nibabel(voxels, affine=AFFINE):
    voxels = voxels.astype(np.uint8) if voxels.dtype == bool else voxels
    return nibabel.Nifti1Image(voxels.T, affine[:, [2, 1, 0, 3]], dtype=voxels.dtype)


def to_simpleitk(voxels, affine=AFFINE):
    image = SimpleITK.GetImageFromArray(voxels.astype(np.uint8) if voxels.dtype == bool else voxels)
    lps = np.diag([-1, -1, 1]) @ affine[:3, [2, 1, 0, 3]]
    spacing = np.linalg.norm(lps[:, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((lps[:, :3] / spacing).ravel().tolist())
    image.SetOrigin(lps[:, 3].tolist())
    return image


def write(path, voxels, affine=AFFINE):
    if ".nii" in path.name:
        nibabel.save(to_nibabel(voxels, affine), path)
    else:
        SimpleITK.WriteImage(to_simpleitk(voxels, affine), str(path))
    return path


def random_survival(rng, log_hazards):
    """Exponential times, of which about a third are censored."""
    times, ends = rng.exponential(np.exp(-log_hazards)), rng.exponential(2.5, len(log_hazards))
    return make_survival(np.minimum(times, ends), times <= ends)
