"""Tumour volume, as the baseline that a radiomic model has to beat."""

import warnings

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.errors import ScanError
from skradiomics.features.extractor import TextureExtractor
from skradiomics.scan.scan import Scan, source_of
from skradiomics.scan.table import scan_columns


def log_volumes(X: pd.DataFrame) -> Array | None:
    """Of the regions in the first column of scans that has masks."""
    columns = [name for name in scan_columns(X) if all(isinstance(s, Scan) and source_of(s).mask for s in X[name])]
    if not columns:
        return None
    try:
        extractor = TextureExtractor("shape_VoxelVolume").set_output(transform="default")
        return np.log(extractor.fit_transform(X[columns[0]])[:, 0])
    except ScanError as error:
        warnings.warn(f"There is no comparison with tumour volume. {error}", stacklevel=3)
        return None


def volume_scores(volumes: Array, y: Array, new: Array) -> Array:
    """Volume as a score for each class, in the direction that the training patients show."""
    signs = [1 if volumes[y == label].mean() >= volumes[y != label].mean() else -1 for label in np.unique(y)]
    return np.outer(new, signs)
