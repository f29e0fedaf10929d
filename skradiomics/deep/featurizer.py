"""The estimator that learns features of scans with a 3D convolutional network."""

from numbers import Integral

from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import Seed
from skradiomics.deep.architecture import PatchArchitecture
from skradiomics.deep.base import NetworkExtractor
from skradiomics.deep.sampling import Patches
from skradiomics.deep.schedule import TRAINING_CONSTRAINTS
from skradiomics.scan.cache import CacheOption
from skradiomics.scan.runner import RUNNER_CONSTRAINTS


class CNN3DFeaturizer(NetworkExtractor):
    """Train a 3D network to classify patches, and describe each scan by its activations.

    The network is a reconstruction of that of Ning et al. (2021), whose figure is not available:
    three size-keeping convolutions of 16, 32 and 64 channels with a pooling between each two, then
    a fully connected layer. A scan's features are the last convolution's activations, averaged
    over its patches: 64 × 6³ = 13,824 by default. Each column of X gets its own network.

    Patches are cubes of voxels, so resample the scans to one spacing first. They are centred on
    voxels spread over the region, hold its z-scored intensities, and are 0 outside it. The loss
    weighs all classes equally.

    This step learns from ``y``. Keep it inside the pipeline that you cross-validate.

    Parameters
    ----------
    patch_size : int, default=24
        The side of a patch, in voxels.
    patches_per_scan : int, default=46
        A region with fewer voxels gives one patch per voxel.
    kernel_size : int, default=2
        The side of each convolution's kernel.
    stride : int, default=1
        Each convolution's stride. With 2, the default patch gives 64 features.
    activation : {"relu", "leaky_relu", "sigmoid"}, default="relu"
    pooling : {"average", "max"}, default="average"
    max_epochs : int, default=5
        Passes over the training patches. 0 leaves the network untrained.
    device : str, default="auto"
        A torch device. ``"auto"`` takes a CUDA GPU wherever the estimator finds one when it runs.
    random_state : int, RandomState instance or None, default=None
        Seeds the weights and the order of the patches. An int gives the same features each time
        on one machine, and lets the cache keep the trained network.
    batch_size : int, default=16
        Patches per step.
    learning_rate : float, default=0.003
        Adam's at the start; it falls to 0 along a cosine.
    validation_fraction : float, default=0
        The share of each class's patients to hold out, with all their patches. Training then stops
        once their loss has not fallen for three epochs, and keeps the best epoch.
    n_jobs : int, optional
        Scans to read at once, on threads. The network runs on torch's number of threads: by default, all cores.
    cache : bool or path, default=True
        Keep patches, seeded networks and features in this process's memory, or in a folder.
    on_error : {"raise", "nan"}, default="raise"
        With ``"nan"``, a scan that fails is left out of training and gets NaN, with a warning.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    weights_ : list of ndarray
        Each column's network. They are NumPy arrays, so a model fitted on a GPU loads anywhere.
    history_ : list of DataFrame
        Each network's ``train_loss`` and ``valid_loss`` by epoch.

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(4, random_state=0)
    >>> CNN3DFeaturizer(max_epochs=1, random_state=0).fit_transform(X["t1ce"], y).shape
    (4, 13824)
    """

    _family = "cnn"
    _parameter_constraints = {
        "patch_size": [Interval(Integral, 1, None, closed="left")],
        "patches_per_scan": [Interval(Integral, 1, None, closed="left")],
        "kernel_size": [Interval(Integral, 1, None, closed="left")],
        "stride": [Interval(Integral, 1, None, closed="left")],
        "activation": [StrOptions({"relu", "leaky_relu", "sigmoid"})],
        "pooling": [StrOptions({"average", "max"})],
        **TRAINING_CONSTRAINTS,
        **RUNNER_CONSTRAINTS,
    }

    def __init__(
        self,
        patch_size: int = 24,
        patches_per_scan: int = 46,
        kernel_size: int = 2,
        stride: int = 1,
        activation: str = "relu",
        pooling: str = "average",
        max_epochs: int = 5,
        device: str = "auto",
        random_state: Seed = None,
        *,
        batch_size: int = 16,
        learning_rate: float = 0.003,
        validation_fraction: float = 0,
        n_jobs: int | None = None,
        cache: CacheOption = True,
        on_error: str = "raise",
    ) -> None:
        self.patch_size = patch_size
        self.patches_per_scan = patches_per_scan
        self.kernel_size = kernel_size
        self.stride = stride
        self.activation = activation
        self.pooling = pooling
        self.max_epochs = max_epochs
        self.device = device
        self.random_state = random_state
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.n_jobs = n_jobs
        self.cache = cache
        self.on_error = on_error

    def _design(self) -> tuple[Patches, PatchArchitecture]:
        sampler = Patches(size=int(self.patch_size), count=int(self.patches_per_scan))
        architecture = PatchArchitecture(
            patch_size=sampler.size,
            kernel_size=int(self.kernel_size),
            stride=int(self.stride),
            activation=self.activation,
            pooling=self.pooling,
        )
        return sampler, architecture
