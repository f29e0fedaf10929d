"""The estimator that describes scans with a ResNet-18 pretrained on ImageNet."""

import os
from numbers import Integral
from pathlib import Path

from skradiomics._sklearn import Interval
from skradiomics._typing import FilePath, Seed
from skradiomics.deep.architecture import ResNetArchitecture
from skradiomics.deep.base import NetworkExtractor
from skradiomics.deep.pretrained import locate_weights
from skradiomics.deep.sampling import Resized
from skradiomics.deep.schedule import TRAINING_CONSTRAINTS
from skradiomics.scan.cache import CacheOption
from skradiomics.scan.runner import RUNNER_CONSTRAINTS


class ResNet18Featurizer(NetworkExtractor):
    """Describe each scan by 512 features of a ResNet-18, averaged over slices of its region.

    By default the network has ImageNet weights and stays frozen, so it needs no labels and cannot
    overfit a small cohort. Each slice is cut to the region, z-scored within it, 0 outside it, and
    scaled to a square at its true proportions; no resampling is needed first.

    Parameters
    ----------
    weights : "imagenet", path or None, default="imagenet"
        ``"imagenet"`` downloads ``timm/resnet18.a1_in1k`` from huggingface.co once. A path is a
        ``.safetensors`` file with timm's or torchvision's names. ``None`` is random weights.
    max_epochs : int, default=0
        Above 0, fine-tune on ``y`` for so many passes. Keep the step inside the cross-validated pipeline then.
    image_size : int, default=224
        The side of the square, in pixels.
    slices_per_scan : int, default=8
        At most so many, spread evenly through the region's voxels.
    learning_rate : float, default=0.0003
    batch_size, validation_fraction, device, random_state, n_jobs, cache, on_error
        As in :class:`CNN3DFeaturizer`.

    Attributes
    ----------
    weights_ : list of ndarray
        Each column's network, so that a fitted model needs no download.
    history_ : list of DataFrame
        Each network's ``train_loss`` and ``valid_loss`` by epoch.

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(2, random_state=0)
    >>> ResNet18Featurizer(weights=None, image_size=64).fit_transform(X["t1ce"]).shape
    (2, 512)
    """

    _family = "resnet18"
    _parameter_constraints = {
        "weights": [str, os.PathLike, None],
        "image_size": [Interval(Integral, 1, None, closed="left")],
        "slices_per_scan": [Interval(Integral, 1, None, closed="left")],
        **TRAINING_CONSTRAINTS,
        **RUNNER_CONSTRAINTS,
    }

    def __init__(
        self,
        weights: FilePath | None = "imagenet",
        max_epochs: int = 0,
        *,
        image_size: int = 224,
        slices_per_scan: int = 8,
        batch_size: int = 16,
        learning_rate: float = 0.0003,
        validation_fraction: float = 0,
        device: str = "auto",
        random_state: Seed = None,
        n_jobs: int | None = None,
        cache: CacheOption = True,
        on_error: str = "raise",
    ) -> None:
        self.weights = weights
        self.max_epochs = max_epochs
        self.image_size = image_size
        self.slices_per_scan = slices_per_scan
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache
        self.on_error = on_error

    def _design(self) -> tuple[Resized, ResNetArchitecture]:
        sampler = Resized(int(self.image_size), count=int(self.slices_per_scan))
        return sampler, ResNetArchitecture(n_axes=2, pretrained=self.weights is not None)

    def _pretrained(self) -> Path | None:
        return None if self.weights is None else locate_weights(self.weights)

    def _needs_labels(self) -> bool:
        return self.max_epochs != 0
