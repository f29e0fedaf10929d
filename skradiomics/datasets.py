"""Synthetic cohorts, for examples and tests."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage, special
from sklearn.utils import check_random_state

from skradiomics._typing import Array, FilePath, Seed
from skradiomics.cohort.loading import load_cohort
from skradiomics.scan.scan import Scan

__all__ = ["make_glioma_cohort"]

_SHAPE = (14, 46, 44)


def make_glioma_cohort(
    n_patients: int = 60, *, random_state: Seed = None, folder: FilePath | None = None, separation: float = 0.6
) -> tuple[pd.DataFrame, pd.Series]:
    """Make a synthetic cohort of brain tumours, half of them of high grade.

    Each patient has a FLAIR and a contrast T1 scan with thick slices, and one irregular tumour.
    High grades tend to have a coarser texture on FLAIR, and a bright rim around a necrotic core on
    contrast T1. The tumour's size, and the mean and spread of its intensities, say nothing of the
    grade. The scans are not meant to pass for real ones.

    Parameters
    ----------
    n_patients : int, default=60
    random_state : int, RandomState instance or None, default=None
    folder : path, optional
        Also write the cohort to this new or empty folder, as NIfTI files and ``cohort.csv``. The
        scans returned then refer to those files.
    separation : float, default=0.6
        How many standard deviations each grade's two traits lie from the middle. The grades overlap: by default
        no model can expect an AUC above 0.88.

    Returns
    -------
    X : DataFrame of Scan, with the columns ``flair`` and ``t1ce``
    y : Series
        The grade: 0 for low and 1 for high.

    Examples
    --------
    >>> X, y = make_glioma_cohort(6, random_state=0)
    >>> X.shape, int(y.sum())
    ((6, 2), 3)
    """
    if n_patients < 2:
        raise ValueError(f"n_patients must be at least 2, one of each grade; got {n_patients}.")
    rng = check_random_state(random_state)
    ids = pd.Index([f"synthetic_{number:03d}" for number in range(1, n_patients + 1)], name="id")
    y = pd.Series(rng.permutation(n_patients) % 2, index=ids, name="grade")
    X = pd.DataFrame([_make_patient(separation * (2 * grade - 1), rng) for grade in y], index=ids)
    return (X if folder is None else _write(X, y, Path(folder).expanduser())), y


def _make_patient(tendency: float, rng: np.random.RandomState) -> dict[str, Scan]:
    """``tendency`` is the mean log-odds of the two traits, which is above 0 for a high grade."""
    in_plane = round(rng.uniform(0.9, 1.1), 2)
    spacing = np.array([rng.choice([3.0, 3.5, 4.0]), in_plane, in_plane])

    def noise(scale_mm: float) -> Array:
        field = ndimage.gaussian_filter(rng.standard_normal(_SHAPE), scale_mm / spacing, mode="wrap")
        return field / field.std()

    def trait() -> float:
        return special.expit(tendency + rng.standard_normal())

    millimeters = (np.moveaxis(np.indices(_SHAPE), 0, -1) - np.subtract(_SHAPE, 1) / 2) * spacing
    radii = rng.uniform(10, 13) * rng.uniform(0.85, 1.15, size=3)
    # 1 at the centre and 0 at the border of a bumpy ellipsoid, of which the mask is the main piece.
    depth = 1 - np.linalg.norm(millimeters / radii, axis=-1) * np.exp(0.1 * noise(4))
    pieces, _ = ndimage.label(depth > 0)
    mask = pieces == pieces.flat[depth.argmax()]

    coarseness, enhancement = trait(), trait()
    rim_and_core = np.exp(-(((depth - 0.15) / 0.15) ** 2)) - special.expit((depth - 0.5) / 0.05)
    patterns = {
        "flair": noise(0.5 + 0.7 * coarseness) + 0.5 * noise(4),
        "t1ce": noise(0.8) + 0.5 * noise(4) + 3 * enhancement * rim_and_core,
    }
    scans = {}
    for name, pattern in patterns.items():
        # Each tumour gets a mean and a spread of its own, so that those say nothing of the grade.
        tumor = (pattern - pattern[mask].mean()) / pattern[mask].std() * rng.uniform(50, 90) + rng.uniform(550, 750)
        image = np.where(mask, tumor, 350 + 25 * noise(3)) + 8 * rng.standard_normal(_SHAPE)
        scans[name] = Scan(image.round().astype(np.int16), mask, spacing=spacing)
    return scans


def _write(X: pd.DataFrame, y: pd.Series, folder: Path) -> pd.DataFrame:
    import nibabel

    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty. Give a new folder, so that nothing is overwritten.")
    table = y.to_frame()
    for patient, scans in X.iterrows():
        (folder / patient).mkdir(parents=True)
        volumes = {name: scan.load() for name, scan in scans.items()}
        arrays = {name: volume.image for name, volume in volumes.items()} | {"mask": volumes["flair"].mask}
        for name, array in arrays.items():
            file = f"{patient}/{name}.nii.gz"
            table.loc[patient, name] = file
            affine = np.diag([*volumes["flair"].spacing[::-1], 1])
            nibabel.save(nibabel.Nifti1Image(array.T.astype(np.int16), affine), folder / file)
    table.to_csv(folder / "cohort.csv")
    return load_cohort(folder / "cohort.csv")[X.columns]
