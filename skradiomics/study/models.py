"""The model of Ning et al. (2021), as an ordinary pipeline."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skradiomics._typing import ArrayLike, Estimator, Seed
from skradiomics.features.extractor import TextureExtractor
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.preprocessing.bandpass import WaveletBandPass
from skradiomics.preprocessing.quantization import Quantizer
from skradiomics.preprocessing.resampling import IsotropicResampler
from skradiomics.selection.relief import ReliefSelector
from skradiomics.study.networks import network_steps

if TYPE_CHECKING:
    from imblearn.pipeline import Pipeline


def paper_selection(k: int = 19, n_neighbors: int = 10) -> list[Estimator]:
    """List the steps that scale one view and cut it down."""
    return [MinMaxScaler(clip=True), ReliefSelector(k=k, n_neighbors=n_neighbors)]


def make_fusion_model(
    sequences: str | Iterable[str],
    *,
    deep: bool | str = True,
    kernel: str = "chi2",
    k: int = 19,
    n_neighbors: int = 10,
    omega: str | ArrayLike | Mapping[str, float] = "uniform",
    sampler: Estimator | None = None,
    n_jobs: int | None = -1,
    random_state: Seed = None,
) -> "Pipeline":
    """Build the kernel fusion model of Ning et al. (2021), for any number of sequences.

    Each sequence gives the view ``<sequence>_texture``, 43 textures under 240 combinations of
    band-pass ratio, voxel size and quantizer, and the view ``<sequence>_deep`` from a
    :class:`CNN3DFeaturizer` at 1 mm. Each view is min-max scaled and cut down by Relief, and a
    :class:`MultiKernelSVC` fuses them. Other columns of X are ignored.

    Parameters
    ----------
    sequences : list of str
        The columns of X that hold scans.
    deep : bool or "resnet18", default=True
        Include the deep views. ``"resnet18"`` takes them from a frozen :class:`ResNet18Featurizer`.
    kernel, omega
        As in :class:`MultiKernelSVC`. To learn ω, wrap the model in :class:`OmegaSearchCV`.
    k, n_neighbors
        As in :class:`ReliefSelector`, for each view.
    sampler : imbalanced-learn sampler, optional
        Such as ``SMOTE()``. It acts on the selected features of the training rows only.
    n_jobs : int, default=-1
        Scans to process at once.
    random_state : int, RandomState instance or None, default=None
        Seeds the networks, and a sampler that has no seed of its own. Give an int to have a grid
        search train each fold's networks once.

    Returns
    -------
    imblearn.pipeline.Pipeline
        With the steps ``columntransformer``, the sampler if any, and ``multikernelsvc``.

    Examples
    --------
    >>> make_fusion_model(["flair", "t1ce"])[-1].views
    ['flair_texture', 't1ce_texture', 'flair_deep', 't1ce_deep']
    """
    from imblearn.pipeline import make_pipeline as make_sampling_pipeline

    columns = [sequences] if isinstance(sequences, str) else list(sequences)
    if not columns or len(set(columns)) < len(columns):
        raise ValueError(f"sequences must name one or more different columns of scans; got {columns!r}.")

    extractors: dict[str, list[Estimator]] = {
        "texture": [
            WaveletBandPass(ratio=[1 / 2, 2 / 3, 1, 3 / 2, 2]),
            IsotropicResampler(spacing=["in-plane", 1, 2, 3, 4, 5]),
            Quantizer(method=["equal", "lloyd"], n_levels=[8, 16, 32, 64]),
            TextureExtractor(features="vallieres", aggregation="merge", n_jobs=n_jobs),
        ]
    }
    if network := network_steps(deep, n_jobs, random_state):
        extractors["deep"] = network
    selection = paper_selection(k, n_neighbors)
    views = [
        (f"{column}_{kind}", clone(make_pipeline(*steps, *selection)), [column])
        for kind, steps in extractors.items()
        for column in columns
    ]

    samplers = [] if sampler is None else [_seeded(sampler, random_state)]
    svc = MultiKernelSVC(kernel=kernel, views=[name for name, _, _ in views], omega=omega)
    return make_sampling_pipeline(ColumnTransformer(views), *samplers, svc).set_output(transform="pandas")


def _seeded(sampler: Estimator, random_state: Seed) -> Estimator:
    """Clone a sampler, and seed it if it takes a seed and has none."""
    sampler = clone(sampler)
    parameters = sampler.get_params()
    if "random_state" in parameters and parameters["random_state"] is None:
        sampler.set_params(random_state=random_state)
    return sampler
